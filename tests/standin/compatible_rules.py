"""What other providers' Chat Completions servers add to OpenAI's rules."""

from .rules import require
from .signatures import is_sealed

# The keys that a family accepts beyond OpenAI's own.
BODY_KEYS = {
    "openrouter": ("models", "provider", "reasoning", "top_k", "transforms", "usage"),
    "deepseek": ("thinking",),
}
ASSISTANT_KEYS = {"openrouter": ("reasoning", "reasoning_details"), "local": ("reasoning",)}
CALL_KEYS = {"gemini": ("extra_content",)}


def check(request, prefixes):
    family, previous = request.traits.family, None
    for position, message in enumerate(request.messages):
        where, role = f"messages.{position}", message["role"]
        if family == "mistral":
            require((previous, role) != ("tool", "user"), where, "Unexpected role 'user' after role 'tool'")
        elif role == "assistant" and family == "deepseek":
            require(
                request.thinking_off or message.get("reasoning_content") is not None,
                where,
                "The `reasoning_content` in the thinking mode must be passed back to the API.",
            )
        elif role == "assistant" and family == "openrouter":
            _check_reasoning_details(message, prefixes.mark(position), f"{where}.reasoning_details")
        elif role == "assistant" and family == "gemini":
            _check_thought_signatures(message, f"{where}.tool_calls")
        previous = role


def _check_reasoning_details(message, mark, where):
    details = message.get("reasoning_details") or []
    came_with_details = any(call["id"].endswith(mark) for call in message.get("tool_calls", ()))
    require(details or not came_with_details, where, "reasoning_details must be passed back with their tool calls")
    require(
        type(details) is list
        and all(type(each) is dict and is_sealed(each.get("signature"), each.get("text")) for each in details),
        where,
        "reasoning_details must be passed back unchanged",
    )


def _check_thought_signatures(message, where):
    for index, call in enumerate(message.get("tool_calls", ())):
        match call.get("extra_content"):
            case {"google": {"thought_signature": signature}}:
                valid = is_sealed(signature)
            case _:
                valid = False
        require(valid, f"{where}.{index}", "Function call is missing a valid thought_signature")
