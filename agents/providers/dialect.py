"""What Moot needs to know of a provider's wire format."""

import re
from collections.abc import Sequence, Set
from typing import Any, NamedTuple, Protocol

from agents.config import Model
from world import Call

Message = dict[str, Any]
NOTHING_SAID = "(no reply)"  # stands in for an empty reply, which the APIs do not accept back
_UNECHOABLE = re.compile(r"[^a-zA-Z0-9_-]")


class Usage(NamedTuple):
    """Tokens by kind. `input` leaves out the cached ones."""

    input: int
    output: int
    cache_read: int
    cache_write: int


class Result(NamedTuple):
    id: str
    text: str
    failed: bool


class Receipt(NamedTuple):
    served: str | None  # the model that answered
    usage: Usage | None


class Reply(NamedTuple):
    message: Message  # fit to be sent back
    ids: list[str]
    calls: list[Call]
    text: str
    thinking: str
    stop: str
    cut: str | None  # why its calls must not run
    served: str | None
    usage: Usage | None


class NotAMessage(Exception):
    """A 200 whose body is something else."""


class Dialect(Protocol):
    def params(self, model: Model, max_tokens: int, has_tools: bool, schema: Message | None) -> Message:
        """A request's parameters: all but its prompts."""

    def opening(self, system: str, tools: Sequence[Message]) -> tuple[Message, list[Message]]:
        """The body's fixed part, and the messages that every conversation starts with."""

    def cache(self, fixed: Message, once: bool) -> tuple[Message, Message]:
        """The fixed part and the further parameters that ask for caching. With `once`, only that part will recur."""

    def user(self, results: Sequence[Result], text: str) -> list[Message]:
        """The messages that answer the last reply's calls and go on with `text`."""

    def assistant(self, ids: Sequence[str], calls: Sequence[Call]) -> Message:
        """A reply that makes these calls."""

    def receipt(self, body: Any) -> Receipt:
        """All that is needed to settle a request. Raises `NotAMessage`."""

    def read(self, body: Any, taken: Set[str] = frozenset()) -> Reply:
        """Raises `NotAMessage`. The SDKs do not validate replies, so nothing is taken on trust.

        `taken` holds the call ids that the conversation has used.
        """


def is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value < 2**31


def count(value: Any) -> int:
    return int(value) if is_count(value) else 0


def text_of(value: Any) -> str:
    return value if isinstance(value, str) else ""


def echoable(value: Any) -> str:
    """A tool's name or a call's id as the APIs accept it back."""
    return _UNECHOABLE.sub("_", text_of(value)[:64]) or "unnamed"


def unique_ids(written: Sequence[Any], taken: Set[str]) -> list[str]:
    """Some servers repeat an id, within a reply or across replies, and the APIs refuse such a history."""
    ids: dict[str, None] = {}
    for each in map(echoable, written):
        name, number = each, len(taken) + len(ids)
        while name in taken or name in ids:
            name, number = f"{each[:30]}_{number}", number + 1
        ids[name] = None
    return list(ids)
