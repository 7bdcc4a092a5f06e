"""One run or several as arrays, indexed by cell, instance and seed."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property, partial
from itertools import compress
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from readouts.statistics import measured
from readouts.statistics.bootstrap import Draws, Floats, Mask
from readouts.statistics.clusters import SEED, Clusters
from readouts.statistics.joining import check_pool, shared_instances
from readouts.statistics.measured import Extreme, MeasuredColumn, measured_column
from readouts.statistics.source import RunTables
from world import BadInput
from world.errors import choose, listing, match
from world.schema.design import Cell
from world.schema.plan import Contrast, Mean, Seats
from world.schema.tables import identifier

_BY_ROLE = ("@focal", "@others")
_POINT = "@point"
_BY_EPISODE = (*_BY_ROLE, _POINT)  # which seats these are differs from one episode to the next
GROUPS = (*_BY_EPISODE, "@all")
RUN = "run"  # the factor whose levels are the runs, when a contrast names it


class Items(NamedTuple):
    """What a metric has besides, if it is made of answers, ratings or labels."""

    failed: Floats  # how many items of each episode got no answer
    unlabelled: Floats
    unasked: Mask  # finished, but a later question has yet to be put
    filled: Mapping[Extreme, list[Floats]]  # the value and any denominator, had the failed items been at an extreme
    judge_check: str | None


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
    items: Items | None = None


def _is_number(kind: pa.DataType) -> bool:
    checks = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal)
    return any(check(kind) for check in checks)


def numeric_columns(session: RunTables, table: str) -> list[str]:
    return [field.name for field in session.columns(f"bare.{table}") if _is_number(field.type)]


def _summed(names: list[str], ticks: list[int]) -> str:
    """A subquery with each seat's totals over these ticks. An episode that ended before them has no row."""
    sums = "".join(f", sum({name}) AS {name}" for name in map(identifier, dict.fromkeys(names)))
    rows = f"bare.seat_ticks WHERE tick BETWEEN {ticks[0]} AND {ticks[1]}"
    return f"(SELECT episode, seat{sums} FROM {rows} GROUP BY episode, seat)"


def _group_range(by_seat: Mapping[str, Any], members: Sequence[Any]) -> Any:
    """The range of the members' mean. Where they cannot all reach their extremes at once, `a+b` declares it."""
    together = "+".join(sorted(map(str, members)))
    if together in by_seat:
        return by_seat[together]
    ranges = [by_seat.get(name) for name in members]
    return None if None in ranges or not ranges else np.mean(np.array(ranges), axis=0)


