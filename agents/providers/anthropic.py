"""The Messages API."""

from collections.abc import Sequence, Set
from typing import Any

from agents.config import Model
from agents.providers.dialect import (
    NOTHING_SAID,
    Message,
    NotAMessage,
    Receipt,
    Reply,
    Result,
    Usage,
    count,
    echoable,
    is_count,
    text_of,
    unique_ids,
)
from world import Call

_CACHED = {"cache_control": {"type": "ephemeral"}}
_WHOLE = ("end_turn", "tool_use", "stop_sequence")
_USAGE = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def _tool_use(call_id: str, call: Call) -> Message:
    args = call.args if isinstance(call.args, dict) else {}
    return {"type": "tool_use", "id": call_id, "name": echoable(call.tool), "input": args}


class Anthropic:
    def params(self, model: Model, max_tokens: int, has_tools: bool, schema: Message | None) -> Message:
        params: Message = {"model": model.model_name, "max_tokens": max_tokens}
        if has_tools:
            params["tool_choice"] = {"type": "auto" if model.tool_choice == "auto" else "any"}
        if model.effort:
            params["output_config"] = {"effort": model.effort}
        if isinstance(model.thinking, int):
            params["thinking"] = {"type": "enabled", "budget_tokens": model.thinking}
        elif model.thinking:
            params["thinking"] = {"type": model.thinking}
        return params

    def opening(self, system: str, tools: Sequence[Message]) -> tuple[Message, list[Message]]:
        fixed: Message = {"system": system}
        if tools:
            fixed["tools"] = [
                {"name": tool["name"], "description": tool["description"], "input_schema": tool["parameters"]}
                for tool in tools
            ]
        return fixed, []

    def cache(self, fixed: Message, once: bool) -> tuple[Message, Message]:
        if once:  # writing to the cache costs more than plain input, so it ends where requests start to differ
            return {**fixed, "system": [{"type": "text", "text": fixed["system"], **_CACHED}]}, {}
        return fixed, _CACHED

    def user(self, results: Sequence[Result], text: str) -> list[Message]:
        blocks = [
            {"type": "tool_result", "tool_use_id": each.id, "content": each.text, "is_error": each.failed}
            for each in results
        ]
        return [{"role": "user", "content": [*blocks, {"type": "text", "text": text}]}]

    def assistant(self, ids: Sequence[str], calls: Sequence[Call]) -> Message:
        return {"role": "assistant", "content": list(map(_tool_use, ids, calls))}

    def receipt(self, body: Any) -> Receipt:
        if not isinstance(body, dict) or not isinstance(body.get("content"), list):
            raise NotAMessage
        served, usage = text_of(body.get("model")) or None, body.get("usage")
        if not isinstance(usage, dict) or not (
            is_count(usage.get("input_tokens")) and is_count(usage.get("output_tokens"))
        ):
            return Receipt(served, None)
        return Receipt(served, Usage(*map(count, map(usage.get, _USAGE))))

    def read(self, body: Any, taken: Set[str] = frozenset()) -> Reply:
        receipt = self.receipt(body)
        blocks: list[Message] = []
        content = [block for block in body["content"] if isinstance(block, dict)]
        ids = unique_ids([block.get("id") for block in content if block.get("type") == "tool_use"], taken)
        calls: list[Call] = []
        for block in content:
            kind = block.get("type")
            if kind == "tool_use":
                calls.append(Call(text_of(block.get("name")), block.get("input")))
                blocks.append(_tool_use(ids[len(calls) - 1], calls[-1]))
            elif kind == "text" and text_of(block.get("text")).strip():
                blocks.append({"type": kind, "text": block["text"]})
            elif kind == "redacted_thinking" or (kind == "thinking" and block.get("signature")):
                blocks.append(block)  # unchanged, or its signature breaks
        text = "\n".join(block["text"] for block in blocks if block["type"] == "text")
        if not text and not calls:
            blocks.append({"type": "text", "text": NOTHING_SAID})
        thoughts = (text_of(block.get("thinking")) for block in content)
        stop = text_of(body.get("stop_reason")) or "end_turn"
        return Reply(
            {"role": "assistant", "content": blocks},
            ids,
            calls,
            text,
            "\n".join(filter(None, thoughts)),
            stop,
            None if stop in _WHOLE else stop,
            *receipt,
        )
