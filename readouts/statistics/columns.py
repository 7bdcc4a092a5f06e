"""The columns of the statistical readouts."""

import pyarrow as pa


def _typed(kind: pa.DataType, names: str) -> dict[str, pa.DataType]:
    return dict.fromkeys(names.split(), kind)


_TEXT, _COUNT, _NUMBER, _FLAG = pa.string(), pa.int64(), pa.float64(), pa.bool_()
_METRIC = _typed(_TEXT, "metric seat per")
_INTERVAL = _typed(_NUMBER, "estimate low high")
_BOUNDS = _typed(_NUMBER, "adverse favourable") | _typed(_FLAG, "bounds_change_sign") | _typed(_TEXT, "standing")
_DETAIL = (
    _typed(_COUNT, "clusters failed pending undefined placeholders")
    | _typed(_NUMBER, "adverse_low adverse_high favourable_low favourable_high")
    | _typed(_TEXT, "warning")
)
_DIFFERENCE = (
    _METRIC
    | _typed(_TEXT, "factor first second versus where")
    | _typed(_COUNT, "pairs")
    | _INTERVAL
    | _typed(_FLAG, "resolved")
    | _BOUNDS
    | _typed(_TEXT, "verdict")
    | _typed(_NUMBER, "half_width margin")
    | _typed(_COUNT, "clusters_needed")
    | _DETAIL
    | _typed(_FLAG, "spans_runs")
    | _typed(_TEXT, "cells_differ_in")
)
_LEVEL = _typed(_TEXT, "cell") | _METRIC | _typed(_COUNT, "episodes") | _INTERVAL | _BOUNDS

CONTRASTS = pa.schema(_typed(_TEXT, "name") | _DIFFERENCE)
SUBGROUPS = pa.schema(_typed(_TEXT, "name by group") | _typed(_FLAG, "descriptive reversed") | _DIFFERENCE)
LEVELS = pa.schema(_LEVEL | _DETAIL)
MEANS = pa.schema(_typed(_TEXT, "name") | _LEVEL | _typed(_TEXT, "subset standardised_by") | _DETAIL)
GATES = pa.schema(
    _typed(_TEXT, "measure seat where") | _typed(_NUMBER, "value at_least at_most") | _typed(_FLAG, "passed")
)
