"""How often a study of the size that `moot power` gives detects the effect that it was sized for."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.simulated import Simulated
from benchmarks.table import Row

PILOTS = 1000
Shape = Callable[[int], Simulated]  # from a number of clusters


def whole_episodes(seeds: int) -> Simulated:
    return Simulated(seeds, chances=4, draws=1000)


def resampling(parents: int) -> Simulated:
    return Simulated(3, range(parents), draws=1000)


def detected(shape: Shape, pilot: int, pilots: int) -> tuple[float, list[int]]:
    """The share of studies that find the effect, each sized from a pilot of its own, and their sizes."""
    rng, shape = np.random.default_rng(0), cache(shape)
    sizes = [shape(pilot).advice(rng).needed for _ in range(pilots)]
    lows = [shape(each).intervals(rng, 1)[0, 0] for each in sizes]
    return float(np.mean(np.array(lows) > 0)), sizes


def rows(folder: Path) -> Iterator[Row]:
    for shape, unit in ((whole_episodes, "seeds"), (resampling, "parent episodes")):
        for pilot in (10, 30):
            share, sizes = detected(shape, pilot, PILOTS)
            low, median, high = np.quantile(sizes, [0.05, 0.5, 0.95])
            figures = f"Median size {median:.0f}; nine in ten from {low:.0f} to {high:.0f}"
            yield Row(f"Sized from a pilot of {pilot} {unit}", figures, 100 * share, "% detect it", 75, 85)
