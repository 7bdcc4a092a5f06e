import anthropic
import openai
import pytest

from tests.standin.samples import HELLO, STATUS_ERRORS, TEXT, TOOL, assistant

SPOKE = {"role": "assistant", "content": "No."}
PREFLIGHT = "This is a connection test. Call a tool."


def test_a_refusal_shows_in_each_apis_own_way(server, claude, responses):
    server.fault = lambda request: "refusal"
    assert claude().stop_details.category == "general_harms"
    assert responses().output[1].content[0].type == "refusal"


@pytest.mark.parametrize(("client", "key"), [("claude", "messages"), ("gpt", "messages"), ("responses", "input")])
def test_a_conversation_is_refused_for_as_long_as_it_holds_a_refused_turn(server, request, client, key):
    def refused(*messages):
        request.getfixturevalue(client)(**{key: list(messages)})
        return server.requests[-1].refusal is not None

    server.fault = lambda request: "refusal"
    assert refused(HELLO)
    server.fault = None
    assert refused(HELLO, SPOKE, HELLO)
    assert not refused(HELLO, HELLO)
    assert not refused(HELLO, HELLO, SPOKE, HELLO)


def test_a_refused_request_that_is_answered_on_a_retry_can_go_on(server, claude):
    faults = iter(["refusal", None, None])
    server.fault = lambda request: next(faults)
    replies = claude(), claude(), claude(messages=[HELLO, assistant(TEXT), HELLO])
    assert [each.stop_reason for each in replies] == ["refusal", "tool_use", "tool_use"]


@pytest.mark.parametrize(("fault", "code"), [("error_in_200", 502), ("error_in_200_402", 402)])
def test_a_200_may_hold_an_error(server, ask, fault, code):
    server.fault = lambda request: fault
    body = ask().to_dict(warnings=False)
    assert (list(body), body["error"]["code"], server.billed) == (["error"], code, [])


def test_a_reply_may_finish_in_an_error(server, claude, gpt, responses):
    server.fault = lambda request: "finish_error"
    choice, response = gpt().choices[0], responses()
    assert (choice.finish_reason, choice.error["code"]) == ("error", 502)
    assert (response.status, response.error.code) == ("failed", "server_error")
    assert (claude().type, server.billed) == ("error", [])


def test_groq_answers_a_malformed_call_with_a_400(server, gpt):
    server.fault = lambda request: "tool_use_failed"
    with pytest.raises(openai.BadRequestError) as caught:
        gpt()
    assert (caught.value.code, server.rejected) == ("tool_use_failed", [])
    assert "say" in caught.value.body["failed_generation"]


@pytest.mark.parametrize(
    ("client", "words"),
    [("claude", "prompt is too long"), ("gpt", "context_length_exceeded"), ("responses", "context_length_exceeded")],
)
def test_an_input_past_the_window_overflows(server, request, client, words):
    ask = request.getfixturevalue(client)
    ask()
    server.window = server.billed[0].usage.prompt
    ask()
    server.window -= 1
    with pytest.raises(STATUS_ERRORS, match="400") as caught:
        ask()
    assert words in caught.value.response.text
    assert ([each.overflowed for each in server.requests], server.rejected) == ([False, False, True], [])


def test_a_preflight_calls_wait_or_answers_in_json_and_obeys_the_rules(server, claude, responses):
    server.policy = None
    thought, use = claude(model="claude-opus-5-5", system=PREFLIGHT, tools=[TOOL, TOOL | {"name": "wait"}]).content
    assert (thought.type, use.name, use.input) == ("thinking", "wait", {})
    assert responses(instructions=PREFLIGHT, tools=openai.omit).output_text == '{"ok": true}'
    with pytest.raises(anthropic.BadRequestError, match="not supported"):
        claude(model="claude-opus-5-5", system=PREFLIGHT, thinking={"type": "disabled"})
