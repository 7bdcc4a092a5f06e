"""The tokens that a reply really used, and what they cost."""

from typing import NamedTuple

from .exchange import Request

_CACHE_WRITE_FACTOR = 1.25
_OPENAI_MIN_CACHED = 1024


class Usage(NamedTuple):
    """`input` leaves out what was read from the cache or written to it. `output` includes `thinking`."""

    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0
    thinking: int = 0

    @property
    def prompt(self):
        return self.input + self.cache_read + self.cache_write

    def plus(self, other):
        return Usage(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))

    def dollars(self, price):
        fresh = (self.input + _CACHE_WRITE_FACTOR * self.cache_write) * price["input"]
        read = self.cache_read * price.get("cache_read", price["input"])
        return (fresh + read + self.output * price["output"]) / 1e6


class Billed(NamedTuple):
    request: Request
    usage: Usage
    reported: bool


def prompt_tokens(request, prefixes):
    if request.api == "anthropic" and not _marked_for_cache(request, prefixes):
        return len(request.raw) // 4
    return prefixes.chain[-1][1]


def measure(request, reply, prefixes, cache, clip):
    """The usage of this reply. Measuring it also writes the request to the cache."""
    prompt = prompt_tokens(request, prefixes)
    read, written = _use_cache(request, prefixes, cache)
    if clip is not None:
        prompt, read = min(prompt, clip), min(read, clip)
        written = min(written, prompt - read)
    output = request.max_tokens if request.fault == "max_tokens" else reply.tokens(request.max_tokens)
    thinking = min(output, len(reply.thinking.encode(errors="replace")) // 4)
    return Usage(prompt - read - written, read, written, output, thinking)


def stated_usage(body):
    """The usage that a policy's own body states, in any API's form, or None if it states none."""
    usage = body.get("usage")
    prompt = _count(usage, "input_tokens") + _count(usage, "prompt_tokens")
    output = _count(usage, "output_tokens") + _count(usage, "completion_tokens")
    if not prompt + output:
        return None
    output = max(output, _count(usage, "total_tokens") - prompt)
    details = usage.get("input_tokens_details") or usage.get("prompt_tokens_details")
    if details:
        read, written = _count(details, "cached_tokens"), _count(details, "cache_write_tokens")
        return Usage(prompt - read - written, read, written, output)
    return Usage(prompt, _count(usage, "cache_read_input_tokens"), _count(usage, "cache_creation_input_tokens"), output)


def _count(table, key):
    # A policy's own body may be malformed on purpose.
    value = table.get(key) if isinstance(table, dict) else None
    return value if type(value) is int else 0


def _use_cache(request, prefixes, cache):
    """The tokens read from the cache, and those whose writing is billed."""
    if request.api == "anthropic":
        chain = _marked_for_cache(request, prefixes)
        if not chain:
            return 0, 0
        read = cache.read_then_write(request, chain)
        return read, chain[-1][1] - read
    prompt, read = prefixes.chain[-1][1], cache.read_then_write(request, prefixes.chain)
    read = read if read >= _OPENAI_MIN_CACHED else 0
    return read, prompt - read if request.traits.bills_cache_writes and prompt >= _OPENAI_MIN_CACHED else 0


def _marked_for_cache(request, prefixes):
    if request.body.get("cache_control"):
        return prefixes.chain
    system = request.body.get("system")
    return prefixes.chain[:1] if isinstance(system, list) and system and system[-1].get("cache_control") else []
