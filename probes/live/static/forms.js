// Draws the forms that the server describes. Each part is { node, read }, and a blank one reads as undefined.
// Nothing is judged here: the server names every fault.

import { el } from "./page.js";

export const spoken = (name) => (name[0].toUpperCase() + name.slice(1)).replaceAll("_", " ");
const hint = (text) => text && el("span", { className: "hint" }, text);
const blank = (input, parse) => () => (input.value.trim() === "" ? undefined : parse(input.value));
let radios = 0;

function labelled(field, input, read) {
  const caption = el("span", { className: "caption" }, field.label, hint(field.about));
  return { node: el("label", { className: `field ${field.control}` }, caption, input), read };
}

function grouped(field, nodes, read) {
  const legend = el("legend", { className: "caption" }, field.label, hint(field.about));
  const inner = el("div", { className: field.control === "table" ? "grid" : "chips" }, ...nodes);
  return { node: el("fieldset", { className: "field wide" }, legend, inner), read };
}

function typed(tag, parse) {
  return (field) => {
    const input = el(tag, { name: field.name, value: field.default ?? "" });
    return labelled(field, input, blank(input, parse));
  };
}

function entries(parts) {
  return Object.fromEntries(parts.map((part) => [part.name, part.read()]).filter(([, value]) => value !== undefined));
}

const CONTROLS = {
  text: typed("input", String),
  prose: typed("textarea", String),
  json: (field) =>
    typed("textarea", (text) => {
      try {
        return JSON.parse(text);
      } catch {
        return text;
      }
    })({ ...field, about: `${field.about ?? ""} As JSON.`, default: field.default && JSON.stringify(field.default) }),
  number(field) {
    const input = el("input", { type: "number", name: field.name, value: field.default ?? "" });
    for (const bound of ["min", "max", "step"]) input[bound] = field[bound] ?? "";
    return labelled(field, input, blank(input, Number));
  },
  select(field) {
    const options = field.options.map((value, index) => new Option(value, index, false, value === field.default));
    const none = field.default === null && new Option(field.required ? "Choose" : "Leave open", "");
    const select = el("select", { name: field.name }, none, ...options);
    return labelled(field, select, blank(select, (index) => field.options[index]));
  },
  checkbox(field) {
    const input = el("input", { type: "checkbox", name: field.name, checked: Boolean(field.default) });
    const caption = el("span", {}, field.label, hint(field.about));
    return { node: el("label", { className: "field checkbox" }, input, caption), read: () => input.checked };
  },
  several(field) {
    const chosen = new Set(); // in the order of the clicks, which can matter
    const boxes = field.options.map((value) => {
      const input = el("input", { type: "checkbox", name: field.name, value });
      input.onchange = () => (input.checked ? chosen.add(value) : chosen.delete(value));
      return el("label", { className: "chip" }, input, String(value));
    });
    return grouped(field, boxes, () => (chosen.size || field.required ? [...chosen] : undefined));
  },
  table(field) {
    const parts = field.fields.map((row) => control({ ...row, label: row.name }));
    const read = () => (Object.keys(entries(parts)).length || field.required ? entries(parts) : undefined);
    // The schema's own description is about JSON, which the rows make needless.
    const about = field.required ? "Choose one of each." : "Fill in only those that you mean to set.";
    return grouped({ ...field, about }, parts.map((part) => part.node), read);
  },
};

export const control = (field) => ({ name: field.name, ...CONTROLS[field.control](field) });

export function toolForm(tool) {
  const parts = tool.fields.map((field) => control({ ...field, label: spoken(field.name) }));
  const fields = parts.length > 0 && el("div", { className: "grid" }, ...parts.map((part) => part.node));
  const node = el("div", { className: "tool" }, el("p", { className: "hint" }, tool.about), fields);
  node.dataset.tool = tool.name;
  return { node, read: () => [tool.name, entries(parts)] };
}

// A lone tool for writing stands open, and counts once something in it is filled in.
function openForm(tool) {
  const form = toolForm(tool);
  const untouched = JSON.stringify(form.read());
  return { node: form.node, read: () => (JSON.stringify(form.read()) === untouched ? undefined : form.read()) };
}

function picker(group) {
  const name = `pick-${radios++}`;
  const forms = group.tools.map(toolForm);
  const place = el("div");
  let chosen;
  const chip = (label, form, properties) => {
    const input = el("input", { type: "radio", name, ...properties });
    input.onchange = () => {
      chosen = form;
      place.replaceChildren(...(form ? [form.node] : []));
    };
    return el("label", { className: "chip" }, input, label);
  };
  const chips = group.tools.map((tool, at) => chip(spoken(tool.name), forms[at], { disabled: !tool.possible }));
  const none = !group.required && chip("None", undefined, { checked: true });
  return { node: el("div", {}, el("div", { className: "chips" }, none, ...chips), place), read: () => chosen?.read() };
}

export function groupForm(group) {
  const [first] = group.tools;
  const standsOpen = group.tools.length === 1 && first.fields.some((field) => field.control === "prose");
  const parts = [];
  const list = el("div", { className: "calls" });
  const more = el("button", { type: "button", className: "quiet" }, "Add another");
  more.onclick = () => {
    parts.push(standsOpen ? openForm(first) : picker(group));
    list.append(parts.at(-1).node);
    more.hidden = parts.length >= group.limit;
  };
  more.onclick();
  const title = [group.title, !group.required && hint("optional")];
  const node = group.slot === "private"
    ? el("details", { className: "group" }, el("summary", {}, ...title), list, more)
    : el("fieldset", { className: "group" }, el("legend", {}, ...title), list, more);
  return { node, read: () => parts.map((part) => part.read()).filter(Boolean) };
}
