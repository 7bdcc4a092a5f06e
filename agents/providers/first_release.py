"""Version 1 of model calls: how the first release shaped requests and read replies.

Its locks and runs are pinned to this, so that they send the same bytes and replay. Nothing here may change.
"""

import re
from collections.abc import Sequence, Set
from typing import Any

from agents.config import Model
from agents.providers.anthropic import Anthropic, tool_results, tool_use
from agents.providers.dialect import (
    NOTHING_SAID,
    Message,
    Reply,
    Result,
    Usage,
    count,
    joined,
    table_of,
    tables_in,
    text_of,
    unique_ids,
)
from agents.providers.json_text import KEYS, Unusable, call_from_table, load_json
from agents.providers.openai import OpenAI, first_choice, written_call
from world import Call
from world.errors import listing

_FENCED = re.compile(r"```(?:json)?\s*(\{.*?)(?:\n[ \t]*```|```\s*$|\Z)", re.DOTALL | re.IGNORECASE)
_CHAT_CUTS = {"length": "max_tokens", "content_filter": "refusal"}
_CHAT_STOPS = ("stop", "tool_calls", "function_call", "end_turn", "tool_use", "stop_sequence", "eos", "eos_token")


class FirstAnthropic(Anthropic):
    def thinking(self, model: Model) -> Message | None:
        return (
            {"type": "adaptive"}
            if model.thinking == "adaptive"
            else super().thinking(model)
            if model.thinking
            else None
        )

    def user(self, results: Sequence[Result], text: str) -> list[Message]:
        return [{"role": "user", "content": [*tool_results(results), {"type": "text", "text": text}]}]

    def read(self, body: Any, taken: Set[str] = frozenset()) -> Reply:
        blocks: list[Message] = []
        content = tables_in(body["content"])
        ids = unique_ids([block.get("id") for block in content if block.get("type") == "tool_use"], taken)
        calls: list[Call] = []
        for block in content:
            kind = block.get("type")
            if kind == "tool_use":
                calls.append(Call(text_of(block.get("name")), block.get("input")))
                blocks.append(tool_use(ids[len(calls) - 1], calls[-1]))
            elif kind == "text" and text_of(block.get("text")).strip():
                blocks.append({"type": kind, "text": block["text"]})
            elif kind == "redacted_thinking" or (kind == "thinking" and block.get("signature")):
                blocks.append(block)
        text = joined(block["text"] for block in blocks if block["type"] == "text")
        if not text and not calls:
            blocks.append({"type": "text", "text": NOTHING_SAID})
        thinking, stop = (
            joined(block.get("thinking") for block in content),
            text_of(body.get("stop_reason")) or "end_turn",
        )
        cut = None if stop in ("end_turn", "tool_use", "stop_sequence") else stop
        return Reply(
            [{"role": "assistant", "content": blocks}], ids, calls, text, thinking, stop, cut, *self.receipt(body)
        )


class FirstOpenAI(OpenAI):
    def user(self, results: Sequence[Result], text: str) -> list[Message]:
        answers = [{"role": "tool", "tool_call_id": each.id, "content": each.text} for each in results]
        return [*answers, {"role": "user", "content": text}]

    def read(self, body: Any, taken: Set[str] = frozenset()) -> Reply:
        choice = first_choice(body)
        message = choice["message"]
        written = list(map(table_of, message["tool_calls"])) if isinstance(message.get("tool_calls"), list) else []
        ids = unique_ids([each.get("id") for each in written], taken)
        calls = [written_call(table_of(each.get("function"))) for each in written]
        text = text_of(message.get("content"))
        back = self.assistant(ids, calls)[0] if calls else {"role": "assistant", "content": NOTHING_SAID}
        if text.strip():
            back["content"] = text
        stop = text_of(choice.get("finish_reason")).lower() or "stop"
        cut = None if stop in _CHAT_STOPS else _CHAT_CUTS.get(stop, stop[:40])
        served, usage = self.receipt(body)
        return Reply(
            [back],
            ids,
            calls,
            text,
            text_of(message.get("reasoning_content") or message.get("reasoning")),
            stop if cut or stop == "tool_calls" else "stop",
            "refusal" if message.get("refusal") else cut,
            served,
            usage and Usage(usage.all_input, count(body["usage"]["completion_tokens"]), 0, 0),
        )


def json_object(text: str) -> dict[str, Any]:
    text = text.removeprefix("\ufeff")
    blocks = [text] if text.lstrip().startswith("{") else _FENCED.findall(text)
    if not blocks:
        raise Unusable("no_call", "The reply holds no fenced JSON object.")
    if len(blocks) > 1:
        raise Unusable("broken_json", f"The reply holds {len(blocks)} fenced JSON objects, and one is needed.")
    try:
        found: dict[str, Any] = load_json(blocks[0])
    except ValueError as error:
        raise Unusable("broken_json", f"The JSON is broken: {error}.") from None
    return found


def calls_of(reply: Reply, model: Model) -> list[Call]:
    calls = _calls_in(reply.text) if model.reply == "json" else reply.calls
    if not calls:
        raise Unusable("no_call", "Your reply made no call.")
    return calls


def _calls_in(text: str) -> list[Call]:
    reply = {key.lower(): value for key, value in json_object(text).items()}
    message, written = reply.pop("message", None), reply.pop("calls", None) or []
    reply.pop("scratchpad", None)
    if "tool" in reply and not written:
        written, reply = [reply], {}
    if reply:
        unknown = listing(repr(key[:60]) for key in reply)
        raise Unusable("broken_json", f"Unknown key {unknown}. The keys are: {listing(KEYS)}.")
    if not isinstance(written, list) or not all(isinstance(call, dict) and "tool" in call for call in written):
        raise Unusable("broken_json", '"calls" must be a list of objects, each with "tool" and that tool\'s arguments.')
    calls = list(map(call_from_table, written))
    return [Call("say", {"text": message}), *calls] if message else calls


def reply_schema(tools: Sequence[dict[str, Any]], speech: str | None) -> dict[str, Any]:
    """The form of a reply, the same for every turn."""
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
