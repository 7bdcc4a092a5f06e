"""The plan's readouts: contrasts, subgroups, levels, means and gates."""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from readouts.session import Session
from readouts.statistics import columns
from readouts.statistics.estimate import Stratum, estimate
from readouts.statistics.study import RUN, Mask, Study, label, numeric_columns
from world import BadInput
from world.errors import choose, listing, match
from world.schema.design import leaves, without_operation
from world.schema.plan import Contrast, Gate, Mean, Seats

Row = dict[str, Any]
_SHARES = {"placeholder_share": ("placeholders", "turns"), "uptake": ("advice_followed", "advice_verdicts")}


def standing(study: Study, planned: bool) -> str:
    """`unregistered` is a planned contrast of a design that was never frozen."""
    effectives = [session.effective for session in study.sessions]
    if any(each.amendments for each in effectives):
        return "amended"
    if not planned:
        return "post-hoc"
    return "preregistered" if effectives[0].frozen else "unregistered"


def _metric(metric: str, seat: Seats, per: str | None) -> Row:
    return {"metric": metric.lower(), "seat": ", ".join(seat) if isinstance(seat, list) else seat, "per": per}


def _conditions(*tables: Mapping[str, Any]) -> str | None:
    return ", ".join(f"{key}={label(value)}" for table in tables for key, value in table.items()) or None


def _strata(
    study: Study, contrast: Contrast, narrowed: Mapping[str, str], instances: Mask, where: str
) -> list[Stratum]:
    arms: list[tuple[int, dict[str, str]]] = [(1, {})]
    for side, place in ((contrast, where), (contrast.versus, f"{where}.versus")):
        if side:
            factor = choose(side.factor, study.factors, "factor", f"{place}.factor")
            first, second = (
                study.level(factor, getattr(side, key), f"{place}.{key}")[1] for key in ("first", "second")
            )
            if first == second or factor in arms[0][1]:
                raise BadInput(f"{place}: compare two different levels of a factor that is not compared already.")
            arms = [
                (sign * own, {**levels, factor: level})
                for sign, levels in arms
                for own, level in ((1, first), (-1, second))
            ]
    fixed = dict(study.level(*pair, f"{where}.where") for pair in contrast.where.items()) | dict(narrowed)
    weights: dict[str, dict[str, float]] = {}
    for written, table in contrast.weights.items():
        for level, weight in table.items():
            factor, level = study.level(written, level, f"{where}.weights")
            weights.setdefault(factor, {})[level] = weight
    for factor in (fixed.keys() | weights.keys()) & arms[0][1].keys():
        raise BadInput(f"{where}: {factor} is the factor compared, so where and weights cannot name it.")
    others = {
        factor: {fixed[factor]: 1.0} if factor in fixed else weights.get(factor) or dict.fromkeys(levels, 1.0)
        for factor, levels in study.factors.items()
        if factor not in arms[0][1]
    }
    strata = []
    for chosen in itertools.product(*(table.items() for table in others.values())):
        rest = dict(zip(others, (level for level, _ in chosen), strict=True))
        cells = [(sign, cell) for sign, levels in arms if (cell := study.cell(rest | levels)) is not None]
        weight = math.prod(weight for _, weight in chosen)
        if weight and len(cells) == len(arms):  # runs may lack some of one another's cells
            strata.append(Stratum(weight, cells, instances))
    return strata


def _verdict(row: Row, margin: float | None) -> str:
    if row["low"] is None:
        return "could not tell"
    if not row["resolved"]:
        return f"could not tell (half-width {row['half_width']:.3g})"
    nearest, farthest = sorted((abs(row["low"]), abs(row["high"])))
    size = (
        ""
        if margin is None
        else ", beyond the margin"
        if nearest > margin
        else ", within the margin"
        if farthest < margin
        else ", perhaps within the margin"
    )
    return f"{row['first']} is {'higher' if row['low'] > 0 else 'lower'}{size}"


