"""10,000 draws for five contrasts over 180 instances, in CPU seconds, beside `scipy.stats.bootstrap`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from benchmarks.table import Row, number
from benchmarks.timing import seconds, whole
from probes import launch
from readouts.session import open_session
from readouts.statistics.contrast import contrast_row
from readouts.statistics.study import Study
from world.schema.folder import Folder

DESIGN = Path(__file__).with_suffix(".toml")


def rows(folder: Path) -> Iterator[Row]:
    run = whole(launch(DESIGN, folder))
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

        ours = seconds(lambda _: with_moot(), 5)
        ends = np.array([[row[end] for row in with_moot()] for end in ("low", "high")])
    theirs, gap = seconds(lambda _: with_scipy(), 5), np.abs(ends - with_scipy().confidence_interval).max()
    readout = seconds(lambda _: run.readout("contrasts"), 5)
    yield Row("The `contrasts` readout", "5 contrasts, 10,000 draws, 2,160 episodes", readout, "CPU s", at_most=1)
    figures = f"{number(ours)} CPU s; scipy: {number(theirs)}. Their ends differ by at most {gap:.2f} points"
    yield Row("Its draws and intervals", figures, ours / theirs, "times scipy's time")
