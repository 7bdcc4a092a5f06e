import openai
import pytest

from tests.standin import Reply, Usage
from tests.standin.samples import HELLO

PRICE = {"input": 4, "output": 20, "cache_read": 0.4}
LONG = {"role": "user", "content": "word " * 1000}
LONGER = [LONG, {"role": "assistant", "content": "Yes."}, HELLO]


def test_gpt_6_reports_cache_writes_and_bills_a_quarter_more_for_them(server, responses):
    first, second = (responses(model="gpt-6-sol", input=each).usage for each in ([LONG], LONGER))
    assert first.input_tokens_details.cache_write_tokens == second.input_tokens_details.cached_tokens > 1000
    assert second.input_tokens_details.cache_write_tokens == second.input_tokens - first.input_tokens
    expected = second.input_tokens * 5 + first.input_tokens * 0.4 + (first.output_tokens + second.output_tokens) * 20
    assert server.bill(PRICE) == pytest.approx(expected / 1e6)
    assert responses(model="gpt-5.5", input=[LONG]).usage.input_tokens_details.cache_write_tokens == 0


def test_chat_reports_cache_writes_too(gpt):
    cap = {"max_tokens": openai.omit, "max_completion_tokens": 99}
    usage = gpt(model="gpt-5.6", messages=[LONG], reasoning_effort="none", **cap).usage
    assert usage.prompt_tokens_details.cache_write_tokens == usage.prompt_tokens
    assert usage.completion_tokens_details.reasoning_tokens == 0


def test_the_bill_holds_a_preflight_and_needs_no_kept_requests(server, claude):
    server.keep = False
    usage = claude(system="This is a connection test.", cache_control={"type": "ephemeral"}).usage
    assert server.bill(PRICE) == pytest.approx((usage.cache_creation_input_tokens * 5 + usage.output_tokens * 20) / 1e6)
    assert server.billed == []


def test_gemini_counts_thinking_only_in_the_total(server, gpt):
    server.policy = lambda request: Reply(text="Yes.")
    usage = gpt(model="gemini-3").usage
    true = server.billed[0].usage
    assert usage.total_tokens - usage.prompt_tokens - usage.completion_tokens == true.thinking > 0
    assert (usage.completion_tokens_details, true.output) == (None, usage.completion_tokens + true.thinking)


def test_usage_that_is_not_reported_is_still_billed(server, ask):
    faults = iter([None, "no_usage", "zero_usage"])
    server.fault = lambda request: next(faults)
    _, missing, zero = ask(), ask(), ask()
    assert missing.usage is None
    assert {value for value in zero.usage.to_dict().values() if isinstance(value, int)} == {0}
    true = server.billed[0].usage
    assert [each[1:] for each in server.billed] == [(true, True), (true, False), (true, False)]
    assert server.bill(PRICE) == pytest.approx(3 * (true.input * 4 + true.output * 20) / 1e6)


def test_a_clipping_server_reports_at_most_its_window(server, gpt):
    server.clip = 500
    short, *long = (gpt(messages=each).usage for each in ([HELLO], [LONG], LONGER))
    assert short.prompt_tokens < 500
    assert [each.prompt_tokens for each in long] == [500, 500]
    assert long[1].prompt_tokens_details.cached_tokens <= 500


def test_a_policys_own_body_is_sent_as_it_is_and_billed_as_it_states(server, gpt):
    stated = {"id": "odd", "usage": {"prompt_tokens": 7, "completion_tokens": 3}}
    for body in stated, {"id": "odd"}, {"error": {"code": 500}}:
        server.policy = lambda request, body=body: body
        assert gpt().to_dict() == body
    assert [each.reported for each in server.billed] == [True, False]
    assert server.billed[0].usage == Usage(input=7, output=3)
