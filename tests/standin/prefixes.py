"""Digests of a conversation's prefixes, on which thinking signatures and the prompt cache rest."""

import hashlib
import json
import re
from functools import cached_property

MARK = re.compile(r"_r[0-9a-f]{8}$")

_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False).encode


class Prefixes:
    def __init__(self, request):
        self._request = request

    @cached_property
    def chain(self):
        """Item n is the digest and the tokens of the system prompt, the tools and the first n messages."""
        body = self._request.body
        parts = [[_plain(body.get("system") or body.get("instructions")), _plain(body.get("tools"))]]
        parts += [{**message, "content": _plain(message.get("content"))} for message in self._request.messages]
        running, size, chain = hashlib.sha256(), 0, []
        for part in parts:
            data = _canonical(part).encode()
            running.update(data)
            size += len(data)
            chain.append((running.digest(), size // 4))
        return chain

    def sign(self, thinking, position, number=0):
        """The signature of a thinking block in the message at `position`, with `number` such blocks before it."""
        signed = [thinking, number] if number else thinking
        return hashlib.sha256(self.chain[position][0] + _canonical(signed).encode()).hexdigest()

    def mark(self, position):
        """A suffix for the ids in a turn at `position`, which shows that the turn was given with reasoning."""
        return f"_r{self.chain[position][0].hex()[:8]}"


class PromptCache:
    def __init__(self):
        self._seen = set()

    def read_then_write(self, request, chain):
        """Return the tokens of the longest earlier request that this one starts with, and remember it."""
        scope = request.api, request.model
        read = next((tokens for digest, tokens in reversed(chain) if (scope, digest) in self._seen), 0)
        self._seen.add((scope, chain[-1][0]))
        return read


def _plain(content):
    """A string for a text block, a null field or a moved cache marker is not an edit."""
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [
        {key: value for key, value in block.items() if value is not None and key != "cache_control"}
        for block in content or ()
    ]
