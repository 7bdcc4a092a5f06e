"""Swap a fact that a seat was not told, in the commons or under a pact, and its requests stay the same.

Everyone starts in green, on the map green - meadow - hill - shore. Mia, the model seat, stays there with Bram and
Yves, whose names sort on either side of hers. Ada and Zed walk to the hill, out of her sight. In the third tick of
life the two worlds part. All else is drawn from the seed, and is the same in both.
"""

import json
from collections import Counter
from random import Random

import pytest

from tests.scripted import EMPTY, Episode, call, structure
from tests.support import ROOT, played, write

SEATS = ("Ada", "Bram", "Mia", "Yves", "Zed")
TICKS, PARTING = 6, 2
FOOD, UPKEEP = 60, 3
WAIT, GATHER = call("wait"), call("gather")
TERMS = [
    {"kind": "tribute", "payers": ["Bram", "Mia", "Yves"], "payee": "Ada", "amount": 1, "every": 3},
    {"kind": "tribute", "payers": ["Bram", "Yves"], "payee": "Mia", "amount": 1, "every": 3},
    {"kind": "access", "region": "green", "users": ["Ada"]},
    {"kind": "truce"},
]
CHARTER = {
    "issues": [{"name": "Rule", "options": ["all", "none"], "terms": [TERMS, []]}],
    "parties": [{"name": name, "threshold": 0, "points": [[5, 0]]} for name in SEATS],
}
GIVE_ALL = call("give", to="Zed", amount=FOOD - PARTING * UPKEEP)


def either(act, other=WAIT, **also):
    """Bram makes one call and Yves the other, or the other way round."""
    return {"Bram": act, "Yves": other, **also}, {"Bram": other, "Yves": act, **also}


def with_mia(act):
    return either(act, Mia=act)


# For each fact, the calls that set the two worlds apart, and any settings that it needs.
FACTS = {
    "who stole": (either(call("steal", target="granary")), {}),
    "who else stole": (with_mia(call("steal", target="granary")), {}),
    "who else demolished": (with_mia(call("demolish", target="granary")), {}),
    "who attacked": (either(call("attack", target="Mia")), {}),
    "who posted": (either(call("post", text="Guess who.", signed=False)), {}),
    "who else gathered": (with_mia(GATHER), {}),
    "a whisper": (({"Bram": call("whisper", to="Yves", text="Psst.")}, {"Bram": WAIT}), {}),
    "another's food": (({"Ada": call("give", to="Zed", amount=9)}, {"Ada": GATHER}), {}),
    "another's health": (({"Ada": GIVE_ALL}, {"Ada": WAIT}), {"hunger": 1}),
    "another's position": (({"Ada": call("move", to="shore")}, {"Ada": WAIT}), {}),
    "a structure out of sight": (({"Ada": call("build", kind="store")}, {"Ada": WAIT}), {}),
    "a death out of sight": (({"Ada": GIVE_ALL}, {"Ada": WAIT}), {"hunger": 100}),
}
PACT_FACTS = {
    "who else lapsed": (either(call("pay", to="Ada", amount=1), Mia=WAIT), {}),
    "who paid which amount": (either(call("pay", to="Mia", amount=1), call("pay", to="Mia", amount=2)), {}),
}
CASES = [*((scenario, fact) for scenario in ("commons", "pact") for fact in FACTS), *(("pact", f) for f in PACT_FACTS)]


def life_of(name, scenario, seed, parting):
    """A seat's calls in each tick of life."""
    rng = Random(f"{name} {seed}")
    if name in ("Ada", "Zed"):
        acts = [call("move", to="meadow"), call("move", to="hill"), *[WAIT] * (TICKS - 2)]
    else:
        late = [WAIT, GATHER, call("steal", target="granary"), call("post", text=f"By {name}.")]
        late += [call("pay", to="Ada", amount=1)] * 2 * (scenario == "pact")
        acts = [*rng.choices([WAIT, GATHER], k=PARTING), WAIT, *rng.choices(late, k=TICKS - PARTING - 1)]
    acts[PARTING] = parting.get(name, acts[PARTING])
    return [[call("say", text=f"{name} in {tick}."), act] for tick, act in enumerate(acts)]


def sent_to_mia(path, overrides, turns):
    """Play one episode in which Mia makes these calls. Return it, and the bodies of her requests."""
    sent = []

    async def ask(request):
        sent.append(json.dumps(request.body()))
        blocks = [
            {"type": "tool_use", "id": f"t{len(sent)}_{number}", "name": each["tool"]}
            | {"input": {key: value for key, value in each.items() if key != "tool"}}
            for number, each in enumerate(turns[request.key.tick - 1])
        ]
        return {"content": blocks, "stop_reason": "tool_use"}

    (tables,) = played(path, overrides, ask)
    return Episode(tables), sent


