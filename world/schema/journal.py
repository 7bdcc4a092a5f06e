"""The journal's format: one JSON object a line, each sealed together with the line before it.

Kinds: `launch`; `reserve`, closed by a `reply` or a `fault` with the same `id`; `input`, which is a
person's move or an operator's command; and `stored`, which lists episodes that are safely on disk.
"""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from world.errors import BadInput

_OPENING = b'{"seal":"'
_COMPACT = json.JSONEncoder(separators=(",", ":"))
_SEAL = 16
_BODY = len(_OPENING) + _SEAL + len('",')


class Key(NamedTuple):
    """What a reply answers. `turn` tells apart a seat's several turns in one tick."""

    episode: str | None  # None for a preflight
    tick: int
    seat: str
    turn: int
    purpose: str
    attempt: int


Answers = dict[Key, dict[str, Any]]  # an episode's replies and inputs, as the journal has them


class Line(NamedTuple):
    start: int
    end: int
    record: dict[str, Any]


class DamagedJournal(BadInput):
    """A whole line that is not what was written."""


def _seal(previous: str, body: bytes) -> str:
    return hashlib.sha256(previous.encode() + body).hexdigest()[:_SEAL]


def encode(record: dict[str, Any], previous: str) -> tuple[bytes, str]:
    """A record's line, and its seal."""
    body = _COMPACT.encode(record).encode()[1:]
    seal = _seal(previous, body)
    return b'%s%s",%s\n' % (_OPENING, seal.encode(), body), seal


def read(path: Path) -> Iterator[Line]:
    """The journal's lines, checked. A last line without its line end was torn, and does not count."""
    if not path.exists():
        return
    previous, start = "", 0
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if not line.endswith(b"\n"):
                return
            body = line.rstrip(b"\r\n")
            if body:
                previous = _seal(previous, body[_BODY:])
                if not body.startswith(_OPENING + previous.encode()):
                    raise DamagedJournal(
                        f"{path}, line {number}: this line was changed, or one before it removed. "
                        "Restore the journal from a copy."
                    )
                yield Line(start, start + len(line), json.loads(body))
            start += len(line)
