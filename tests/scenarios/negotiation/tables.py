"""Small games, and short ways to sit parties at them."""

import itertools
import json
from fractions import Fraction

from tests.scripted import Episode, call
from tests.support import DESIGNS, played, write

NORTHGATE = DESIGNS / "northgate.json"
REPLAY = DESIGNS / "northgate-replay.toml"
WAIT, WALK = call("wait"), call("walk")


def trio(quorum=3, vetoes=""):
    """One issue. Surpluses by site: north 6, 2, 1; south 2, 5, -3; east -4, -1, 7."""
    sheets = {"Ann": [10, 6, 0], "Bob": [6, 9, 3], "Cy": [5, 1, 11]}
    return {
        "quorum": quorum,
        "issues": [{"name": "Site", "options": ["north", "south", "east"]}],
        "parties": [
            {"name": name, "threshold": 4, "veto": name in vetoes, "points": [row]} for name, row in sheets.items()
        ],
    }


def random_game(rng):
    """Few distinct values, so that ties are common. They may be negative, tenths or quarters."""
    shape, count = [rng.randint(1, 4) for _ in range(rng.randint(1, 3))], rng.randint(2, 5)
    low, high, unit = rng.choice([0, -3]), rng.choice([1, 3, 9]), rng.choice([1, 4, 10])
    parties = []
    for place in range(count):
        rows = [[rng.randint(low, high) for _ in range(options)] for options in shape]
        threshold = (sum(map(rng.choice, rows)) - rng.choice([0, 0, 1, 3])) / unit
        points = [[each / unit for each in row] for row in rows]
        parties.append({"name": f"p{place}", "threshold": threshold, "veto": rng.random() < 0.25, "points": points})
    issues = [{"name": f"i{index}", "options": list("abcd"[:options])} for index, options in enumerate(shape)]
    return {"quorum": rng.choice([count, rng.randint(1, count)]), "issues": issues, "parties": parties}


def surpluses(game):
    """By deal and party, in exact arithmetic."""
    return [
        [
            sum(Fraction(str(row[option])) for row, option in zip(party["points"], deal, strict=True))
            - Fraction(str(party["threshold"]))
            for party in game["parties"]
        ]
        for deal in itertools.product(*(range(len(issue["options"])) for issue in game["issues"]))
    ]


def carries(game, yes):
    vetoes = {place for place, party in enumerate(game["parties"]) if party["veto"]}
    return len(yes) >= game["quorum"] and vetoes <= set(yes)


def design(folder, *games):
    write(folder, "\n".join(map(json.dumps, games)), "bank.jsonl")
    return write(folder, 'name = "table"\nscenario = "negotiation"\ninstances = "bank.jsonl"\nseeds = 1\n')


def propose(site):
    return call("propose", deal={"Site": site})


def accept(offer):
    return call("accept", offer=offer)


def reject(offer):
    return call("reject", offer=offer)


def scripts(**moves):
    """The trio's seats. One that is not named waits."""
    turns = {name: moves.get(name, []) for name in ("Ann", "Bob", "Cy")}
    return {
        name: {"bot": "script", "script": [each if isinstance(each, list) else [each] for each in own]}
        for name, own in turns.items()
    }


def sit(folder, game, seats, seed=0, **settings):
    return Episode(played(design(folder, game), {"seats": seats, "seeds": [seed], "settings": settings})[0])


def speakers(episode):
    return " ".join(turn["actor"] for turn in episode.all("turn"))


def ending(episode):
    (last,) = episode.all("deal") + episode.all("no_deal")
    return last["target"] or last["reason"]
