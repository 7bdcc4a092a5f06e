"""What a policy reads and what it returns."""

import hashlib
import json
import random
from dataclasses import dataclass, field
from functools import cached_property

PREFLIGHT_OPENING = "This is a connection test."


@dataclass
class Reply:
    """Each call is (name, arguments). Arguments given as a string go on the wire as they are."""

    calls: list = field(default_factory=list)
    text: str = ""
    thinking: str = ""

    def tokens(self, cap):
        size = len((self.text + self.thinking).encode(errors="replace"))
        size += len(json.dumps(self.calls)) if self.calls else 0
        return min(cap, size // 4 + 1)


@dataclass(eq=False)
class Request:
    api: str
    raw: bytes = field(repr=False)
    body: dict
    headers: dict = field(repr=False)
    fault: str | None = None

    @property
    def model(self):
        return self.body.get("model")

    @property
    def key(self):
        return self.headers.get("x-api-key") or self.headers.get("authorization", "").removeprefix("Bearer ")

    @property
    def max_tokens(self):
        return self.body.get("max_completion_tokens") or self.body.get("max_tokens")

    @property
    def preflight(self):
        return self.system.startswith(PREFLIGHT_OPENING)

    @cached_property
    def tools(self):
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", ())]

    @cached_property
    def system(self):
        if self.api == "anthropic":
            return "\n".join(_texts(self.body.get("system")))
        return _said(self.body["messages"], ("system", "developer"))

    @cached_property
    def text(self):
        messages = self.body["messages"]
        start = len(messages)
        while start and messages[start - 1]["role"] != "assistant":
            start -= 1
        return _said(messages[start:], ("user", "tool"))

    @cached_property
    def transcript(self):
        return _said(self.body["messages"], ("user", "tool"))

    @cached_property
    def digest(self):
        return hashlib.sha256(self.raw).hexdigest()

    @cached_property
    def rng(self):
        return random.Random(int(self.digest, 16))

    def rewind_rng(self):
        self.__dict__.pop("rng", None)


def _said(messages, roles):
    return "\n".join(text for each in messages if each["role"] in roles for text in _texts(each["content"]))


def _texts(content):
    if isinstance(content, str):
        yield content
        return
    for block in content or ():
        yield from _texts(block["text"] if block["type"] == "text" else block.get("content"))
