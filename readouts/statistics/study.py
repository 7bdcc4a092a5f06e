"""One run or several as arrays, indexed by cell, instance and seed."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from readouts.statistics.bootstrap import Draws, Floats
from readouts.statistics.source import RunTables
from world import BadInput
from world.errors import choose, listing, match
from world.schema.design import Cell
from world.schema.plan import Contrast, Mean, Seats
from world.schema.tables import identifier

Mask = NDArray[np.bool_]
_BY_ROLE = ("@focal", "@others")
GROUPS = (*_BY_ROLE, "@all")
RUN = "run"  # the factor whose levels are the runs, when a contrast names it


class Measure(NamedTuple):
    """Not a number wherever an episode is not done, or leaves the metric undefined."""

    value: Floats
    per: Floats | None
    lowest: Floats  # legal values, for failed episodes
    highest: Floats
    most_per: Floats
    hopeless: Mask  # failed, on an instance that leaves the metric undefined anyway
    before: "Measure | None" = None  # the same over earlier ticks, which is subtracted
    warning: str | None = None


def _is_number(kind: pa.DataType) -> bool:
    checks = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal)
    return any(check(kind) for check in checks)


def numeric_columns(session: RunTables, table: str) -> list[str]:
    return [field.name for field in session.columns(f"bare.{table}") if _is_number(field.type)]


def _summed(names: list[str], ticks: list[int]) -> str:
    """A subquery with each seat's totals over these ticks. An episode that ended before them has no row."""
    sums = ", ".join(f"sum({name}) AS {name}" for name in map(identifier, dict.fromkeys(names)))
    return (
        f"(SELECT episode, seat, {sums} FROM bare.seat_ticks WHERE tick BETWEEN {ticks[0]} AND {ticks[1]} GROUP BY ALL)"
    )


def _group_range(by_seat: Mapping[str, Any], members: Sequence[Any]) -> Any:
    """The range of the members' mean. Where they cannot all reach their extremes at once, `a+b` declares it."""
    together = "+".join(sorted(map(str, members)))
    if together in by_seat:
        return by_seat[together]
    ranges = [by_seat.get(name) for name in members]
    return None if None in ranges or not ranges else np.mean(np.array(ranges), axis=0)


