"""A connection to a run in which every readout is a table, made when a query first names it."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import duckdb
import pyarrow as pa

from readouts.catalogue import catalogue
from readouts.ledger import LEDGER, read_judgements, read_ledger
from world import BadInput
from world.errors import suggest
from world.schema.design import Effective
from world.schema.folder import Folder, read_batch, stored_endings, unseen
from world.schema.tables import TABLES, from_rows, typed_columns

PATIENCE = 20.0  # seconds; a launch holds the database for far less
_MISSING = re.compile(r'Table with name "?(?:bare\.)?(\w+)"? does not exist')
_INSTANCES = pa.schema({"instance": pa.string(), "attributes": pa.string(), "data": pa.string()})


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


class Session:
    """`NAME` is a readout as users see it, and `bare.NAME` the same without the assignment's columns."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, effective: Effective, folder: Folder | None) -> None:
        self.effective, self.design = effective, effective.design
        self.readouts = catalogue(self.design)
        self.cache: dict[Any, Any] = {}  # for what several readouts work out alike
        self._connection, self._folder = connection, folder
        self._started: set[str] = set()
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

    @contextmanager
    def own_turns(self) -> Iterator[None]:
        """Meanwhile, queries do not see what fallback models did."""
        self.query("SELECT 1 FROM bare.seats, bare.outcomes LIMIT 0")  # what Python builds must see every event
        self.set_scope(own_turns=True)
        try:
            yield
        finally:
            self.set_scope(own_turns=False)

    def set_scope(self, own_turns: bool) -> None:
        kept = "kind = 'turn' OR NOT fallback" if own_turns else "true"
        self.query(f"CREATE OR REPLACE VIEW main.events AS SELECT * FROM all_events WHERE {kept}")
        self.query(f"CREATE OR REPLACE VIEW main.scope AS SELECT {own_turns} AS own_turns")

    def adopt(self, name: str, table: pa.Table) -> str:
        """Make an Arrow table queryable, and return a SELECT of it."""
        self._connection.register(f"_{name}", table)
        return f"SELECT {typed_columns(table.schema)} FROM _{name}"

    def _define(self, name: str) -> None:
        self._started.add(name)
        if name == "ledger":
            ledger = read_ledger(self._folder.journal) if self._folder else from_rows(LEDGER, ())
            self.query(f"CREATE VIEW ledger AS {self.adopt(name, ledger)}")
        elif name == "judgements":
            judged = read_judgements(self._folder.judge_journal if self._folder else None)
            self.query(f"CREATE VIEW judgements AS {self.adopt(name, judged)}")
        elif name == "instances":
            rows = [(each.id, json.dumps(each.attributes), json.dumps(each.data)) for each in self.design.instances]
            self.query(f"CREATE VIEW instances AS {self.adopt(name, from_rows(_INSTANCES, rows))}")
        elif name in self.readouts:
            self._define_readout(name)
        elif name in TABLES:
            raise BadInput(f"Only readouts are in the schema bare. Write {name}.")
        else:
            raise BadInput(f"There is no table {name!r}. {suggest(name, [*self.readouts, *TABLES, 'ledger'])}")

    def _define_readout(self, name: str) -> None:
        readout = self.readouts[name]
        sql = self.adopt(name, readout.build(self)) if readout.build else (readout.sql or "").strip().rstrip(";")
        if len(duckdb.extract_statements(sql)) != 1:
            raise BadInput(f"The readout {name} must be a single SELECT.")
        keys = "episode, seat" if name == "seats" else "episode"
        joins = [
            f"LEFT JOIN bare.{each.name} USING ({keys})" for each in self.readouts.values() if each.extends == name
        ]
        if joins:
            sql = f"SELECT * FROM ({sql}\n) {' '.join(joins)} ORDER BY {keys}"
        self.query(f"CREATE VIEW bare.{identifier(name)} AS {sql}")
        self.query(f"CREATE VIEW {identifier(name)} AS {self._with_assignment(f'bare.{identifier(name)}')}")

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


def _expose(session: Session, sources: Mapping[str, Sequence[str]]) -> None:
    for name, selects in sources.items():
        session.query(f"CREATE VIEW {'all_events' if name == 'events' else name} AS {' UNION ALL '.join(selects)}")
    session.set_scope(own_turns=False)
    session.query("SET lock_configuration = true")


@contextmanager
def open_session(folder: Folder, effective: Effective) -> Iterator[Session]:
    with folder.connect(write=False, patience=PATIENCE) as connection:
        session = Session(connection, effective, folder)
        sources = {name: [f"SELECT * FROM stored.{name}"] for name in TABLES}
        batches = folder.batches()
        endings = stored_endings(connection) if batches else set()
        waiting = [unseen(read_batch(batch), endings) for batch in batches]
        for name in waiting[0] if waiting else ():
            sources[name].append(session.adopt(name, pa.concat_tables([batch[name] for batch in waiting])))
        _expose(session, sources)
        yield session


@contextmanager
def empty_session(effective: Effective) -> Iterator[Session]:
    """A run with nothing in it, for finding out what its readouts' columns will be."""
    with duckdb.connect(config={"enable_external_access": False}) as connection:
        session = Session(connection, effective, None)
        _expose(session, {name: [session.adopt(name, from_rows(each, ()))] for name, each in TABLES.items()})
        yield session
