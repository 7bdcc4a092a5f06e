"""One estimator serves levels, contrasts, interactions, subgroups and standardised means.

An estimate is a weighted mean over strata. Within a stratum it is a signed sum, over arms, of ratios
of sums, taken over the instances and seeds at which every arm has a value. A mean is the ratio whose
denominators are all 1. A change from earlier ticks has each arm twice, with opposite signs.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from readouts.statistics.bootstrap import Floats, Mask
from readouts.statistics.clusters import SEED
from readouts.statistics.study import Measure, Study
from world.words.text import count

FEW_CLUSTERS = 10
Reading = Literal["recorded", "adverse", "favourable"]


class Stratum(NamedTuple):
    weight: float
    arms: Sequence[tuple[int, int]]  # a sign, and a cell
    instances: Mask


class _Sums(NamedTuple):
    """A column for each arm of each stratum, and a row for each cluster."""

    tops: Floats
    bottoms: Floats
    coefficients: Floats
    lost: int  # strata with nothing to go on


def _unanswered(measure: Measure, cells: int | list[int]) -> Mask:
    """The finished episodes that have no value because all their items failed. They count as failed ones do."""
    lacks_value: Mask = np.isnan(measure.value[cells])
    if measure.items is None:
        return np.zeros_like(lacks_value)
    return lacks_value & np.isfinite(measure.items.filled["lowest"][0][cells])


def _arm(
    study: Study, measure: Measure, cell: int, sign: int, reading: Reading, score: float | None
) -> tuple[Floats, Floats]:
    """An arm's numerators and denominators, with its failed episodes and items read in the given way."""
    top, failed = measure.value[cell], study.failed[cell] & ~measure.hopeless[cell]
    bottom = np.ones_like(top) if measure.per is None else measure.per[cell]
    if reading == "recorded":
        failed = failed | _unanswered(measure, cell)
        filler, share = np.nan if score is None else score, 0.0
    else:
        is_lowest = (sign > 0) == (reading == "adverse")
        if measure.items:
            top, *per = (each[cell] for each in measure.items.filled["lowest" if is_lowest else "highest"])
            bottom = per[0] if per else bottom
        # A rate's failure is given every chance, so that it pulls as hard as a legal outcome can.
        filler = (measure.lowest if is_lowest else measure.highest)[cell]
        share = measure.most_per[cell]
    return np.where(failed, filler, top), bottom if measure.per is None else np.where(failed, share, bottom)


def _sums(
    study: Study, measure: Measure, strata: Sequence[Stratum], reading: Reading, score: float | None
) -> tuple[_Sums | None, list[Mask]]:
    tops, bottoms, coefficients, used, weights = [], [], [], [], []
    for stratum in strata:
        signs = [sign for sign, _ in stratum.arms]
        arms = [_arm(study, measure, cell, sign, reading, score) for sign, cell in stratum.arms]
        if measure.before:  # a failed episode's score is that of its change, so it starts from 0
            start = None if score is None else 0.0
            arms += [_arm(study, measure.before, cell, -sign, reading, start) for sign, cell in stratum.arms]
            signs += [-sign for sign in signs]
        paired = stratum.instances[:, None] & np.isfinite(arms).all(axis=(0, 1))
        used.append(paired)
        sums = [[study.by_cluster(np.where(paired, part, 0)) for part in arm] for arm in arms]
        if all(bottom.sum() for _, bottom in sums):
            tops += [top for top, _ in sums]
            bottoms += [bottom for _, bottom in sums]
            coefficients += [sign * stratum.weight for sign in signs]
            weights.append(stratum.weight)
    if not weights:
        return None, used
    found = _Sums(
        np.array(tops).T, np.array(bottoms).T, np.array(coefficients) / sum(weights), len(strata) - len(weights)
    )
    return found, used


