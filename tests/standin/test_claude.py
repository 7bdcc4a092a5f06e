import anthropic
import pytest

from tests.standin import Reply
from tests.standin.samples import HELLO, RESULT, TEXT, TOOL, USE, assistant, user

OPUS, SONNET, HAIKU = "claude-opus-5-5", "claude-sonnet-5-5", "claude-haiku-5-5"
BUDGET = {"thinking": {"type": "enabled", "budget_tokens": 1024}}
DISABLED = {"thinking": {"type": "disabled"}}
BETWEEN = {"thinking": {"type": "between_tools"}}
FORCED = {"tool_choice": {"type": "any"}}


def continued(*blocks):
    return [HELLO, assistant(*blocks), user(RESULT | {"tool_use_id": blocks[-1]["id"]})]


def test_claude_5_thinks_unasked_and_bills_what_it_hides(server, claude):
    server.policy = lambda request: Reply([("say", {})])
    hidden, plain = claude(model=HAIKU), claude(model=HAIKU, **DISABLED)
    shown = claude(model=HAIKU, thinking={"type": "adaptive", "display": "summarized"})
    assert (hidden.content[0].thinking, [block.type for block in plain.content]) == ("", ["tool_use"])
    assert shown.content[0].thinking
    assert hidden.usage.output_tokens == shown.usage.output_tokens > plain.usage.output_tokens
    assert claude(model=HAIKU, messages=continued(*hidden.to_dict()["content"])).stop_reason == "tool_use"


@pytest.mark.parametrize(
    ("model", "changes", "complaint"),
    [
        *((model, BUDGET, "thinking.type.enabled") for model in (OPUS, SONNET, HAIKU)),
        *((model, DISABLED, "thinking.type.disabled") for model in (OPUS, SONNET)),
        *((model, FORCED, "forced tool use") for model in (OPUS, SONNET)),
        (OPUS, BETWEEN, "thinking.type.between_tools"),
        (HAIKU, DISABLED | {"output_config": {"effort": "max"}}, "needs thinking"),
    ],
)
def test_settings_that_a_model_refuses(claude, model, changes, complaint):
    with pytest.raises(anthropic.BadRequestError, match=complaint):
        claude(model=model, **changes)


@pytest.mark.parametrize(
    ("model", "changes"), [(SONNET, BETWEEN), (HAIKU, DISABLED), (HAIKU, FORCED), ("claude-sonnet-4-5", BUDGET)]
)
def test_settings_that_a_model_takes(claude, model, changes):
    assert claude(model=model, **changes).stop_reason == "tool_use"


@pytest.mark.parametrize("news", [[user(RESULT, TEXT)], [user(RESULT), HELLO]])
def test_text_after_a_tool_result_silences_only_claude(claude, news):
    messages = [HELLO, assistant(USE), *news]
    silent = claude(model="claude-sonnet-4-5", messages=messages)
    assert (silent.content, silent.stop_reason) == ([], "end_turn")
    assert claude(messages=messages).stop_reason == "tool_use"


@pytest.mark.parametrize(
    "changes", [{"system": "Use the scratchpad."}, {"tools": [TOOL | {"description": "Your private thoughts."}]}]
)
def test_claude_5_refuses_to_write_out_its_reasoning(claude, changes):
    refused = claude(model=HAIKU, **changes)
    assert (refused.stop_reason, refused.stop_details.category) == ("refusal", "reasoning_extraction")
    assert claude(model="claude-sonnet-4-5", **changes).stop_reason == "tool_use"


def test_split_thinking_must_be_kept_apart(server, claude):
    server.fault = lambda request: "split_thinking"
    first, blank, second, use = claude(model=HAIKU).to_dict()["content"]
    assert (first["type"], blank["text"].strip(), second["type"]) == ("thinking", "", "thinking")
    for kept in (first, TEXT, second, use), (first, use):
        assert claude(model=HAIKU, messages=continued(*kept)).stop_reason == "tool_use"
    for kept, complaint in (
        ((first, second, use), "cannot be modified"),
        ((first, blank, second, use), "non-whitespace"),
        ((second, use), "Invalid `signature`"),
    ):
        with pytest.raises(anthropic.BadRequestError, match=complaint):
            claude(model=HAIKU, messages=continued(*kept))
