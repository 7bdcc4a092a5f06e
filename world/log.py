"""An episode's events, packed into Arrow as they pile up."""

import pyarrow as pa
from pydantic_core import to_json

from world.events import Event
from world.schema.tables import EVENTS, from_rows

# Python objects are kept few, or the garbage collector's passes over them would slow a long episode.
_PACK_AT = 10_000


class Log:
    def __init__(self, episode: str) -> None:
        self._episode = episode
        self._open: list[Event] = []
        self._packed: list[pa.Table] = []
        self._count = 0
        self.tap: list[Event] | None = None  # for a live table: also gets every event

    def append(self, event: Event) -> None:
        self._count = event.seq = self._count + 1
        self._open.append(event)
        if self.tap is not None:
            self.tap.append(event)

    def settle(self) -> None:
        """Called between ticks, when no event can change any more."""
        if len(self._open) >= _PACK_AT:
            self._pack()

    def table(self) -> pa.Table:
        self._pack()
        return pa.concat_tables(self._packed)

    def _pack(self) -> None:
        episode = self._episode
        rows = [
            (episode, e.seq, e.tick, e.kind, e.actor, e.turn, e.tool, e.category, e.status, e.reason, e.fallback,
             e.region, e.target, e.text, e.amount, None if e.data is None else to_json(e.data),
             e.audience, e.named, e.witnesses, None if e.hidden is None else to_json(e.hidden))
            for e in self._open
        ]  # fmt: skip
        self._packed.append(from_rows(EVENTS, rows))
        self._open = []