def _combine(tops: Floats, bottoms: Floats, coefficients: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return _total(np.where(bottoms == 0, np.nan, tops / bottoms) * coefficients)


def _total(terms: Floats) -> Floats:
    total = terms.sum(axis=-1)
    # What is left of equal terms is rounding, and must not pass for an effect.
    return np.where(np.abs(total) <= 1e-12 * np.abs(terms).sum(axis=-1), 0.0, total)


def _read(study: Study, sums: _Sums | None, warnings: list[str]) -> tuple[float | None, float | None, float | None]:
    if sums is None:
        return None, None, None
    point = float(_combine(sums.tops.sum(axis=0), sums.bottoms.sum(axis=0), sums.coefficients))
    clusters = int(sums.bottoms.any(axis=1).sum())
    if sums.lost:
        warnings.append(f"{sums.lost} levels or strata have no data, and are left out")
    if clusters < 2:
        warnings.append("one cluster gives no interval")
        return point, None, None
    totals = study.draws.totals(np.hstack([sums.tops, sums.bottoms]))
    drawn = _combine(*np.hsplit(totals, 2), sums.coefficients)  # type: ignore[call-arg]
    defined = drawn[np.isfinite(drawn)]
    if len(defined) < 0.99 * len(drawn):
        warnings.append(f"{1 - len(defined) / len(drawn):.0%} of draws had no data for some level")
    if not len(defined):
        return point, None, None
    is_expanded = study.design.resample is not None
    tail = study.draws.expanded_tail(np.abs(sums.bottoms).sum(axis=1)) if is_expanded else None
    low, high = study.draws.interval(defined, tail)
    if clusters < FEW_CLUSTERS:
        warnings.append(f"only {clusters} clusters, so the interval {'may be' if is_expanded else 'is'} too narrow")
    if is_expanded and study.clusters.unit == SEED:
        warnings.append("one parent episode, so the interval is over its samples, and says nothing of other episodes")
    if np.isclose(defined.min(), defined.max(), rtol=1e-12, atol=0):
        warnings.append("no variation among clusters")
    return point, low, high


def influences(study: Study, measure: Measure, strata: Sequence[Stratum], score: float | None) -> tuple[Floats, Mask]:
    """Each cluster's share of the estimate's error, to first order, and which clusters have data."""
    sums, _ = _sums(study, measure, strata, "recorded", score)
    if sums is None:
        return np.zeros(0), np.zeros(0, bool)
    tops, bottoms = sums.tops.sum(axis=0), sums.bottoms.sum(axis=0)
    terms = np.hstack([sums.tops, -sums.bottoms * tops / bottoms]) * np.tile(sums.coefficients / bottoms, 2)
    return _total(terms), np.asarray(sums.bottoms.any(axis=1))


def estimate(study: Study, measure: Measure, strata: Sequence[Stratum], score: float | None) -> dict[str, Any]:
    """The columns that every statistical readout shares. `score` is what a failed episode counts as, if anything."""
    warnings = [measure.warning] if measure.warning else []
    sums, used = _sums(study, measure, strata, "recorded", score)
    row: dict[str, Any] = dict.fromkeys(("pairs", "failed", "pending", "undefined", "placeholders", "failed_items"), 0)
    periods = [each for each in (measure, measure.before) if each]
    items = [each.items for each in periods if each.items]
    waiting = np.any([~study.done & ~study.failed, *(each.unasked for each in items)], axis=0)
    bounded, unlabelled = True, 0
    for stratum, paired in zip(strata, used, strict=True):
        cells, wanted = [cell for _, cell in stratum.arms], stratum.instances[:, None]
        failed, pending = study.failed[cells] & wanted, waiting[cells].any(axis=0) & wanted
        hopeless = measure.hopeless[cells].any(axis=0)
        unanswered = np.any([_unanswered(each, cells) for each in periods], axis=0) & wanted
        has_failure = (failed | unanswered).any(axis=0) & ~pending & ~hopeless
        row["failed_items"] += sum(int((each.failed[cells] * (wanted & ~pending)).sum()) for each in items)
        unlabelled += sum(int((each.unlabelled[cells] * wanted).sum()) for each in items)
        row["pairs"] += int(paired.sum())
        row["pending"] += int(pending.sum())
        row["failed"] += int(has_failure.sum())
        row["undefined"] += int((wanted & ~paired & ~pending & ~(has_failure & (score is None))).sum())
        row["placeholders"] += int((study.placeholders[cells] * paired).sum())
        limits = [measure.lowest, measure.highest, *([] if measure.per is None else [measure.most_per])]
        # A pair that another arm leaves undefined is dropped whatever its failure would have come to.
        undefined = study.done[cells] & ~np.isfinite(measure.value[cells]) & ~unanswered
        dropped = pending | hopeless | undefined.any(axis=0)
        bounded &= all(np.isfinite(limit[cells][failed & ~dropped]).all() for limit in limits)

    recorded = row["estimate"], row["low"], row["high"] = _read(study, sums, warnings)
    row["clusters"] = int(sums.bottoms.any(axis=1).sum()) if sums else 0
    row["clustered_on"] = study.clusters.unit
    has_failures = row["failed"] or row["failed_items"]
    for reading in ("adverse", "favourable"):
        bound = recorded if not has_failures else (None, None, None)
        if has_failures and bounded:
            bound = _read(study, _sums(study, measure, strata, reading, score)[0], [])
        row[reading], row[f"{reading}_low"], row[f"{reading}_high"] = bound
    bounds = [row["adverse"], row["favourable"]]
    known = row["estimate"] is not None and None not in bounds
    row["bounds_change_sign"] = any(np.sign(each) != np.sign(row["estimate"]) for each in bounds) if known else None
    if not bounded:
        warnings.append("the metric has no legal range, so failures cannot be bounded")
    if row["failed_items"]:
        warnings.append(f"{count(row['failed_items'], 'item')} got no answer, so read adverse and favourable")
    if unlabelled:
        warnings.append(f"{count(unlabelled, 'item')} without a label, and only the others count")
    row["judge_check"] = measure.items and measure.items.judge_check
    row["failed_score"] = score
    row["warning"] = "; ".join(warnings) or (None if sums else "no data")
    return row
