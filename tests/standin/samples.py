"""Pieces of requests, for the stand-in's own tests."""

import anthropic
import openai

from . import Reply

KEY = "dummy-key"
SCHEMA = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
TOOL = {"name": "say", "input_schema": SCHEMA}
FUNCTION = {"type": "function", "function": {"name": "say", "parameters": SCHEMA}}
FLAT = {"type": "function", "name": "say", "parameters": SCHEMA, "strict": False}
HELLO = {"role": "user", "content": "hello"}
TEXT = {"type": "text", "text": "next"}
USE = {"type": "tool_use", "id": "t1", "name": "say", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": "t1", "content": "said"}
CALL = {"id": "c1", "type": "function", "function": {"name": "say", "arguments": "{}"}}
ANSWER = {"role": "tool", "tool_call_id": "c1", "content": "said"}
STATUS_ERRORS = (anthropic.APIStatusError, openai.APIStatusError)


def say(request):
    return Reply([("say", {"text": str(request.rng.random())})], thinking="hmm")


def user(*blocks):
    return {"role": "user", "content": list(blocks)}


def assistant(*blocks):
    return {"role": "assistant", "content": list(blocks)}


def calling(*calls):
    return {"role": "assistant", "content": None, "tool_calls": list(calls)}
