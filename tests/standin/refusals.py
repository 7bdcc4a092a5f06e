"""Which requests a model refuses, and in which category."""

import re

from .exchange import from_assistant

_ASKS_FOR_REASONING = re.compile(r"scratch[ -]?pad|private (thought|reasoning)", re.IGNORECASE)


class Refusals:
    def __init__(self):
        self._refused = {}
        self._answered = set()

    def decide(self, request, prefixes):
        """Return the category in which this request is refused, or None, and remember the outcome."""
        category = _provoked(request) or self._inherited(request, prefixes)
        if category is None and request.fault == "refusal":
            category = "general_harms"
        conversation = request.model, prefixes.chain[-1][0]
        if category:
            self._refused[conversation] = category
        else:
            self._answered.add(conversation)
        return category

    def _inherited(self, request, prefixes):
        if not self._refused:
            return None
        for message, (digest, _) in zip(request.messages, prefixes.chain, strict=False):
            before = request.model, digest
            # If the same request was also answered, on a retry or in another episode, this turn may be that answer.
            if before in self._refused and before not in self._answered and from_assistant(message):
                return self._refused[before]
        return None


def _provoked(request):
    if request.traits.guards_reasoning:
        texts = request.system, *_descriptions(request.body.get("tools"))
        if any(_ASKS_FOR_REASONING.search(text) for text in texts):
            return "reasoning_extraction"
    return None


def _descriptions(value):
    if isinstance(value, dict):
        if isinstance(value.get("description"), str):
            yield value["description"]
        value = list(value.values())
    if isinstance(value, list):
        for each in value:
            yield from _descriptions(each)
