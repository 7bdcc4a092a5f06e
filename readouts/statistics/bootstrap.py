"""The percentile bootstrap over whole clusters."""

from collections.abc import Iterator, Sequence
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from world.schema.plan import Analysis

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
_BLOCK = 4_000_000  # counts held at once


class Draws:
    """How often each cluster is picked in each draw. Every estimate of a run shares them."""

    def __init__(self, strata: Sequence[Any], analysis: Analysis) -> None:
        self._analysis, self._clusters = analysis, len(strata)
        labels = np.array([str(stratum) for stratum in strata])
        self._strata = [np.flatnonzero(labels == label) for label in sorted(set(labels))]
        self._kept: list[Floats] | None = None

    def totals(self, columns: Floats) -> Floats:
        """For each draw, each column's sum over the clusters picked."""
        if self._kept is None and self._analysis.draws * self._clusters <= 5 * _BLOCK:
            self._kept = list(self._counts())
        # Not `@`: on products this thin, BLAS's threads spin for longer than they work.
        rows = np.ascontiguousarray(columns.T)
        return np.concatenate([np.einsum("dc,kc->dk", counts, rows) for counts in self._kept or self._counts()])

    def strata_among(self, clusters: Mask) -> int:
        return sum(bool(clusters[each].any()) for each in self._strata)

    def centred(self, values: Floats) -> Floats:
        """Each cluster's value less the mean of its stratum, with rounding errors taken for 0."""
        found = values.copy()
        for each in self._strata:
            found[each] -= values[each].mean()
        return np.where(np.abs(found) <= 1e-12 * np.abs(values), 0.0, found)

    def expanded_tail(self, sizes: Floats) -> float:
        """The tail of the expanded percentile interval, for clusters with this much data each.

        Draws from few clusters vary too little, and ignore that their variance is itself an estimate. This tail gives
        them the width of Student's t interval. Clusters of unequal size count as fewer, by Kish's formula.
        """
        from scipy.special import stdtrit  # slow to import, and most runs never need it

        clusters = sizes.sum() ** 2 / (sizes**2).sum()
        freedom = max(1.0, clusters - self.strata_among(sizes != 0))
        return NormalDist().cdf(np.sqrt(clusters / freedom) * stdtrit(freedom, (1 - self._analysis.confidence) / 2))

    def interval(self, estimates: Floats, tail: float | None = None) -> tuple[float, float]:
        tail = (1 - self._analysis.confidence) / 2 if tail is None else tail
        low, high = np.quantile(estimates, [tail, 1 - tail], method="linear")
        return float(low), float(high)

    def _counts(self) -> Iterator[Floats]:
        rng, total, width = (
            np.random.Generator(np.random.PCG64(self._analysis.seed)),
            self._analysis.draws,
            self._clusters,
        )
        step = max(1, _BLOCK // width)
        for start in range(0, total, step):
            rows = min(step, total - start)
            picks = np.hstack([each[rng.integers(0, len(each), (rows, len(each)))] for each in self._strata])
            picks += np.arange(rows)[:, None] * width
            yield np.bincount(picks.ravel(), minlength=rows * width).reshape(rows, width).astype(np.float64)
