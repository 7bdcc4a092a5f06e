"""A stored run, open for reading."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb
import pyarrow as pa

from readouts.catalogue import SQL, catalogue
from readouts.export import export_episode
from readouts.perspective import find_episode
from readouts.session import Session, open_session
from world import BadInput
from world.errors import choose
from world.schema.folder import Folder
from world.schema.plan import Contrast
from world.schema.tables import identifier
from world.strict import parse
from world.text import count

if TYPE_CHECKING:
    import pandas as pd


class Run:
    """The run in a folder. The database is held only while a method works, so a launch can go on beside it."""

    def __init__(self, path: str | Path) -> None:
        self._folder = Folder(path)
        self.path = self._folder.path
        self.effective = self._folder.read_effective()

    def readouts(self) -> dict[str, str]:
        """Each readout's name, and what it holds."""
        return {name: each.about for name, each in catalogue(self.effective.design).items() if not each.extends}

    def readout(self, name: str) -> pa.Table:
        return self.sql(f"SELECT * FROM {identifier(choose(name, self.readouts(), 'readout', str(self.path)))}")

    def frame(self, name: str) -> pd.DataFrame:
        """A readout as a pandas DataFrame."""
        return self.readout(name).to_pandas()

    def sql(self, query: str, parameters: Sequence[Any] = ()) -> pa.Table:
        """A read-only query over the stored tables and the readouts. It can reach no other file."""
        try:
            kinds = [statement.type.name for statement in duckdb.extract_statements(query)]
            if kinds not in (["SELECT"], ["EXPLAIN"]) and not (kinds == ["MULTI"] and "pivot" in query.lower()):
                raise BadInput("A run is read-only. Give a single SELECT.")
            with self._open() as session:
                return session.query(query, parameters)
        except duckdb.Error as error:
            reserved = re.search(r'at or near "(primary|where|group|by)"', str(error), re.IGNORECASE)
            hint = f'\nAs a column\'s name, that word needs quotes: "{reserved[1].lower()}".' if reserved else ""
            raise BadInput(f"The query failed. {error}{hint}") from None

    def caveats(self) -> list[str]:
        """What a reader of any of its tables should know."""
        with self._open() as session:
            counts = session.query((SQL / "caveats.sql").read_text()).to_pylist()[0]
        wording = {
            "failed": ("episode", "failed, and only `outcomes` has rows for those"),
            "pending": ("episode", "still pending, and only `outcomes` has rows for those"),
            "placeholders": ("turn", "lost to placeholders, which are no seat's choice"),
            "fallback_turns": ("turn", "played by a fallback model"),
        }
        notes = [f"{count(counts[key], noun)} {words}." for key, (noun, words) in wording.items() if counts[key]]
        if self.effective.design.plan.gates:
            for row in self.readout("gates").to_pylist():
                scope = "".join(f" ({each})" for each in (row["seat"], row["where"]) if each)
                notes += [] if row["passed"] else [f"the gate on {row['measure']}{scope} failed."]
        return notes

    def contrast(
        self, *, others: Run | str | Path | Sequence[Run | str | Path] = (), by: Sequence[str] = (), **keys: Any
    ) -> pa.Table:
        """A post-hoc contrast, with the keys of a `[[contrasts]]` table.

        Levels may come from `others`: runs that share instances and seeds with this one. The factor
        `run` then compares whole runs, by their folders' names. With `by`, a row for each subgroup.
        """
        from readouts.statistics.tables import post_hoc

        others = [others] if isinstance(others, Run | str | Path) else others
        runs = [self, *(each if isinstance(each, Run) else Run(each) for each in others)]
        with ExitStack() as stack:
            names = [run.path.resolve().name for run in runs]
            if len(set(names)) < len(names):
                names = [str(run.path) for run in runs]
            sessions = {name: stack.enter_context(run._open()) for name, run in zip(names, runs, strict=True)}
            return post_hoc(sessions, parse(Contrast, keys, "contrast"), [by] if isinstance(by, str) else list(by))

    def episode(self, episode: str) -> dict[str, Any]:
        """A finished episode's cell, levels, instance, seed and number of ticks."""
        with self._open() as session:
            return find_episode(session, episode)

    def export(self, episode: str, perspective: str) -> list[dict[str, Any]]:
        """One episode's records, as a seat or the `operator` knew it."""
        with self._open() as session:
            return export_episode(session, episode, perspective)

    def _open(self) -> AbstractContextManager[Session]:
        return open_session(self._folder, self.effective)
