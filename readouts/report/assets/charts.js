// Vega-Lite, drawn as SVG at the width of its box, with a tooltip that shows plain text.
"use strict";
const COLOUR = { ink: "#1d2329", soft: "#5c6670", faint: "#c9ccd0", accent: "#1f5f8b", good: "#23704a", warm: "#c26a12" };
const THEME = {
  background: null,
  font: getComputedStyle(document.body).fontFamily,
  view: { stroke: null },
  axis: {
    labelColor: COLOUR.soft, titleColor: COLOUR.soft, titleFontWeight: 400, labelFontSize: 11, titleFontSize: 12,
    gridColor: "#eceae3", domainColor: "#cfcbc0", tickColor: "#cfcbc0",
  },
  legend: { labelColor: COLOUR.soft, labelFontSize: 12, orient: "top", title: null },
};
const tip = document.body.appendChild(el("div", { class: "tip", hidden: "" }));

function showTip(handler, event, item, text) {
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  tip.style.left = `${Math.max(4, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 4))}px`;
  tip.style.top = `${Math.max(4, Math.min(event.clientY + 12, innerHeight - tip.offsetHeight - 4))}px`;
}

function chart(box, spec, onClick) {
  const whole = { width: box.clientWidth, autosize: { type: "fit-x", contains: "padding" }, config: THEME, ...spec };
  const view = new vega.View(vega.parse(vegaLite.compile(whole).spec), { renderer: "svg", container: box, hover: true });
  view.tooltip(showTip);
  if (onClick) view.addEventListener("click", (event, item) => item?.datum && onClick(item.datum));
  new ResizeObserver(() => box.clientWidth && view.width(box.clientWidth).runAsync()).observe(box);
  view.runAsync();
}
