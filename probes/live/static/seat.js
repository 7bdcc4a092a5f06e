import { groupForm } from "./forms.js";
import { $, follow, listFaults, post, prose, show } from "./page.js";

// The form outlives a restart of the server, so that a half-written move is kept.
let form = { turn: null, groups: [] };

function standing(state) {
  if (state.phase === "stopped") return "The table has stopped. Wait for the operator.";
  if (state.phase === "failed") return "This episode could not be finished.";
  if (state.phase === "ended") return state.last ? "The run is over. Thank you." : "This episode is over. Another follows.";
  if (!state.seat) return "You have no seat in this episode.";
  if (state.out) return "You are out of this episode.";
  if (state.phase === "ready") return state.total ? "The operator will resume the table." : "Read your brief. The operator will start the table.";
  if (state.turn) return state.paused ? "Your turn. The table is paused." : "Your turn";
  return state.paused ? "The table is paused." : "Waiting for your turn";
}

function paint(state) {
  const { turn } = state;
  document.title = `${turn ? "Your turn · " : ""}${state.seat ?? "Table"} · Moot`;
  show($("name"), state.seat);
  show($("status"), standing(state));
  $("status").classList.toggle("on", Boolean(turn));
  $("clock").dataset.seat = state.seat;
  $("main").hidden = !state.seat;
  prose($("brief"), state.brief);
  $("turn").hidden = !turn;
  if (turn && turn.id !== form.turn) {
    form = { turn: turn.id, groups: turn.groups.map(groupForm) };
    prose($("scene"), turn.scene);
    prose($("advice"), turn.advice);
    $("groups").replaceChildren(...form.groups.map((group) => group.node));
    listFaults($("faults"), []);
    $("send").disabled = false;
  }
}

$("turn").onsubmit = async (event) => {
  event.preventDefault();
  const sent = form;
  $("send").disabled = true;
  const faults = await post("move", { turn: sent.turn, calls: sent.groups.flatMap((group) => group.read()) });
  if (form !== sent) return;
  listFaults($("faults"), faults);
  $("send").disabled = faults.length === 0;
};

follow(paint);
