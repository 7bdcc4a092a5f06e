"""The readouts that a design's runs have: those of every scenario, its scenario's, and its plug-ins'."""

from pathlib import Path

import scenarios
from world import BadInput, Readout
from world.schema.design import Resolved
from world.schema.tables import TABLES

SQL = Path(__file__).parent / "sql"
_SHARED = ("summary", "outcomes", "seats", "force", "colocation", "statements", "accusations", "costs", "failures")
RESERVED = (*TABLES, "ledger", "instances")


def catalogue(design: Resolved) -> dict[str, Readout]:
    found = [Readout.from_file(SQL / f"{name}.sql") for name in _SHARED]
    if design.rules.builtin:
        found += scenarios.builtin(design.rules.builtin).readouts
    readouts = {each.name: each for each in found}
    for stored in design.readouts:
        if stored.name in readouts or stored.name in RESERVED or not stored.name.isidentifier():
            raise BadInput(f"plugins: a readout cannot be named {stored.name!r}. Choose a plain, unused name.")
        readouts[stored.name.lower()] = Readout(stored.name.lower(), stored.about, stored.sql, extends=stored.extends)
    return readouts
