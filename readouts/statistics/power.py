"""From a pilot's variation among clusters to the size and cost of a study that would detect an effect."""

import math
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import special

from readouts.statistics import columns
from readouts.statistics.clusters import PARENT
from readouts.statistics.contrast import contrast_row, strata_of
from readouts.statistics.estimate import FEW_CLUSTERS, Stratum, influences
from readouts.statistics.source import RunTables
from readouts.statistics.study import Measure, Study
from readouts.statistics.terms import Row
from world import BadInput
from world.schema.plan import Contrast
from world.words.text import count

POWER = 0.8
SMALLEST_PILOT = 5  # clusters
LARGEST_STUDY = 10**9


class CannotSizeError(Exception):
    """The pilot says too little about a contrast. The message gives the cause."""


class Size(NamedTuple):
    """Clusters needed, and the same at each end of the 95% interval of the pilot's variance."""

    needed: int
    needed_low: int
    needed_high: int
    sd: float  # the contrast's standard error, times the root of the number of clusters


def size(study: Study, measure: Measure, strata: Sequence[Stratum], score: float | None, effect: float) -> Size:
    """The fewest clusters that detect `effect` with a chance of `POWER`, averaged over what the variance may be."""
    unit, (shares, has_data) = study.clusters.unit, influences(study, measure, strata, score)
    informative = int(has_data.sum())
    if informative < SMALLEST_PILOT:
        raise CannotSizeError(
            f"the pilot has data from {count(informative, unit)}, and its variance needs at least {SMALLEST_PILOT}. "
            f"Add {unit}s with moot launch --extend"
        )
    freedom = informative - study.draws.strata_among(has_data)
    shares = study.draws.centred(shares)
    squares = float((shares**2).sum())
    if freedom < 1 or not squares:
        raise CannotSizeError(
            f"it does not vary among the pilot's {count(informative, unit)}, so there is no variance to go by. "
            "Run a larger pilot, or one in which the behaviour sometimes occurs and sometimes does not"
        )
    # Clusters without data count here, since the study will have its share of those too.
    sd = math.sqrt(squares * informative / freedom * len(shares))
    # Heavy tails, as of a rare act, make a variance less certain than its degrees of freedom say.
    kurtosis = informative * float(((shares / math.sqrt(squares)) ** 4).sum())
    certainty = min(freedom, 2 * informative / max(kurtosis - (informative - 3) / (informative - 1), 1e-9))
    level = (1 + study.design.plan.analysis.confidence) / 2

    def critical(clusters: int) -> float:
        """How many standard errors an interval reaches from its estimate."""
        if study.design.resample:
            return float(special.stdtrit(max(1, clusters * informative / len(shares) - 1), level))
        return NormalDist().inv_cdf(level)

    def fewest(errors_needed: Callable[[float], float]) -> int:
        """`errors_needed` takes the critical value, and gives how many standard errors the effect must be."""
        sizes = range(FEW_CLUSTERS, LARGEST_STUDY)
        return sizes.start + bisect_left(
            sizes, True, key=lambda each: abs(effect) * math.sqrt(each) / sd >= errors_needed(critical(each))
        )

    def if_variance_is(quantile: float) -> int:
        scale = math.sqrt(certainty / special.chdtri(certainty, quantile))
        return fewest(lambda reach: scale * (reach + NormalDist().inv_cdf(POWER)))

    # The noncentral t distribution averages the power over the error in the pilot's variance.
    needed = fewest(lambda reach: special.nctdtrit(certainty, reach, POWER))
    if needed >= LARGEST_STUDY:
        raise CannotSizeError(f"an effect of {effect:g} would need more than {LARGEST_STUDY:,} {unit}s")
    return Size(needed, if_variance_is(0.025), if_variance_is(0.975), sd)


def _dollars_a_cluster(study: Study) -> float | None:
    """For all of the design's cells, at the mean cost of each one's ended episodes. None if that is unknown."""
    ended = study.done | study.failed
    spent = np.where(ended, study.dollars, 0).sum(axis=(1, 2))
    if np.isnan(spent).any() or not ended.any(axis=(1, 2)).all():
        return None
    return float((spent / ended.sum(axis=(1, 2))).sum() * ended[0].size / study.clusters.count)


def _row(study: Study, contrast: Contrast, where: str, effect: float) -> Row:
    pilot, unit = contrast_row(study, contrast, where, False), study.clusters.unit
    row = {"name": pilot["name"], "effect": effect, "unit": unit, "pilot": study.clusters.count}
    try:
        found = size(
            study, study.measure_of(contrast, where), strata_of(study, contrast, where), contrast.failed, effect
        )
    except CannotSizeError as error:
        return row | {"needed": None, "warning": str(error)}
    row |= found._asdict() | {"episodes": math.ceil(found.needed * math.prod(study.shape) / study.clusters.count)}
    each = _dollars_a_cluster(study)
    if each is not None:
        row |= {"usd": each * found.needed, "usd_low": each * found.needed_low, "usd_high": each * found.needed_high}
    notes = {
        f"fewer than {FEW_CLUSTERS} {unit}s give too narrow an interval, so that is the least advised": (
            found.needed == FEW_CLUSTERS
        ),
        "the pilot is too small to fix the size within a factor of three": found.needed_high > 3 * found.needed_low,
        "the pilot has pending episodes, so finish it first": pilot["pending"],
        "the cost is unknown, since a model has no price or a cell has not been played": each is None,
        "the dollars leave out the parent's episodes": unit == PARENT,
        "the size holds only for the points of this one parent episode": study.design.resample and unit != PARENT,
    }
    return row | {"warning": "; ".join(note for note, applies in notes.items() if applies) or None}


def power_table(session: RunTables, contrasts: Mapping[str, Contrast], effect: float) -> pa.Table:
    """A row for each contrast, which are given by their places in the plan. Raises `BadInput` if none can be sized."""
    study = Study({"": session})
    rows = [_row(study, contrast, where, effect) for where, contrast in contrasts.items()]
    if all(row["needed"] is None for row in rows):
        raise BadInput("\n".join(f"Cannot size {row['name']!r}: {row['warning']}." for row in rows))
    return pa.Table.from_pylist(rows, columns.POWER)
