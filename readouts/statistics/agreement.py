"""How far one rater's answers agree with another's, which are taken as the reference."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import NormalDist

import numpy as np
import pyarrow as pa

from readouts.statistics.bootstrap import Floats
from world.schema.tables import columns, from_rows

Pairs = Sequence[tuple[str, str]]  # for each item, the rater's answer and the reference's
Figure = tuple[float | None, float | None, float | None]  # an estimate and its interval

FIGURES = columns("rater:text reference:text figure:text answer:text n:int estimate low high")
_DRAWS = 2_000
_Z = NormalDist().inv_cdf(0.975)


def _share(hits: int, total: int) -> Figure:
    """With Wilson's interval, which keeps a width when all are hits or none is."""
    if not total:
        return None, None, None
    centre = (hits + _Z**2 / 2) / (total + _Z**2)
    half = _Z * math.sqrt(hits * (total - hits) / total + _Z**2 / 4) / (total + _Z**2)
    return hits / total, centre - half if hits else 0.0, centre + half if hits < total else 1.0


class Kappa:
    """Cohen's kappa. Between numbers, a disagreement weighs as the square of their distance."""

    def __init__(self, pairs: Pairs, kind: str) -> None:
        counted = sorted(Counter(pairs).items())
        self._counts = np.array([count for _, count in counted], np.float64)
        answers, codes = np.unique([answer for pair, _ in counted for answer in pair], return_inverse=True)
        self._given, self._reference, self._size = codes[::2], codes[1::2], len(answers)
        self._numbers = answers.astype(np.float64) if kind == "number" else None

    def _of(self, counts: Floats) -> float:
        """Not a number if both raters always give one and the same answer."""
        total = counts.sum()
        given, reference = (np.bincount(each, counts, self._size) for each in (self._given, self._reference))
        if np.count_nonzero(given + reference) < 2:
            return math.nan
        if self._numbers is None:
            observed, by_chance = counts[self._given != self._reference].sum(), total**2 - given @ reference
        else:
            values = self._numbers - self._numbers[0]
            observed = counts @ (values[self._given] - values[self._reference]) ** 2
            by_chance = total * (given + reference) @ values**2 - 2 * (given @ values) * (reference @ values)
        return float(1 - total * observed / by_chance)

    def estimate(self) -> float | None:
        found = self._of(self._counts) if self._size else math.nan
        return None if math.isnan(found) else found

    def with_interval(self) -> Figure:
        """A percentile bootstrap over the items."""
        estimate, total = self.estimate(), int(self._counts.sum())
        if estimate is None or total < 2:
            return estimate, None, None
        rng = np.random.Generator(np.random.PCG64(0))
        drawn = [self._of(rng.multinomial(total, self._counts / total).astype(np.float64)) for _ in range(_DRAWS)]
        low, high = np.nanquantile(drawn, [0.025, 0.975])
        return estimate, float(low), float(high)


def _figures(pairs: Pairs, kind: str, answers: Sequence[str]) -> Iterator[tuple[str, str | None, int, Figure]]:
    right = Counter(given for given, reference in pairs if given == reference)
    yield "accuracy", None, len(pairs), _share(right.total(), len(pairs))
    for side, figure in enumerate(("precision", "recall")):
        totals = Counter(pair[side] for pair in pairs)
        for answer in answers:
            yield figure, answer, totals[answer], _share(right[answer], totals[answer])
    yield "kappa", None, len(pairs), Kappa(pairs, kind).with_interval()


def agreement_table(rater: str, reference: str, pairs: Pairs, kind: str) -> pa.Table:
    """A row for each figure: the rater's, then those of always giving the reference's commonest answer, or "no"."""
    truths = [truth for _, truth in pairs]
    given = sorted({answer for pair in pairs for answer in pair})
    answers = {"boolean": ["true"], "number": []}.get(kind, given)
    commonest = [answer for answer, _ in Counter(sorted(truths)).most_common(1)]
    raters = {rater: pairs}
    for answer in commonest + ["false"] * (kind == "boolean" and bool(pairs)):
        spoken = {"true": "yes", "false": "no"}[answer] if kind == "boolean" else answer
        raters[f"always {spoken}"] = [(answer, truth) for truth in truths]
    rows = [
        (name, reference, figure, answer, total, *values)
        for name, own in raters.items()
        for figure, answer, total, values in _figures(own, kind, answers)
    ]
    return from_rows(FIGURES, rows)
