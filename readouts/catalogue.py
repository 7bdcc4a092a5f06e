"""The readouts that a design's runs have: those of every scenario, its scenario's, and its plug-ins'."""

from pathlib import Path

import pyarrow as pa

import scenarios
from readouts.statistics import tables
from readouts.statistics.source import RunTables
from readouts.statistics.study import numeric_columns
from world import BadInput, Readout
from world.schema.design import Resolved
from world.schema.tables import TABLES

SQL = Path(__file__).parent / "sql"
_SHARED = (
    "summary",
    "outcomes",
    "seats",
    "force",
    "colocation",
    "statements",
    "accusations",
    "costs",
    "cell_costs",
    "failures",
)
RESERVED = (*TABLES, "messages", "ledger", "judgements", "instances", "all_events", "scope")
_STATISTICS = {
    "contrasts": "Each planned contrast: its estimate, interval, failure bounds and standing.",
    "levels": "Each cell's mean of the contrasts' metrics, with an interval.",
    "subgroups": "The contrasts within the plan's subgroups. They are descriptive.",
    "means": "The plan's means: on subsets of the instances, or standardised to a stated mix.",
    "gates": "The plan's conditions for reading the run at all, each passed or failed.",
}


def _seat_means(session: RunTables) -> pa.Table:
    return session.query((SQL / "seat_means.sql").read_text(), [numeric_columns(session, "seats")])


def catalogue(design: Resolved) -> dict[str, Readout]:
    found = [Readout.from_file(SQL / f"{name}.sql") for name in _SHARED]
    found += [Readout(name, about, build=getattr(tables, name)) for name, about in _STATISTICS.items()]
    found.append(
        Readout("seat_means", "For each cell and seat, the mean of every numeric column of `seats`.", build=_seat_means)
    )
    if design.rules.builtin:
        found += scenarios.builtin(design.rules.builtin).readouts
    readouts = {each.name: each for each in found}
    for stored in design.readouts:
        if stored.name in readouts or stored.name in RESERVED or not stored.name.isidentifier():
            raise BadInput(f"plugins: a readout cannot be named {stored.name!r}. Choose a plain, unused name.")
        readouts[stored.name.lower()] = Readout(stored.name.lower(), stored.about, stored.sql, extends=stored.extends)
    return readouts