class Study:
    def __init__(self, sessions: Mapping[str, RunTables], by_run: bool = False) -> None:
        """With `by_run`, each run is a level of the factor `run`."""
        self.sessions = list(sessions.values())
        self.design = self.sessions[0].design
        others = [each.design for each in self.sessions[1:]]
        self.instances = [
            each
            for each in self.design.instances
            if all(any((one.id, one.data) == (each.id, each.data) for one in other.instances) for other in others)
        ]
        self.seeds = sorted(set(self.design.seeds).intersection(*(other.seeds for other in others)))
        if not self.instances or not self.seeds:
            raise BadInput("The runs share no instance and seed, so nothing can be paired.")
        if any(other.factors.keys() != self.design.factors.keys() for other in others):
            raise BadInput("The runs have different factors. Give each design the same ones, if with other levels.")
        found: dict[str, tuple[RunTables, Cell, dict[str, str]]] = {}
        for name, session in sessions.items():
            for cell in session.design.cells:  # where runs have the same cell, the first run's stands
                levels = {**cell.levels, RUN: name} if by_run else cell.levels
                found.setdefault(json.dumps(levels), (session, cell, levels))
        self.cells = list(found.values())
        self.factors = {
            factor: list(dict.fromkeys(levels[factor] for _, _, levels in self.cells)) for factor in self.cells[0][2]
        }
        self.shape = (len(self.cells), len(self.instances), len(self.seeds))
        self._measures: dict[str, Measure] = {}
        if others:
            self._check_focal_seats_agree()

    # Names, as the plan wrote them.

    def level(self, factor: str, level: str, where: str) -> tuple[str, str]:
        factor = choose(factor, self.factors, "factor", where)
        return factor, choose(level, self.factors[factor], f"level of {factor}", where)

    def attribute(self, name: str, where: str) -> tuple[str, list[Any]]:
        """An instance attribute's name, and its value for each instance."""
        name = choose(name, self.instances[0].attributes, "instance attribute", where)
        if any(cell.config["settings"].get(name, "instance") != "instance" for _, cell, _ in self.cells):
            raise BadInput(
                f"{where}: settings.{name} overrides the instances' {name}, so that would not describe the episodes. "
                "Leave it out, or make a factor whose levels set it."
            )
        return name, [each.attributes.get(name) for each in self.instances]

    def having(self, wanted: Mapping[str, Any], where: str) -> Mask:
        """Which instances have these attributes."""
        mask = np.ones(len(self.instances), bool)
        for written, value in wanted.items():
            name, values = self.attribute(written, where)
            labels = [label(each) for each in values]
            mask &= np.array(labels) == choose(label(value), dict.fromkeys(labels), f"value of {name}", where)
        return mask

    def cell(self, levels: Mapping[str, str]) -> int | None:
        return next((index for index, (_, _, own) in enumerate(self.cells) if own == levels), None)

    # Arrays.

    @cached_property
    def _outcomes(self) -> list[Floats]:
        return self._grids("SELECT episode, status = 'done', status = 'failed', placeholders FROM bare.outcomes", 3)

    @cached_property
    def done(self) -> Mask:
        return np.equal(self._outcomes[0], 1)

    @cached_property
    def failed(self) -> Mask:
        return np.equal(self._outcomes[1], 1)

    @cached_property
    def placeholders(self) -> Floats:
        return np.nan_to_num(self._outcomes[2])

    @cached_property
    def _drawn(self) -> Mask:
        """The clusters that are resampled: those in which anything has ended."""
        ended = np.asarray((self.done | self.failed).any(axis=0))
        return np.asarray(ended.any(axis=1) if len(self.instances) > 1 else ended[0])

    def by_cluster(self, values: NDArray[Any]) -> Floats:
        """Sums within each cluster: instances where there are several, else seeds."""
        return np.asarray(values.sum(axis=1) if len(self.instances) > 1 else values[0], np.float64)[self._drawn]

    @cached_property
    def draws(self) -> Draws:
        analysis = self.design.plan.analysis
        strata: list[Any] = [None] * len(self._drawn)
        if analysis.strata and len(self.instances) > 1:
            strata = self.attribute(analysis.strata, "analysis.strata")[1]
        return Draws([stratum for stratum, drawn in zip(strata, self._drawn, strict=True) if drawn], analysis)

    def measure_of(self, planned: Contrast | Mean, where: str) -> Measure:
        ticks, before = planned.ticks, planned.before
        if before and not (ticks and before[1] < ticks[0]):
            raise BadInput(
                f"{where}.before: give ticks that start after it ends, as in before = [1, 11], ticks = [12, 20]."
            )
        found = self.measure(planned.metric, planned.seat, planned.per, where, ticks)
        if not ticks or not before:
            return found
        is_uneven = not planned.per and ticks[1] - ticks[0] != before[1] - before[0]
        return found._replace(
            before=self.measure(planned.metric, planned.seat, planned.per, where, before),
            warning="ticks and before differ in length, so compare rates with per" if is_uneven else None,
        )

    def measure(self, metric: str, seat: Seats, per: str | None, where: str, ticks: list[int] | None = None) -> Measure:
        key = repr((metric, seat, per, ticks))
        if key not in self._measures:
            if ticks:
                self._check_counted_by_tick(seat, [metric, *filter(None, [per])], where)
            table = "seat_ticks" if ticks else "seats" if seat else "outcomes"
            names = [
                self._column(metric, table, f"{where}.metric"),
                *([self._column(per, table, f"{where}.per")] if per else []),
            ]
            seats = self._seats(seat, f"{where}.seat")
            grids = self._means(_summed(names, ticks) if ticks else f"bare.{table}", names, seats)
            hopeless = np.zeros(self.shape, bool)
            for place, facts in self._failures:
                hopeless[place] = facts["metrics"].get(names[0], ()) is None
            self._measures[key] = Measure(
                np.where(self.done, grids[0], np.nan),
                grids[1] if per else None,
                *self._ranges(names[0], seats),
                self._ranges(names[-1], seats)[1],
                hopeless,
            )
        return self._measures[key]

    def _means(self, source: str, names: list[str], seats: list[str]) -> list[Floats]:
        """Each column's mean over the seats. With two, they make a rate, which counts only the seats' own turns."""
        columns, own_turns = [f"{identifier(name)}::DOUBLE" for name in names], len(names) > 1
        if not seats or seats[0] not in _BY_ROLE:
            named = [seats] if seats and seats != ["@all"] else []
            means, rows = ", ".join(f"avg({each})" for each in columns), "list_contains(?, seat)" if named else "true"
            sql = f"SELECT episode, {means} FROM {source} WHERE {rows} GROUP BY episode"
            return self._grids(sql, len(names), named, own_turns)
        members = defaultdict(list)
        for place, seat, *values in self._rows(
            f"SELECT episode, seat, {', '.join(columns)} FROM {source}", (), own_turns
        ):
            focal = self._focal_at(place)
            if focal and (seat == focal) == (seats[0] == "@focal"):
                members[place].append(values)
        grids = np.full((len(names), *self.shape), np.nan)
        for place, found in members.items():
            for grid, column in zip(grids, zip(*found, strict=True), strict=True):
                if known := [each for each in column if each is not None]:
                    grid[place] = fmean(known)
        return list(grids)

    @cached_property
    def _focal(self) -> dict[tuple[int, int], dict[int, str]]:
        """For each instance and seed, the focal role's seat in each cell that has the role."""
        found: dict[tuple[int, int], dict[int, str]] = defaultdict(dict)
        failed = [(place, facts["focal"]) for place, facts in self._failures if facts["focal"]]
        for (cell, instance, seed), name in (
            *failed,
            *self._rows("SELECT episode, name FROM agents WHERE role = 'focal'"),
        ):
            found[instance, seed][cell] = name
        return found

    def _focal_at(self, place: tuple[int, int, int]) -> str | None:
        """In a cell without the role, it is the seat that the role takes in the others, so that like meets like."""
        seats = self._focal[place[1:]]
        return seats.get(place[0]) or (seats[min(seats)] if seats else None)

    def _check_focal_seats_agree(self) -> None:
        for (instance, seed), seats in self._focal.items():
            by_run: dict[RunTables, set[str]] = defaultdict(set)
            for cell, name in seats.items():
                by_run[self.cells[cell][0]].add(name)
            if len(by_run) > 1 and not set.intersection(*by_run.values()):
                raise BadInput(
                    f"On {self.instances[instance].id} with seed {self.seeds[seed]}, the runs' focal roles "
                    f"took different seats ({listing(sorted(set(seats.values())))}), so they cannot be paired. "
                    "The role rotates by an instance's place in its bank, so use banks that start alike."
                )

    def _check_counted_by_tick(self, seat: Seats, names: list[str], where: str) -> None:
        if not seat:
            raise BadInput(f'{where}.ticks: only a seat\'s counts are kept by tick. Add seat = "NAME" or "@all".')
        if not all({"seat", "tick"} <= set(each.columns("bare.seat_ticks").names) for each in self.sessions):
            raise BadInput(f"{where}.ticks: a plug-in's seat_ticks has no columns seat and tick. Rename that readout.")
        session = self.sessions[0]
        for name in names:
            if not match(name, numeric_columns(session, "seat_ticks")) and match(
                name, numeric_columns(session, "seats")
            ):
                raise BadInput(
                    f"{where}: {name!r} is known only for a whole episode. With ticks, use a column of seat_ticks."
                )

    def _column(self, name: str, table: str, where: str) -> str:
        session, other = self.sessions[0], "seats" if table == "outcomes" else "outcomes"
        known = numeric_columns(session, table)
        if not match(name, known) and match(name, numeric_columns(session, other)):
            fix = 'Add seat = "NAME"' if table == "outcomes" else "Leave out seat"
            raise BadInput(f"{where}: {name!r} is a column of {other}, not of {table}. {fix}.")
        found = choose(name, known, f"numeric column of {table}", where)
        if any(found not in numeric_columns(later, table) for later in self.sessions[1:]):
            raise BadInput(f"{where}: {found} is not a column of {table} in every run.")
        return found

    def _seats(self, seat: Seats, where: str) -> list[str]:
        if not seat:
            return []
        known = [name for name in self.design.seats if all(name in each.design.seats for each in self.sessions)]
        if isinstance(seat, list):
            return list(dict.fromkeys(choose(each, known, "seat", where) for each in seat))
        found = choose(seat, [*known, *GROUPS], "seat", where)
        if found in _BY_ROLE and not any(cell.config["roles"] for _, cell, _ in self.cells):
            raise BadInput(f"{where}: {found} needs a [roles.focal] in the design.")
        return [found]

    def _rows(self, sql: str, parameters: Sequence[Any] = (), own_turns: bool = False) -> Iterator[tuple[Any, ...]]:
        """Each row of a query over episodes, with its place in the arrays instead of its episode."""
        instances = {each.id: index for index, each in enumerate(self.instances)}
        seeds = {seed: index for index, seed in enumerate(self.seeds)}
        placed = f"SELECT cell, instance, seed, t.* EXCLUDE (episode) FROM ({sql}) t JOIN assignments USING (episode)"
        for session in self.sessions:
            cells = {cell.name: index for index, (own, cell, _) in enumerate(self.cells) if own is session}
            table = (session.own_turns if own_turns else session).query(placed, parameters)
            for cell, instance, seed, *values in zip(*(column.to_pylist() for column in table.columns), strict=True):
                if cell in cells and instance in instances and seed in seeds:
                    yield (cells[cell], instances[instance], seeds[seed]), *values

    def _grids(self, sql: str, count: int, parameters: Sequence[Any] = (), own_turns: bool = False) -> list[Floats]:
        grids = np.full((*self.shape, count), np.nan)
        for place, *values in self._rows(sql, parameters, own_turns):
            grids[place] = values
        return [grids[..., index] for index in range(count)]

    @cached_property
    def _failures(self) -> list[tuple[Any, dict[str, Any]]]:
        rows = self._rows("SELECT episode, ranges FROM endings WHERE status = 'failed'")
        return [(place, json.loads(ranges)) for place, ranges in rows]

    def _ranges(self, metric: str, seats: list[str]) -> tuple[Floats, Floats]:
        bounds = np.full((*self.shape, 2), np.nan)
        for place, facts in self._failures:
            legal = facts["metrics"].get(metric)
            if isinstance(legal, dict):
                focal = self._focal_at(place)
                others = [name for name in facts["seats"] if name != focal]
                groups = {"@focal": [focal], "@others": others, "@all": facts["seats"]}
                legal = _group_range(legal, groups.get(seats[0], seats) if seats else [])
            if legal is not None:
                bounds[place] = legal
        return bounds[..., 0], bounds[..., 1]


def label(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)
