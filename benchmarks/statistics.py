"""10,000 draws for five contrasts over 180 instances, in CPU seconds, beside `scipy.stats.bootstrap`."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats  # type: ignore[import-untyped]

from probes import launch
from readouts import Run
from readouts.session import open_session
from readouts.statistics.contrast import contrast_row
from readouts.statistics.study import Study
from world.schema.folder import Folder

DESIGN = Path(__file__).with_suffix(".toml")


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """The median of five runs, and the last result."""
    seconds = []
    for _ in range(5):
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return float(np.median(seconds)), result


def measure(run: Run) -> dict[str, float]:
    plan = run.effective.design.plan
    gains = run.frame("outcomes").pivot_table("buyer_gain", ["category", "instance"], "buyer")
    differences = np.array([gains[each.first] - gains[each.second] for each in plan.contrasts])
    # One call for all five, with a sample for each category: scipy's quickest way to the same intervals.
    samples = np.split(differences, 3, axis=1)

    def mean(*strata: Any, axis: int) -> Any:
        return sum(each.mean(axis=axis) for each in strata) / len(strata)

    def with_scipy() -> Any:
        return stats.bootstrap(samples, mean, n_resamples=plan.analysis.draws, axis=-1, method="percentile", rng=0)

    with open_session(Folder(run.path), run.effective) as session:
        study = Study({"": session})

        def with_moot() -> list[dict[str, Any]]:
            vars(study).pop("draws", None)  # draw anew; the gains stay loaded, as scipy's do
            return [contrast_row(study, each, "contrasts", True) for each in plan.contrasts]

        ours, rows = timed(with_moot)
    theirs, found = timed(with_scipy)
    ends = np.array([[row[end] for row in rows] for end in ("low", "high")])
    return {
        "whole readout, seconds": timed(lambda: run.readout("contrasts"))[0],
        "draws and intervals, seconds": ours,
        "scipy, seconds": theirs,
        "ratio to scipy": ours / theirs,
        "largest gap between ends, points": float(np.abs(ends - found.confidence_interval).max()),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name, value in measure(Run(launch(DESIGN, scratch).path)).items():
            print(f"{name:36}{value:8.3f}")
