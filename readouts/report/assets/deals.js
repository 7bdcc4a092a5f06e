// The deal space, and the oracle's gaps. A seat's page has neither.
"use strict";
(() => {
  const game = DATA.panels.deals;
  if (!game.dots) return;

  function described(dot) {
    let rest = dot.deal;
    const terms = game.issues.toReversed().map((issue) => {
      const option = issue.options[rest % issue.options.length];
      rest = Math.floor(rest / issue.options.length);
      return `${issue.name}: ${option}`;
    }).reverse();
    const surplus = game.sheets.map((sheet, party) => `${sheet.name} ${shown(dot.surplus[party])}`).join(", ");
    const kind = dot.pareto ? (dot.feasible ? "Frontier, feasible" : "Frontier") : dot.feasible ? "Feasible" : "Other";
    return { ...dot, kind, tip: [`Deal ${dot.deal}${dot.label ? ` (${dot.label})` : ""}`, ...terms, `Surplus: ${surplus}`].join("\n") };
  }

  function pin(dot) {
    if (dot.step != null) Player.goStep(dot.step);
    if (!dot.tip || [...$("pinned").children].some((each) => each.dataset.deal === String(dot.deal))) return;
    const note = el("p", { "data-deal": dot.deal }, el("button", { click: () => note.remove() }, "Unpin"), dot.tip);
    $("pinned").prepend(note);
  }

  const layer = (dots, mark, more = {}) => ({ data: { values: dots.map(described) }, mark: { cursor: "pointer", clip: true, ...mark }, encoding: more });
  const offers = game.offers.map((offer) => ({ ...offer, number: offer.label.slice(1) }));
  const kinds = { domain: ["Other", "Feasible", "Frontier", "Frontier, feasible"], range: [COLOUR.faint, "#7fb3d5", COLOUR.soft, COLOUR.accent] };
  const closed = (yes, no) => ({ condition: { test: "datum.closed", value: yes }, value: no });
  chart($("plane"), {
    height: 340,
    encoding: {
      x: { field: "mean", type: "quantitative", title: "Welfare: the parties' mean share", scale: { zero: false, padding: 24 } },
      y: { field: "least", type: "quantitative", title: "The worst-off party's share", scale: { padding: 24, nice: false } },
      tooltip: { field: "tip" },
    },
    layer: [
      {
        ...layer(game.dots, { type: "circle", size: 38, opacity: 0.85 }, { color: { field: "kind", scale: kinds } }),
        params: [{ name: "zoom", select: { type: "interval", zoom: "wheel![event.shiftKey]" }, bind: "scales" }],
      },
      layer(game.points, { type: "point", shape: "diamond", size: 620, color: COLOUR.warm, strokeWidth: 1.5 }),
      layer(game.points, { type: "text", dy: -19, align: "right", dx: 10, color: COLOUR.warm }, { text: { field: "label" } }),
      layer(offers, { type: "circle", size: 250, opacity: 1, stroke: COLOUR.ink, strokeWidth: 1, description: "proposal" }, { fill: closed(COLOUR.good, "white") }),
      layer(offers, { type: "text", fontSize: 10, fontWeight: 600 }, { text: { field: "number" }, fill: closed("white", COLOUR.ink) }),
    ],
  }, pin);

  const gaps = game.gaps.map((each) => ({
    ...each,
    tip: `Turn ${each.turn}: ${each.seat}, ${each.move ?? "no move"} ${each.offer ?? ""}\n`
      + (each.hindsight_gap == null ? "A placeholder has no gap." : `Gap ${shown(each.hindsight_gap)}. Best in hindsight: ${each.best_move}.`),
  }));
  chart($("gaps"), {
    height: 130,
    data: { values: gaps },
    encoding: { x: { field: "turn", type: "ordinal", title: "Turn", axis: { labelAngle: 0, labelOverlap: true } }, tooltip: { field: "tip" } },
    layer: [
      { mark: { type: "bar", color: "#f1efe9", cursor: "pointer" } },
      { mark: { type: "bar", color: COLOUR.accent, cursor: "pointer" }, encoding: { y: { field: "hindsight_gap", type: "quantitative", title: "Points", axis: { tickCount: 4, grid: false } } } },
    ],
  }, (bar) => bar.step != null && Player.goStep(bar.step));
})();
