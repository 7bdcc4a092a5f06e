// The deal space, and the oracle's gaps. A seat's page has neither.
"use strict";
(() => {
  const game = DATA.panels.deals;
  if (!game.dots) return;

  function described(dot) {
    let rest = dot.deal;
    const terms = [...game.issues].reverse().map((issue) => {
      const option = issue.options[rest % issue.options.length];
      rest = Math.floor(rest / issue.options.length);
      return `${issue.name}: ${option}`;
    }).reverse();
    const surplus = game.sheets.map((sheet, party) => `${sheet.name} ${shown(dot.surplus[party])}`).join(", ");
    const kind = dot.pareto ? (dot.feasible ? "Frontier, feasible" : "Frontier") : dot.feasible ? "Feasible" : "Other";
    // The keyboard goes through the proposals, the reference points, and then the other deals from the best down.
    return { order: (dot.label ? -1 : dot.pareto ? 1 : 2) - dot.mean / 2, ...dot, kind, tip: [`Deal ${dot.deal}${dot.label ? ` (${dot.label})` : ""}`, ...terms, `Surplus: ${surplus}`].join("\n") };
  }

  const pins = new Map(); // by deal
  const drawPins = () => plane.data("pins", [...pins.values()].map((each) => ({ ...each }))).runAsync();

  function pin(dot) {
    if (dot.step != null) Player.goStep(dot.step);
    if (!dot.tip || pins.has(dot.deal)) return;
    let number = 0;
    const letterOf = () => String.fromCharCode(65 + (number % 26)) + (Math.floor(number / 26) || "");
    while ([...pins.values()].some((each) => each.letter === letterOf())) number += 1;
    pins.set(dot.deal, { mean: dot.mean, least: dot.least, letter: letterOf() });
    function unpin() {
      pins.delete(dot.deal);
      note.remove();
      $("plane").focus({ preventScroll: true });
      drawPins();
    }
    const note = el("p", {}, el("button", { click: unpin }, "Unpin"), el("b", {}, `${letterOf()} `), dot.tip);
    $("pinned").prepend(note);
    drawPins();
  }

  const layer = (dots, mark, more = {}) => ({ data: { values: dots.map(described) }, mark: { cursor: "pointer", clip: true, ...mark }, encoding: more });
  const [right, top] = ["mean", "least"].map((key) => [...game.dots, ...game.offers].reduce((most, dot) => Math.max(most, dot[key]), 0.05));
  const [across, rise] = [(21 * right) / ($("plane").clientWidth - 60), (23 * top) / 340]; // a ring's size, in shares
  function spread(marks, widthOf) {
    const placed = [];
    for (const mark of marks) {
      let lifted = mark.least;
      const covers = (other) => Math.abs(other.mean - mark.mean) < Math.max(widthOf(mark), widthOf(other)) && Math.abs(other.lifted - lifted) < rise;
      while (placed.some(covers)) lifted += rise / 2;
      placed.push({ ...mark, lifted });
    }
    return placed;
  }
  const offers = spread([...game.offers].sort((a, b) => b.closed - a.closed).map((offer) => ({ ...offer, number: offer.label.slice(1), order: offer.step - DATA.steps.length - 2 })), () => across);
  const names = spread([...game.points].sort((a, b) => a.mean - b.mean), (point) => (across * point.label.length) / 3);
  const ring = { y: { field: "lifted", type: "quantitative" } };
  const ceiling = Math.max(top * 1.14, ...[...offers, ...names].map((mark) => mark.lifted + 2 * rise));
  const kinds = { domain: ["Other", "Feasible", "Frontier", "Frontier, feasible"], range: [COLOUR.faint, "#7fb3d5", COLOUR.soft, COLOUR.accent] };
  const closed = (yes, no) => ({ condition: { test: "datum.closed", value: yes }, value: no });
  const pinned = (mark, more = {}) => ({ data: { name: "pins" }, mark: { clip: true, color: "#8a4f9e", ...mark }, encoding: more });
  const plane = chart($("plane"), {
    height: 340,
    encoding: {
      x: { field: "mean", type: "quantitative", title: "Welfare: the parties' mean share", scale: { domain: [0, right * 1.06], nice: false }, axis: { tickCount: 6 } },
      y: { field: "least", type: "quantitative", title: "The worst-off party's share", scale: { domain: [-0.04 * ceiling, ceiling], nice: false }, axis: { tickCount: 6 } },
      tooltip: { field: "tip" },
    },
    layer: [
      {
        ...layer(game.dots, { type: "circle", size: 38, opacity: 0.85 }, { color: { field: "kind", scale: kinds, legend: { columns: $("plane").clientWidth < 480 ? 2 : 4 } } }),
        params: [{ name: "zoom", select: { type: "interval", zoom: "wheel![event.shiftKey]" }, bind: "scales" }],
      },
      pinned({ type: "point", shape: "square", size: 520, opacity: 1, strokeWidth: 2, description: "pinned" }),
      pinned({ type: "text", dx: 15, dy: -8, align: "left", fontSize: 13, fontWeight: 700 }, { text: { field: "letter" } }),
      layer(game.points, { type: "point", shape: "diamond", size: 620, color: COLOUR.warm, strokeWidth: 1.5 }),
      layer(names, { type: "rule", color: COLOUR.warm, yOffset: -12, y2Offset: -12 }, { y2: { field: "lifted" } }),
      layer(names, { type: "text", dy: -19, align: "right", dx: 10, color: COLOUR.warm }, { ...ring, text: { field: "label" } }),
      layer(offers, { type: "rule", color: COLOUR.soft }, { y2: { field: "lifted" } }),
      layer(offers, { type: "circle", size: 250, opacity: 1, stroke: COLOUR.ink, strokeWidth: 1, description: "proposal" }, { ...ring, fill: closed(COLOUR.good, "white") }),
      layer(offers, { type: "text", fontSize: 10, fontWeight: 600 }, { ...ring, text: { field: "number" }, fill: closed("white", COLOUR.ink) }),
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
