"""What every bot is."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from random import Random
from typing import Any, ClassVar

from world import Strict, View
from world.turns import Calls


class Bot(ABC):
    """A program in a seat or in the house. It gets the view that a model would, and the same tools."""

    name: ClassVar[str]
    version: ClassVar[int] = 1  # raised whenever the same views could get other calls
    plays: ClassVar[tuple[str, ...]] = ()  # scenarios by name, and those derived from them; empty for all
    needs: ClassVar[Mapping[str, Any]] = {}  # settings without which it cannot play
    needs_advisor: ClassVar[bool] = False
    Options: ClassVar[type[Strict]] = Strict  # its own keys in `[seats.NAME]`

    def __init__(self, seat: str, brief: Any, options: Any, rng: Random) -> None:
        self.seat = seat
        self.brief = brief
        self.options = options
        self.rng = rng

    @classmethod  # noqa: B027
    def validate(cls, options: Any, seats: Sequence[str]) -> None:
        """Raise `BadInput` if these options make no sense among these seats."""

    @abstractmethod
    def decide(self, view: View[Any]) -> Calls:
        """This turn's calls, as a list or tuple. Draw only on `self.rng`."""