class Study:
    def __init__(self, sessions: Mapping[str, RunTables], by_run: bool = False, pool: bool = False) -> None:
        """With `by_run`, each run is a level of the factor `run`. With `pool`, each has some seeds of every cell."""
        if pool:
            check_pool(sessions)
        self.sessions = list(sessions.values())
        designs = [each.design for each in self.sessions]
        self.design, *others = designs
        self.instances = shared_instances(designs)
        self._pooled = {seed: each for each in self.sessions for seed in each.design.seeds} if pool else {}
        self.seeds = sorted(self._pooled or set(self.design.seeds).intersection(*(other.seeds for other in others)))
        if not self.instances or not self.seeds:
            hint = " To join runs of the same cells on different seeds, add --pool." if self.instances else ""
            raise BadInput(f"The runs share no instance and seed, so nothing can be paired.{hint}")
        self.seeds_left_out = len({seed for each in designs for seed in each.seeds}) - len(self.seeds)
        self.instances_left_out = len({one.id for each in designs for one in each.instances}) - len(self.instances)
        self.clusters = Clusters(self.design, self.instances, len(self.seeds))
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
        if others and not pool:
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

    def places(self) -> dict[str, tuple[int, int, int]]:
        """Where each episode is in the arrays."""
        return {episode: place for place, episode in self._rows("SELECT episode, episode AS id FROM assignments")}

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
        return self.clusters.sums((self.done | self.failed).sum(axis=0)) > 0

    def by_cluster(self, values: NDArray[Any]) -> Floats:
        return self.clusters.sums(values)[self._drawn]

    @cached_property
    def strata(self) -> list[Any]:
        """The stratum of each cluster."""
        written = self.design.plan.analysis.strata
        if not written or self.clusters.unit == SEED:
            return [None] * self.clusters.count
        return self.clusters.strata(*self.attribute(written, "analysis.strata"))

    @cached_property
    def draws(self) -> Draws:
        return Draws(list(compress(self.strata, self._drawn)), self.design.plan.analysis)

    @cached_property
    def dollars(self) -> Floats:
        """What each episode cost. Not a number where a model has no price."""
        cost = "if(bool_or(settled_usd IS NULL), NULL, sum(settled_usd))"
        spent, rows = self._grids(f"SELECT episode, {cost}, count(*) FROM bare.costs GROUP BY episode", 2)
        return np.where(np.isnan(rows), 0, spent)

    @property
    def points_dropped(self) -> int | None:
        """None unless the runs are resamplings."""
        resamplings = [each.design.resample for each in self.sessions if each.design.resample]
        dropped = {name for each in resamplings for name, point in each.points.items() if point.dropped}
        return len(dropped) if resamplings else None

    def _session_at(self, place: tuple[int, int, int]) -> RunTables:
        return self._pooled.get(self.seeds[place[2]]) or self.cells[place[0]][0]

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
            self._measures[key] = self._compute({"metric": metric} | ({"per": per} if per else {}), seat, where, ticks)
        return self._measures[key]

    def _compute(self, written: Mapping[str, str], seat: Seats, where: str, ticks: list[int] | None) -> Measure:
        """`written` has the plan's `metric`, and then any `per`."""
        session, whole = self.sessions[0], "seats" if seat else "outcomes"
        columns = [measured_column(session, whole, name) for name in written.values()]
        if ticks:
            counts = [name for name, column in zip(written.values(), columns, strict=True) if not column]
            self._check_counted_by_tick(seat, counts, where)
        table, names = "seat_ticks" if ticks else whole, []
        for (key, name), column in zip(written.items(), columns, strict=True):
            names.append(self._column(name, whole if column else table, f"{where}.{key}"))
            if column:
                column.check(session, bool(ticks), f"{where}.{key}")
                if self._pooled:
                    column.check_alike(self.sessions, f"{where}.{key}")
        seats, is_rate = self._seats(seat, f"{where}.seat"), len(names) > 1
        counts = [name for name, column in zip(names, columns, strict=True) if not column]
        base = _summed(counts, ticks) if ticks else f"bare.{table}"
        own = [each for each in columns if each]
        unasked = self._unasked(own)

        def read(fill: Extreme | None) -> list[Floats]:
            source = measured.metric_source(base, names, columns, bool(seats), ticks, fill) if own else base
            value, *per = self._means(source, names, seats, is_rate)
            return [np.where(self.done & ~unasked, value, np.nan), *per]

        grids, items = read(None), None
        if own:
            failed, unlabelled = self._without_answers(own, seats, ticks, is_rate)
            filled: dict[Extreme, list[Floats]] = {"lowest": grids, "highest": grids}
            if failed.any():
                filled = {fill: read(fill) for fill in filled}
            items = Items(failed, unlabelled, unasked, filled, measured.judge_checks(self.sessions, own))
        hopeless = np.zeros(self.shape, bool)
        for place, facts in self._failures:
            run, cell = self._session_at(place), self.cells[place[0]][1]
            is_switched_off = not all(each.in_cell(run, cell.name) for each in own)
            lacks_seat = seats == [_POINT] and self._seat_of_point(place[1]) not in facts["seats"]
            hopeless[place] = is_switched_off or lacks_seat or facts["metrics"].get(names[0], ()) is None
        is_pooled = bool(columns[0] and columns[0].is_counted_over(columns[-1]))
        ranges = [
            self._measured_ranges(column, seats, is_pooled) if column else self._ranges(name, seats)
            for name, column in zip(names, columns, strict=True)
        ]
        return Measure(grids[0], grids[1] if is_rate else None, *ranges[0], ranges[-1][1], hopeless, items=items)

    def _unasked(self, columns: Sequence[MeasuredColumn]) -> Mask:
        found = np.zeros(self.shape, bool)
        if columns:
            for place, episode in self._rows("SELECT episode, episode AS id FROM endings WHERE status = 'done'"):
                found[place] = any(self._session_at(place).measures.is_yet_to_ask(episode, c.name) for c in columns)
        return found

    def _without_answers(
        self, columns: Sequence[MeasuredColumn], seats: list[str], ticks: list[int] | None, own_turns: bool
    ) -> Floats:
        """Two grids: how many of these seats' items failed in each episode, and how many are unlabelled."""
        counts = np.zeros((2, *self.shape))
        for name in dict.fromkeys(each.name for each in columns):
            totals = measured.totals_of(name, bool(seats), ticks)
            rows = f"{totals} SEMI JOIN bare.seats USING (episode, seat)" if seats else totals  # not the cast's
            sql = f"SELECT episode, seat, failed, unlabelled FROM {rows} WHERE failed + unlabelled > 0"
            for place, seat, *found in self._rows(sql, (), own_turns):
                if not seats or self._is_among(seat, seats, place):
                    counts[:, *place] += found
        return counts

    def _is_among(self, seat: str, seats: list[str], place: tuple[int, int, int]) -> bool:
        if seats[0] == _POINT:
            return seat == self._seat_of_point(place[1])
        if seats[0] not in _BY_ROLE:
            return seat in seats or seats == ["@all"]
        focal = self._focal_at(place)
        return focal is not None and (seat == focal) == (seats[0] == "@focal")

    def _seat_of_point(self, instance: int) -> str | None:
        resample = self.design.resample
        return resample.points[self.instances[instance].id].seat if resample else None

    def _means(self, source: str, names: list[str], seats: list[str], own_turns: bool) -> list[Floats]:
        """Each column's mean over the seats. A rate counts only the seats' `own_turns`."""
        columns = [f"{identifier(name)}::DOUBLE" for name in names]
        if not seats or seats[0] not in _BY_EPISODE:
            named = [seats] if seats and seats != ["@all"] else []
            means, rows = ", ".join(f"avg({each})" for each in columns), "list_contains(?, seat)" if named else "true"
            sql = f"SELECT episode, {means} FROM {source} WHERE {rows} GROUP BY episode"
            return self._grids(sql, len(names), named, own_turns)
        members = defaultdict(list)
        for place, seat, *values in self._rows(
            f"SELECT episode, seat, {', '.join(columns)} FROM {source}", (), own_turns
        ):
            if self._is_among(seat, seats, place):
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
        if found == _POINT and not any(self._seat_of_point(each) in known for each in range(len(self.instances))):
            raise BadInput(
                f"{where}: {_POINT} needs a design with [resample], whose points name measured seats in a column seat."
            )
        return [found]

    def _rows(self, sql: str, parameters: Sequence[Any] = (), own_turns: bool = False) -> Iterator[tuple[Any, ...]]:
        """Each row of a query over episodes, with its place in the arrays instead of its episode."""
        instances = {each.id: index for index, each in enumerate(self.instances)}
        seeds = {seed: index for index, seed in enumerate(self.seeds)}
        placed = f"SELECT cell, instance, seed, t.* EXCLUDE (episode) FROM ({sql}) t JOIN assignments USING (episode)"
        for session in self.sessions:
            cells = {
                cell.name: index for index, (own, cell, _) in enumerate(self.cells) if own is session or self._pooled
            }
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
        # A sample's counts start at its point. Its other results, such as health, rest on the history too.
        is_sampled_count = self.design.resample and seats and metric in numeric_columns(self.sessions[0], "seat_ticks")
        for place, facts in self._failures:
            legal = facts.get("sampled" if is_sampled_count else "metrics", facts["metrics"]).get(metric)
            if isinstance(legal, dict):
                focal = self._focal_at(place)
                others = [name for name in facts["seats"] if name != focal]
                groups = {"@focal": [focal], "@others": others, "@all": facts["seats"]}
                groups[_POINT] = [self._seat_of_point(place[1])]
                legal = _group_range(legal, groups.get(seats[0], seats) if seats else [])
            if legal is not None:
                bounds[place] = legal
        return np.minimum(bounds[..., 0], 0) if is_sampled_count else bounds[..., 0], bounds[..., 1]

    def _measured_ranges(self, column: MeasuredColumn, seats: list[str], is_pooled: bool) -> tuple[Floats, Floats]:
        highest = cache(lambda metric: self._ranges(metric, seats)[1])

        def most_of(place: tuple[int, int, int], metric: str) -> float:
            return float(highest(metric)[place]) if seats else np.nan  # a seat's range does not bound everyone's sum

        bounds = np.full((*self.shape, 2), np.nan)
        for place, _ in self._failures:
            session, cell = self._session_at(place), self.cells[place[0]][1]
            bounds[place] = measured.legal_range(column, session, cell.name, partial(most_of, place), is_pooled)
        return bounds[..., 0], bounds[..., 1]


def label(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)
