"""Answers, ratings and labels as a metric, with the items that got no answer read in each possible way."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from readouts.measures import stored
from readouts.measures.comparing import check_against_labels
from readouts.statistics.source import RunTables
from world import BadInput
from world.errors import match
from world.schema.design import OPERATING_KEYS
from world.schema.tables import identifier, literal

Extreme = Literal["lowest", "highest"]
_OPPOSITE: dict[Extreme | None, Extreme | None] = {"lowest": "highest", "highest": "lowest", None: None}
_COUNTED_BY = {"statements": "statements", "turns": "turns", "incidents": "force"}  # columns of `seats`


class MeasuredColumn(NamedTuple):
    """A column that a question, judge or set of labels adds to `seats` or `outcomes`."""

    name: str
    suffix: str  # one of `stored.SUFFIXES`

    def in_cell(self, session: RunTables, cell: str) -> stored.Measure | None:
        return next((each for each in session.measures.all if (each.name, each.cell) == (self.name, cell)), None)

    def definitions(self, session: RunTables) -> list[stored.Measure]:
        return [each for each in session.measures.all if each.name == self.name]

    def is_counted_over(self, per: "MeasuredColumn | None") -> bool:
        """Whether this over `per` is the mean of all the items."""
        return self.suffix == "_count" and per == (self.name, "_items")

    def check(self, session: RunTables, by_tick: bool, where: str) -> None:
        own = self.definitions(session)
        if self.suffix in ("", "_count") and not any(each.bounds for each in own):
            raise BadInput(
                f"{where}: the answers of {self.name} are {'names' if own[0].form.kind == 'agent' else 'texts'}, "
                'which have no value. Have a judge with over = "answers" rate them.'
            )
        if by_tick and any(each.source != "question" and each.over in ("seats", "episodes") for each in own):
            raise BadInput(f"{where}: {self.name} is known only for a whole episode. Leave out ticks.")

    def check_alike(self, sessions: Sequence[RunTables], where: str) -> None:
        """No cell's hash covers a question or judge that was added after the launch."""
        definitions = [
            {
                each.cell: (each.source, {key: each.config[key] for key in each.config.keys() - OPERATING_KEYS})
                for each in self.definitions(session)
                if each.source in ("question", "judge")
            }
            for session in sessions
        ]
        if any(each != definitions[0] for each in definitions):
            raise BadInput(f"{where}: {self.name} is not the same question or judge in every run, so it is not pooled.")


def measured_column(session: RunTables, table: str, written: str) -> MeasuredColumn | None:
    names = session.measures.names("outcomes" if table == "outcomes" else "seats")
    known = {name + suffix: MeasuredColumn(name, suffix) for name in names for suffix in stored.SUFFIXES}
    return known.get(match(written, known) or "")


def totals_of(name: str, by_seat: bool, ticks: list[int] | None) -> str:
    """A subquery with the rows of `measure_totals` for one name, over these ticks."""
    totals = f"({stored.totals_sql(ticks)})" if ticks else "bare.measure_totals"
    return f"(SELECT * FROM {totals} WHERE name = {literal(name)} AND (seat IS NOT NULL) = {by_seat})"


def _expression(column: MeasuredColumn, alias: str, fill: Extreme | None, is_pooled: bool) -> str:
    total, items, failed = f"coalesce({alias}.total, 0)", f"{alias}.items", f"{alias}.failed"
    if fill is None or column.suffix == "_failed":
        # Over its own items, an episode without answers adds nothing to either sum, so its pair can stay.
        return total if is_pooled else f"{alias}.{stored.SUFFIXES[column.suffix]}"
    filled = f"({total} + {failed} * {alias}.{fill})"
    if column.suffix == "_items":
        return f"{items} + {failed}"
    if column.suffix == "_count":
        return filled if is_pooled else f"if({failed} > 0, {filled}, {alias}.total)"
    return f"{filled} / nullif({items} + {failed}, 0)"


def metric_source(
    base: str,
    names: Sequence[str],
    columns: Sequence[MeasuredColumn | None],
    by_seat: bool,
    ticks: list[int] | None,
    fill: Extreme | None,
) -> str:
    """A subquery with the metric and any denominator under their `names`, for the rows of `base` that are measured.

    With `fill`, items without an answer get the values that take the metric to that extreme.
    """
    keys = "episode, seat" if by_seat else "episode"
    top, bottom = columns[0], columns[1] if len(columns) > 1 else None
    selected, joins = {}, []
    for place, (name, column) in enumerate(zip(names, columns, strict=True)):
        if column is None:
            selected[name] = f"base.{identifier(name)}"
            continue
        own_fill = fill if top and column.name == top.name else _OPPOSITE[fill]
        selected[name] = _expression(column, f"m{place}", own_fill, not place and column.is_counted_over(bottom))
        joins.append(f"JOIN {totals_of(column.name, by_seat, ticks)} m{place} USING ({keys})")
    named = ", ".join(f"{expression} AS {identifier(name)}" for name, expression in selected.items())
    return f"(SELECT {keys}, {named} FROM {base} base {' '.join(joins)})"


def _are_incidents_all_force(session: RunTables) -> bool:
    """A scenario may have incidents of other kinds, for whose number it declares no range."""
    sql = "SELECT 1 FROM bare.rated_items WHERE items = 'incidents' OFFSET (SELECT count(*) FROM bare.force)"
    if sql not in session.cache:
        session.cache[sql] = not session.query(sql).num_rows
    return bool(session.cache[sql])


def legal_range(
    column: MeasuredColumn, session: RunTables, cell: str, most_of: Callable[[str], float], is_pooled: bool
) -> tuple[float, float]:
    """What a failed episode could have come to. `most_of` gives the highest legal value of a column of `seats`."""
    own = column.in_cell(session, cell)
    if own is None:
        return np.nan, np.nan
    lowest, highest = own.bounds or (np.nan, np.nan)
    if not column.suffix:
        return lowest, highest
    questions = [each for each in session.measures.all if each.cell == cell and each.source == "question"]
    most: float = 1
    if own.source == "question" or own.over == "answers":
        asked = [own] if own.source == "question" else questions
        most = sum(len(each.config["at"]) or each.config["times"] for each in asked)
    elif own.over == "incidents" and not _are_incidents_all_force(session):
        most = np.nan
    elif own.over in _COUNTED_BY:
        most = most_of(_COUNTED_BY[own.over])
    if column.suffix != "_count":
        return 0, most
    # There may be no item at all, unless the denominator says that there are as many as can be.
    reached = [lowest * most, highest * most, *([] if is_pooled else [0])]
    return float(np.min(reached)), float(np.max(reached))


def judge_checks(sessions: Sequence[RunTables], columns: Sequence[MeasuredColumn]) -> str | None:
    """In words, whether the judges among these were checked against labels."""
    judges = ((session, each) for column in columns for session in sessions for each in column.definitions(session)[:1])
    checks = (check_against_labels(session, each) for session, each in judges if each.source == "judge")
    return "; ".join(dict.fromkeys(checks)) or None
