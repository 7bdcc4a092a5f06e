"""What the bootstrap draws whole: parent episodes, instances or seeds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from readouts.statistics.bootstrap import Floats
from world import BadInput
from world.schema.design import Instance, Resolved

SEED, INSTANCE, PARENT = "seed", "instance", "parent episode"


class Clusters:
    """Instances, or in a resampling the points of one parent episode. Where there is only one of those, seeds."""

    def __init__(self, design: Resolved, instances: Sequence[Instance], seeds: int) -> None:
        resample = design.resample
        self._names = [resample.points[each.id].episode if resample else each.id for each in instances]
        numbers = {name: number for number, name in enumerate(dict.fromkeys(self._names))}
        self._numbers = np.array([numbers[name] for name in self._names])
        self.unit = SEED if len(numbers) == 1 else PARENT if resample else INSTANCE
        self.count = seeds if self.unit == SEED else len(numbers)

    def sums(self, values: NDArray[Any]) -> Floats:
        """Each cluster's sum, of values by instance and seed."""
        found = values.sum(axis=0) if self.unit == SEED else np.bincount(self._numbers, values.sum(axis=1))
        return np.asarray(found, np.float64)

    def strata(self, attribute: str, values: Sequence[Any]) -> list[Any]:
        """Each cluster's stratum, from each instance's value of the attribute."""
        found: dict[str, Any] = {}
        for name, value in zip(self._names, values, strict=True):
            if found.setdefault(name, value) != value:
                raise BadInput(
                    f"analysis.strata: {attribute} differs among the points of {name}, which are drawn together. "
                    "Name an attribute of the whole parent episode, or leave strata out."
                )
        return list(found.values())
