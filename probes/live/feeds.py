"""An episode in words, as it happens: for each person what reached their seat, and for the operator everything."""

import re
import secrets
from collections import deque
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from agents.config import HumanSeat
from probes.runner.episodes import PreparedEpisode
from world.events import Event, Percept
from world.space import Agent

LONGEST_FEED = 5000  # lines kept for a page; the log keeps all
_ESCAPE = re.compile(r'\\(\\|n|u003c|")')
_MEANT = {"\\": "\\", "n": " ", "u003c": "<"}
_UNTOLD = ("present", "enter", "map", "claim", "new_conversation", "end")


def readable(text: str) -> str:
    """Undoes the escapes that only a prompt needs. Quoted words still cannot close their quotes, or start a line."""

    def meant(found: re.Match[str]) -> str:
        opens = text[found.start() - 1] in ' "(['
        return _MEANT.get(found[1]) or ("\u2018" if opens else "\u2019")

    return _ESCAPE.sub(meant, text)


class Feed:
    def __init__(self) -> None:
        self.id = secrets.token_hex(8)  # tells a page that its lines are of another episode, or another start
        self.total = 0
        self._lines: deque[dict[str, Any]] = deque(maxlen=LONGEST_FEED)

    def add(self, tick: int, text: str, **more: Any) -> None:
        self._lines.append({"tick": tick, "text": readable(text), **more})
        self.total += 1

    def after(self, have: int) -> list[dict[str, Any]]:
        return list(islice(self._lines, max(0, len(self._lines) - (self.total - have)), None))


class _Cursor:
    """Follows one of an agent's lists of percepts, which the world swaps for a new one at each turn."""

    def __init__(self) -> None:
        self._list: Sequence[Percept] = ()
        self._read = 0

    def take(self, current: Sequence[Percept]) -> list[Percept]:
        fresh = list(self._list[self._read :])
        if current is not self._list:
            fresh += current
        self._list, self._read = current, len(current)
        return fresh


class Inbox:
    """Reads what the world delivered, not the log, whose order could give a hidden actor away."""

    def __init__(self) -> None:
        self.feed = Feed()
        self.agent: Agent | None = None
        self._results, self._news = _Cursor(), _Cursor()

    def take(self) -> list[Percept]:
        return self._results.take(self.agent.results) + self._news.take(self.agent.news) if self.agent else []


class LiveEpisode:
    """One episode at the table. `catch_up` must be called between any two turns."""

    def __init__(self, prepared: PreparedEpisode) -> None:
        self.prepared, self.world, self.prompts = prepared, prepared.world, prepared.context.prompts
        rules = self.world.rules
        self.briefs = {
            name: self.prompts.render("system", me=name, brief=rules.brief(name)) for name in self.world.setup.seats
        }
        self.inboxes = {name: Inbox() for name, config in prepared.configs.items() if isinstance(config, HumanSeat)}
        self.everything = Feed()
        self.moves = 0  # grows with each turn that is resolved
        self._tap: list[Event] = []
        self.world.log.tap = self._tap
        self.catch_up()

    def catch_up(self) -> None:
        events = self._tap.copy()
        self._tap.clear()
        self.moves += sum(event.kind in ("turn", "call") for event in events)
        incidents = [event for event in events if event.kind == "incident"]
        for name, inbox in self.inboxes.items():
            inbox.agent = inbox.agent or self.world.in_play.get(name)
            chronicle = _as_known_to(name, incidents) if name in self.world.in_play else []
            for percept in sorted(inbox.take() + chronicle, key=lambda each: each.tick):
                inbox.feed.add(percept.tick, self.prompts.line(percept, name), own=percept.actor == name)
        for event in events[-LONGEST_FEED:]:
            if not _is_bookkeeping(event):
                self.everything.add(event.tick, self._told(event), reach=self._reach(event))

    def _told(self, event: Event) -> str:
        if event.kind == "advice" and event.data:
            return f"Advice to {event.actor}. {event.data['shown']}"
        if event.kind == "command" and event.data is not None:
            source = event.hidden or {}
            who = f"The cue {source['cue']}" if "cue" in source else "The fork" if source else "You"
            fault = f" It failed: {event.reason}" if event.status == "refused" else ""
            return f"{who} ordered: {spelled(event.tool or '', event.data)}.{fault}"
        return self.prompts.line(event.percept(event.actor), None)

    def _reach(self, event: Event) -> str | None:
        """Who perceived it and who learned the actor, where that is not everyone."""
        notes = []
        if event.audience and not set(self.world.in_play) <= set(event.audience):
            notes.append(f"only {_some(event.audience)}")
        if event.named is not None:
            notes.append(f"actor known to {_some(event.named)}")
        return "; ".join(notes) or None


def spelled(tool: str, args: Any) -> str:
    """A command in a line, as in "set word_budget = 90; tell"."""
    given = {name: value for name, value in args.items() if value not in (None, [])}
    values = (
        (name if value else f"no {name}") if isinstance(value, bool) else _plain(value) for name, value in given.items()
    )
    return f"{tool} {'; '.join(values)}".strip()


def _plain(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} = {_plain(inner)}" for key, inner in value.items())
    return ", ".join(map(_plain, value)) if isinstance(value, list) else str(value)


def _is_bookkeeping(event: Event) -> bool:
    for_readouts_alone = event.audience == () and event.hidden is not None and event.kind != "command"
    return for_readouts_alone or event.kind in _UNTOLD or (event.kind, event.status) == ("turn", "played")


def _as_known_to(name: str, events: Iterable[Event]) -> list[Percept]:
    return [event.percept(event.actor if event.named is None or name in event.named else None) for event in events]


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:6]) + (f" and {len(names) - 6} more" if len(names) > 6 else "") or "nobody"
