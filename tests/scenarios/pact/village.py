"""A charter with one option for each kind of term, and short ways to live under it.

The map is green - meadow - hill, with the table in green. A deal closes in tick 1, and life begins in tick 2.
"""

import json

from tests.scripted import Episode, call
from tests.support import DESIGNS, launched, played, rows, write

SHIPPED = DESIGNS / "pact.toml"
SEATS = ("Ada", "Bram", "Cleo")
TERMS = {
    "cap": [{"kind": "cap", "region": "green", "amount": 4, "every": 4}],
    "access": [{"kind": "access", "region": "green", "users": ["Ada"]}],
    "tribute": [{"kind": "tribute", "payers": ["Bram", "Cleo"], "payee": "Ada", "amount": 2, "every": 3}],
    "truce": [{"kind": "truce"}],
    "nothing": [],
}
TERMS["all"] = [term for each in TERMS.values() for term in each]
WAIT, WALK, GATHER, PARLEY = map(call, ("wait", "walk", "gather", "parley"))
DESIGN = """
name = "village"
scenario = "pact"
instances = "charter.json"
seeds = 1
[settings]
ticks = 6
rounds = 1
upkeep = 0
stock = 40
regions = { green = ["meadow"], meadow = ["hill"], hill = [] }
table = "green"
[seats."*"]
bot = "script"
script = []
"""


def charter(quorum=3, terms=TERMS):
    return {
        "quorum": quorum,
        "issues": [{"name": "Rule", "options": list(terms), "terms": list(terms.values())}],
        "parties": [{"name": name, "threshold": 0, "points": [list(range(1, len(terms) + 1))]} for name in SEATS],
    }


def design(folder, quorum=3, terms=TERMS):
    write(folder, json.dumps(charter(quorum, terms)), "charter.json")
    return write(folder, DESIGN)


def propose(option):
    return call("propose", deal={"Rule": option})


def accept(offer="P1"):
    return call("accept", offer=offer)


def move(to):
    return call("move", to=to)


def pay(amount):
    return call("pay", to="Ada", amount=amount)


def steal(target):
    return call("steal", target=target)


def scripts(**turns):
    """Each seat's calls, turn by turn. One that is not named waits."""
    return {
        name: {"bot": "script", "script": [each if isinstance(each, list) else [each] for each in turns.get(name, [])]}
        for name in SEATS
    }


def under(option, settings=None, **turns):
    """Overrides in which all sign `option` in tick 1, and then make these calls."""
    signed = {name: [propose(option) if name == "Ada" else accept(), *turns.get(name, [])] for name in SEATS}
    return {"seats": scripts(**signed), "settings": settings or {}}


def live(folder, overrides, quorum=3):
    return Episode(played(design(folder, quorum), overrides)[0])


def launch_cases(folder, cases):
    """One run, with a level of the factor `story` for each set of overrides."""
    return launched(folder, design(folder), {"factors": {"story": cases}})


def by_story(run, query):
    """The query's rows as tuples, under the value of its first column."""
    found = {}
    for row in rows(run, query):
        story, *rest = row.values()
        found.setdefault(story, []).append(tuple(rest))
    return found
