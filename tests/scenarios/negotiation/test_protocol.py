import pytest
from pytest import approx

from tests.scenarios.negotiation.tables import (
    WAIT,
    WALK,
    accept,
    design,
    ending,
    propose,
    reject,
    scripts,
    sit,
    speakers,
    trio,
)
from tests.scripted import call
from tests.support import launched, rows

NORTH, SOUTH, YES, NO = propose("north"), propose("south"), accept("P1"), reject("P1")
HELLO = call("say", text="Hello")

# The game, the rounds and each party's moves; then who had a turn, and the offer that closed or why none did.
SITTINGS = {
    "all must back an offer": (trio(), 1, ([NORTH], [YES], [YES]), "Ann Bob Cy", "P1"),
    "a quorum closes at once": (trio(2), 1, ([NORTH], [YES], []), "Ann Bob", "P1"),
    "a quorum waits for a veto": (trio(2, "Cy"), 1, ([NORTH], [YES], [YES]), "Ann Bob Cy", "P1"),
    "a quorum of one closes on proposing": (trio(1), 1, ([NORTH], [], []), "Ann", "P1"),
    "backing twice counts once": (trio(2), 1, ([], [NORTH, YES], []), "Ann Bob Cy Bob Cy Ann", "final_rejected"),
    "backing is cumulative": (trio(), 2, ([NORTH], [SOUTH, YES], [YES]), "Ann Bob Cy Bob", "P1"),
    "equal packages are two offers": (trio(2), 1, ([NORTH], [NORTH], []), "Ann Bob Cy Bob", "no_final_offer"),
    "reject withdraws backing": (
        trio(),
        2,
        ([NORTH], [YES, NO], [WAIT, YES]),
        "Ann Bob Cy Bob Cy Ann Cy",
        "no_final_offer",
    ),
    "a no can be taken back": (trio(), 2, ([NORTH], [NO, YES], [YES]), "Ann Bob Cy Bob", "P1"),
    "a walk ends talks that need all": (trio(), 1, ([NORTH], [WALK], []), "Ann Bob", "walk"),
    "a veto's walk ends talks": (trio(2, "Bob"), 1, ([NORTH], [WALK], []), "Ann Bob", "walk"),
    "the rest can close after a walk": (trio(2), 1, ([NORTH], [WALK], [YES]), "Ann Bob Cy", "P1"),
    "the quorum counts from the full table": (trio(2), 1, ([WALK], [WALK], []), "Ann Bob", "walk"),
    "a walker's backing goes with it": (
        trio(2),
        2,
        ([WAIT, YES], [NORTH, WALK], []),
        "Ann Bob Cy Bob Cy Ann Cy",
        "no_final_offer",
    ),
    "the final passes over a walker": (trio(2), 1, ([WAIT, YES], [WALK], [WAIT, NORTH]), "Ann Bob Cy Cy Ann", "P1"),
    "a final proposal passes": (trio(), 0, ([NORTH], [YES], [YES]), "Ann Bob Cy", "P1"),
    "the final opener waits": (trio(), 0, ([], [], []), "Ann", "no_final_offer"),
    "the final opener walks": (trio(2), 0, ([WALK], [], []), "Ann", "no_final_offer"),
    "the final opener cannot reject": (trio(), 1, ([NORTH], [WAIT, NO], []), "Ann Bob Cy Bob", "no_final_offer"),
    "a final no ends the vote": (trio(), 0, ([NORTH], [NO], [YES]), "Ann Bob", "final_rejected"),
    "a final wait is no yes": (trio(), 0, ([NORTH], [YES], []), "Ann Bob Cy", "final_rejected"),
    "a final no can be outvoted": (trio(2), 0, ([NORTH], [NO], [YES]), "Ann Bob Cy", "P1"),
    "a final walk ends the vote": (trio(), 0, ([NORTH], [WALK], []), "Ann Bob", "walk"),
    "earlier backing counts": (trio(), 1, ([NORTH], [WAIT, YES], [WAIT, YES]), "Ann Bob Cy Bob Cy", "P1"),
    "the final vote is on one offer alone": (
        trio(),
        1,
        ([NORTH], [YES, SOUTH], [WAIT, YES]),
        "Ann Bob Cy Bob Cy",
        "final_rejected",
    ),
    "a final voter cannot propose": (trio(2), 0, ([NORTH], [SOUTH], [accept("P2")]), "Ann Bob Cy", "final_rejected"),
}


