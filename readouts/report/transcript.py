"""An episode as steps: a turn with its calls, or what happened between turns."""

import json
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from readouts.report.data import Episode, ReportData
from world import Percept
from world.schema.perspective import Row

_UNTOLD = {"map", "enter", "present", "structure", "state", "fortune", "end", "label", "filler"}
_APART = {"caucus", "gap"}  # each begins a step
_OF_A_TURN = {"turn", "call", "advice", "claim", "new_conversation"}
_BADGES = {"retried": "retried", "at_cap": "at the cap", "no_call": "first reply made no call"}
_MOST_REMEMBERED = 100_000
_perceived = itemgetter(*Percept._fields)


def narrate(material: ReportData, event: Row, me: str | None) -> str:
    """Many events recur word for word, and the sandbox that words them is slow."""
    fields = _perceived(event)
    key, told = repr((fields, me)), material.told
    if key not in told:
        if len(told) > _MOST_REMEMBERED:
            told.clear()
        told[key] = material.prompts.line(Percept(*fields), me)
    return told[key]


def _tone(event: Row) -> str | None:
    """A call that the rules refused is ordinary play. A fault is not."""
    if event["status"] in (None, "ok"):
        return "force" if event["kind"] == "call" and event["category"] == "force" else None
    return "refused" if event["status"] in ("refused", "skipped") else "fault"


def _line(material: ReportData, event: Row, me: str | None) -> Row:
    """Words that were spoken stand apart from the rest, so that spans of them can be marked."""
    if event["kind"] == "gap":
        first, last = event["data"]["first"], event["data"]["last"]
        missing = f"entry {first} is" if first == last else f"entries {first} to {last} are"
        return {"lead": f"A gap in the recording: {missing} missing.", "seq": event["seq"], "tone": "gap"}
    text = narrate(material, event, me)
    lead, found, tail = text.partition(f"\u201c{event['text']}\u201d")
    line = {"lead": lead, "said": event["text"], "tail": tail} if found and event["text"] else {"lead": text}
    return line | {"seq": event["seq"], "tone": _tone(event)}


def _add(step: Row, material: ReportData, event: Row, me: str | None) -> None:
    kind, data = event["kind"], event["data"] or {}
    if kind == "turn":
        step["badges"] += [words for key, words in _BADGES.items() if data.get(key)]
        step["badges"] += [f"refused: {data['refusal_category']}"] if "refusal_category" in data else []
        if event["status"] != "played":
            step["badges"].insert(0, event["status"])
            step["lines"].append(_line(material, event, me))
    elif kind == "advice":
        step["advice"] = data
    elif kind == "claim":
        step.setdefault("claims", []).append(data)
    elif kind == "new_conversation":
        step["badges"].append("new conversation")
    else:
        step["lines"].append(_line(material, event, me))
        if (event.get("hidden") or {}).get("mirrored"):
            step["badges"].append("mirrored")
        if kind == "call":
            fields = ("tool", "status", "target", "text", "amount", "data", "reason")
            step["calls"].append({key: event[key] for key in fields if event[key] is not None})


def steps_of(material: ReportData, events: Sequence[Row], me: str | None) -> list[Row]:
    steps: list[Row] = []
    turns: dict[tuple[str, int], Row] = {}
    for event in events:
        if event["kind"] in _UNTOLD:
            continue
        own = event["kind"] in _OF_A_TURN
        seat, turn = (event["actor"] or "Someone", event["turn"]) if own else (None, None)
        step = turns.get((seat, turn)) if seat and turn else None
        if step is None and not turn and steps and event["kind"] not in _APART and (not own or event["actor"]):
            last = steps[-1]
            if (last["seat"], last["turn"], last["tick"], last["room"]) == (seat, None, event["tick"], event["region"]):
                step = last
        if step is None:
            step = {"tick": event["tick"], "seat": seat, "turn": turn, "room": event["region"], "seq": event["seq"]}
            step |= {"lines": [], "calls": [], "badges": []}
            steps.append(step)
            if seat and turn:
                turns[seat, turn] = step
        _add(step, material, event, me)
    return steps


def attach_requests(material: ReportData, episode: Episode, steps: Sequence[Row], me: str | None) -> dict[str, Any]:
    """Give each model turn its requests. Returns the conversations that they point into, each stored once."""
    by_turn = {(step["seat"], step["turn"]): step for step in steps}
    talks: dict[str, list[Any]] = {}
    for message in episode.messages:
        if me in (None, message["seat"]):
            talks.setdefault(f"{message['purpose']}/{message['conversation']}/{message['seat']}", []).append(
                message["content"]
            )
    for each in sorted(episode.requests, key=lambda each: ("interpret", "turn", "fallback").index(each["purpose"])):
        step = by_turn.get((each["seat"], each["turn"]))
        if step and me in (None, each["seat"]):
            key = (episode.id, each["tick"], each["seat"], each["turn"], each["purpose"], each["attempt"])
            request = {
                name: each[name] for name in ("purpose", "attempt", "conversation", "length", "stop", "thinking")
            }
            request |= {"params": json.loads(each["params"]), "reply": material.replies.get(key)}
            step.setdefault("requests", []).append(request)
    return talks
