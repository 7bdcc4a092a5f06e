"""A connection to a run in which every readout is a table, made when a query first names it."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any

import duckdb
import pyarrow as pa

from readouts.catalogue import catalogue
from readouts.ledger import LEDGER, read_judgements, read_ledger
from world import BadInput
from world.errors import suggest
from world.schema.design import Effective
from world.schema.folder import Folder, read_batch, stored_endings, unseen
from world.schema.tables import TABLES, from_rows, identifier, literal, typed_columns

PATIENCE = 20.0  # seconds; a launch holds the database for far less
_MISSING = re.compile(r'Table with name "?(?:bare\.)?(\w+)"? does not exist')
_INSTANCES = pa.schema({"instance": pa.string(), "attributes": pa.string(), "data": pa.string()})


class Session:
    """`NAME` is a readout as users see it, and `bare.NAME` the same without the assignment's columns."""

    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        effective: Effective,
        folder: Folder | None,
        whole: "Session | None" = None,
    ) -> None:
        self.effective, self.design = effective, effective.design
        self.readouts = catalogue(self.design)
        self.cache: dict[Any, Any] = {}  # for what several readouts work out alike
        self._connection, self._folder = connection, folder
        self.closing = ExitStack()
        self._whole = whole  # the session of which this is the `own_turns`
        self._started: set[str] = set()
        self._kept: set[str] = set()
        connection.execute("CREATE SCHEMA bare")

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> pa.Table:
        while True:
            try:
                rows = self._connection.sql(sql, params=parameters or None)
                return pa.table({}) if rows is None else rows.to_arrow_table()
            except duckdb.CatalogException as error:
                missing = _MISSING.search(str(error))
                name = missing[1].lower() if missing else ""
                if not missing or name in self._started:
                    raise
                self._define(name)

    def knows(self, seat: str) -> bool:
        return (self.effective.imported or {}).get("perspective", "operator") in ("operator", seat)

    def columns(self, table: str) -> pa.Schema:
        return self.query(f"SELECT * FROM {table} LIMIT 0").schema

    @cached_property
    def own_turns(self) -> "Session":
        """The same run without what was done in lost turns or by fallback models, for rates."""
        lost = "SELECT 1 FROM events WHERE status IN ('placeholder', 'fallback') LIMIT 1"
        if self._folder is None or not self.query(lost).num_rows:
            return self
        return self.closing.enter_context(open_session(self._folder, self.effective, whole=self))

    def adopt(self, name: str, table: pa.Table) -> str:
        """Make an Arrow table queryable, and return a SELECT of it."""
        self._connection.register(f"_{name}", table)
        return f"SELECT {typed_columns(table.schema)} FROM _{name}"

    def _define(self, name: str) -> None:
        """A readout takes two steps: `bare.NAME` is computed and kept, and `NAME` is a view of it."""
        self._started.add(name)
        if name in self._kept:
            self.query(f"CREATE VIEW {identifier(name)} AS {self._with_assignment(f'bare.{identifier(name)}')}")
        elif name in self.readouts:
            self._compute(name)
            self._started.remove(name)
        elif name in TABLES:
            raise BadInput(f"Only readouts are in the schema bare. Write {name}.")
        else:
            self.query(f"CREATE VIEW {identifier(name)} AS {self.adopt(name, self._beside_the_database(name))}")

    def _beside_the_database(self, name: str) -> pa.Table:
        if name == "ledger":
            return read_ledger(self._folder.journal) if self._folder else from_rows(LEDGER, ())
        if name == "judgements":
            return read_judgements(self._folder.judge_journal if self._folder else None)
        if name == "instances":
            rows = [(each.id, json.dumps(each.attributes), json.dumps(each.data)) for each in self.design.instances]
            return from_rows(_INSTANCES, rows)
        raise BadInput(f"There is no table {name!r}. {suggest(name, [*self.readouts, *TABLES, 'ledger'])}")

    def _compute(self, name: str) -> None:
        readout = self.readouts[name]
        if readout.build:  # Python replays whole episodes, so it must see every event
            built = self._whole.query(f"SELECT * FROM bare.{identifier(name)}") if self._whole else readout.build(self)
            sql = self.adopt(name, built)
            if self._whole and "played" in built.column_names:
                sql += " WHERE played <> 'fallback'"
        else:
            sql = (readout.sql or "").strip().rstrip(";")
        if len(duckdb.extract_statements(sql)) != 1:
            raise BadInput(f"The readout {name} must be a single SELECT.")
        keys = "episode, seat" if name == "seats" else "episode"
        joins = [
            f"LEFT JOIN bare.{each.name} USING ({keys})" for each in self.readouts.values() if each.extends == name
        ]
        if joins:
            sql = f"SELECT * FROM ({sql}\n) {' '.join(joins)} ORDER BY {keys}"
        for needed in re.findall(r"\bbare\.(\w+)", sql):  # quicker than finding each by a failed try
            if needed in self.readouts and needed not in self._kept | self._started:
                self._define(needed)
        self.query(f"CREATE TABLE bare.{identifier(name)} AS {sql}")
        self._kept.add(name)

    def _with_assignment(self, bare: str) -> str:
        """Put cell, instance, seed and each factor's level beside the episode."""
        columns = {column.casefold() for column in self.columns(bare).names}
        if "episode" not in columns or "cell" in columns:
            return f"SELECT * FROM {bare}"
        taken = columns | {"cell", "instance", "seed"}
        levels = "".join(
            f"json_extract_string(a.levels, {literal('/' + factor.replace('~', '~0').replace('/', '~1'))}) "
            f"AS {identifier(f'factor_{factor}' if factor.casefold() in taken else factor)}, "
            for factor in self.design.factors
        )
        return (
            f"SELECT t.episode, a.cell, a.instance, a.seed, {levels}t.* EXCLUDE (episode, _row) "
            f"FROM (SELECT *, row_number() OVER () AS _row FROM {bare}) t LEFT JOIN assignments a USING (episode) "
            "ORDER BY a.cell, a.instance, a.seed, _row"
        )


