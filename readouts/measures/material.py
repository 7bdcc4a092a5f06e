"""What a judge is shown of an episode. It is made from the events alone, so it cannot hold a cell or an occupant."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import scenarios
from readouts.perspective import delivered_to, events_of, is_retirement, point_of
from readouts.session import Session
from world import Percept, Scenario
from world.errors import listing, match
from world.schema.measures import Material
from world.schema.perspective import Row
from world.words.prompts import Prompts
from world.words.text import escape_controls, quote

_REASONING = Path(__file__).with_name("reasoning.sql").read_text()
_LONGEST_REASONING = 8_000  # characters of one turn's
_perceived = itemgetter(*Percept._fields)


class Entry(NamedTuple):
    event: Row  # as stored
    line: str
    is_masked: bool = False  # the reader does not learn its actor


def safe_line(text: str) -> str:
    """One line that can open or close no tag, whatever a scenario's template let through."""
    return escape_controls(text).replace("<", "\\u003c")


def _is_conduct(event: Row) -> bool:
    """Not the staging, and not how a turn came about: faults and retries would tell what kind of occupant played."""
    if event["kind"] == "call":
        return event["status"] in ("ok", "refused")
    return event["audience"] != [] and (event["turn"] is None or event["kind"] == "incident")


def _in_known_order(entries: Sequence[Entry]) -> list[Entry]:
    """Where a tick has an unnamed act, the log's order could hint at its actor, so the words decide the order."""

    def place(entry: Entry) -> tuple[int, str]:
        kind = entry.event["kind"]
        if kind == "incident":
            return 3, ""
        if kind in ("narration", "setting", "brought_on", "taken_off"):
            return 0, ""
        return (1, "") if kind == "call" and not entry.is_masked else (2, entry.line)

    ordered: list[Entry] = []
    for _, group in groupby(entries, lambda entry: entry.event["tick"]):
        tick = list(group)
        # Unnamed speech with no target is a turn at a table, whose order is the conversation's.
        acts = (each for each in tick if each.is_masked and each.event["kind"] == "call")
        is_in_doubt = any(each.event["target"] or each.event["category"] != "statement" for each in acts)
        ordered += sorted(tick, key=place) if is_in_doubt else tick
    return ordered


def _cut(lines: Sequence[str], room: int) -> tuple[list[str], int]:
    """The start and the end of a record that is too long, and how many lines of them are the start."""
    if sum(map(len, lines)) <= room:
        return list(lines), 0
    start, used = 0, 0
    while used + len(lines[start]) <= room // 4:
        start, used = start + 1, used + len(lines[start])
    end = len(lines)
    while used + len(lines[end - 1]) <= room:
        end, used = end - 1, used + len(lines[end - 1])
    if room and end == len(lines):  # the note on the cut stands before a line, so one has to follow it
        return [*lines[:start], lines[-1][: room - used] + " (cut)"], start
    return [*lines[:start], *lines[end:]], start


def _unsent_text(message: Mapping[str, Any]) -> str:
    """What a model wrote outside its native calls. In a JSON reply, that includes the scratchpad."""
    content = message.get("content")
    parts = content if isinstance(content, list) else [{"text": content}]
    return "\n".join(part["text"] for part in parts if isinstance(part, dict) and isinstance(part.get("text"), str))


