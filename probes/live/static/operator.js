import { spoken, toolForm } from "./forms.js";
import { $, el, follow, listFaults, post, prose, redraw, show } from "./page.js";

const inPlay = (state) => state.phase === "ready" || state.phase === "playing";

function standing(state) {
  if (state.phase === "stopped") return "Stopped";
  if (state.phase === "failed") return "The episode failed";
  if (state.phase === "ended") return state.remaining ? "The episode is over" : "The run is over";
  if (state.phase === "ready") return "Ready to start";
  if (state.held) return "Paused between turns";
  const due = state.seats.filter((seat) => seat.turn).map((seat) => seat.name).join(", ");
  const waiting = due ? `Waiting for ${due}` : "Playing";
  return state.paused ? `Paused. ${waiting}` : waiting;
}

async function send(path, body) {
  show($("trouble"), (await post(path, body)).join(" "));
}

function seatRow(seat) {
  const clock = el("span", { className: "clock", hidden: true });
  clock.dataset.seat = seat.name;
  const end = el("button", { className: "quiet" }, seat.asked ? "End question" : "End turn");
  const warning = seat.asked
    ? `End the question to ${seat.name}? It is logged as failed.`
    : `End the turn of ${seat.name}? It is logged as a placeholder.`;
  end.onclick = () => confirm(warning) && send("end-turn", { seat: seat.name, turn: seat.turn });
  const about = el("span", { className: "hint" }, seat.who + (seat.asked ? ", asked on the side" : seat.out ? ", out" : seat.turn ? ", due" : ""));
  const who = el("span", { className: "grow" }, el("strong", {}, seat.name), about);
  return el("li", { className: seat.turn ? "on" : "" }, who, clock, seat.turn && end);
}

function briefOf([name, brief]) {
  const text = el("div", { className: "text" });
  prose(text, brief);
  return el("details", {}, el("summary", {}, name), text);
}

function commandForm(tool) {
  const form = toolForm(tool);
  const list = el("ul", { className: "faults", role: "alert" });
  const node = el("form", { noValidate: true }, form.node, list, el("button", {}, spoken(tool.name)));
  node.onsubmit = async (event) => {
    event.preventDefault();
    const faults = await post("command", { call: form.read() });
    listFaults(list, faults);
    if (faults.length === 0) node.replaceWith(commandForm(tool));
  };
  return node;
}

// The first form stands open, and the others fold away.
const folded = (tool, index) => el("details", { open: index === 0 }, el("summary", {}, spoken(tool.name)), commandForm(tool));

function paint(state) {
  document.title = `Operator · ${state.name} · Moot`;
  show($("name"), state.name);
  show($("status"), standing(state));
  show($("notice"), state.notice);
  $("status").classList.toggle("on", inPlay(state) && state.running);
  $("start").hidden = $("step").hidden = !inPlay(state) || state.running;
  $("start").textContent = state.phase === "ready" ? "Start" : "Resume";
  $("pause").hidden = state.phase !== "playing" || state.paused || state.held;
  $("next").hidden = inPlay(state) || !state.remaining;
  $("main").hidden = !state.episode;
  const later = state.remaining - inPlay(state);
  const facts = [`Episode ${state.episode}`, `tick ${state.tick}`, later && `${later} more to play`];
  show($("where"), [...facts, state.spent && `$${state.spent.toFixed(4)} spent`].filter(Boolean).join(" · "));
  redraw($("seats"), state.seats, (seats) => seats.map(seatRow));
  redraw($("briefs"), state.seats.map((seat) => [seat.name, seat.brief]), (briefs) => briefs.map(briefOf));
  $("orders").hidden = !inPlay(state) || state.commands.length === 0;
  redraw($("commands"), state.commands, (commands) => commands.map(folded));
  redraw($("queued"), state.queued, (queued) => queued.map((each) => el("li", {}, `Before the next turn: ${each}`)));
}

for (const action of ["start", "pause", "step", "next"]) $(action).onclick = () => send("steer", { action });

follow(paint);
