"""JSON from a model: loading it safely, and finding the one object in a reply's text."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from world import Call, Invalid

# Where JSON, or an attempt at it, starts. Other braces are prose.
_JSON_START = re.compile(r"""(\[\s*)?\{\s*(["'}\u201c]|\w+\s*:)""")
_SURROGATE = re.compile("[\ud800-\udfff]")
_DEEPEST = 50
_LONGEST_NUMBER = 100
KEYS = ("scratchpad", "message", "calls")


def _storable(value: Any, depth: int = 0) -> Any:
    if depth > _DEEPEST:
        return None
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value)
    if isinstance(value, dict):
        return {_storable(key): _storable(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, list):
        return [_storable(inner, depth + 1) for inner in value]
    return None if isinstance(value, float) and value - value != 0 else value


def _whole(digits: str) -> int | None:
    return int(digits) if len(digits) <= _LONGEST_NUMBER else None


_DECODER = json.JSONDecoder(strict=False, parse_int=_whole)


def load_json(text: str) -> Any:
    """JSON from outside, less what could be neither stored nor sent back.

    Half a character becomes U+FFFD. NaN, infinity, endless numbers and the deepest nesting become null.
    """
    try:
        return _storable(_DECODER.decode(text.removeprefix("\ufeff")))
    except RecursionError:
        raise ValueError("nested too deeply") from None


class Unusable(Invalid):
    """A reply that cannot be acted on. The message goes to the model, and `cause` into the log."""

    def __init__(self, cause: str, message: str) -> None:
        super().__init__(message)
        self.cause = cause


def _values_in(text: str) -> Iterator[Any]:
    """Each outermost JSON object or list of objects. A broken one ends the search: its parts must not pass for it."""
    position = 0
    while start := _JSON_START.search(text, position):
        try:
            value, position = _DECODER.raw_decode(text, start.start())
        except RecursionError:
            raise Unusable("broken_json", "The JSON is broken: nested too deeply.") from None
        except ValueError as error:
            raise Unusable("broken_json", f"The JSON is broken: {error}.") from None
        yield _storable(value)


def json_value(text: str, keys: Collection[str]) -> Any:
    """The reply's one JSON object or list of objects: fenced, bare or among prose. Raises `Unusable`.

    Beside an object with one of `keys`, an object with none is part of the prose. A repeat is no second object.
    """
    if not text.strip():
        raise Unusable("empty_reply", "Your reply was empty.")
    found = list({json.dumps(value, sort_keys=True): value for value in _values_in(text)}.values())
    found = [each[0] if isinstance(each, list) and len(each) == 1 else each for each in found]
    answers = [each for each in found if isinstance(each, list) or any(key.lower() in keys for key in each)] or found
    if not answers:
        raise Unusable("no_call", "The reply holds no JSON object.")
    if len(answers) > 1:
        raise Unusable("broken_json", f"The reply holds {len(answers)} JSON objects, and one is needed.")
    return answers[0]


def decoded(value: Any) -> Any:
    """What a string holds, if it is JSON that was encoded once too often or more. Any other value as it is."""
    while isinstance(value, str):
        try:
            value = load_json(value)
        except ValueError:
            break
    return value


def fenced(reply: dict[str, Any]) -> str:
    return f"```json\n{json.dumps(reply, ensure_ascii=False)}\n```"


def call_from_table(call: dict[str, Any]) -> Call:
    """A call written as one table: `tool`, and that tool's arguments."""
    return Call(str(call["tool"]), {key: value for key, value in call.items() if key != "tool"})
