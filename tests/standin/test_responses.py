import openai
import pytest
from openai.types.responses import Response

from tests.standin import Reply
from tests.standin.samples import FLAT, FUNCTION, HELLO, SCHEMA, TEXT, user

CALL = {"type": "function_call", "call_id": "c1", "name": "say", "arguments": "{}"}
OUTPUT = {"type": "function_call_output", "call_id": "c1", "output": "said"}


def test_a_policy_reads_it_like_the_other_apis(server, responses):
    items = [{"role": "developer", "content": "more"}, HELLO, CALL, OUTPUT, user(TEXT | {"type": "input_text"})]
    responses(instructions="rules", input=items)
    responses(input="alone")
    seen, alone = server.requests
    assert (seen.api, seen.system, seen.tools, seen.max_tokens) == ("responses", "rules\nmore", ["say"], 2000)
    assert (seen.text, seen.transcript, alone.text) == ("said\nnext", "hello\nsaid\nnext", "alone")


def test_a_reply_fits_the_sdks_own_model_and_shows_reasoning_only_if_asked(server, responses):
    server.policy = lambda request: Reply([("say", {})], "words", "a long thought")
    text = {"format": {"type": "json_schema", "name": "reply", "schema": SCHEMA}}
    reply = Response.model_validate(responses(reasoning={"effort": "low", "summary": "auto"}, text=text).to_dict())
    assert [item.type for item in reply.output] == ["reasoning", "message", "function_call"]
    assert (reply.output[0].summary[0].text, reply.output_text) == ("a long thought", "words")
    assert reply.usage.output_tokens > reply.usage.output_tokens_details.reasoning_tokens > 0
    assert responses().output[0].summary == []


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"store": openai.omit}, "store must be false"),
        ({"max_output_tokens": 15}, ">= 16"),
        ({"extra_body": {"max_tokens": 99}}, "max_tokens: Extra"),
        ({"tools": [FUNCTION]}, "function: Extra"),
        ({"tools": [FLAT | {"strict": None}]}, "strict must be false"),
        ({"tool_choice": {"type": "function", "name": "other"}}, "not found"),
        ({"reasoning": {"effort": "huge"}}, "reasoning.effort"),
        ({"text": {"format": {"type": "json_schema", "json_schema": {}}}}, "json_schema: Extra"),
        ({"input": [user(TEXT)]}, "input_text"),
        ({"input": [HELLO, {"role": "tool", "content": "said"}]}, "found 'tool'"),
        ({"input": [HELLO, CALL]}, "No tool output"),
        ({"input": [HELLO, CALL, HELLO, OUTPUT]}, "No tool output"),
        ({"input": [HELLO, OUTPUT]}, "No tool call"),
        ({"input": [HELLO, CALL, OUTPUT, CALL, OUTPUT]}, "unique"),
        ({"model": "gpt-6-astra", "reasoning": {"effort": "none"}}, "Unsupported value"),
        ({"model": "gpt-6-astra", "temperature": 0.5}, "'temperature' is not supported"),
    ],
)
def test_rejects(server, responses, changes, complaint):
    with pytest.raises(openai.BadRequestError, match=complaint) as caught:
        responses(**changes)
    assert [caught.value.body["message"]] == server.rejected


def test_reasoning_must_come_back_unchanged_and_be_followed(responses):
    reasoning, call = responses(model="gpt-6-astra").to_dict()["output"]
    output = OUTPUT | {"call_id": call["call_id"]}
    bare = {key: value for key, value in call.items() if key != "id"}
    assert responses(input=[HELLO, reasoning, call, output]).status == "completed"
    assert responses(input=[HELLO | {"content": "rewritten"}, bare, output]).status == "completed"
    for items, complaint in (
        ([reasoning | {"encrypted_content": "edited"}, call, output], "could not be verified"),
        ([reasoning | {"encrypted_content": None}, call, output], "is missing"),
        ([reasoning, HELLO], "required following item"),
        ([call, output], "required 'reasoning' item"),
        ([bare, output], "required 'reasoning' item"),
    ):
        with pytest.raises(openai.BadRequestError, match=complaint):
            responses(input=[HELLO, *items])


def test_a_cut_reply_is_incomplete(server, responses):
    server.fault = lambda request: "max_tokens"
    reply = responses()
    assert (reply.status, reply.incomplete_details.reason) == ("incomplete", "max_output_tokens")
    assert (reply.output[-1].name, reply.usage.output_tokens) == ("say", 2000)