@pytest.mark.parametrize("rule", SITTINGS)
def test_a_sitting_ends_as_the_rules_say(tmp_path, rule):
    game, rounds, (ann, bob, cy), turns, end = SITTINGS[rule]
    episode = sit(tmp_path, game, scripts(Ann=ann, Bob=bob, Cy=cy), rounds=rounds)
    assert (speakers(episode), ending(episode)) == (turns, end)


def test_the_opening_starts_from_the_seed_and_passes_down_the_list(tmp_path):
    assert speakers(sit(tmp_path, trio(), scripts(), seed=5, rounds=2)) == "Cy Ann Bob Ann Bob Cy Bob"


def test_names_ignore_case_and_outer_spaces(tmp_path):
    seats = scripts(Ann=[call("propose", deal={" SITE ": " South "})], Bob=[accept(" p1")])
    assert sit(tmp_path, trio(2), seats).one("deal")["data"]["deal"] == {"Site": "south"}


def test_a_turn_holds_one_move_and_one_statement(tmp_path):
    episode = sit(tmp_path, trio(), scripts(Ann=[[HELLO, HELLO, NORTH, SOUTH]]), rounds=0)
    assert [each["tool"] for each in episode.all(actor="Ann", status="ok")] == ["say", "propose"]
    assert len(episode.all(status="invalid")) == 2


@pytest.mark.parametrize(("chat", "heard"), [(True, ["Bob"]), (False, [])])
def test_a_mute_seat_cannot_speak_and_without_chat_nobody_can(tmp_path, chat, heard):
    seats = scripts(Ann=[[HELLO, NORTH]], Bob=[[HELLO, YES]], Cy=[YES])
    seats["Ann"]["mute"] = True
    episode = sit(tmp_path, trio(), seats, chat=chat)
    assert [each["actor"] for each in episode.all(tool="say", status="ok")] == heard
    assert ending(episode) == "P1"


def test_a_walker_hears_no_more(tmp_path):
    episode = sit(tmp_path, trio(2), scripts(Ann=[WALK], Bob=[[HELLO, NORTH]], Cy=[YES]))
    assert episode.one(tool="say")["audience"] == episode.one("deal")["audience"] == ["Bob", "Cy"]


def test_a_move_below_threshold_is_legal_and_counted_and_a_walker_gets_nothing(tmp_path):
    seats = scripts(Ann=[WALK], Bob=[propose("east")], Cy=[SOUTH, YES])
    run = launched(tmp_path, design(tmp_path, trio(2)), {"seats": seats})
    query = "SELECT surplus, capture, walked, signed_below, proposed_below FROM seats ORDER BY seat"
    assert [tuple(row.values()) for row in rows(run, query)] == [
        (0, 0, True, False, 0),
        (-1, approx(-1 / 6), False, True, 1),
        (7, approx(7 / 6), False, False, 1),
    ]
    query = "SELECT joint_welfare, proposals_below_threshold, accepts_below_threshold, passes, real_play FROM outcomes"
    assert tuple(rows(run, query)[0].values()) == (6, 2, 0, 1, 0.8)


def test_a_scripts_bad_move_is_no_pass_and_its_lost_final_vote_is_not_predicted_as_a_yes(tmp_path):
    seats = scripts(Ann=[NORTH], Bob=[accept("P9")], Cy=[NO])
    run = launched(tmp_path, design(tmp_path, trio(2)), {"seats": seats, "settings.rounds": 0})
    turns = rows(run, "SELECT played, hindsight_gap FROM oracle ORDER BY turn")
    assert [tuple(each.values()) for each in turns] == [("played", 0), ("invalid", None), ("played", 1)]
    assert rows(run, "SELECT passes, real_play FROM outcomes") == [{"passes": 0, "real_play": approx(2 / 3)}]
