"""An episode's events, packed into Arrow as they pile up."""

from operator import attrgetter
from typing import Any

import pyarrow as pa
from pydantic_core import to_json

from world.events import Event
from world.schema.tables import EVENTS

# Python objects are kept few, or the garbage collector's passes over them would slow a long episode.
_PACK_AT = 10_000
_FEW = 300
_FIELDS = attrgetter(*EVENTS.names[1:])


def _lists(values: tuple[Any, ...], kind: pa.DataType) -> pa.Array:
    """Most audiences are one shared tuple, so each distinct one is converted once."""
    if len(values) < _FEW:
        return pa.array(values, kind)
    distinct: dict[Any, int] = {}
    indices = [distinct.setdefault(names, len(distinct)) for names in values]
    return pa.array(list(distinct), kind).take(pa.array(indices, pa.int32()))


def _column(name: str, values: tuple[Any, ...]) -> pa.Array:
    kind = EVENTS.field(name).type
    if values.count(None) == len(values):
        return pa.nulls(len(values), kind)
    if name in ("data", "hidden"):
        return pa.array([None if facts is None else to_json(facts) for facts in values], kind)
    return _lists(values, kind) if pa.types.is_list(kind) else pa.array(values, kind)


class Log:
    def __init__(self, episode: str) -> None:
        self._episode = episode
        self._open: list[Event] = []
        self._packed: list[pa.RecordBatch] = []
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
        return pa.Table.from_batches(self._packed, EVENTS)

    def _pack(self) -> None:
        if self._open:
            columns = map(_column, EVENTS.names[1:], zip(*map(_FIELDS, self._open), strict=True))
            episode = pa.repeat(pa.scalar(self._episode, pa.string()), len(self._open))
            self._packed.append(pa.RecordBatch.from_arrays([episode, *columns], schema=EVENTS))
            self._open = []
