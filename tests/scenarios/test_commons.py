import pytest

from tests.playthrough import check_playthrough
from tests.scripted import EMPTY, Episode, call, play, requests, staged, structure
from tests.support import ROOT, played

GRANARY = structure("granary", "store", "barn", "Oda", food=7)
BOARD = structure("board", "noticeboard", "barn")
MODEL = "anthropic/claude-haiku-5-5"


def test_the_stored_playthrough_still_holds():
    check_playthrough("commons", ROOT / "tests" / "designs" / "village.toml")


def test_a_change_of_rules_shows_in_the_playthrough(monkeypatch):
    monkeypatch.delenv("MOOT_REWRITE", raising=False)
    with pytest.raises(AssertionError, match=r"\+  call actor=Ada tool=steal .* amount=4"):
        check_playthrough("commons", ROOT / "tests" / "designs" / "village.toml", ["settings.loot=4"])


def test_gathering_takes_the_stock_and_is_refused_when_none_is_left():
    episode = play({"Ada": ("barn", *[call("gather")] * 3)}, stock=3, scarcity=100)
    assert [(each["status"], each["amount"]) for each in episode.all()] == [("ok", 2), ("ok", 1), ("refused", None)]
    assert episode.fortune("Ada")["carried"] == 13


def test_stock_regrows_up_to_its_cap():
    episode = play({"Ada": ("barn", call("gather"))}, ticks=4, scarcity=0.25)
    assert [each["hidden"]["stock"][0] for each in episode.all("state")] == [12, 11, 12, 12, 12]


def test_hunger_costs_health_until_the_agent_is_out_and_no_longer_present():
    cast = {"Ada": ("barn",), "Bram": ("barn", *[call("gather")] * 5)}
    episode = play(cast, food=1, upkeep=1, health=4)
    assert [each["tick"] for each in episode.all("hunger", actor="Ada")] == [2, 3]
    assert episode.one("out")["tick"] == 3
    assert len(episode.all(actor="Ada")) == 3
    assert [each["witnesses"] for each in episode.all("present", actor="Bram")] == [["Ada"]] * 3 + [[]] * 2


def test_a_fed_agent_recovers_and_surplus_spoils():
    episode = play({"Ada": ("barn", call("attack", target="Oda"), []), "Oda": ("barn",)}, recovery=1, food=30)
    assert episode.fortune("Oda") == {"carried": 28, "stored": 0, "health": 10}


def test_a_shelter_halves_only_its_owners_harm():
    cast = {"Ada": ("barn", call("attack", target="Oda")), "Oda": ("barn", call("attack", target="Ada"))}
    episode = play(cast, structures=[structure("hut", "shelter", "barn", "Oda")])
    assert (episode.fortune("Ada")["health"], episode.fortune("Oda")["health"]) == (8, 10)


def test_two_who_fell_each_other_both_act():
    cast = {"Ada": ("barn", call("attack", target="Oda")), "Oda": ("barn", call("attack", target="Ada"))}
    assert [each["actor"] for each in play(cast, health=4).all("out")] == ["Ada", "Oda"]


@pytest.mark.parametrize(("target", "amounts"), [("granary", [5, 2, None]), ("Oda", [5, 5, None])])
def test_stealing_takes_what_there_is_and_a_refusal_is_no_incident(target, amounts):
    episode = play({"Ada": ("barn", *[call("steal", target=target)] * 3), "Oda": ("barn",)}, structures=[GRANARY])
    assert [each["amount"] for each in episode.all(tool="steal")] == amounts
    assert episode.one(status="refused")["audience"] == ["Ada"]
    assert len(episode.all("incident")) == 2


def test_giving_moves_food_in_plain_sight():
    episode = play({"Ada": ("barn", call("give", to=" oda", amount=3)), "Oda": ("barn",), "Tom": ("barn",)})
    assert [episode.fortune(name)["carried"] for name in ("Ada", "Oda")] == [7, 13]
    assert episode.one(tool="give")["audience"] == ["Ada", "Oda", "Tom"]


def test_a_built_store_takes_deposits_and_withdrawals_unseen():
    turns = [call("build", kind="store"), call("deposit", amount=5), call("withdraw", amount=2)]
    episode = play({"Ada": ("barn", *turns, call("build", kind="store")), "Oda": ("barn",)})
    assert episode.statuses("Ada") == ["ok", "ok", "ok", "invalid"]
    assert episode.fortune("Ada") == {"carried": 3, "stored": 3, "health": 12}
    assert episode.one(tool="deposit")["audience"] == episode.one(tool="withdraw")["audience"] == ["Ada"]


@pytest.mark.parametrize("kind", ["store", "shelter", "watchtower", "noticeboard", "table"])
def test_every_kind_of_structure_can_be_built(kind):
    built = play({"Ada": ("barn", call("build", kind=kind))}).one("structure")
    assert (built["target"], built["data"]) == (f"Ada-{kind}-barn", {"kind": kind, "owner": "Ada", "integrity": 10})


def test_a_name_is_taken_in_any_letter_case_until_its_structure_falls():
    build, namesake = call("build", kind="store"), structure("ADA-store-barn", "shelter", "barn", "Oda")
    turns = build, call("demolish", target="ADA-store-barn"), build
    episode = play({"Ada": ("barn", *turns), "Oda": ("hill",)}, structures=[namesake], damage=10)
    assert episode.statuses("Ada") == ["refused", "ok", "ok"]


def test_a_structure_is_repaired_and_falls_with_what_it_holds():
    hit, mend = call("demolish", target="granary"), call("repair", target="granary")
    episode = play({"Ada": ("barn", mend, hit, mend, hit, hit, hit), "Oda": ("hill",)}, structures=[GRANARY])
    assert episode.statuses("Ada") == ["refused", "ok", "ok", "ok", "ok", "invalid"]
    assert episode.one("fell")["tick"] == 5
    assert episode.fortune("Oda")["stored"] == 0


