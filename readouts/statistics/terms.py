"""What contrasts, means and gates share: reading the plan's terms, and naming them in a row."""

from collections.abc import Iterable, Mapping
from typing import Any

from readouts.statistics.study import Study, label
from world import BadInput
from world.errors import listing, match
from world.schema.plan import Contrast, Mean, Seats

Row = dict[str, Any]


def standing(study: Study, planned: bool) -> str:
    """`unregistered` is a planned contrast of a design that was never frozen."""
    effectives = [session.effective for session in study.sessions]
    if any(each.amendments for each in effectives):
        return "amended"
    if not planned:
        return "post-hoc"
    return "preregistered" if effectives[0].frozen else "unregistered"


def metric_columns(metric: str, seat: Seats, per: str | None) -> Row:
    return {"metric": metric.lower(), "seat": ", ".join(seat) if isinstance(seat, list) else seat, "per": per}


def tick_range(planned: Contrast | Mean) -> str | None:
    """As in "12-20", or "12-20 minus 1-11"."""
    return " minus ".join(f"{each[0]}-{each[1]}" for each in (planned.ticks, planned.before) if each) or None


def conditions(*tables: Mapping[str, Any]) -> str | None:
    return ", ".join(f"{key}={label(value)}" for table in tables for key, value in table.items()) or None


def cells_where(study: Study, fixed: Mapping[str, str], where: str) -> list[int]:
    wanted = dict(study.level(*pair, f"{where}.where") for pair in fixed.items())
    return [index for index, (_, _, levels) in enumerate(study.cells) if wanted.items() <= levels.items()]


def check_weights(weights: Mapping[str, float], levels: Iterable[str], where: str) -> None:
    """A level that is forgotten must not drop out in silence."""
    missing = [level for level in dict.fromkeys(levels) if not match(level, weights)]
    if missing:
        raise BadInput(f"{where}: no weight for {listing(missing)}. Give each one a weight; 0 leaves it out.")
    if not any(weights.values()):
        raise BadInput(f"{where}: every weight is 0. At least one must be above 0.")
