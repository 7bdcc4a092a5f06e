"""Playing a run again from its journal, and naming the first place where the stored log differs."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from agents.models.context import EpisodeFailed
from probes.audit.as_text import replay_text
from probes.inference.calling import run_to_end
from probes.inference.replies import JournalledReplies
from probes.runner.episodes import Assignment, EpisodeRunner
from probes.runner.journal import JournalIndex
from probes.runner.reopening import Unplayable, altered_endings, registry_of
from readouts import Run
from world.schema.folder import Folder, ShortJournal, Tables
from world.schema.journal import DamagedJournal
from world.schema.tables import EPISODE_TABLES

_ORDER = {
    "events": ["seq"],
    "whole_messages": ["seat", "purpose", "conversation", "position"],
    "message_lines": ["seat", "purpose", "id"],
    "split_messages": ["seat", "purpose", "conversation", "position"],
    "requests": ["seat", "purpose", "turn", "attempt"],
    "agents": ["position"],
    "side_answers": ["question", "seat", "tick", "at_end"],
}
_TEXT = pa.string()
MISMATCHES = pa.schema(
    {"episode": _TEXT, "where": _TEXT, "seq": pa.int32(), "tick": pa.int32()}
    | {"event": _TEXT, "stored": _TEXT, "replayed": _TEXT}
)
_DONE = "SELECT episode, ticks FROM endings WHERE status = 'done'"
_CHUNK = 200_000  # events read at once


@dataclass(frozen=True, slots=True)
class Replayed:
    """The result of `replay`.

    Attributes:
        matched: How many episodes gave exactly the stored events.
        mismatches: A row for each episode that differs, or one row if the run cannot be replayed at all.
    """

    matched: int
    mismatches: pa.Table

    def __repr__(self) -> str:
        return f"<Replayed: {self.matched:,} matched exactly, {self.mismatches.num_rows:,} did not>"

    def text(self, width: int = 100) -> str:
        """The mismatches for people to read."""
        return replay_text(self.mismatches.to_pylist(), width)


def replay(run: str | Path, *, trust_plugins: bool = False) -> Replayed:
    """Play every finished episode again from its stored replies, and compare the events.

    No model is called, and nothing is written.

    Args:
        run: The run's folder, or a packed run.
        trust_plugins: Whether to run the plug-in code stored in the run.

    Returns:
        The count of episodes that matched, and the first difference in each of the others.

    Raises:
        BadInput: The folder holds no readable run.
    """
    opened = Run(run)
    folder = opened.folder
    try:
        runner = EpisodeRunner(opened.effective.design, registry_of(folder, opened.effective, trust_plugins))
        matched, rows = run_to_end(_replay(opened, runner, folder))
    except (Unplayable, DamagedJournal, ShortJournal) as error:
        matched, rows = 0, [{"where": "run", "stored": str(error)}]
    return Replayed(matched, pa.Table.from_pylist(rows, MISMATCHES))


async def _replay(run: Run, runner: EpisodeRunner, folder: Folder) -> tuple[int, list[dict[str, Any]]]:
    # Read in this order, so that during a launch each source holds every episode of the one before.
    with run.hold():
        run.sql("SELECT count(*) FROM ledger")  # raises if the journal has lost records
        ticks = _lookup(run, _DONE)
    journal, assignments = JournalIndex(folder.journal), list(runner.assignments())
    with run.hold():
        sizes, done = _lookup(run, "SELECT episode, count(*) FROM all_events GROUP BY ALL"), set(_lookup(run, _DONE))
        rows = list(_strays(run, assignments, done, set(sizes), journal))
    matched = 0
    for chunk in _chunks([each for each in assignments if each.episode in ticks], sizes):
        with run.hold():
            stored = _stored(run, [each.episode for each in chunk])
        for assignment in chunk:
            episode = assignment.episode
            row = await _compare(
                runner, assignment, JournalledReplies(journal.answers(episode), None), stored[episode], ticks[episode]
            )
            matched += row is None
            rows += [{"episode": episode, **row}] if row else []
    return matched, rows


def _lookup(run: Run, query: str) -> dict[str, int]:
    return dict(zip(*run.sql(query).to_pydict().values(), strict=True))


def _strays(
    run: Run, assignments: list[Assignment], done: set[str], logged: set[str], journal: JournalIndex
) -> Iterator[dict[str, Any]]:
    listed = run.sql("SELECT episode, cell, instance, seed, levels FROM assignments ORDER BY position").to_pydict()
    levels = {cell.name: json.dumps(cell.levels) for cell in run.effective.design.cells}
    if list(zip(*listed.values(), strict=True)) != [(*each, levels[each.cell]) for each in assignments]:
        yield {"where": "assignments", "stored": "not those of the design"}
    for episode, fault in altered_endings(run, journal):
        yield {"episode": episode, "where": "endings", "stored": fault}
    for episode in sorted((logged - done) | (done - {each.episode for each in assignments}), key=str):
        yield {"episode": episode, "where": "events", "stored": "present", "replayed": "no such finished episode"}


def _chunks(assignments: list[Assignment], sizes: dict[str, int]) -> Iterator[list[Assignment]]:
    chunk, size = [], 0
    for assignment in assignments:
        chunk.append(assignment)
        size += sizes.get(assignment.episode, 0) + 200
        if size >= _CHUNK:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _stored(run: Run, episodes: list[str]) -> dict[str, Tables]:
    found: dict[str, Tables] = {episode: {} for episode in episodes}
    for name in _ORDER:
        source = "all_events" if name == "events" else name  # with a resampling's histories
        query = f"SELECT * FROM {source} WHERE episode IN (SELECT unnest(?)) ORDER BY episode"
        table, start = run.sql(query, [episodes]).cast(EPISODE_TABLES[name]), 0
        counts = {each["values"]: each["counts"] for each in pc.value_counts(table["episode"]).to_pylist()}
        for episode in sorted(episodes):
            found[episode][name] = table.slice(start, counts.get(episode, 0))
            start += counts.get(episode, 0)
    return found


async def _compare(
    runner: EpisodeRunner, assignment: Assignment, replies: JournalledReplies, stored: Tables, ticks: int
) -> dict[str, Any] | None:
    prepared = runner.prepare(assignment, replies)
    try:
        replayed = await runner.perform(prepared)
    except EpisodeFailed as failure:
        # The events so far may show where the episode first went another way.
        events = prepared.world.log.table()
        earlier = _first_difference("events", stored["events"].sort_by("seq").slice(0, events.num_rows), events)
        return earlier or {"where": "journal", "tick": prepared.world.tick, "stored": str(failure)}
    for name in _ORDER:
        if difference := _first_difference(name, stored[name], replayed[name]):
            return difference
    if ticks != prepared.world.tick:
        return {"where": "endings.ticks", "stored": str(ticks), "replayed": str(prepared.world.tick)}
    if replies.answers:
        key = min(replies.answers)
        return {
            "where": "journal",
            "tick": key.tick,
            "stored": f"a reply for {key.seat}",
            "replayed": "never asked for",
        }
    return None


def _first_difference(name: str, stored: pa.Table, replayed: pa.Table) -> dict[str, Any] | None:
    order = [(key, "ascending") for key in _ORDER[name]]
    stored, replayed = stored.sort_by(order), replayed.sort_by(order)
    if stored.equals(replayed):
        return None
    table = name if name in ("events", "requests", "agents", "side_answers") else "messages"  # as users know it
    for was, now in zip_longest(stored.to_pylist(), replayed.to_pylist()):
        if was != now:
            row = now or was
            place = {"seq": row.get("seq"), "tick": row.get("tick")}
            place["event"] = " ".join(row[key] for key in ("kind", "actor", "tool", "seat") if row.get(key)) or None
            if was is None or now is None or any(was[key] != now[key] for key in _ORDER[name]):
                return {"where": table, **place, "stored": _gist(was), "replayed": _gist(now)}
            column = next(key for key in was if was[key] != now[key])
            return {
                "where": f"{table}.{column}",
                **place,
                "stored": repr(was[column])[:300],
                "replayed": repr(now[column])[:300],
            }
    return None


def _gist(row: dict[str, Any] | None) -> str:
    return "nothing" if row is None else repr({key: value for key, value in row.items() if value is not None})[:300]