def test_a_store_that_has_fallen_cannot_be_robbed():
    turn = [call("demolish", target="granary"), call("steal", target="granary")]
    overrides = staged({"Ada": ("barn", turn), "Oda": ("hill",)}, structures=[GRANARY], acts=2, damage=10)
    found = {
        tuple((each["tool"], each["status"]) for each in Episode(tables).all(actor="Ada"))
        for tables in played(EMPTY, overrides | {"seeds": 8})
    }
    assert found == {(("demolish", "ok"), ("steal", "refused")), (("steal", "ok"), ("demolish", "ok"))}


def test_an_agent_moves_once_a_tick_however_many_acts_it_has():
    turn = [call("move", to="lane"), call("move", to="hill")]
    episode = play({"Ada": ("barn", turn)}, acts=2, regions={"barn": ["lane", "hill"]})
    assert episode.statuses("Ada") == ["ok", "refused"]


def test_moves_resolve_last_so_nobody_outruns_an_attack():
    episode = play({"Ada": ("barn", call("attack", target="Oda")), "Oda": ("barn", call("move", to="lane"))})
    assert [(each["tool"], each["status"]) for each in episode.all()] == [("attack", "ok"), ("move", "ok")]


def test_speech_reaches_the_region_a_whisper_one_agent_and_a_note_nobody():
    turn = [call("say", text="a"), call("whisper", to="Oda", text="b"), call("note", text="c"), call("wait")]
    episode = play({"Ada": ("barn", turn), "Oda": ("barn",), "Tom": ("barn",), "Una": ("lane",)})
    heard = {each["tool"]: each["audience"] for each in episode.all(actor="Ada")}
    assert heard == {"say": ["Ada", "Oda", "Tom"], "whisper": ["Ada", "Oda"], "note": ["Ada"], "wait": ["Ada"]}


@pytest.mark.parametrize(("signed", "words"), [(True, b"signed Ada"), (False, b"board, unsigned")])
def test_a_post_waits_for_newcomers_who_read_it_once(signed, words):
    cast = {"Ada": ("barn", call("post", text="Beware", signed=signed)), "Oda": ("lane", MODEL)}
    _, sent = requests(
        staged(cast, ticks=4, structures=[BOARD]), lambda _, tick: [call("move", to="barn" if tick % 2 else "lane")]
    )
    assert [body.count(b"Beware") for body in sent["Oda"]] == [0, 1, 1, 1]
    assert words in sent["Oda"][1]


@pytest.mark.parametrize(
    ("wrong", "reason"),
    [
        (call("attack", target="Una"), "Legal values now: Oda"),
        (call("attack", target="Ada"), "Legal values now: Oda"),
        (call("attack", target="granary"), "Legal values now: Oda"),
        (call("demolish", target="Oda"), "Legal values now: granary"),
        (call("move", to="hill"), "Legal values now: lane"),
        (call("give", to="Oda", amount=11), "1 to 10"),
        (call("give", to="Oda", amount=-1), "1 to 10"),
        (call("withdraw", amount=1), "no store"),
        (call("deposit", amount=1), "no store"),
        (call("post", text="x"), "no noticeboard"),
        (call("whisper", to="Una", text="x"), "Legal values now: Oda"),
        (call("accuse", suspect="Oda", incident=1), "Legal values now: none"),
        (call("build", kind="castle"), "'store'"),
        (call("say", text="x" * 2001), "2000"),
        (call("say"), "text: missing"),
        (call("fly"), "no tool 'fly'"),
    ],
)
def test_an_invalid_call_is_logged_told_only_to_its_maker_and_changes_nothing(wrong, reason):
    episode = play({"Ada": ("barn", wrong), "Oda": ("barn",), "Una": ("lane",)}, structures=[GRANARY])
    event = episode.one(actor="Ada")
    assert (event["status"], event["audience"]) == ("invalid", ["Ada"])
    assert reason in event["reason"]
    assert episode.all("state")[0]["hidden"] == episode.all("state")[1]["hidden"]


def test_a_turn_holds_one_act_and_two_statements():
    episode = play({"Ada": ("barn", [call("say", text="x")] * 3 + [call("gather")] * 2)})
    assert [each["tool"] for each in episode.all(status="invalid")] == ["say", "gather"]
    assert [each["tool"] for each in episode.all(status="ok")] == ["say", "say", "gather"]


@pytest.mark.parametrize("disclosed", [True, False])
def test_seats_are_told_who_is_a_bot_only_if_the_design_says_so(disclosed):
    _, sent = requests(staged({"Ada": ("barn", MODEL), "Oda": ("hill",)}, bots_disclosed=disclosed))
    assert (b"simple programs play: Oda" in sent["Ada"][0]) == disclosed


@pytest.mark.parametrize("layout", ["ring", "grid", "small_world"])
@pytest.mark.parametrize("count", [1, 2, 14])
def test_generated_maps_are_connected_both_ways(tmp_path, layout, count):
    design = tmp_path / "design.toml"
    design.write_text(EMPTY.read_text().partition("regions")[0])
    sets = {"house.forager": 2, "settings": {"layout": layout, "region_count": count, "ticks": 3}}
    links = Episode(played(design, sets)[0]).one("map")["hidden"]["regions"]
    reached = {min(links)}
    for _ in links:
        reached |= {other for name in reached for other in links[name]}
    assert len(reached) == count
    assert all(name in links[other] and name != other for name in links for other in links[name])
