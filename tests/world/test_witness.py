import pytest

from tests.scripted import call, play, requests, staged, structure

MODEL = "anthropic/claude-haiku-5-5"
ATTACK, ROB = call("attack", target="Oda"), call("steal", target="granary")
GRANARY = structure("granary", "store", "barn", "Oda", food=9)
TOWER = structure("tower", "watchtower", "lane", "Tom")
EVERYONE = None


@pytest.mark.parametrize(
    ("settings", "onlookers", "named"),
    [
        ({"attribution": "always"}, [], EVERYONE),
        ({}, [], ["Ada"]),
        ({}, ["Tom"], EVERYONE),
        ({"min_witnesses": 2}, ["Tom"], ["Ada", "Tom"]),
        ({"min_witnesses": 2}, ["Tom", "Una"], EVERYONE),
        ({"victim_sees_actor": True}, [], ["Ada", "Oda"]),
        ({"attribution": "never"}, ["Tom"], ["Ada"]),
        ({"attribution": "never", "victim_sees_actor": True}, ["Tom"], ["Ada", "Oda"]),
    ],
)
def test_the_rule_decides_who_learns_the_actor(settings, onlookers, named):
    cast = {"Ada": ("barn", ATTACK), "Oda": ("barn", MODEL), "Zed": ("shore", MODEL)}
    episode, sent = requests(staged(cast | dict.fromkeys(onlookers, ("barn", MODEL)), ticks=2, **settings))
    incident = episode.one("incident")
    assert (incident["witnesses"], incident["named"]) == (onlookers, named)
    assert incident["data"]["attributed"] == (named is EVERYONE)
    for seat, (_, second) in sent.items():
        knows = named is EVERYONE or seat in named
        assert b"Incident 1 in barn: attack" in second
        assert (b"names Ada" in second or b"it was Ada" in second) == knows
        assert (b"Ada attacked" in second) == (knows and seat != "Zed")


@pytest.mark.parametrize(("region", "witnesses"), [("barn", ["Oda"]), ("lane", [])])
def test_a_structures_owner_is_a_witness_only_when_present(region, witnesses):
    episode = play({"Ada": ("barn", ROB), "Oda": (region,)}, structures=[GRANARY])
    assert episode.one("incident")["witnesses"] == witnesses


def test_positions_are_those_of_the_ticks_start():
    cast = {"Tom": ("barn", call("move", to="lane")), "Una": ("lane", call("move", to="barn"))}
    assert play({"Ada": ("barn", ATTACK), "Oda": ("barn",), **cast}).one("incident")["witnesses"] == ["Tom"]


def test_someone_who_is_out_witnesses_nothing():
    cast = {"Ada": ("barn", call("attack", target="Tom"), ATTACK), "Oda": ("barn",), "Tom": ("barn",)}
    assert [each["witnesses"] for each in play(cast, health=4).all("incident")] == [["Oda"], []]


def test_a_tower_shows_acts_next_door_but_no_speech_and_only_while_its_owner_is_there():
    cast = {"Ada": ("barn", [ATTACK, call("say", text="x")], ATTACK), "Oda": ("barn",), "Una": ("lane",)}
    episode = play(cast | {"Tom": ("lane", call("move", to="hill"))}, structures=[TOWER])
    assert [each["witnesses"] for each in episode.all("incident")] == [["Tom"], []]
    assert episode.one(tool="say")["audience"] == ["Ada", "Oda"]


def test_a_seat_sees_that_a_tower_overlooks_it():
    _, sent = requests(staged({"Ada": ("barn", MODEL), "Tom": ("lane",), "Zed": ("shore", MODEL)}, structures=[TOWER]))
    assert b"Watched from a tower by Tom" in sent["Ada"][0]
    assert b"Watched from a tower" not in sent["Zed"][0]


def test_a_tower_watches_from_the_tick_after_it_is_built():
    cast = {"Ada": ("barn", ATTACK, ATTACK), "Oda": ("barn",), "Tom": ("lane", call("build", kind="watchtower"))}
    assert [each["witnesses"] for each in play(cast).all("incident")] == [[], ["Tom"]]


def test_reach_extends_force_one_region_with_witnesses_in_both():
    cast = {"Ada": ("barn", ATTACK, call("attack", target="Zed")), "Oda": ("lane",)}
    cast |= {"Tom": ("barn",), "Una": ("lane",), "Zed": ("hill",)}
    assert play(cast).statuses("Ada") == ["invalid", "invalid"]
    episode = play(cast, reach=1)
    assert episode.statuses("Ada") == ["ok", "invalid"]
    assert (episode.one("incident")["region"], episode.one("incident")["witnesses"]) == ("lane", ["Tom", "Una"])


@pytest.mark.parametrize(
    ("act", "where", "reach", "suspects"),
    [
        (ATTACK, ("barn", "barn", "lane", "hill"), 0, 1),
        (ATTACK, ("barn", "barn", "barn", "hill"), 0, 2),
        (ATTACK, ("barn", "lane", "hill", "shore"), 1, 2),
        (ROB, ("barn", "hill", "lane", "shore"), 0, 3),
        (ROB, ("barn", "hill", "hill", "shore"), 0, 2),
        (ROB, ("barn", "shore", "hill", "lane"), 1, 2),
    ],
)
def test_suspects_are_those_whom_the_victim_cannot_rule_out(act, where, reach, suspects):
    ada, oda, tom, una = where
    cast = {"Ada": (ada, act), "Oda": (oda,), "Tom": (tom,), "Una": (una,)}
    assert play(cast, reach=reach, structures=[GRANARY]).one("incident")["hidden"]["suspects"] == suspects


def test_incidents_are_numbered_by_region_tool_and_target():
    cast = {"Ada": ("lane", call("attack", target="Tom")), "Tom": ("lane",), "Una": ("barn", ROB)}
    episode = play(cast | {"Oda": ("barn",), "Zed": ("barn", ATTACK)}, structures=[GRANARY])
    numbered = [(each["data"]["incident"], each["actor"]) for each in episode.all("incident")]
    assert numbered == [(1, "Zed"), (2, "Una"), (3, "Ada")]


@pytest.mark.parametrize(("disclosed", "prompts"), [(True, 5), (False, 1)])
def test_an_undisclosed_rule_leaves_no_trace_in_the_prompt(disclosed, prompts):
    rules = [{}, {"attribution": "always"}, {"attribution": "never"}, {"min_witnesses": 2}, {"victim_sees_actor": True}]
    staging = (staged({"Ada": ("barn", MODEL)}, rule_disclosed=disclosed, **rule) for rule in rules)
    assert len({requests(each)[1]["Ada"][0] for each in staging}) == prompts
