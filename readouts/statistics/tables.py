"""The plan's readouts: contrasts, subgroups, levels, means and gates."""

import math
from collections.abc import Mapping

import pyarrow as pa

from readouts.statistics import columns
from readouts.statistics.clusters import PARENT
from readouts.statistics.contrast import contrast_row, subgroup_rows
from readouts.statistics.gate import gate_value
from readouts.statistics.mean import mean_rows
from readouts.statistics.source import RunTables
from readouts.statistics.study import RUN, Study, numeric_columns
from readouts.statistics.terms import conditions, metric_columns
from world import BadInput
from world.errors import match
from world.schema.design import Resolved
from world.schema.plan import Contrast, Mean
from world.schema.tables import JSON_COLUMNS


def _study(session: RunTables) -> Study:
    found: Study = session.cache.get(Study) or session.cache.setdefault(Study, Study({"": session}))
    return found


def contrasts(session: RunTables) -> pa.Table:
    study, planned = _study(session), session.design.plan.contrasts
    rows = [contrast_row(study, each, f"contrasts[{index}]", True) for index, each in enumerate(planned)]
    return pa.Table.from_pylist(rows, columns.CONTRASTS)


def subgroups(session: RunTables) -> pa.Table:
    study, plan = _study(session), session.design.plan
    rows = [
        row
        for index, contrast in enumerate(plan.contrasts)
        for grouping in plan.analysis.subgroups
        for row in subgroup_rows(study, contrast, grouping, f"contrasts[{index}]", True)
    ]
    return pa.Table.from_pylist(rows, columns.SUBGROUPS)


def post_hoc(sessions: Mapping[str, RunTables], contrast: Contrast, by: list[str], pool: bool = False) -> pa.Table:
    factors = next(iter(sessions.values())).design.factors
    by_run = contrast.factor.lower() == RUN and not match(RUN, factors)
    if by_run and pool:
        raise BadInput("--pool makes the runs one, and --factor run compares them. Leave out one of the two.")
    study = Study(sessions, by_run, pool)
    if by:
        return pa.Table.from_pylist(list(subgroup_rows(study, contrast, by, "contrast", False)), columns.SUBGROUPS)
    return pa.Table.from_pylist([contrast_row(study, contrast, "contrast", False)], columns.CONTRASTS)


def means(session: RunTables) -> pa.Table:
    study, planned = _study(session), session.design.plan.means
    rows = [row for index, each in enumerate(planned) for row in mean_rows(study, each, f"means[{index}]", True)]
    return pa.Table.from_pylist(rows, columns.MEANS)


def levels(session: RunTables) -> pa.Table:
    """For the contrasts' metrics; without contrasts, for all of the scenario's results."""
    planned = session.design.plan.contrasts
    wanted = [each.model_dump(include={"metric", "seat", "per", "failed", "ticks", "before"}) for each in planned] or [
        {"metric": name}
        for readout in session.readouts.values()
        if readout.extends == "outcomes"
        for name in numeric_columns(session, readout.name)
        if name != "deal_number"
    ]
    rows = [
        row
        for each in {repr(each): each for each in wanted}.values()
        for row in mean_rows(_study(session), Mean(name="level", **each), "contrasts", bool(planned))
    ]
    return _with_factors(pa.Table.from_pylist(rows, columns.LEVELS), session.design)


def _with_factors(table: pa.Table, design: Resolved) -> pa.Table:
    """Put each factor's level after the first column, `cell`."""
    levels_of = {cell.name: cell.levels for cell in design.cells}
    # A column with one of the stored JSON columns' names would be parsed as JSON.
    taken = {*table.column_names, *JSON_COLUMNS, "episode", "instance", "seed"}
    for position, factor in enumerate(design.factors, 1):
        values = pa.array([levels_of[cell][factor] for cell in table["cell"].to_pylist()], pa.string())
        table = table.add_column(position, f"factor_{factor}" if factor.casefold() in taken else factor, values)
    return table


def gates(session: RunTables) -> pa.Table:
    rows = []
    for index, gate in enumerate(session.design.plan.gates):
        value = gate_value(_study(session), gate, f"gates[{index}]")
        low, high = (
            -math.inf if gate.at_least is None else gate.at_least,
            math.inf if gate.at_most is None else gate.at_most,
        )
        facts = {"where": conditions(gate.where), "value": value, "passed": value is not None and low <= value <= high}
        rows.append(gate.model_dump() | metric_columns(gate.measure, gate.seat, None) | facts)
    return pa.Table.from_pylist(rows, columns.GATES)


def check_plan(session: RunTables) -> None:
    """On an empty run, everything that the plan names is looked up."""
    strata = session.design.plan.analysis.strata
    if strata:
        study = _study(session)
        attribute = study.attribute(strata, "analysis.strata")
        if study.clusters.unit == PARENT:
            study.clusters.strata(*attribute)
    for table in (contrasts, subgroups, means, gates):
        table(session)
