"""The moment at which a resampled episode's recorded history ends, and its occupants take over."""

from dataclasses import dataclass

POINT = "point"  # the kind of the event that marks it, and what a cue's or a question's `at` calls it
CUT_SHORT = "cut_short"  # the reason of the event `end`, in a sample that stopped before the scenario's own end


@dataclass(slots=True)
class Moment:
    """The start of `tick`, or at a table, the turns in that tick among which `seat` has its turn number `turn`."""

    tick: int
    seat: str | None
    turn: int | None
    starts_tick: bool
    ticks: int | None  # how many are played, counting its own. None plays to the end.
    has_come: bool = False

    def is_over_after(self, tick: int) -> bool:
        return self.ticks is not None and tick >= self.tick + self.ticks - 1