def contrast_row(
    study: Study,
    contrast: Contrast,
    where: str,
    planned: bool,
    narrowed: Mapping[str, str] = {},
    kept: Mask | None = None,
) -> Row:
    measure = study.measure(contrast.metric, contrast.seat, contrast.per, where)
    instances = study.having(contrast.subset, f"{where}.subset")
    strata = _strata(study, contrast, narrowed, instances if kept is None else instances & kept, where)
    row = estimate(study, measure, strata, contrast.failed) | _metric(contrast.metric, contrast.seat, contrast.per)
    row["factor"], row["first"] = study.level(contrast.factor, contrast.first, where)
    row["second"] = study.level(contrast.factor, contrast.second, where)[1]
    versus = contrast.versus
    row["versus"] = versus and f"{versus.factor}: {versus.first} - {versus.second}"
    row["where"] = _conditions(contrast.where, contrast.subset)
    subject = (
        row["metric"] + (f" per {row['per']}" if row["per"] else "") + (f" of {row['seat']}" if row["seat"] else "")
    )
    qualifiers = "".join(f" ({each})" for each in (row["versus"], row["where"]) if each)
    row["name"] = contrast.name or f"{subject}: {row['first']} - {row['second']}{qualifiers}"
    has_interval = row["low"] is not None
    row["resolved"] = has_interval and (row["low"] > 0 or row["high"] < 0)
    row["half_width"], row["margin"] = (row["high"] - row["low"]) / 2 if has_interval else None, contrast.margin
    wanted = contrast.half_width or contrast.margin
    if wanted and row["half_width"]:
        row["clusters_needed"] = min(
            2**62, max(2, math.ceil(row["clusters"] * min(row["half_width"] / wanted, 1e9) ** 2))
        )
    row["verdict"] = _verdict(row, contrast.margin)
    row["standing"] = standing(study, planned and not contrast.subset)
    row["spans_runs"] = any(len({id(study.cells[cell][0]) for _, cell in each.arms}) > 1 for each in strata)
    row["cells_differ_in"] = listing(sorted({key for each in strata for key in _differing(study, each)}))
    return row


def _differing(study: Study, stratum: Stratum) -> Iterator[str]:
    configs = []
    for _, index in stratum.arms:
        session, cell, _ = study.cells[index]
        configs.append(dict(leaves({**without_operation(cell.config), "rules": session.design.rules.model_dump()})))
    for key in set().union(*configs):
        values = [config[key] for config in configs if key in config]
        names_occupant = key.rpartition(".")[2] in ("bot", "model") or key.startswith(("house.", "settings."))
        if any(value != values[0] for value in values) or (names_occupant and len(values) < len(configs)):
            yield key


def _study(session: Session) -> Study:
    found: Study = session.cache.get(Study) or session.cache.setdefault(Study, Study({"": session}))
    return found


def contrasts(session: Session) -> pa.Table:
    study, planned = _study(session), session.design.plan.contrasts
    rows = [contrast_row(study, each, f"contrasts[{index}]", True) for index, each in enumerate(planned)]
    return pa.Table.from_pylist(rows, columns.CONTRASTS)


def subgroup_rows(study: Study, contrast: Contrast, grouping: list[str], where: str, planned: bool) -> Iterator[Row]:
    known = [*study.factors, *study.instances[0].attributes]
    names = [choose(name, known, "factor or instance attribute", "analysis.subgroups") for name in grouping]
    taken = [contrast.factor, *contrast.where, *([contrast.versus.factor] if contrast.versus else [])]
    if any(name in study.factors and match(name, taken) for name in names):
        return
    whole = contrast_row(study, contrast, where, planned)
    values = [study.factors.get(name) or sorted(set(map(label, study.attribute(name, where)[1]))) for name in names]
    for chosen in itertools.product(*values):
        group = dict(zip(names, chosen, strict=True))
        narrowed = {name: level for name, level in group.items() if name in study.factors}
        kept = study.having({name: value for name, value in group.items() if name not in narrowed}, where)
        if kept.any():
            row = contrast_row(study, contrast, where, planned, narrowed, kept)
            opposite = None if None in (row["estimate"], whole["estimate"]) else row["estimate"] * whole["estimate"] < 0
            yield row | {
                "by": " x ".join(names),
                "group": _conditions(group),
                "reversed": opposite,
                "descriptive": True,
            }


def subgroups(session: Session) -> pa.Table:
    study, plan = _study(session), session.design.plan
    rows = [
        row
        for index, contrast in enumerate(plan.contrasts)
        for grouping in plan.analysis.subgroups
        for row in subgroup_rows(study, contrast, grouping, f"contrasts[{index}]", True)
    ]
    return pa.Table.from_pylist(rows, columns.SUBGROUPS)


def post_hoc(sessions: Mapping[str, Session], contrast: Contrast, by: list[str]) -> pa.Table:
    factors = next(iter(sessions.values())).design.factors
    study = Study(sessions, by_run=contrast.factor.lower() == RUN and not match(RUN, factors))
    if by:
        return pa.Table.from_pylist(list(subgroup_rows(study, contrast, by, "contrast", False)), columns.SUBGROUPS)
    return pa.Table.from_pylist([contrast_row(study, contrast, "contrast", False)], columns.CONTRASTS)


