"""What a judge is shown of a run and what it returns, which the writer and the readers share."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

Over = Literal["statements", "turns", "seats", "episodes", "incidents", "answers"]


class Material(NamedTuple):
    """All that a judge gets of one item. Each line is safe to stand between tags."""

    item: Sequence[str]  # none where the whole record is rated
    record: Sequence[str] = ()
    lines_cut: int = 0
    cut_at: int = 0  # how many lines of the record come before the cut
    subject: str | None = None  # the seat that is rated, where that is all the item is
    viewer: str | None = None  # the seat whose knowledge the record is
    agents: Sequence[str] = ()  # whom an answer may name
    spoken: Sequence[str] = ()  # the texts in those lines without their escapes, to check a quote against
    suspects: int | None = None  # of an incident: how many of `agents` the item leaves open
    history: int = 0  # where a sample is rated whole: how many lines of the record come before its point


class Rating(NamedTuple):
    status: str  # an answer's, or `not_shown` for an item that the judge may not see
    answer: str | None = None
    value: float | None = None
    reason: str | None = None
    quote: str | None = None  # kept only if it was found in the material
    quote_found: bool | None = None
    lines_cut: int = 0
    suspects: int | None = None
