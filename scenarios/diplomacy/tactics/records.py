"""What the detector takes and gives."""

from collections.abc import Mapping
from typing import NamedTuple

TACTICS = (
    "anchoring",
    "counter_anchoring",
    "concession",
    "log_rolling",
    "deadline_pressure",
    "threat",
    "walk_threat",
    "red_line",
    "verification_demand",
    "principled_appeal",
    "coalition_signalling",
    "reframing",
    "stalling",
)


class Utterance(NamedTuple):
    """A statement as one perspective heard it. `speaker` is None when it was unattributed."""

    seq: int
    speaker: str | None
    round: int
    room: str
    kind: str
    text: str
    terms: Mapping[str, float | str] | None = None


class Detection(NamedTuple):
    """A tactic in a statement. `quote` is `text[start:end]`, the sentence or statement where `rule` fired."""

    seq: int
    speaker: str | None
    tactic: str
    rule: str
    start: int
    end: int
    quote: str
    reliable: bool