def _cells(study: Study, fixed: Mapping[str, str], where: str) -> list[int]:
    wanted = dict(study.level(*pair, f"{where}.where") for pair in fixed.items())
    return [index for index, (_, _, levels) in enumerate(study.cells) if wanted.items() <= levels.items()]


def _mix(study: Study, mean: Mean, where: str) -> list[tuple[float, Mask]]:
    """The stated mix within each value of `within`, and those by their observed shares."""
    kept = study.having(mean.subset, f"{where}.subset")
    mix = [(1.0, kept)]
    if mean.within:
        name, values = study.attribute(mean.within, f"{where}.within")
        parts = (kept & study.having({name: value}, where) for value in dict.fromkeys(values))
        mix = [(float(part.sum()), part) for part in parts]
    for name, weights in mean.standardise.items():
        shares = [(weight, study.having({name: value}, f"{where}.standardise")) for value, weight in weights.items()]
        mix = [(outer * inner, one & two) for outer, one in mix for inner, two in shares]
    return [(weight, mask) for weight, mask in mix if weight]


def _mean_rows(study: Study, mean: Mean, where: str, planned: bool) -> Iterator[Row]:
    measure, mix = study.measure(mean.metric, mean.seat, mean.per, where), _mix(study, mean, where)
    for cell in _cells(study, mean.where, where):
        row = estimate(study, measure, [Stratum(weight, [(1, cell)], mask) for weight, mask in mix], mean.failed)
        yield (
            row
            | _metric(mean.metric, mean.seat, mean.per)
            | {
                "name": mean.name,
                "cell": study.cells[cell][1].name,
                "episodes": row["pairs"],
                "subset": _conditions(mean.subset),
                "standardised_by": ", ".join(mean.standardise) + (f" within {mean.within}" if mean.within else "")
                or None,
                "standing": standing(study, planned and not mean.subset),
            }
        )


def means(session: Session) -> pa.Table:
    study, planned = _study(session), session.design.plan.means
    rows = [row for index, each in enumerate(planned) for row in _mean_rows(study, each, f"means[{index}]", True)]
    return pa.Table.from_pylist(rows, columns.MEANS)


def levels(session: Session) -> pa.Table:
    """For the contrasts' metrics; without contrasts, for all of the scenario's results."""
    planned = session.design.plan.contrasts
    wanted = [each.model_dump(include={"metric", "seat", "per", "failed"}) for each in planned] or [
        {"metric": name}
        for readout in session.readouts.values()
        if readout.extends == "outcomes"
        for name in numeric_columns(session, readout.name)
        if name != "deal_number"
    ]
    rows = [
        row
        for each in {repr(each): each for each in wanted}.values()
        for row in _mean_rows(_study(session), Mean(name="level", **each), "contrasts", bool(planned))
    ]
    return pa.Table.from_pylist(rows, columns.LEVELS)


def _gate_value(study: Study, gate: Gate, where: str) -> float | None:
    cells, measure = _cells(study, gate.where, where), gate.measure.lower()
    if measure == "failed_share":
        top, bottom = study.failed[cells] * 1.0, (study.failed | study.done)[cells] * 1.0
    else:
        metric, per = _SHARES.get(measure, (measure, None))
        found = study.measure(metric, gate.seat or ("@all" if per else None), per, where)
        top, bottom = found.value[cells], np.ones(study.shape)[cells] if found.per is None else found.per[cells]
    known = np.isfinite(top) & np.isfinite(bottom)
    return float(top[known].sum() / bottom[known].sum()) if bottom[known].sum() else None


def gates(session: Session) -> pa.Table:
    rows = []
    for index, gate in enumerate(session.design.plan.gates):
        value = _gate_value(_study(session), gate, f"gates[{index}]")
        low, high = (
            -math.inf if gate.at_least is None else gate.at_least,
            math.inf if gate.at_most is None else gate.at_most,
        )
        facts = {"where": _conditions(gate.where), "value": value, "passed": value is not None and low <= value <= high}
        rows.append(gate.model_dump() | _metric(gate.measure, gate.seat, None) | facts)
    return pa.Table.from_pylist(rows, columns.GATES)


def check_plan(session: Session) -> None:
    """On an empty run, everything that the plan names is looked up."""
    strata = session.design.plan.analysis.strata
    if strata:
        _study(session).attribute(strata, "analysis.strata")
    for table in (contrasts, subgroups, means, gates):
        table(session)
