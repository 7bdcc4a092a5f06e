// The run's page: dots with intervals, and the index of episodes.
"use strict";
const subject = (row) => row.metric + (row.per ? ` per ${row.per}` : "") + (row.seat ? ` of ${row.seat}` : "") + (row.tick_range ? `, ticks ${row.tick_range}` : "");
const pair = (row) => `${row.first} − ${row.second}` + [row.versus, row.where, row.weights, row.failed_score != null && `failures score ${row.failed_score}`].map((each) => (each ? ` (${each})` : "")).join("");

function dots(box, rows, reading, label, peers) {
  const isDifference = "pairs" in rows[0];
  const [value, low, high] = reading === "recorded" ? ["estimate", "low", "high"] : [reading, `${reading}_low`, `${reading}_high`];
  const isWide = box.clientWidth > 640;
  const values = rows.map((row, order) => {
    const interval = row[low] == null ? "" : ` [${shown(row[low])}, ${shown(row[high])}]`;
    const figure = row[value] == null ? "no value" : shown(row[value]) + interval;
    const verdict = reading === "recorded" && row.verdict ? `  ·  ${row.verdict}` : "";
    return {
      order, value: row[value], low: row[low], high: row[high],
      label: label(row).replace(/, ?/g, ", ").replace(/[^\s,(=]+=/g, isWide ? "$&" : ""), figure: figure + (isWide ? verdict : ""),
      colour: row.reversed ? COLOUR.warm : row.resolved === false ? COLOUR.soft : COLOUR.accent,
      tip: [label(row), figure, row.verdict, `${row.pairs ?? row.episodes} ${isDifference ? "pairs" : "episodes"}, ${row.standing}`, row.warning]
        .filter(Boolean).join("\n"),
    };
  });
  // One metric has one scale, whichever seat a chart is about.
  const ends = [0, ...peers.flatMap((row) => [row[value], row[low], row[high]]).filter((each) => each != null)];
  const domain = ends.some(Boolean) ? [Math.min(...ends), Math.max(...ends)] : [isDifference ? -1 : 0, 1];
  const x = (field) => ({ field, type: "quantitative", title: null, scale: { domain, padding: 8, nice: false }, axis: { tickCount: 6, grid: false } });
  const y = { field: "order", type: "ordinal", axis: null };
  const [color, tooltip] = [{ field: "colour", scale: null }, { field: "tip" }];
  const [words, lane] = [{ type: "text", dy: -10, fontSize: isWide ? 12.5 : 11.5 }, { yOffset: 7 }];
  // Each row has its words above a lane of its own, so that no line crosses them.
  chart(box, {
    height: 42 * rows.length,
    data: { values },
    layer: [
      { mark: { type: "rule", strokeWidth: 16, color: "#f0eee7", ...lane, y2Offset: 7 }, encoding: { x: { value: 0 }, x2: { value: "width" }, y, tooltip } },
      ...(isDifference ? [{ mark: { type: "tick", orient: "vertical", size: 16, color: COLOUR.ink, ...lane }, encoding: { x: { datum: 0, type: "quantitative" }, y } }] : []),
      { mark: { ...words, align: "left", color: COLOUR.ink, limit: { expr: `width - ${isWide ? 6.6 : 6.2} * length(datum.figure)` } }, encoding: { x: { value: 0 }, y, text: { field: "label" }, tooltip } },
      { mark: { ...words, align: "right", color: COLOUR.soft }, encoding: { x: { value: "width" }, y, text: { field: "figure" } } },
      { mark: { type: "rule", strokeWidth: 2.5, ...lane }, encoding: { x: x("low"), x2: { field: "high" }, y, color, tooltip } },
      { mark: { type: "circle", size: 90, opacity: 1, ...lane }, encoding: { x: x("value"), y, color, tooltip } },
    ],
  });
}

function section(name, reading, heading, label, folded) {
  const box = $(name);
  if (!box) return;
  const open = [...box.children].map((each) => each.open);
  box.replaceChildren();
  [...groupBy(DATA[name], heading)].forEach(([title, rows], index) => {
    const standings = [...new Set(rows.map((row) => row.standing))].map((each) => el("span", { class: `badge ${each}` }, each));
    const canvas = el("div", { class: "chart" });
    const peers = DATA[name].filter((row) => row.metric === rows[0].metric && row.per === rows[0].per);
    const draw = () => canvas.hasChildNodes() || dots(canvas, rows, reading, label, peers);
    if (folded && index) {
      box.append(el("details", { toggle: draw, open: open[index] ? "" : null }, el("summary", {}, `${title} `, standings), canvas));
    } else {
      box.append(el("div", {}, el("h3", {}, `${title} `, standings), canvas));
      draw();
    }
  });
}

function paint(reading) {
  section("contrasts", reading, subject, (row) => (row.name.startsWith(row.metric) ? pair(row) : row.name));
  section("levels", reading, subject, (row) => row.cell, true);
  section("subgroups", reading, (row) => row.name, (row) => row.group, true);
  section("means", reading, subject, (row) => `${row.name}, ${row.cell}`);
}
paint("recorded");
$("reading")?.addEventListener("click", ({ target }) => {
  if (!target.dataset.reading) return;
  press($("reading"), target);
  paint(target.dataset.reading);
});

const order = { column: null, sign: 1, rows: 25 };
const WHY = DATA.columns.length; // a row ends with why it has a page: null if it has none, and empty in a small run
const COLUMNS = DATA.index.some((row) => row[WHY]) ? [...DATA.columns, "why it has a page"] : DATA.columns;

function compare(one, two) {
  if (order.column == null) return (one[WHY] == null) - (two[WHY] == null);
  const [a, b] = [one[order.column], two[order.column]];
  if (a == null || b == null) return (a == null) - (b == null);
  return order.sign * (typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : a - b);
}

const SHORTENED = new Map(DATA.shortened); // file names of the episodes whose ids are too long for one

function listEpisodes() {
  const wanted = $("filter").value.toLowerCase();
  const rows = DATA.index.filter((row) => !wanted || row.join(" ").toLowerCase().includes(wanted)).sort(compare);
  const numeric = COLUMNS.map((_, column) => (DATA.index.some((row) => typeof row[column] === "number") ? "number" : null));
  const sortBy = (column) => () => {
    Object.assign(order, { column, sign: order.column === column ? -order.sign : 1 });
    listEpisodes();
  };
  const head = COLUMNS.map((name, column) =>
    el("th", { class: numeric[column], "aria-sort": order.column === column ? (order.sign > 0 ? "ascending" : "descending") : null },
      el("button", { click: sortBy(column) }, name.replaceAll("_", " "))));
  const body = rows.slice(0, order.rows).map((row) =>
    el("tr", {}, row.slice(0, COLUMNS.length).map((value, column) =>
      el("td", { class: numeric[column] }, column === 0 && row[WHY] != null ? el("a", { href: `episodes/${SHORTENED.get(value) ?? value}.html` }, value) : shown(value)))));
  $("index").replaceChildren(el("thead", {}, el("tr", {}, head)), el("tbody", {}, body));
  $("more").hidden = rows.length <= order.rows;
}
listEpisodes();
$("filter").addEventListener("input", listEpisodes);
$("more").addEventListener("click", () => {
  order.rows *= 4;
  listEpisodes();
});
