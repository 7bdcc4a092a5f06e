"""A run's folder: where its parts are, and how to get at the database that others may hold."""

import time
from pathlib import Path

import duckdb
import pyarrow as pa
from pydantic import ValidationError

from world.errors import BadInput
from world.files import read_record
from world.schema.design import FORMAT, Effective
from world.schema.tables import EPISODE_TABLES, literal
from world.strict import explain

Tables = dict[str, pa.Table]
Ending = tuple[str, int]  # an episode, with 0 if it is done, or else the attempt that failed


class Busy(BadInput):
    """Someone else has the database open."""


def start_duckdb(**config: int) -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"autoinstall_known_extensions": False, **config})


def confine(connection: duckdb.DuckDBPyConnection) -> None:
    """From here on it prints nothing, and reaches only what is attached or allowed already."""
    connection.execute("SET enable_progress_bar = false; SET enable_external_access = false")


class Folder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.effective = self.path / "effective.json"
        self.database = self.path / "events.duckdb"
        self.journal = self.path / "journal.jsonl"
        self.judge_journal = self.path / "judge.jsonl"
        self.log = self.path / "log.jsonl"
        self.plugins = self.path / "plugins"
        self.waiting = self.path / "waiting"  # finished episodes, while the database is held
        self.lock = self.path / "launch.lock"

    def read_effective(self) -> Effective:
        if not self.effective.is_file():
            raise BadInput(f"{self.path}: not a run, since it has no effective.json. Give the folder of a launch.")
        data = read_record(self.effective)
        found = data.get("format") if isinstance(data, dict) else None
        if found not in range(1, FORMAT + 1):
            raise BadInput(f"{self.effective}: has format {found!r}, and this Moot reads 1 to {FORMAT}. Upgrade Moot.")
        try:
            return Effective.model_validate(data)
        except ValidationError as error:
            raise BadInput(f"{self.effective}: damaged: {explain(error)}") from None

    def connect(self, *, write: bool, patience: float) -> duckdb.DuckDBPyConnection:
        """A connection with the database attached as `stored`. It can reach no other file."""
        connection = start_duckdb()
        self.attach(connection, write=write, patience=patience)
        confine(connection)
        return connection

    def attach(self, connection: duckdb.DuckDBPyConnection, *, write: bool, patience: float) -> None:
        if not self.database.is_file():
            raise BadInput(f"{self.database}: missing. Launch the design into {self.path} again to rebuild it.")
        name = literal(str(self.database.absolute()))
        deadline = time.monotonic() + patience
        while True:
            try:
                connection.execute(f"ATTACH {name} AS stored (TYPE duckdb{'' if write else ', READ_ONLY'})")
            except duckdb.Error as error:
                if not any(sign in str(error).lower() for sign in ("set lock", "conflict", "already attached")):
                    raise BadInput(f"{self.database}: cannot be opened: {error}") from None
                if time.monotonic() >= deadline:
                    raise Busy(
                        f"{self.database}: another program has it open. Close that, or open it with "
                        "`duckdb -readonly`. No episode is lost meanwhile."
                    ) from None
                time.sleep(0.05)
            else:
                return

    def batches(self) -> list[Path]:
        return sorted(self.waiting.glob("*.batch"))


def read_batch(batch: Path) -> Tables:
    return {name: pa.ipc.open_stream((batch / f"{name}.arrow").read_bytes()).read_all() for name in EPISODE_TABLES}


def unseen(batch: Tables, endings: set[Ending]) -> Tables:
    """The batch without what `endings` has already, which a kill between two steps can leave. Adds the rest."""
    rows = list(zip(*(batch["endings"][key].to_pylist() for key in ("episode", "attempt", "status")), strict=True))
    # An episode is done only once, whichever attempt it was.
    marks = [(episode, 0 if status == "done" else attempt) for episode, attempt, status in rows]
    fresh = [mark not in endings for mark in marks]
    endings.update(marks)
    if all(fresh):
        return batch
    import pyarrow.compute as pc

    kept = batch["endings"].filter(pa.array(fresh))
    parts = {name: table.filter(pc.is_in(table["episode"], kept["episode"])) for name, table in batch.items()}
    return {**parts, "endings": kept}


def stored_endings(connection: duckdb.DuckDBPyConnection) -> set[Ending]:
    return set(connection.execute("SELECT episode, if(status = 'done', 0, attempt) FROM stored.endings").fetchall())
