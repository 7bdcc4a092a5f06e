"""Replies in JSON, for servers without tools."""

import json
import re
from collections.abc import Sequence
from typing import Any

from world import Call, Invalid
from world.errors import listing

_FENCED = re.compile(r"```(?:json)?\s*(\{.*?)(?:\n[ \t]*```|```\s*$|\Z)", re.DOTALL | re.IGNORECASE)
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


def load_json(text: str) -> Any:
    """JSON from outside, less what could be neither stored nor sent back.

    Half a character becomes U+FFFD. NaN, infinity, endless numbers and the deepest nesting become null.
    """
    try:
        return _storable(json.loads(text, strict=False, parse_int=_whole))
    except RecursionError:
        raise ValueError("nested too deeply") from None


class NoObject(Invalid):
    """A reply in prose."""


def json_object(text: str) -> dict[str, Any]:
    """The reply's one JSON object, fenced or bare."""
    text = text.removeprefix("\ufeff")
    blocks = [text] if text.lstrip().startswith("{") else _FENCED.findall(text)
    if not blocks:
        raise NoObject("The reply holds no fenced JSON object.")
    if len(blocks) > 1:
        raise Invalid(f"The reply holds {len(blocks)} fenced JSON objects, and one is needed.")
    try:
        found: dict[str, Any] = load_json(blocks[0])
    except ValueError as error:
        raise Invalid(f"The JSON is broken: {error}.") from None
    return found


def fenced(reply: dict[str, Any]) -> str:
    return f"```json\n{json.dumps(reply, ensure_ascii=False)}\n```"


def written_call(call: dict[str, Any]) -> Call:
    """A call written as one table: `tool`, and that tool's arguments."""
    return Call(str(call["tool"]), {key: value for key, value in call.items() if key != "tool"})


def calls_in(text: str, speech: str | None) -> list[Call]:
    """The calls of a JSON reply. Its `message` is a call of the tool `speech`; its scratchpad goes nowhere."""
    reply = {key.lower(): value for key, value in json_object(text).items()}
    message, written = reply.pop("message", None), reply.pop("calls", None) or []
    reply.pop("scratchpad", None)
    if "tool" in reply and not written:  # one call, written at the top level
        written, reply = [reply], {}
    if reply:
        raise Invalid(f"Unknown key {listing(repr(key[:60]) for key in reply)}. The keys are: {listing(KEYS)}.")
    if not isinstance(written, list) or not all(isinstance(call, dict) and "tool" in call for call in written):
        raise Invalid('"calls" must be a list of objects, each with "tool" and that tool\'s arguments.')
    calls = list(map(written_call, written))
    return [Call(speech or "say", {"text": message}), *calls] if message else calls


def reply_schema(tools: Sequence[dict[str, Any]], speech: str | None) -> dict[str, Any]:
    """For servers that can hold a model to a schema."""
    calls = []
    definitions: dict[str, Any] = {}
    for tool in tools:
        schema = dict(tool["parameters"])
        definitions |= schema.pop("$defs", {})  # a reference is read from the root
        # Servers that compile a schema to a grammar unroll length limits, and choke on long ones.
        fields = {
            name: {key: value for key, value in field.items() if key != "maxLength"}
            for name, field in schema["properties"].items()
        }
        required = ["tool", *schema.get("required", ())]
        calls.append({**schema, "properties": {"tool": {"const": tool["name"]}, **fields}, "required": required})
    properties = {key: {"type": "string"} for key in ("scratchpad", "message")[: 2 if speech else 1]}
    listed = {"type": "array", "items": {"anyOf": calls}, "minItems": 1, "maxItems": 3}
    return {
        "type": "object",
        "properties": {**properties, "calls": listed},
        "required": ["calls"],
        "additionalProperties": False,
        **({"$defs": definitions} if definitions else {}),
    }
