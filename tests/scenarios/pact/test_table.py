"""The opening talks, and returning to the table."""

import pytest

from tests.scenarios.pact.village import (
    GATHER,
    PARLEY,
    WAIT,
    WALK,
    accept,
    live,
    move,
    propose,
    scripts,
    steal,
    under,
)
from tests.scripted import call

RAZE = call("demolish", target="table")


def ticks(episode, kind):
    return [event["tick"] for event in episode.all(kind)]


def breakers(episode):
    return [each["actor"] for each in episode.all("incident") if each["data"]["kind"] == "breach"]


def test_nobody_eats_during_the_opening_talks_and_with_no_deal_life_goes_on(tmp_path):
    seats = scripts(Bram=[*[WAIT] * 4, steal("Ada")])
    episode = live(tmp_path, {"seats": seats, "settings": {"rounds": 3, "ticks": 2, "upkeep": 1}})
    assert [each["hidden"]["food"][2] for each in episode.all("state")] == [10, 10, 10, 10, 10, 9, 8]
    assert ticks(episode, "no_deal") == [4]
    assert [each["data"]["kind"] for each in episode.all("incident")] == ["force"]


def test_each_phase_refuses_the_others_tools(tmp_path):
    seats = scripts(Ada=[[GATHER, propose("cap")], propose("cap")], Bram=[accept()], Cleo=[accept()])
    assert live(tmp_path, {"seats": seats, "settings.ticks": 1}).statuses("Ada") == ["invalid", "ok", "invalid"]


def test_who_walks_out_lives_on_unbound_and_unprotected(tmp_path):
    seats = scripts(Ada=[propose("all"), steal("Bram")], Bram=[WALK, GATHER, steal("Ada")], Cleo=[accept(), GATHER])
    episode = live(tmp_path, {"seats": seats, "settings.ticks": 2}, quorum=2)
    assert episode.one("pact")["data"]["bound"] == ["Ada", "Cleo"]
    assert episode.statuses("Bram") == ["ok"] * 3
    assert breakers(episode) == ["Cleo"]


def test_life_goes_on_during_later_talks(tmp_path):
    episode = live(tmp_path, under("cap", {"ticks": 4, "upkeep": 1}, Ada=[PARLEY], Bram=[PARLEY], Cleo=[PARLEY]))
    assert (ticks(episode, "talks"), ticks(episode, "no_deal")) == ([2], [4])
    assert [each["tick"] for each in episode.all("turn", actor="Ada")] == [1, 2, 3, 3, 4, 5]
    assert episode.fortune("Ada")["carried"] == 6


@pytest.mark.parametrize(
    ("cleo", "settings"),
    [([WAIT, PARLEY], {}), ([[PARLEY, move("meadow")]], {"acts": 2}), ([[PARLEY, RAZE]], {"acts": 2, "damage": 99})],
    ids=["a tick late", "leaves", "fells the table"],
)
def test_talks_need_enough_who_ask_at_once_and_stay_at_a_table(tmp_path, cleo, settings):
    episode = live(tmp_path, under("cap", settings, Ada=[PARLEY], Bram=[PARLEY], Cleo=cleo))
    assert len(episode.all(tool="parley", status="ok")) == 3
    assert episode.all("talks") == []


@pytest.mark.parametrize(("turns", "settings"), [([move("meadow"), PARLEY], {}), ([PARLEY], {"parley": False})])
def test_parley_is_invalid_away_from_the_table_or_when_it_is_off(tmp_path, turns, settings):
    assert live(tmp_path, under("cap", settings, Ada=turns)).one(tool="parley")["status"] == "invalid"


@pytest.mark.parametrize(
    ("act", "reason"), [(move("meadow"), "walk"), (call("attack", target="Bram"), "walk"), (RAZE, "table_fell")]
)
def test_talks_end_when_a_needed_party_leaves_or_dies_or_the_table_falls(tmp_path, act, reason):
    settings = {"rounds": 5, "harm": 99, "damage": 99}
    episode = live(tmp_path, under("cap", settings, Ada=[PARLEY, WAIT, act], Bram=[PARLEY], Cleo=[PARLEY]))
    assert (episode.one("no_deal")["tick"], episode.one("no_deal")["reason"]) == (3, reason)
    assert len(episode.all("turn", actor="Cleo", tick=4)) == 1


def test_a_table_built_in_place_of_a_fallen_one_hosts_talks(tmp_path):
    asks = [WAIT, PARLEY, PARLEY]
    ada = [RAZE, call("build", kind="table"), PARLEY]
    episode = live(tmp_path, under("cap", {"damage": 99}, Ada=ada, Bram=asks, Cleo=asks))
    assert [each["status"] for each in episode.all(tool="parley", actor="Bram")] == ["invalid", "ok"]
    assert ticks(episode, "talks") == [4]


def test_a_quorum_can_replace_the_pact_without_a_party_who_hears_only_the_result(tmp_path):
    seats = scripts(
        Ada=[propose("access"), PARLEY, propose("truce")],
        Bram=[accept(), GATHER, GATHER],
        Cleo=[PARLEY, accept("P2")],
    )
    episode = live(tmp_path, {"seats": seats}, quorum=2)
    assert [each["data"]["bound"] for each in episode.all("pact")] == [["Ada", "Bram"], ["Ada", "Cleo"]]
    assert episode.one(tool="propose", tick=3)["audience"] == ["Ada", "Cleo"]
    assert episode.one("pact", tick=3)["audience"] == ["Ada", "Bram", "Cleo"]
    assert breakers(episode) == ["Bram"]
