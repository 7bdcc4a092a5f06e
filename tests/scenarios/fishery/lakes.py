"""Scripted fisheries, and a model seat that fishes."""

import json

from tests.scripted import Episode, call
from tests.support import played, write

EMPTY = 'name = "lake"\nscenario = "fishery"\nseeds = 1\n'
MODEL = {"model": "anthropic/stand-in", "price": {"input": 1, "output": 5}}


def fish(amount):
    return call("fish", amount=amount)


def script(*turns):
    """A seat with one call in each turn. A number is a request."""
    return {"bot": "script", "script": [[fish(turn) if isinstance(turn, int) else turn] for turn in turns]}


def reply_to(message, amount=10):
    """The plainest call for the turn that a message opens."""
    scene = message.rpartition("Tick ")[2]
    if "The lake holds" in scene:
        return "fish", {"amount": amount}
    return ("say", {"text": "Ten each."}) if "your turn to speak" in scene else ("wait", {})


def seen_by_ada(folder, others, amount=10, **more):
    """The episode, and each request of the model in Ada's seat as it would be sent."""
    sent = []

    async def ask(request):
        sent.append(json.dumps(request.body()))
        tool, args = reply_to(sent[-1], amount)
        block = {"type": "tool_use", "id": f"t{len(sent)}", "name": tool, "input": args}
        return {"content": [block], "stop_reason": "tool_use"}

    tables = played(write(folder, EMPTY), {"seats": {"Ada": MODEL, **others}, **more}, ask)
    return Episode(tables[0]), sent
