"""A reply in each API's wire format."""

import json

from .faults import FAULTS

_OPENAI_CUTS = {
    "max_tokens": "length",
    "refusal": "content_filter",
    "schema_enforcement_failed": "content_filter",
}
_OPENAI_MIN_CACHED = 1024


def anthropic_message(request, reply, model, prefixes, cache):
    body, tag = request.body, request.digest[:24]
    content = []
    if reply.thinking and body.get("thinking", {}).get("type") != "disabled":
        signature = prefixes.sign(reply.thinking, len(body["messages"]))
        content.append({"type": "thinking", "thinking": reply.thinking, "signature": signature})
    if reply.text:
        content.append({"type": "text", "text": reply.text})
    for index, (name, arguments) in enumerate(reply.calls):
        content.append({"type": "tool_use", "id": f"toolu_{tag}{index}", "name": name, "input": arguments})

    system = body.get("system")
    if body.get("cache_control") or (isinstance(system, list) and system[-1].get("cache_control")):
        cached = prefixes.chain if body.get("cache_control") else prefixes.chain[:1]
        read = cache.read_then_write(request, cached)
        fresh, written = prefixes.chain[-1][1] - cached[-1][1], cached[-1][1] - read
    else:
        fresh, read, written = len(request.raw) // 4, 0, 0
    stop = "tool_use" if reply.calls else "end_turn"
    return {
        "id": f"msg_{tag}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": content,
        "stop_reason": request.fault if request.fault in FAULTS["cut"] else stop,
        "stop_sequence": None,
        "usage": {
            "input_tokens": fresh,
            "cache_creation_input_tokens": written,
            "cache_read_input_tokens": read,
            "output_tokens": _output_tokens(request, reply),
        },
    }


def openai_completion(request, reply, model, prefixes, cache):
    tag = request.digest[:24]
    message = {"role": "assistant", "content": reply.text or None, "refusal": None}
    if reply.thinking:
        message["reasoning_content"] = reply.thinking
    if reply.calls:
        message["tool_calls"] = [
            {
                "id": f"call_{tag}{index}",
                "type": "function",
                "function": {"name": name, "arguments": args if isinstance(args, str) else json.dumps(args)},
            }
            for index, (name, args) in enumerate(reply.calls)
        ]

    read = cache.read_then_write(request, prefixes.chain)
    prompt, output = prefixes.chain[-1][1], _output_tokens(request, reply)
    finish = _OPENAI_CUTS.get(request.fault, "tool_calls" if reply.calls else "stop")
    return {
        "id": f"chatcmpl-{tag}",
        "object": "chat.completion",
        "created": 0,
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": finish, "logprobs": None}],
        "usage": {
            "prompt_tokens": prompt,
            "completion_tokens": output,
            "total_tokens": prompt + output,
            "prompt_tokens_details": {"cached_tokens": read if read >= _OPENAI_MIN_CACHED else 0},
        },
    }


def _output_tokens(request, reply):
    return request.max_tokens if request.fault == "max_tokens" else reply.tokens(request.max_tokens)
