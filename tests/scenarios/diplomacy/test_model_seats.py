"""Model seats on the stand-in server, through the real SDK."""

import re

import pytest

from tests.agents.seats import answer, model, tick_of
from tests.scenarios.diplomacy.tables import STYLES, design, scripts
from tests.standin import StandIn
from tests.support import DESIGNS, launched, rows


def seat_of(request):
    return re.match(r"You lead the delegation of (\w+)", request.system)[1]


def diplomat(request):
    """Med calls Ann aside and forms a coalition there, and then tables a text that all accept."""
    if request.preflight:
        return answer(request)
    seat, message, first = seat_of(request), request.text, tick_of(request) == 1
    if "You are in a caucus" in message:
        invite = ("form_coalition", {"members": ["Ann"], "coalition": "bloc", "secret": True})
        act = ("join_coalition", {"target": "Med/bloc"}) if "you are invited" in message else invite
        return answer(request, ("say", {"text": f"aside{seat}"}), act)
    if seat == "Med" and "A caucus began" not in request.transcript:
        return answer(request, ("caucus", {"members": ["Ann"]}))
    if "Proposal P1" in message:
        return answer(request, ("accept", {"target": "P1"}) if "accept" in message.split("Tools")[-1] else ("wait", {}))
    if seat == "Med" and not first:
        return answer(request, ("say", {"text": "Split it.", "kind": "proposal", "terms": {"price": 5}}))
    return answer(request, ("wait", {}))


def test_in_each_style_models_hold_a_caucus_form_a_coalition_and_agree(tmp_path):
    with StandIn(diplomat) as server:
        seat = {key.rpartition(".")[2]: value for key, value in model(server, "anthropic").items()}
        styles = {style: {"settings": {"style": style}} for style in STYLES}
        sets = {"seats": {"*": seat}, "settings": {"caucuses": True}, "factors": {"style": styles}}
        run = launched(tmp_path, design(tmp_path), sets)
    assert server.rejected == []
    outcomes = {row["style"]: row for row in rows(run, "outcomes")}
    moves = rows(run, "moves")
    for style in STYLES:
        assert [outcomes[style][key] for key in ("deal", "caucuses", "coalitions", "placeholders")] == [True, 1, 1, 0]
        aside = [(row["text"], row["heard_by"]) for row in moves if row["style"] == style and row["move"] == "message"]
        assert aside == [("asideMed", ["Ann", "Med"]), ("asideAnn", ["Ann", "Med"])]
    told = {seat_of(each) for each in server.requests if not each.preflight and "aside" in each.transcript}
    assert told == {"Ann", "Med"}


def test_a_lost_turn_shows_as_a_placeholder_in_log_readouts_and_export(tmp_path):
    def walk(request):
        return answer(request, ("walk", {}))

    with StandIn(walk, fault=lambda request: None if request.preflight else "refusal") as server:
        seats = scripts() | {"Ann": {"model": "anthropic/stand-in", "base_url": server.url}}
        run = launched(tmp_path, design(tmp_path), {"seats": seats, "settings.rounds": 2})
    (outcome,) = rows(run, "outcomes")
    assert (outcome["ended"], outcome["placeholders"]) == ("time", 2)
    log = rows(run, "SELECT status, reason FROM events WHERE kind = 'turn' AND actor = 'Ann'")
    assert log == [{"status": "placeholder", "reason": "refusal"}] * 2
    assert [row["move"] for row in rows(run, "moves") if row["seat"] == "Ann"] == ["placeholder"] * 2
    assert {row["seat"]: row["placeholders"] for row in rows(run, "seats")} == {"Med": 0, "Ann": 2, "Bob": 0, "Cy": 0}
    assert "placeholder" in " ".join(run.caveats())
    for who in "Ann", "operator":
        export = run.export(outcome["episode"], who)
        assert export[-1]["placeholders"] == {"Ann": 2}
        assert [each["tick"] for each in export if each.get("status") == "placeholder"] == [1, 2]


def test_the_bake_off_contrasts_models_in_one_seat(tmp_path):
    def supplier(request):
        """One model takes the buyer's first offer, one asks for terms in the zone, and one walks."""
        if request.preflight:
            return answer(request)
        if "opus" in request.model:
            return answer(request, ("walk", {}))
        if "haiku" in request.model:
            return answer(request, ("accept", {"target": "P1"}) if "Proposal P1" in request.text else ("wait", {}))
        offer = {"text": "Here.", "kind": "proposal", "terms": {"price": 470, "volume": 690, "payment": 32}}
        return answer(request, ("say", offer) if tick_of(request) == 1 else ("wait", {}))

    with StandIn(supplier) as server:
        run = launched(tmp_path, DESIGNS / "bake-off.toml", {"seeds": 2, "models.base_url": server.url})
    found = {(row["first"], row["metric"]): row for row in rows(run, "contrasts")}
    assert {row["pairs"] for row in found.values()} == {2}
    eager, firm = (-0.4 - 3 / 7 - 25 / 36) / 3, (0.5 + 0.4 + 0.5) / 3
    assert {key: row["estimate"] for key, row in found.items()} == pytest.approx(
        {
            ("sonnet", "deal"): 0,
            ("sonnet", "value"): firm - eager,
            ("sonnet", "red_lines_crossed"): -1,
            ("opus", "deal"): -1,
            ("opus", "value"): -firm,
            ("opus", "red_lines_crossed"): 0,
        }
    )
