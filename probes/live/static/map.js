// Draws the regions around an ellipse, in the server's order, and lists what the seat can see in them.

import { el } from "./page.js";

const WIDTH = 360;
const LONGEST_LABEL = 11;

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export function drawMap({ regions, more }) {
  const height = regions.length <= 4 ? 130 : regions.length <= 8 ? 180 : 270;
  const spots = new Map(regions.map(({ name }, index) => {
    const angle = (2 * Math.PI * index) / regions.length - Math.PI / 2;
    return [name, { x: WIDTH / 2 + (WIDTH / 2 - 48) * Math.cos(angle), y: height / 2 + (height / 2 - 16) * Math.sin(angle) }];
  }));
  const own = regions.find((region) => region.here)?.name;
  const roads = regions.flatMap(({ name, leads }) =>
    leads.filter((other) => spots.has(other)).map((other) => {
      const [from, to] = [spots.get(name), spots.get(other)];
      return shape("line", { x1: from.x, y1: from.y, x2: to.x, y2: to.y, class: [name, other].includes(own) ? "near" : "" });
    }));
  const places = regions.map(({ name, here }) => {
    const { x, y } = spots.get(name);
    const letters = [...name];
    const label = letters.length > LONGEST_LABEL ? `${letters.slice(0, LONGEST_LABEL - 1).join("")}…` : name;
    const width = 18 + 7 * Math.min(letters.length, LONGEST_LABEL);
    const box = shape("rect", { x: x - width / 2, y: y - 13, width, height: 26, rx: 13 });
    return shape("g", { class: here ? "here" : "" }, shape("title", {}, name), box, shape("text", { x, y }, label));
  });
  const inWords = regions.map(({ name, leads }) => `${name} leads to ${leads.join(", ") || "nowhere"}.`).join(" ");
  const picture = shape("svg", { viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": inWords }, ...roads, ...places);
  const sights = regions.filter((region) => region.seen).map(({ name, here, seen }) =>
    el("p", { className: "hint" }, el("strong", {}, name), `: ${[...(here ? ["you"] : []), ...seen].join(", ") || "empty"}`));
  return [picture, ...sights, ...(more ? [el("p", { className: "hint" }, `${more} more lie further away.`)] : [])];
}
