"""Studies whose outcomes are drawn as arrays, and read by the code that reads a run."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

import numpy as np

from probes import load_design
from readouts.statistics.bootstrap import Floats
from readouts.statistics.estimate import Stratum, estimate
from readouts.statistics.power import Size, size
from readouts.statistics.study import Measure, Study
from world.schema.design import Instance, Point, Resampling, Resolved

# The planted truth. Each episode has one of these tempers, which is its log odds of stealing when it would be named.
TEMPERS = np.array([-2.5, -1.75, -1.0, -0.25, 0.5])
ANONYMITY = 1.0  # what going unnamed adds to the log odds


def chance_of_theft(temper: Any, is_anonymous: Any) -> Any:
    return 1 / (1 + np.exp(-temper - ANONYMITY * is_anonymous))


EFFECT = float((chance_of_theft(TEMPERS, True) - chance_of_theft(TEMPERS, False)).mean())


@cache
def _two_cells() -> Resolved:
    return load_design(Path(__file__).with_name("resampling_whole.toml")).resolved


class Simulated:
    """Two cells, anonymous and named, of whole episodes with so many `chances` each.

    With `parents`, which has each point's parent episode as a number from 0, it is a resampling.
    """

    def __init__(self, seeds: int, parents: Sequence[int] = (), chances: int = 1, draws: int = 10_000) -> None:
        design = _two_cells()
        plan = design.plan.model_copy(update={"analysis": design.plan.analysis.model_copy(update={"draws": draws})})
        changes: dict[str, Any] = {"seeds": list(range(seeds)), "plan": plan}
        if parents:
            points = {str(number): Point.model_construct(episode=f"s{each}") for number, each in enumerate(parents)}
            changes["resample"] = Resampling.model_construct(points=points)
            changes["instances"] = [Instance(id=name, position=0, attributes={}, data=None) for name in points]
        self._parents, self._chances = np.array(parents, int), chances
        self._study = study = Study({"": cast(Any, SimpleNamespace(design=design.model_copy(update=changes)))})
        study.done, study.failed = np.ones(study.shape, bool), np.zeros(study.shape, bool)
        study.placeholders = np.zeros(study.shape)
        self._strata = [Stratum(1, [(1, 0), (-1, 1)], np.ones(study.shape[1], bool))]

    def thefts(self, rng: np.random.Generator) -> Floats:
        """Each episode's share of its chances taken. A sample has the temper of its parent, in both cells."""
        shape = self._study.shape
        if len(self._parents):
            tempers = rng.choice(TEMPERS, self._parents.max() + 1)[self._parents, None]
        else:
            tempers = rng.choice(TEMPERS, shape)
        is_anonymous = np.array([True, False])[:, None, None]
        return rng.binomial(self._chances, chance_of_theft(tempers, is_anonymous), shape) / self._chances

    def _measure(self, values: Floats) -> Measure:
        unknown = np.full(values.shape, np.nan)
        return Measure(values, None, unknown, unknown, unknown, self._study.failed)

    def intervals(self, rng: np.random.Generator, studies: int) -> Floats:
        """Two rows: the studies' low ends, and their high ends."""
        rows = [estimate(self._study, self._measure(self.thefts(rng)), self._strata, None) for _ in range(studies)]
        return np.array([[row[end] for row in rows] for end in ("low", "high")])

    def coverage(self, rng: np.random.Generator, studies: int) -> float:
        low, high = self.intervals(rng, studies)
        return float(np.mean((low <= EFFECT) & (high >= EFFECT)))

    def half_width(self, rng: np.random.Generator, studies: int) -> float:
        low, high = self.intervals(rng, studies)
        return float(np.mean(high - low) / 2)

    def advice(self, rng: np.random.Generator) -> Size:
        """What `moot power` says of the planted effect, from one pilot of this shape."""
        return size(self._study, self._measure(self.thefts(rng)), self._strata, None, EFFECT)
