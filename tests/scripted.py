"""Small scripted episodes of the commons, on the map barn - lane - hill - shore."""

import json

from tests.support import ROOT, played

BARN = ROOT / "tests" / "designs" / "barn.toml"
EMPTY = ROOT / "tests" / "designs" / "empty.toml"


def call(tool, **args):
    return {"tool": tool, **args}


def structure(id, kind, region, owner=None, **more):
    return {"id": id, "kind": kind, "region": region, **({"owner": owner} if owner else {}), **more}


def staged(cast, **settings):
    """Overrides of `EMPTY`. `cast` maps a seat to its region, then a bot's name or what it calls in each turn."""
    seats, longest = {}, 1
    for name, (_, *turns) in cast.items():
        if turns and isinstance(turns[0], str):
            seats[name] = {"model" if "/" in turns[0] else "bot": turns[0]}
        else:
            seats[name] = {"bot": "script", "script": [turn if isinstance(turn, list) else [turn] for turn in turns]}
            longest = max(longest, len(turns))
    start = {name: region for name, (region, *_) in cast.items()}
    return {"seats": seats, "settings": {"ticks": longest, "start": start, **settings}}


class Episode:
    def __init__(self, tables):
        self.events = tables["events"].to_pylist()
        for event in self.events:
            event.update({key: json.loads(event[key]) for key in ("data", "hidden") if event[key]})

    def all(self, kind="call", **fields):
        return [e for e in self.events if e["kind"] == kind and all(e[key] == fields[key] for key in fields)]

    def one(self, kind="call", **fields):
        (event,) = self.all(kind, **fields)
        return event

    def statuses(self, actor):
        return [event["status"] for event in self.all(actor=actor)]

    def fortune(self, name):
        return self.one("fortune", actor=name)["data"]


def play(cast, **settings):
    return Episode(played(EMPTY, staged(cast, **settings))[0])


def requests(overrides, reply=lambda seat, tick: [call("wait")]):
    """The episode, and the bytes of each model seat's requests."""
    sent = {}

    async def ask(request):
        key = request.key
        sent.setdefault(key.seat, []).append(json.dumps(request.body()).encode())
        blocks = [
            {"type": "tool_use", "id": f"t{key.tick}_{key.attempt}_{n}", "name": each["tool"]}
            | {"input": {name: value for name, value in each.items() if name != "tool"}}
            for n, each in enumerate(reply(key.seat, key.tick))
        ]
        return {"content": blocks, "stop_reason": "tool_use"}

    return Episode(played(EMPTY, overrides, ask)[0]), sent
