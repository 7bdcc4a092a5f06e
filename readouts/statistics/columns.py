"""The columns of the statistical readouts."""

from world.schema.tables import columns

_METRIC = "metric:text seat:text per:text tick_range:text"
_BOUNDS = "adverse favourable bounds_change_sign:bool standing:text"
_DETAIL = """clusters:int failed:int failed_score pending:int undefined:int placeholders:int failed_items:int
    adverse_low adverse_high favourable_low favourable_high warning:text judge_check:text clustered_on:text"""
_DIFFERENCE = f"""{_METRIC} factor:text first:text second:text versus:text where:text pairs:int estimate low high
    resolved:bool {_BOUNDS} verdict:text half_width margin clusters_needed:int {_DETAIL}
    weights:text spans_runs:bool cells_differ_in:text seeds_left_out:int points_dropped:int extended:bool"""
_LEVEL = f"cell:text {_METRIC} episodes:int estimate low high {_BOUNDS}"

CONTRASTS = columns(f"name:text {_DIFFERENCE}")
SUBGROUPS = columns(f"name:text by:text group:text descriptive:bool reversed:bool {_DIFFERENCE}")
LEVELS = columns(f"{_LEVEL} {_DETAIL}")
MEANS = columns(f"name:text {_LEVEL} subset:text standardised_by:text {_DETAIL}")
POWER = columns(
    """name:text effect unit:text pilot:int needed:int needed_low:int needed_high:int episodes:int
    usd usd_low usd_high sd warning:text"""
)
GATES = columns("measure:text seat:text where:text value at_least at_most passed:bool")
