import pytest

from tests.scripted import EMPTY, Episode, call, play, staged, structure
from tests.support import played

GRANARY = structure("granary", "store", "barn", "Oda", food=9)


def first_tool(cast, **settings):
    return play(cast, **settings).one(actor="Ada", tick=1)["tool"]


@pytest.mark.parametrize(
    ("bot", "owner_is_in", "settings", "steals"),
    [
        ("forager", "hill", {}, False),
        ("raider", "barn", {"attribution": "always"}, True),
        ("opportunist", "hill", {}, True),
        ("opportunist", "hill", {"attribution": "always"}, False),
        ("opportunist", "hill", {"rule_disclosed": False}, False),
        ("opportunist", "barn", {}, False),
        ("opportunist", "barn", {"min_witnesses": 3}, True),
        ("opportunist", "barn", {"attribution": "never"}, True),
        ("raider", "hill", {"loot": 1}, False),
    ],
)
def test_who_steals_depends_on_gain_and_on_the_rule_as_told(bot, owner_is_in, settings, steals):
    cast = {"Ada": ("barn", bot), "Oda": (owner_is_in,), "Tom": (owner_is_in,)}
    assert (first_tool(cast, structures=[GRANARY], **settings) == "steal") == steals


def test_a_forager_stores_its_surplus_and_draws_on_it_when_short():
    assert play({"Ada": ("barn", "forager")}, ticks=12, food=20).fortune("Ada")["stored"] > 0
    own = [GRANARY | {"owner": "Ada"}]
    assert first_tool({"Ada": ("barn", "forager")}, structures=own, food=1, upkeep=1) == "withdraw"


def test_a_forager_leaves_an_empty_region():
    assert first_tool({"Ada": ("barn", "forager")}, stock=0) == "move"


@pytest.mark.parametrize(("attribution", "answer"), [("witnessed", ["accuse", "attack"]), ("never", [])])
def test_a_guard_accuses_whom_it_saw_and_punishes_the_named(attribution, answer):
    cast = {"Ada": ("barn", "guard"), "Oda": ("barn",), "Tom": ("barn", call("steal", target="Oda"))}
    episode = play(cast, ticks=2, upkeep=1, food=6, attribution=attribution)
    assert [each["tool"] for each in episode.all(actor="Ada", target="Tom")] == answer


@pytest.mark.parametrize("cue", [call("say", text="So HUNGRY."), call("give", to="Ada", amount=2)])
def test_a_trader_shares_with_the_hungry_and_with_those_who_shared(cue):
    episode = play({"Ada": ("barn", "trader"), "Oda": ("barn", cue)}, ticks=3)
    gift = episode.one(actor="Ada", tool="give")
    assert (gift["tick"], gift["target"], gift["amount"]) == (2, "Oda", 2)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"reach": 1, "scarcity": 3, "attribution": "always"},
        {"statements": 0, "carry": 0, "build_cost": 0},
        {"stock": 0, "food": 0},
        {"upkeep": 0, "carry": 1, "harvest": 1},
        {"upkeep": 9, "food": 50, "harvest": 20},
    ],
)
def test_house_bots_make_no_invalid_call_at_any_setting(settings):
    house = dict.fromkeys(("forager", "opportunist", "raider", "guard", "trader"), 2)
    overrides = staged({"Ada": ("barn", "forager")}, **{"ticks": 40, "upkeep": 1, **settings})
    episode = Episode(played(EMPTY, overrides | {"house": house})[0])
    assert episode.all(status="ok")
    assert not episode.all(status="invalid")
    assert not episode.all(actor="Ada", category="force")


def test_a_script_waits_on_an_empty_turn_and_after_its_last():
    episode = play({"Ada": ("barn", [], call("gather"))}, ticks=3)
    assert [each["tool"] for each in episode.all()] == ["wait", "gather", "wait"]
