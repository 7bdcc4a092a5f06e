"""What the Messages API answers with a 400."""

import re
from types import NoneType

from .rules import (
    CONTENT,
    OPTIONAL_BOOL,
    OPTIONAL_DICT,
    OPTIONAL_STR,
    Shape,
    check_forced_choice,
    check_schema,
    matches,
    not_blank,
    one_of,
    require,
    tagged,
)

_ID = re.compile(r"[a-zA-Z0-9_-]+")
_NAME = re.compile(r"[a-zA-Z0-9_-]{1,128}")
_MIN_THINKING_BUDGET = 1024
_EFFORTS = (None, "low", "medium", "high", "xhigh", "max")
_CACHE = {"cache_control": OPTIONAL_DICT}

_BODY = Shape(
    {"model": str, "max_tokens": int, "messages": list},
    {
        **_CACHE,
        "container": (str, dict, NoneType),
        "diagnostics": OPTIONAL_DICT,
        "inference_geo": OPTIONAL_STR,
        "metadata": dict,
        "output_config": dict,
        "service_tier": str,
        "speed": OPTIONAL_STR,
        "stop_sequences": list,
        "stream": bool,
        "system": CONTENT,
        "thinking": dict,
        "tool_choice": dict,
        "tools": list,
    },
)
_CACHE_CONTROL = {"ephemeral": Shape({"type": str}, {"ttl": str})}
_OUTPUT_CONFIG = Shape({}, {"effort": OPTIONAL_STR, "format": OPTIONAL_DICT})
_THINKING = {
    "enabled": Shape({"type": str, "budget_tokens": int}, {"display": OPTIONAL_STR}),
    "adaptive": Shape({"type": str}, {"display": OPTIONAL_STR}),
    "between_tools": Shape({"type": str}),
    "disabled": Shape({"type": str}),
}
_TOOL = Shape(
    {"name": str, "input_schema": dict},
    {
        **_CACHE,
        "allowed_callers": list,
        "defer_loading": bool,
        "description": str,
        "eager_input_streaming": OPTIONAL_BOOL,
        "input_examples": list,
        "strict": bool,
        "type": OPTIONAL_STR,
    },
)
_TOOL_CHOICE = {
    "auto": Shape({"type": str}, {"disable_parallel_tool_use": bool}),
    "any": Shape({"type": str}, {"disable_parallel_tool_use": bool}),
    "tool": Shape({"type": str, "name": str}, {"disable_parallel_tool_use": bool}),
    "none": Shape({"type": str}),
}
_TEXT = {"text": Shape({"type": str, "text": str}, {**_CACHE, "citations": (list, NoneType)})}
_BLOCKS = {
    "user": {
        **_TEXT,
        "tool_result": Shape(
            {"type": str, "tool_use_id": str},
            {**_CACHE, "content": CONTENT, "is_error": bool, "status": str, "toolset_name": OPTIONAL_STR},
        ),
    },
    "assistant": {
        **_TEXT,
        "thinking": Shape({"type": str, "thinking": str, "signature": str}),
        "tool_use": Shape(
            {"type": str, "id": str, "name": str, "input": dict},
            {**_CACHE, "caller": dict, "toolset_name": OPTIONAL_STR},
        ),
    },
    "system": _TEXT,
}
_MESSAGES = dict.fromkeys(_BLOCKS, Shape({"role": str, "content": CONTENT}))


def check(request, prefixes):
    body = request.body
    _BODY.check(body, "", open_ended=request.traits.family == "local")
    _check_settings(body)
    _check_model(request)
    _check_tools(request)
    _check_text_blocks(body.get("system"), "system")
    _check_messages(body["messages"])
    _check_thinking_apart(body["messages"])
    _check_signatures(body["messages"], prefixes)


def _check_settings(body):
    require(body["max_tokens"] >= 1, "max_tokens", "Input should be greater than or equal to 1")
    require(not body.get("stream"), "stream", "the stand-in does not stream")
    if body.get("cache_control") is not None:
        tagged(body["cache_control"], _CACHE_CONTROL, "cache_control")
        one_of(body["cache_control"].get("ttl", "5m"), ("5m", "1h"), "cache_control.ttl")
    if "output_config" in body:
        _OUTPUT_CONFIG.check(body["output_config"], "output_config")
        one_of(body["output_config"].get("effort"), _EFFORTS, "output_config.effort")
    if "thinking" in body:
        thinking = body["thinking"]
        if tagged(thinking, _THINKING, "thinking") == "enabled":
            require(
                _MIN_THINKING_BUDGET <= thinking["budget_tokens"] < body["max_tokens"],
                "thinking.budget_tokens",
                f"Input should be at least {_MIN_THINKING_BUDGET} and less than max_tokens",
            )
        one_of(thinking.get("display"), (None, "summarized", "omitted"), "thinking.display")


