import itertools
import json

import pytest

from tests.agents.seats import GATHER, always, answer, each_api, model, of, play, tick_of
from tests.standin import StandIn
from tests.support import DESIGNS, launched, rows


def noting(request):
    tick = tick_of(request)
    return answer(request, ("note", {"text": "Bram owes me."}) if tick == 1 else ("say", {"text": f"word {tick}"}))


@pytest.mark.parametrize(
    ("memory", "lengths", "breaks"),
    [("full", [1, 3, 5, 7, 9], []), (2, [1, 3, 1, 3, 1], ["ticks"] * 2), ("fresh", [1] * 5, ["fresh"] * 4)],
)
def test_memory_sets_when_a_conversation_starts_anew_and_what_was_seen_carries_over(tmp_path, memory, lengths, breaks):
    with StandIn(noting) as server:
        tables = play(tmp_path, {"settings.ticks": 5, **model(server, "anthropic", memory=memory)})
    assert [len(each.body["messages"]) for each in server.requests] == lengths
    assert [each["data"]["reason"] for each in of(tables, "new_conversation")] == breaks
    last = server.requests[-1].transcript
    assert [last.count(each) for each in ("Bram owes me.", "word 2", "word 3", "word 4")] == [1] * 4


def test_fresh_memory_pays_once_to_cache_what_its_requests_share_and_never_for_the_rest(tmp_path):
    with StandIn(always(GATHER)) as server:
        sets = {"seeds": 1, "settings.ticks": 4, **model(server, "anthropic", memory="fresh")}
        run = launched(tmp_path, (DESIGNS / "unwatched.toml").read_text().partition("[factors")[0], sets)
    first, *later = run.sql("SELECT * FROM ledger WHERE purpose = 'turn' ORDER BY turn").to_pylist()
    assert first["cache_write_tokens"] > 500
    shared = [(each["cache_read_tokens"], each["cache_write_tokens"]) for each in later]
    assert shared == [(first["cache_write_tokens"], 0)] * 3


@each_api
@pytest.mark.parametrize("memory", ["full", "fresh"])
def test_a_wordy_neighbour_cannot_push_a_request_past_the_limit_or_a_note_out(tmp_path, api, memory):
    script = [[{"tool": "say", "text": '"<\\' * 200}] * 2] * 12
    with StandIn(noting) as server:
        sets = model(server, api, memory=memory, context_tokens=6000)
        play(tmp_path, {"settings.ticks": 12, "seats.Bram.script": script, **sets})
    assert max(len(each.raw) for each in server.requests) / 3 <= 6000
    assert "Bram owes me." in server.requests[-1].transcript


def test_an_overflow_that_the_provider_reports_starts_one_new_conversation(tmp_path, monkeypatch):
    from tests.standin import server as serving

    whole = serving.anthropic_message

    def overflowing(request, *rest):
        full = {"stop_reason": "model_context_window_exceeded"} if len(request.body["messages"]) == 7 else {}
        return whole(request, *rest) | full

    monkeypatch.setattr(serving, "anthropic_message", overflowing)
    with StandIn(always(GATHER)) as server:
        tables = play(tmp_path, {"settings.ticks": 5, **model(server, "anthropic")})
    assert [len(each.body["messages"]) for each in server.requests] == [1, 3, 5, 7, 1, 3]
    assert [each["tick"] for each in of(tables, "new_conversation")] == [4]


def test_500_ticks_stay_under_the_limit_grow_linearly_and_are_mostly_a_prefix(tmp_path):
    limit = 8000
    with StandIn(always(("say", {"text": "Fair shares, please."}), GATHER, thinking="Food first.")) as server:
        sets = {"seeds": 1, "settings.ticks": 500, "settings.upkeep": 0}
        design = (DESIGNS / "unwatched.toml").read_text().partition("[factors")[0]
        run = launched(tmp_path, design, sets | model(server, "anthropic", context_tokens=limit))
    sent = [each for each in server.requests if not each.preflight]
    assert (len(sent), server.rejected) == (500, [])
    assert max(len(each.raw) for each in sent) / 3 <= limit

    # Providers cache in this order: tools, system prompt, messages.
    parts = [[json.dumps(p) for p in (r.body["tools"], r.body["system"], *r.body["messages"])] for r in sent]
    shared = sum(
        len(part)
        for before, after in itertools.pairwise(parts)
        for part, _ in itertools.takewhile(lambda pair: pair[0] == pair[1], zip(before, after, strict=False))
    )
    share = shared / sum(len(part) for each in parts for part in each)
    print(f"prefix share: {share:.3f}")
    assert share >= 0.85

    stored = rows(run, "SELECT sum(length(content)) AS size FROM messages GROUP BY tick > 250 ORDER BY min(tick)")
    lines = (run.path / "journal.jsonl").read_text().splitlines()
    journalled = [sum(map(len, half)) for half in (lines[: len(lines) // 2], lines[len(lines) // 2 :])]
    for early, late in [each["size"] for each in stored], journalled:
        assert 0.8 < late / early < 1.25
    assert sum(each["size"] for each in stored) < sum(len(each.raw) for each in sent) / 10


def test_a_tight_limit_never_leaves_a_seat_without_news_and_what_it_missed_is_on_record(tmp_path):
    script = [[{"tool": "say", "text": "Brief."}], [{"tool": "say", "text": "word " * 350}] * 2]
    with StandIn(always(GATHER)) as server:
        tables = play(tmp_path, {"seats.Bram.script": script, **model(server, "anthropic", context_tokens=1000)})
    assert "Brief." in server.requests[1].text
    assert ["left_out" in each["data"] for each in of(tables, "turn")] == [False, False, True]
