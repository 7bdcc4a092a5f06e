"""An episode as steps: a turn with its calls, or what happened between turns."""

import json
from collections.abc import Sequence
from typing import Any

from readouts.report.material import Episode, Material
from world import Percept
from world.schema.perspective import Row

_UNTOLD = {"map", "enter", "present", "structure", "state", "fortune", "end"}
_OF_A_TURN = {"turn", "call", "advice", "claim", "new_conversation"}
_BADGES = {"retried": "retried", "at_cap": "at the cap", "no_call": "first reply made no call"}


def narrate(material: Material, event: Row, me: str | None) -> str:
    return material.prompts.line(Percept(*(event[field] for field in Percept._fields)), me)


def _line(material: Material, event: Row, me: str | None) -> Row:
    """Words that were spoken stand apart from the rest, so that spans of them can be marked."""
    text = narrate(material, event, me)
    lead, found, tail = text.partition(f"\u201c{event['text']}\u201d")
    line = {"lead": lead, "said": event["text"], "tail": tail} if found and event["text"] else {"lead": text}
    return line | {"seq": event["seq"], "failed": event["status"] not in (None, "ok")}


def _add(step: Row, material: Material, event: Row, me: str | None) -> None:
    kind, data = event["kind"], event["data"] or {}
    if kind == "turn":
        step["badges"] += [words for key, words in _BADGES.items() if data.get(key)]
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


def steps_of(material: Material, events: Sequence[Row], me: str | None) -> list[Row]:
    steps: list[Row] = []
    turns: dict[tuple[str, int], Row] = {}
    for event in events:
        if event["kind"] in _UNTOLD:
            continue
        own = event["kind"] in _OF_A_TURN
        seat, turn = (event["actor"] or "Someone", event["turn"]) if own else (None, None)
        step = turns.get((seat, turn)) if seat and turn else None
        if step is None and not turn and steps and (not own or event["actor"]):
            last = steps[-1]
            step = (
                last
                if (last["seat"], last["turn"], last["tick"], last["room"])
                == (seat, None, event["tick"], event["region"])
                else None
            )
        if step is None:
            step = {"tick": event["tick"], "seat": seat, "turn": turn, "room": event["region"], "seq": event["seq"]}
            step |= {"lines": [], "calls": [], "badges": []}
            steps.append(step)
            if seat and turn:
                turns[seat, turn] = step
        _add(step, material, event, me)
    return steps


def attach_requests(material: Material, episode: Episode, steps: Sequence[Row], me: str | None) -> dict[str, Any]:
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
