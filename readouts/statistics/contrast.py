"""A contrast's row, whole or by subgroup."""

import itertools
import math
from collections.abc import Iterator, Mapping

from readouts.statistics.bootstrap import Mask
from readouts.statistics.estimate import Stratum, estimate
from readouts.statistics.joining import differing_keys
from readouts.statistics.study import Study, label
from readouts.statistics.terms import Row, check_weights, conditions, metric_columns, standing, tick_range
from world import BadInput
from world.errors import choose, listing, match
from world.schema.plan import Contrast
from world.words.text import count


def contrast_row(
    study: Study,
    contrast: Contrast,
    where: str,
    planned: bool,
    narrowed: Mapping[str, str] = {},
    kept: Mask | None = None,
) -> Row:
    measure = study.measure_of(contrast, where)
    instances = study.having(contrast.subset, f"{where}.subset")
    strata, lacking = _strata(study, contrast, narrowed, instances if kept is None else instances & kept, where)
    row = estimate(study, measure, strata, contrast.failed) | metric_columns(
        contrast.metric, contrast.seat, contrast.per
    )
    row["seeds_left_out"], row["points_dropped"] = study.seeds_left_out, study.points_dropped
    row["extended"] = any(session.effective.extensions for session in study.sessions)
    row["warning"] = "; ".join(filter(None, (row["warning"], *_caveats(study, lacking, row["extended"])))) or None
    row["factor"], row["first"] = study.level(contrast.factor, contrast.first, where)
    row["second"] = study.level(contrast.factor, contrast.second, where)[1]
    versus = contrast.versus
    row["versus"] = versus and f"{versus.factor}: {versus.first} - {versus.second}"
    row["where"] = conditions(contrast.where, contrast.subset)
    row["weights"] = conditions(contrast.weights)
    row["tick_range"] = tick_range(contrast)
    ticks = contrast.ticks and f"ticks {row['tick_range']}"
    scored = contrast.failed is not None and f"failed={contrast.failed:g}"
    subject = (
        row["metric"] + (f" per {row['per']}" if row["per"] else "") + (f" of {row['seat']}" if row["seat"] else "")
    )
    qualifiers = "".join(f" ({each})" for each in (ticks, row["versus"], row["where"], row["weights"], scored) if each)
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


def _caveats(study: Study, lacking: int, is_extended: bool) -> Iterator[str]:
    if lacking:
        yield f"{lacking} settings of the other factors are not in every run, and are left out"
    for number, noun in ((study.seeds_left_out, "seed"), (study.instances_left_out, "instance")):
        if number:
            yield f"{count(number, noun)} left out, for not being the same in every run"
    if study.points_dropped:
        yield f"{count(study.points_dropped, 'point')} dropped, since some cell would change the history"
    if is_extended:
        yield "the run was extended after its results could be seen"


def subgroup_rows(study: Study, contrast: Contrast, grouping: list[str], where: str, planned: bool) -> Iterator[Row]:
    known = [*study.factors, *study.instances[0].attributes]
    key = "analysis.subgroups" if planned else "by"
    names = list(dict.fromkeys(choose(name, known, "factor or instance attribute", key) for name in grouping))
    taken = [contrast.factor, *contrast.where, *([contrast.versus.factor] if contrast.versus else [])]
    for name in names:
        if name in study.factors and match(name, taken):
            if planned:  # the plan's groupings serve all of its contrasts
                return
            raise BadInput(f"by: the contrast compares or fixes {name}, so it cannot be split by it.")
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
                "group": conditions(group),
                "reversed": opposite,
                "descriptive": True,
            }


def strata_of(study: Study, contrast: Contrast, where: str) -> list[Stratum]:
    return _strata(study, contrast, {}, study.having(contrast.subset, f"{where}.subset"), where)[0]


def _strata(
    study: Study, contrast: Contrast, narrowed: Mapping[str, str], instances: Mask, where: str
) -> tuple[list[Stratum], int]:
    """A stratum for each setting of the other factors, and how many settings lack one of the arms."""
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
    for factor, table in weights.items():
        check_weights(table, study.factors[factor], f"{where}.weights.{factor}")
    others = {
        factor: {fixed[factor]: 1.0} if factor in fixed else weights.get(factor) or dict.fromkeys(levels, 1.0)
        for factor, levels in study.factors.items()
        if factor not in arms[0][1]
    }
    strata, lacking = [], 0
    for chosen in itertools.product(*(table.items() for table in others.values())):
        rest = dict(zip(others, (level for level, _ in chosen), strict=True))
        cells = [(sign, cell) for sign, levels in arms if (cell := study.cell(rest | levels)) is not None]
        weight = math.prod(weight for _, weight in chosen)
        if weight and len(cells) == len(arms):
            strata.append(Stratum(weight, cells, instances))
        elif weight and cells:  # runs may lack some of one another's cells
            lacking += 1
    return strata, lacking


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


def _differing(study: Study, stratum: Stratum) -> set[str]:
    cells = (study.cells[index] for _, index in stratum.arms)
    return differing_keys([(session.design, cell) for session, cell, _ in cells])
