import openai
import pytest

from tests.standin.samples import ANSWER, CALL, HELLO, calling

CAP = {"max_tokens": openai.omit, "max_completion_tokens": 2000}
NO_TOOLS = CAP | {"tools": openai.omit}


def continued(message):
    return [HELLO, message, ANSWER | {"tool_call_id": message["tool_calls"][0]["id"]}]


@pytest.mark.parametrize(
    ("model", "changes", "complaint"),
    [
        *((model, CAP, "use /v1/responses") for model in ("gpt-5.6", "gpt-6-luna", "gpt-6-astra")),
        *((model, CAP | {"reasoning_effort": "low"}, "use /v1/responses") for model in ("gpt-5.4", "gpt-5.5")),
        *(
            (model, NO_TOOLS | {"reasoning_effort": effort}, "Unsupported value")
            for model in ("gpt-6-astra", "gpt-6.1-sol", "gpt-6.2-sol", "gpt-6.3-astra")
            for effort in ("none", "minimal")
        ),
        ("gpt-6-sol", NO_TOOLS | {"reasoning_effort": "max"}, "Unsupported value"),
        ("gpt-6-sol", NO_TOOLS | {"temperature": 0.5}, "'temperature' is not supported"),
        ("gpt-6-sol", {"reasoning_effort": "none"}, "Use 'max_completion_tokens'"),
        ("azure-mine", {}, "Use 'max_completion_tokens'"),
        ("stand-in", {"extra_body": {"top_k": 5}}, "top_k: Extra"),
        ("mistral-large", {"messages": [HELLO, calling(CALL), ANSWER, HELLO]}, "role 'user' after role 'tool'"),
    ],
)
def test_requests_that_a_model_refuses(gpt, model, changes, complaint):
    with pytest.raises(openai.BadRequestError, match=complaint):
        gpt(model=model, **changes)


@pytest.mark.parametrize(
    ("model", "changes"),
    [
        ("gpt-6-sol", CAP | {"reasoning_effort": "none", "temperature": 0.5}),
        ("gpt-5.5", CAP),
        ("gpt-5.4", CAP | {"temperature": 0.5}),
        ("azure-mine", CAP),
        ("local-smol", {"extra_body": {"top_k": 5}}),
        ("mistral-large", {"messages": [HELLO, calling(CALL), ANSWER]}),
    ],
)
def test_requests_that_a_model_takes(gpt, model, changes):
    assert gpt(model=model, **changes).choices[0].finish_reason == "tool_calls"


def test_an_alias_is_served_under_its_full_name(gpt, responses):
    assert gpt(model="gpt-5.6", **NO_TOOLS).model == responses(model="gpt-5.6").model == "gpt-5.6-sol"


@pytest.mark.parametrize(("model", "key"), [("deepseek-v4", "reasoning_content"), ("org/name", "reasoning_details")])
def test_reasoning_must_come_back(gpt, model, key):
    message = gpt(model=model).choices[0].message.to_dict()
    assert gpt(model=model, messages=continued(message)).choices[0].finish_reason == "tool_calls"
    del message[key]
    with pytest.raises(openai.BadRequestError, match=f"{key}.*passed back"):
        gpt(model=model, messages=continued(message))


def test_reasoning_details_may_not_be_edited(gpt):
    message = gpt(model="org/name").choices[0].message.to_dict()
    message["reasoning_details"][0]["text"] = "edited"
    with pytest.raises(openai.BadRequestError, match="unchanged"):
        gpt(model="org/name", messages=continued(message))


def test_gemini_wants_each_calls_signature_back(gpt):
    message = gpt(model="gemini-3").choices[0].message.to_dict()
    assert gpt(model="gemini-3", messages=continued(message)).choices[0].finish_reason == "tool_calls"
    for call in CALL, CALL | {"extra_content": {"google": {"thought_signature": "made up"}}}:
        with pytest.raises(openai.BadRequestError, match="thought_signature"):
            gpt(model="gemini-3", messages=continued(calling(call)))
