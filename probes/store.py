"""Getting finished episodes into DuckDB, holding the file only to load a batch."""

import json
import os
import shutil
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

import duckdb
import pyarrow as pa

from probes.episodes import Assignment
from world.schema.design import Resolved
from world.schema.folder import Busy, Ending, Folder, Tables, read_batch, stored_endings, unseen
from world.schema.tables import ASSIGNMENTS, EPISODE_TABLES, TABLES, from_rows, typed_columns


def create_database(folder: Folder, design: Resolved, assignments: Iterable[Assignment]) -> None:
    levels = {cell.name: json.dumps(cell.levels) for cell in design.cells}
    rows = [(*each, levels[each.cell], position) for position, each in enumerate(assignments)]
    draft = folder.database.with_name("events.draft")
    for leftover in folder.path.glob("events.*"):
        leftover.unlink()
    try:
        with duckdb.connect(str(draft)) as connection:
            for name, schema in TABLES.items():
                connection.register("rows", from_rows(schema, rows if schema is ASSIGNMENTS else ()))
                connection.execute(f"CREATE TABLE {name} AS SELECT {typed_columns(schema)} FROM rows")
            connection.execute("CHECKPOINT")  # closing would do this too, but says nothing if it fails
    except (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as error:
        raise OSError(cannot_store(folder, error)) from None
    draft.replace(folder.database)


def cannot_store(folder: Folder, error: Exception) -> str:
    return f"{folder.database} cannot be written ({error}). If the disk is full, make room. Then launch again"


def read_endings(folder: Folder, journalled: set[Ending]) -> set[Ending]:
    """What has ended so far. While someone holds the database, the journal knows as well."""
    try:
        with folder.connect(write=False, patience=1) as connection:
            endings = stored_endings(connection)
    except Busy:
        endings = set(journalled)
    for batch in folder.batches():
        unseen(read_batch(batch), endings)
    return endings


def save(folder: Folder, episodes: Sequence[Tables], patience: float) -> bool:
    """Store episodes, each whole or not at all. Returns False if some have to wait on disk."""
    batch = {name: pa.concat_tables([each[name] for each in episodes]) for name in EPISODE_TABLES if episodes}
    if not batch and not folder.batches():
        return True
    try:
        connection = folder.connect(write=True, patience=patience)
    except Busy:
        if batch:
            _set_aside(folder, batch)
        return False
    with connection:
        connection.execute("SET threads = 1")  # more cost CPU that the episodes could use, and load no faster
        endings = stored_endings(connection)
        for path in folder.batches():
            _insert(connection, unseen(read_batch(path), endings))
            shutil.rmtree(path.rename(path.with_suffix(".loaded")))  # while no reader can be listing them
        if batch:
            _insert(connection, unseen(batch, endings))
        connection.execute("CHECKPOINT stored")
    shutil.rmtree(folder.waiting, ignore_errors=True)
    return True


def _insert(connection: duckdb.DuckDBPyConnection, batch: Tables) -> None:
    connection.begin()
    for name, table in batch.items():
        if table.num_rows:
            connection.register("rows", table.combine_chunks())
            connection.execute(f"INSERT INTO stored.{name} SELECT * FROM rows")
    connection.commit()


def _set_aside(folder: Folder, batch: Tables) -> None:
    draft: Path = folder.waiting / f"{time.time_ns()}.draft"
    draft.mkdir(parents=True)
    for name, table in batch.items():
        with (draft / f"{name}.arrow").open("wb") as file:
            with pa.ipc.new_stream(file, table.schema) as writer:
                writer.write_table(table)
            file.flush()
            os.fsync(file.fileno())
    draft.rename(draft.with_suffix(".batch"))
