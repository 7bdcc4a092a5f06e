"""Sampled score sheets: a belief about one opponent, drawn to fit what it has said.

Results must be the same on every machine. So sheets are whole numbers, weights change only by
elementwise products, and each sum is of whole numbers that a float holds exactly, in any order.
"""

from functools import lru_cache
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.negotiating.claims import STRENGTH_STEPS, Stance

COUNT = 4096
_ROWS = 4096  # ways to score one issue
_TOP = 240  # the most points on one issue
_MISSPOKEN = 0.03  # the likelihood of a claim that a sheet does not bear out

Heard = tuple[tuple[int, int | None, Stance, int], ...]  # issue, option, stance, strength
Floats = NDArray[np.float64]


def _uniform(purpose: int, *shape: int) -> Floats:
    """Python's generator is stable across versions, and NumPy's methods are not."""
    count = int(np.prod(shape))
    return (np.frombuffer(Random(purpose).randbytes(4 * count), "<u4") / 2**32).reshape(shape)


@lru_cache(maxsize=64)
def _rows(options: int) -> NDArray[np.int32]:
    """Ways to score an issue, by option: mostly even steps over a ranking, times a weight that may be 0."""
    keys, (weights, cares, even) = _uniform(options, options, _ROWS), _uniform(1000 + options, 3, _ROWS)
    ranks = keys.argsort(axis=0, kind="stable").argsort(axis=0, kind="stable") / max(1, options - 1)
    values = np.where(even < 0.8, ranks, keys - keys.min(axis=0))
    return np.asarray(np.rint(values * (0.25 + 0.75 * weights) * (cares > 0.25) * _TOP), np.int32)


@lru_cache(maxsize=1024)
def _fit(options: int, option: int | None, stance: Stance, strength: int) -> Floats:
    rows = _rows(options)
    if option is None:
        return np.where(rows.max(axis=0) == 0, 1.0, _MISSPOKEN / 10)
    lean = (rows[option] - rows.sum(axis=0) / options) / (0.9 * _TOP)
    if stance == "indifferent":
        return np.where(np.abs(lean) < 0.08, 1.0, 0.2)
    off = np.abs(1 + sum(np.abs(lean) >= step for step in STRENGTH_STEPS) - strength)
    return np.where(lean > 0 if stance == "for" else lean < 0, np.array([1.0, 0.25, 0.06])[off], _MISSPOKEN)


@lru_cache(maxsize=256)
def _offsets(purpose: int) -> Floats:
    return _uniform(purpose, COUNT)


class Particles:
    """`points[issue]` is indexed by option and particle."""

    def __init__(self, shape: tuple[int, ...], heard: Heard) -> None:
        self.shape = shape
        self.points = []
        for issue, options in enumerate(shape):
            odds = np.ones(_ROWS)
            for about, option, stance, strength in heard:
                if about == issue:
                    odds = odds * _fit(options, option, stance, strength)
                    odds /= odds.max()
            steps = np.cumsum((odds * 2**30).astype(np.int64))
            self.points.append(_rows(options)[:, np.searchsorted(steps, _offsets(2000 + issue) * steps[-1], "right")])
        mean = sum(rows.sum(axis=0) / len(rows) for rows in self.points)
        variance = sum(
            (rows * rows).sum(axis=0) / len(rows) - np.square(rows.sum(axis=0) / len(rows)) for rows in self.points
        )
        # Thresholds lie around the middle of a party's scores.
        height = -0.7 + 0.8 * (_offsets(3000) + _offsets(3001))
        self.threshold = np.rint(mean + height * np.sqrt(np.maximum(variance, 0))).astype(np.int32)
        self.capacity = np.maximum(1, sum(rows.max(axis=0) for rows in self.points) - self.threshold)
        self._accepts: tuple[bytes, Any] = (b"", None)

    def surplus(self, deals: Any) -> NDArray[np.int32]:
        """By deal (if several) and particle."""
        total = -self.threshold
        for rows, options in zip(self.points, np.unravel_index(deals, self.shape), strict=True):
            total = total + rows[options]
        return total

    def accepts(self, deals: NDArray[np.int64]) -> NDArray[np.float32]:
        if self._accepts[0] != deals.tobytes():
            self._accepts = deals.tobytes(), (self.surplus(deals) >= 0).astype(np.float32)
        found: NDArray[np.float32] = self._accepts[1]
        return found


@lru_cache(maxsize=16)
def particles(shape: tuple[int, ...], heard: Heard) -> Particles:
    """What was said is public, so all the listeners at a table share one sample."""
    return Particles(shape, heard)
