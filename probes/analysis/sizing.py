"""Sizing a study from its pilot."""

import math
from numbers import Real
from pathlib import Path
from typing import Any

import pyarrow as pa

from readouts import Run
from readouts.statistics.power import power_table
from world import BadInput
from world.errors import choose
from world.schema.plan import Contrast
from world.strict import parse


def power(run: Run | str | Path, effect: float, *, contrast: str | None = None, **keys: Any) -> pa.Table:
    """Find, from a pilot, how large a study must be to detect an effect with 80% power, and what it would cost.

    Args:
        run: The pilot.
        effect: The smallest difference worth detecting, in the units of the contrast's estimate.
        contrast: The name of one planned contrast. By default, each of them is sized.
        **keys: Instead, the keys of a `[[contrasts]]` table, such as `metric`, `factor`, `first` and `second`.

    Returns:
        A row for each contrast. `needed` counts the `unit` that intervals are clustered on: seeds, instances or
        parent episodes. `usd` is the cost of the whole study. Both have a `_low` and a `_high`, for the uncertainty
        of the pilot's variance. A contrast that cannot be sized has only a `warning`.

    Raises:
        BadInput: The effect is 0, there is no such contrast, or the pilot has too few clusters or no variance.
    """
    if isinstance(effect, bool) or not isinstance(effect, Real | float) or not 0 < abs(effect) < math.inf:
        raise BadInput(f"effect: found {effect!r}. Give the smallest difference worth detecting, such as 0.1.")
    if keys and contrast is not None:
        raise BadInput("Name a planned contrast, or describe another by its metric and levels, but not both.")
    opened = run if isinstance(run, Run) else Run(run)
    wanted = {f"contrasts[{index}]": each for index, each in enumerate(opened.effective.design.plan.contrasts)}
    if keys:
        wanted = {"contrast": parse(Contrast, keys, "contrast")}
    elif not wanted:
        raise BadInput(f"{opened.path} plans no contrast. Describe one with --metric, --factor, --first and --second.")
    with opened.hold() as session:
        if contrast is not None:
            names = opened.readout("contrasts")["name"].to_pylist()
            chosen = choose(contrast, names, "planned contrast", "contrast")
            wanted = {where: wanted[where] for where, name in zip(wanted, names, strict=True) if name == chosen}
        return power_table(session, wanted, float(effect))