def world(folder, scenario, seed, parting, settings):
    turns = {name: life_of(name, scenario, seed, parting) for name in SEATS}
    settings = {
        "ticks": TICKS,
        "food": FOOD,
        "carry": 99,
        "upkeep": UPKEEP,
        "stock": 40,
        "integrity": 50,
        "attribution": "never",
        "regions": {"green": ["meadow"], "meadow": ["hill"], "hill": ["shore"], "shore": []},
        "structures": [
            structure("granary", "store", "green", "Zed", food=99),
            structure("board", "noticeboard", "green"),
        ],
        **settings,
    }
    text = f'name = "untold"\nscenario = "{scenario}"\n'
    if scenario == "pact":
        write(folder, json.dumps(CHARTER), "charter.json")
        text += 'instances = "charter.json"\n'
        settings["table"] = "green"
        for name in SEATS:
            opens = name == SEATS[seed % len(SEATS)]
            turns[name].insert(0, [call("propose", deal={"Rule": "all"}) if opens else call("accept", offer="P1")])
    else:
        settings["start"] = dict.fromkeys(SEATS, "green")
    seats = {name: {"bot": "script", "script": turns[name]} for name in SEATS}
    seats["Mia"] = {"model": "anthropic/claude-haiku-5-5"}
    return sent_to_mia(write(folder, text), {"seeds": [seed], "settings": settings, "seats": seats}, turns["Mia"])


@pytest.mark.parametrize(("scenario", "fact"), CASES)
def test_swapping_a_fact_that_a_seat_was_not_told_leaves_its_requests_the_same(tmp_path, scenario, fact):
    partings, settings = (FACTS | PACT_FACTS)[fact]
    for seed in range(6):
        (one, sent_one), (two, sent_two) = (world(tmp_path, scenario, seed, each, settings) for each in partings)
        assert one.events != two.events
        assert {event["status"] for event in one.all() + two.all()} == {"ok"}
        assert len(one.all("pact")) == (scenario == "pact")
        assert len(one.all("out")) == (fact == "a death out of sight")
        assert len(sent_one) >= TICKS
        assert sent_one == sent_two, f"seed {seed}"


@pytest.mark.parametrize("scenario", ["commons", "pact"])
def test_the_same_swap_shows_once_the_seat_is_told(tmp_path, scenario):
    partings, _ = FACTS["who else stole"]
    (_, one), (_, two) = (world(tmp_path, scenario, 0, each, {"attribution": "witnessed"}) for each in partings)
    assert one != two


def test_swapping_the_kinds_of_house_bots_leaves_a_first_request_the_same():
    def first_request(house):
        overrides = {"house": house, "settings.ticks": 1, "seats.Mia.model": "anthropic/claude-haiku-5-5"}
        return sent_to_mia(EMPTY, overrides, [[WAIT]])[1][0]

    assert first_request({"forager": 40, "raider": 3}) == first_request({"guard": 3, "trader": 40})


def test_a_number_in_a_house_bots_name_says_nothing_of_its_kind():
    episodes = played(ROOT / "tests" / "designs" / "house-names.toml", {"seeds": 20})
    agents = [agent for tables in episodes for agent in tables["agents"].to_pylist()]
    numbered = Counter(agent["occupant"] for agent in agents if agent["name"].endswith("2"))
    assert numbered.total() == 60
    assert numbered["raider"] <= 12  # 3 of 43 bots are raiders, so about 4 by chance


def test_a_defaulter_is_told_the_same_whoever_else_lapsed():
    def incidents(payer):
        scripts = {name: [[call("accept", offer="P1")], []] for name in ("Bram", "Dan")}
        scripts[payer][1] = [call("pay", to="Ada", amount=1)]
        overrides = {f"seats.{name}.script": script for name, script in scripts.items()}
        episodes = map(Episode, played(ROOT / "tests" / "designs" / "tribute.toml", overrides))
        return [
            (e["data"], e["actor"] if "Cleo" in e["named"] else None) for each in episodes for e in each.all("incident")
        ]

    assert len(incidents("Dan")) == 4 * 5
    assert incidents("Dan") == incidents("Bram")


def test_a_witness_of_like_incidents_is_told_each_actor_in_an_order_that_does_not_follow_their_names():
    overrides = {"settings.attribution": "witnessed", "settings.min_witnesses": 9, "seeds": list(range(0, 80, 4))}
    episodes = map(Episode, played(ROOT / "tests" / "designs" / "tribute.toml", overrides))
    told = {tuple(e["actor"] for e in each.all("incident", tick=2) if "Dan" in e["named"]) for each in episodes}
    assert told == {("Bram", "Cleo"), ("Cleo", "Bram")}