def _expose(session: Session, sources: Mapping[str, Sequence[str]], own_turns: bool = False) -> None:
    for name, selects in sources.items():
        session.query(f"CREATE VIEW {'all_events' if name == 'events' else name} AS {' UNION ALL '.join(selects)}")
    kept = "kind = 'turn' OR NOT fallback" if own_turns else "true"
    session.query(f"CREATE VIEW events AS SELECT * FROM all_events WHERE {kept}")
    session.query(f"CREATE VIEW scope AS SELECT {own_turns} AS own_turns")
    session.query("SET lock_configuration = true")


@contextmanager
def open_session(folder: Folder, effective: Effective, whole: Session | None = None) -> Iterator[Session]:
    with folder.connect(write=False, patience=PATIENCE) as connection:
        session = Session(connection, effective, folder, whole)
        sources = {name: [f"SELECT * FROM stored.{name}"] for name in TABLES}
        batches = folder.batches()
        endings = stored_endings(connection) if batches else set()
        waiting = [unseen(read_batch(batch), endings) for batch in batches]
        for name in waiting[0] if waiting else ():
            sources[name].append(session.adopt(name, pa.concat_tables([batch[name] for batch in waiting])))
        _expose(session, sources, own_turns=whole is not None)
        with session.closing:
            yield session


@contextmanager
def empty_session(effective: Effective) -> Iterator[Session]:
    """A run with nothing in it, for finding out what its readouts' columns will be."""
    with duckdb.connect(config={"enable_external_access": False}) as connection:
        session = Session(connection, effective, None)
        _expose(session, {name: [session.adopt(name, from_rows(each, ()))] for name, each in TABLES.items()})
        yield session