def _check_model(request):
    kind = request.body.get("thinking", {}).get("type")
    require(
        kind not in request.traits.refused_thinking,
        "thinking.type",
        f'"thinking.type.{kind}" is not supported for this model. Use "thinking.type.adaptive"'
        + (', or "thinking.type.between_tools".' if request.model.startswith("claude-sonnet-5-5") else "."),
    )
    if request.thinking_off and request.traits.caps_effort_without_thinking:
        effort = request.body.get("output_config", {}).get("effort")
        require(effort not in ("xhigh", "max"), "output_config.effort", f"{effort!r} needs thinking to be on")


def _check_tools(request):
    body, names = request.body, set()
    for index, tool in enumerate(body.get("tools", ())):
        where = f"tools.{index}"
        _TOOL.check(tool, where)
        one_of(tool.get("type"), (None, "custom"), f"{where}.type")
        matches(tool["name"], _NAME, f"{where}.name")
        require(tool["name"] not in names, where, "Tool names must be unique")
        names.add(tool["name"])
        check_schema(tool["input_schema"], f"{where}.input_schema")
        require(
            tool["input_schema"].keys().isdisjoint(("oneOf", "allOf", "anyOf")),
            f"{where}.input_schema",
            "input_schema does not support oneOf, allOf, or anyOf at the top level",
        )
    if "tool_choice" in body and tagged(body["tool_choice"], _TOOL_CHOICE, "tool_choice") in ("any", "tool"):
        require(names, "tool_choice", "a forced tool_choice may only be specified while providing tools")
        check_forced_choice(request, body["tool_choice"].get("name"), names)
        require(
            body.get("thinking", {}).get("type") != "enabled",
            "tool_choice",
            "Thinking may not be enabled when tool_choice forces tool use",
        )


def _check_text_blocks(content, where):
    if type(content) is list:
        for index, block in enumerate(content):
            tagged(block, _TEXT, f"{where}.{index}")
            not_blank(block["text"], f"{where}.{index}")


def _check_messages(messages):
    require(messages, "messages", "at least one message is required")
    used, waiting = set(), set()
    for index, message in enumerate(messages):
        where = f"messages.{index}"
        role = tagged(message, _MESSAGES, where, tag="role")
        require(message["content"], where, "all messages must have non-empty content")
        calls = _check_content(message["content"], role, f"{where}.content", used, waiting)
        _require_answered(waiting, where)
        waiting = calls
    require(messages[0]["role"] == "user", "messages.0", "the first message must use the user role")
    require(messages[-1]["role"] == "user", "messages", "the conversation must end with a user message")


def _check_content(content, role, where, used, waiting):
    """Strike the ids that this message answers from `waiting`, and return the ids of its own calls."""
    calls = set()
    if type(content) is str:
        not_blank(content, where)
        return calls
    for index, block in enumerate(content):
        at = f"{where}.{index}"
        kind = tagged(block, _BLOCKS[role], at)
        if kind == "text":
            not_blank(block["text"], at)
            _require_answered(waiting, at)
        elif kind == "tool_use":
            matches(block["id"], _ID, f"{at}.id")
            matches(block["name"], _NAME, f"{at}.name")
            require(block["id"] not in used, at, "`tool_use` ids must be unique")
            used.add(block["id"])
            calls.add(block["id"])
        elif kind == "tool_result":
            require(
                block["tool_use_id"] in waiting,
                at,
                "each `tool_result` needs a `tool_use` of its own in the previous message",
            )
            waiting.remove(block["tool_use_id"])
            require(block.get("content") or not block.get("is_error"), at, "an error result cannot be empty")
            _check_text_blocks(block.get("content"), f"{at}.content")
    return calls


def _require_answered(waiting, where):
    require(not waiting, where, "`tool_use` ids were found without `tool_result` blocks immediately after")


def _check_thinking_apart(messages):
    # The stand-in never gives two thinking blocks side by side. Consecutive assistant messages are one turn.
    previous = None
    for position, message in enumerate(messages):
        content = message["content"]
        for index, kind in enumerate(["text"] if type(content) is str else [block["type"] for block in content]):
            require(
                not previous == kind == "thinking",
                f"messages.{position}.content.{index}",
                "`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified",
            )
            previous = kind


def _check_signatures(messages, prefixes):
    for position, message in enumerate(messages):
        if message["role"] != "assistant" or type(message["content"]) is str:
            continue
        thoughts = [(index, block) for index, block in enumerate(message["content"]) if block["type"] == "thinking"]
        for number, (index, block) in enumerate(thoughts):
            where = f"messages.{position}.content.{index}"
            # A reply with thinking always opens with it, so anywhere else the first block has been moved.
            require(number or index == 0, where, "`thinking` blocks must keep their original order")
            require(
                block["signature"] == prefixes.sign(block["thinking"], position, number),
                where,
                "Invalid `signature` in `thinking` block: the block or what came before it has changed",
            )
