"""The figure that a gate tests."""

import numpy as np

from readouts.statistics.study import Study
from readouts.statistics.terms import cells_where
from world import BadInput
from world.schema.plan import Gate

_SHARES = {"placeholder_share": ("placeholders", "turns"), "uptake": ("advice_followed", "advice_verdicts")}


def gate_value(study: Study, gate: Gate, where: str) -> float | None:
    cells, measure = cells_where(study, gate.where, where), gate.measure.lower()
    if measure == "failed_share":
        if gate.seat:
            raise BadInput(f"{where}.seat: episodes fail whole, so failed_share takes no seat. Leave it out.")
        top, bottom = study.failed[cells] * 1.0, (study.failed | study.done)[cells] * 1.0
    else:
        metric, per = _SHARES.get(measure, (measure, None))
        found = study.measure(metric, gate.seat or ("@all" if per else None), per, where)
        top, bottom = found.value[cells], np.ones(study.shape)[cells] if found.per is None else found.per[cells]
    known = np.isfinite(top) & np.isfinite(bottom)
    return float(top[known].sum() / bottom[known].sum()) if bottom[known].sum() else None
