"""What a model seat carries over when its conversation starts anew: its notes, and its own view so far."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from pydantic_core import to_json


class Recap(NamedTuple):
    notes: list[str]
    lines: list[str]
    whole: bool  # nothing had to be left out


def newest(lines: Iterable[str], room: int) -> tuple[list[str], int]:
    """As many of the last lines as fit in `room` bytes, and the room left."""
    kept = []
    for line in reversed(list(lines)):
        size = len(to_json(line)) + 4  # as sent: quotes within it are escaped
        if size > room:
            break
        room -= size
        kept.append(line)
    return kept[::-1], room


class Memory:
    def __init__(self, most_lines: int) -> None:
        self._notes: deque[str] = deque(maxlen=most_lines)
        self._lines: deque[str] = deque(maxlen=most_lines)
        self._count = 0

    def add(self, tick: int, line: str, is_note: bool = False) -> None:
        (self._notes if is_note else self._lines).append(f"(tick {tick}) {line}")
        self._count += 1

    def recap(self, room: int) -> Recap:
        """Notes come first, and may take two thirds of the room."""
        notes, left = newest(self._notes, room * 2 // 3)
        lines, _ = newest(self._lines, room // 3 + left)
        return Recap(notes, lines, len(notes) + len(lines) == self._count)
