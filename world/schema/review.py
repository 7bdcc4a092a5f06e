"""What a review finds."""

from typing import Literal, NamedTuple

Level = Literal["deviation", "incomplete", "warning", "note", "ok"]
LEVELS: tuple[Level, ...] = ("deviation", "incomplete", "warning", "note", "ok")


class Finding(NamedTuple):
    """One key or one check. Values are JSON, and None where they do not apply."""

    level: Level
    key: str
    frozen: str | None = None
    effective: str | None = None
    sent: str | None = None
    origin: str | None = None
    cells: str | None = None
    note: str | None = None
