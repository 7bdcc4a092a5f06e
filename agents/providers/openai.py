"""Chat Completions, as OpenAI and compatible servers speak it."""

import json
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
from agents.replies import load_json
from world import Call

_CUT = {"length": "max_tokens", "content_filter": "refusal"}
# Compatible servers have words of their own for a reply that ended by itself.
_WHOLE = ("stop", "tool_calls", "function_call", "end_turn", "tool_use", "stop_sequence", "eos", "eos_token")


def _table(value: Any) -> Message:
    return value if isinstance(value, dict) else {}


def _choice(body: Any) -> Message:
    choices = _table(body).get("choices")
    choice = _table(choices[0]) if isinstance(choices, list) and choices else {}
    if not isinstance(choice.get("message"), dict):
        raise NotAMessage
    return choice


def _arguments(written: Any) -> Any:
    if not isinstance(written, str):
        return {} if written is None else written
    try:
        return load_json(written) if written.strip() else {}
    except ValueError:
        return written


def _tool_call(call_id: str, call: Call) -> Message:
    # Some servers parse the history, and answer broken arguments in it with a 500.
    function = {"name": echoable(call.tool), "arguments": json.dumps(_table(call.args))}
    return {"id": call_id, "type": "function", "function": function}


class OpenAI:
    def params(self, model: Model, max_tokens: int, has_tools: bool, schema: Message | None) -> Message:
        # OpenAI's reasoning models refuse `max_tokens`, and some compatible servers ignore its successor.
        cap = "max_completion_tokens" if model.model_name.startswith(("gpt-", "o1", "o3", "o4")) else "max_tokens"
        if "oss" in model.model_name:
            cap = "max_tokens"
        params: Message = {"model": model.model_name, cap: max_tokens}
        if has_tools:
            params["tool_choice"] = model.tool_choice
        if model.effort:
            params["reasoning_effort"] = model.effort
        if model.temperature is not None:
            params["temperature"] = model.temperature
        if model.constrain and schema:
            params["response_format"] = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
        return params

    def opening(self, system: str, tools: Sequence[Message]) -> tuple[Message, list[Message]]:
        fixed = {"tools": [{"type": "function", "function": tool} for tool in tools]} if tools else {}
        return fixed, [{"role": "system", "content": system}]

    def cache(self, fixed: Message, once: bool) -> tuple[Message, Message]:
        return fixed, {}  # these servers cache unasked

    def user(self, results: Sequence[Result], text: str) -> list[Message]:
        answers = [{"role": "tool", "tool_call_id": each.id, "content": each.text} for each in results]
        return [*answers, {"role": "user", "content": text}]

    def assistant(self, ids: Sequence[str], calls: Sequence[Call]) -> Message:
        return {"role": "assistant", "content": None, "tool_calls": list(map(_tool_call, ids, calls))}

    def receipt(self, body: Any) -> Receipt:
        _choice(body)
        served, usage = text_of(body.get("model")) or None, _table(body.get("usage"))
        if not (is_count(usage.get("prompt_tokens")) and is_count(usage.get("completion_tokens"))):
            return Receipt(served, None)
        prompt = usage["prompt_tokens"]
        cached = min(prompt, count(_table(usage.get("prompt_tokens_details")).get("cached_tokens")))
        return Receipt(served, Usage(prompt - cached, usage["completion_tokens"], cached, 0))

    def read(self, body: Any, taken: Set[str] = frozenset()) -> Reply:
        choice = _choice(body)
        message = choice["message"]
        written = list(map(_table, message["tool_calls"])) if isinstance(message.get("tool_calls"), list) else []
        ids = unique_ids([each.get("id") for each in written], taken)
        functions = [_table(each.get("function")) for each in written]
        calls = [Call(text_of(each.get("name")), _arguments(each.get("arguments"))) for each in functions]
        text = text_of(message.get("content"))
        back = self.assistant(ids, calls) if calls else {"role": "assistant", "content": NOTHING_SAID}
        if text.strip():
            back["content"] = text
        stop = text_of(choice.get("finish_reason")).lower() or "stop"
        cut = None if stop in _WHOLE else _CUT.get(stop, stop[:40])
        return Reply(
            back,
            ids,
            calls,
            text,
            text_of(message.get("reasoning_content") or message.get("reasoning")),
            stop if cut or stop == "tool_calls" else "stop",
            "refusal" if message.get("refusal") else cut,
            *self.receipt(body),
        )
