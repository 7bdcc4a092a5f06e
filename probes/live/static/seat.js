import { control, groupForm } from "./forms.js";
import { $, follow, listFaults, post, prose, show } from "./page.js";

// The form outlives a restart of the server, so that a half-written move is kept.
let form = { turn: null, groups: [] };
let asked = { id: null };

function standing(state) {
  if (state.phase === "stopped") return "The table has stopped. Wait for the operator.";
  if (state.phase === "failed") return "This episode could not be finished.";
  if (state.phase === "ended") return state.last ? "The run is over. Thank you." : "This episode is over. Another follows.";
  if (!state.seat) return "You have no seat in this episode.";
  if (state.question) return "A question for you";
  if (state.out) return "You are out of this episode.";
  if (state.phase === "ready") return state.total ? "The operator will resume the table." : "Read your brief. The operator will start the table.";
  if (state.turn) return state.paused ? "Your turn. The table is paused." : "Your turn";
  return state.paused ? "The table is paused." : "Waiting for your turn";
}

function paintQuestion(question) {
  $("question").hidden = !question;
  if (!question || question.id === asked.id) return;
  asked = { id: question.id, field: control({ ...question.field, label: "Your answer" }) };
  prose($("ask"), question.ask);
  $("answer").replaceChildren(asked.field.node);
  listFaults($("answer-faults"), []);
  $("reply").disabled = false;
}

function paint(state) {
  const { turn, question } = state;
  paintQuestion(question);
  document.title = `${turn ? "Your turn · " : question ? "A question · " : ""}${state.seat ?? "Table"} · Moot`;
  show($("name"), state.seat);
  show($("status"), standing(state));
  $("status").classList.toggle("on", Boolean(turn || question));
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

$("question").onsubmit = async (event) => {
  event.preventDefault();
  const sent = asked;
  $("reply").disabled = true;
  const faults = await post("answer", { question: sent.id, answer: sent.field.read() });
  if (asked !== sent) return;
  listFaults($("answer-faults"), faults);
  $("reply").disabled = faults.length === 0;
};

follow(paint);
