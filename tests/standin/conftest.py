"""A server, and a client of each API, for the stand-in's own tests."""

import os

import anthropic
import openai
import pytest

from . import StandIn
from .samples import FLAT, FUNCTION, HELLO, KEY, TOOL, say


@pytest.fixture(autouse=True)
def _no_provider_settings(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "OPENAI_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.fixture
def server():
    with StandIn(say) as standin:
        yield standin


@pytest.fixture
def claude(server):
    defaults = {"model": "stand-in", "max_tokens": 2000, "messages": [HELLO], "tools": [TOOL]}
    with anthropic.Anthropic(api_key=KEY, base_url=server.url, max_retries=0, timeout=20) as client:
        yield lambda **changes: client.messages.create(**defaults | changes)


@pytest.fixture
def gpt(server):
    defaults = {"model": "gpt-test", "max_tokens": 2000, "messages": [HELLO], "tools": [FUNCTION]}
    with openai.OpenAI(api_key=KEY, base_url=server.url + "/v1", max_retries=0, timeout=20) as client:
        yield lambda **changes: client.chat.completions.create(**defaults | changes)


@pytest.fixture
def responses(server):
    defaults = {"model": "stand-in", "max_output_tokens": 2000, "input": [HELLO], "tools": [FLAT], "store": False}
    with openai.OpenAI(api_key=KEY, base_url=server.url + "/v1", max_retries=0, timeout=20) as client:
        yield lambda **changes: client.responses.create(**defaults | changes)


@pytest.fixture(params=["claude", "gpt", "responses"])
def ask(request):
    return request.getfixturevalue(request.param)