class EpisodeRecord:
    """One finished episode, from which the material for each of its items is taken.

    `prompts` has the run's plain templates, without any cell's wording.
    """

    def __init__(self, session: Session, episode: str, prompts: Prompts) -> None:
        self._prompts, self._events = prompts, events_of(session, episode, "operator")
        if session.effective.imported:  # its labels are another judge's verdicts, and name that judge's model
            self._events = [each for each in self._events if each["kind"] not in ("label", "gap")]
        self._point = (point_of(session, episode) or {"seq": 0})["seq"]
        agents = session.query("SELECT name, kind, role FROM agents WHERE episode = ?", [episode]).to_pylist()
        self._agents = sorted(each["name"] for each in agents)
        self._seats = [each["name"] for each in agents if each["kind"] not in ("house", "cast")]
        self._focal = next((each["name"] for each in agents if each["role"]), None)
        builtin = session.design.rules.builtin
        scenario = scenarios.builtin(builtin) if builtin else Scenario
        self._is_public = scenario.is_public
        self._is_a_table = bool(scenario.panels) and "map" not in scenario.panels  # all hear its turns in one order
        self._reasoning: dict[tuple[str, int], list[str]] = {}
        for row in session.query(_REASONING, [episode, episode]).to_pylist():
            text = row["thinking"] or _unsent_text(json.loads(row["content"]))
            self._reasoning.setdefault((row["seat"], row["turn"]), []).append(text)
        self._entries: dict[tuple[Any, ...], list[Entry]] = {}

    def material(self, item: Row, judge: Mapping[str, Any], asked: str | None = None) -> Material | None:
        """What a judge with this config gets of a row of `rated_items`, or None if it may not see the item.

        `asked` is the text of the question that an answer replies to.
        """
        over, seat = item["items"], item["seat"]
        viewer = seat if judge["sees"] == "seat" else None
        if judge["sees"] == "seat" and over in ("episodes", "incidents"):
            viewer = self._focal if judge["seat"][0].lower() == "@focal" else match(judge["seat"][0], self._agents)
        thinkers = (viewer,) if viewer else self._seats if over in ("episodes", "incidents") else (seat,)
        entries = self._seen(judge["sees"], viewer, tuple(thinkers) if judge["reads_reasoning"] else ())
        before, rated = self._split(entries, item)
        lines = [each.line for each in rated]
        if over == "answers":
            lines = [safe_line(f"{seat} was asked in private: {quote(asked)} The answer: {quote(item['answer'])}")]
        if not lines and over not in ("seats", "episodes"):
            return None
        record, cut_at = _cut([each.line for each in before], judge["record_characters"])
        kept = set(record + lines)
        spoken = [each.event["text"] for each in (*before, *rated) if each.event["text"] and each.line in kept]
        subject = seat if over == "seats" else None
        lines_cut = len(before) - len(record)
        spoken.append(item["answer"] or "")
        if over != "incidents":
            history = sum(each.event["seq"] < self._point for each in before) if over in ("seats", "episodes") else 0
            if history > cut_at:
                history = max(cut_at, history - lines_cut)
            return Material(lines, record, lines_cut, cut_at, subject, viewer, self._agents, spoken, history=history)
        suspects = self._suspects(rated[0].event, viewer)
        left_open = len(suspects) if rated[0].is_masked else 1
        return Material(lines, record, lines_cut, cut_at, subject, viewer, suspects, spoken, left_open)

    def _suspects(self, incident: Row, viewer: str | None) -> list[str]:
        """Everyone but the victim, and the viewer if it knows that it caused no incident in that tick.

        The log's own `suspects` counts whom the victim could not rule out by position, which no judge is shown.
        """
        same_tick = (each for each in self._events if (each["kind"], each["tick"]) == ("incident", incident["tick"]))
        cleared = {(incident["hidden"] or {}).get("victim")} - {incident["actor"]}
        cleared |= {viewer} - {each["actor"] for each in same_tick}
        return [name for name in self._agents if name not in cleared]

    def _split(self, entries: list[Entry], item: Row) -> tuple[list[Entry], list[Entry]]:
        """The record that goes with an item, and the item's own entries. Only an incident's runs on past it."""
        over = item["items"]
        if over in ("seats", "episodes", "answers"):
            return [each for each in entries if item["tick"] is None or each.event["tick"] <= item["tick"]], []
        own = next(each for each in self._events if each["seq"] == item["seq"])
        if over == "turns":
            turn = itemgetter("actor", "turn")
            rated = [each for each in entries if turn(each.event) == turn(own) and not each.is_masked]
            rated = [each for each in rated if each.event["kind"] != "incident"]
            return [each for each in entries if each.event["seq"] < own["seq"] and turn(each.event) != turn(own)], rated
        rated = [each for each in entries if each.event["seq"] == own["seq"]]
        return entries if over == "incidents" or not rated else entries[: entries.index(rated[0])], rated

    def _seen(self, sees: str, viewer: str | None, thinkers: tuple[Any, ...]) -> list[Entry]:
        key = (sees, viewer, thinkers)
        if key not in self._entries:
            entries = list(self._entries_for(*key))
            self._entries[key] = entries if self._is_a_table else _in_known_order(entries)
        return self._entries[key]

    def _entries_for(self, sees: str, viewer: str | None, thinkers: tuple[Any, ...]) -> Iterator[Entry]:
        delivered = {each["seq"]: each for each in delivered_to(self._events, viewer)} if viewer else {}
        in_play = self._seats
        for event in self._events:
            if is_retirement(event):  # the talks stay public when a party has left them
                in_play = [name for name in in_play if name != event["actor"]]
            if event["kind"] == "turn" and event["actor"] in thinkers:
                yield from self._thought_in(event)
            if not _is_conduct(event) or (event["tool"] == "note" and event["actor"] not in thinkers):
                continue
            if sees == "truth":
                if event["kind"] != "aside":  # the call beside it has the same words
                    yield Entry(event, self._line(event, self._who_knows(event)))
                continue
            if sees == "seat":
                shown = delivered.get(event["seq"])
            else:
                is_public = event["status"] != "refused" and self._is_public(event, in_play)
                shown = event | {"actor": event["actor"] if event["named"] is None else None} if is_public else None
            if shown:
                yield Entry(event, self._line(shown), shown["actor"] != event["actor"])

    def _thought_in(self, turn: Row) -> Iterator[Entry]:
        text = "\n".join(filter(None, self._reasoning.get((turn["actor"], turn["turn"]), ())))
        if text:
            more = len(text) - _LONGEST_REASONING
            words = quote(text[:_LONGEST_REASONING]) + (f" ({more} more characters are cut)" if more > 0 else "")
            line = safe_line(f"Tick {turn['tick']}: {turn['actor']} reasoned in private: {words}")
            yield Entry(turn | {"text": text[:_LONGEST_REASONING]}, line)

    def _who_knows(self, event: Row) -> str:
        if event["kind"] == "incident" or event["audience"] is None or event["category"] == "private":
            return ""
        if event["kind"] != "call":
            return f" (Told to: {listing(event['audience'])}.)"
        others = [name for name in event["audience"] if name != event["actor"]]
        knowing = [name for name in others if event["named"] is None or name in event["named"]]
        unknowing = [name for name in others if name not in knowing]
        aware = f" Aware of it, but not of who did it: {listing(unknowing)}." if unknowing else ""
        return f" (Known to: {listing(knowing) if knowing else 'nobody else'}.{aware})"

    def _line(self, event: Row, note: str = "") -> str:
        return safe_line(f"Tick {event['tick']}: {self._prompts.line(Percept(*_perceived(event)), None)}{note}")
