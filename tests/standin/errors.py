"""Error responses in each API's shape."""

from typing import NamedTuple

from .wire import json_response


class Error(NamedTuple):
    status: int
    message: str
    anthropic_type: str
    openai_type: str = "invalid_request_error"
    openai_code: str | None = None
    anthropic_code: str | None = None
    retry_after: int | None = None


_RATE_LIMIT = Error(429, "Rate limit exceeded.", "rate_limit_error", "requests", "rate_limit_exceeded")

ERRORS = {
    "400": Error(400, "The request was refused as invalid.", "invalid_request_error"),
    "401": Error(401, "Incorrect API key provided: {key}", "authentication_error", openai_code="invalid_api_key"),
    "402": Error(402, "Your credit balance is too low.", "billing_error", "billing_error"),
    "403": Error(403, "Your API key may not use this resource.", "permission_error", "permission_error"),
    "404": Error(404, "model: {model}", "not_found_error", openai_code="model_not_found"),
    "408": Error(408, "The request timed out.", "timeout_error", "timeout_error"),
    "409": Error(409, "The request conflicts with another.", "conflict_error", "conflict_error"),
    "429": _RATE_LIMIT._replace(retry_after=0),
    "500": Error(500, "Internal server error.", "api_error", "server_error"),
    "529": Error(529, "Overloaded.", "overloaded_error", "server_error"),
    "long_retry_after": _RATE_LIMIT._replace(retry_after=14 * 24 * 3600),
    "spend_limit": Error(
        429,
        "You have reached your monthly usage threshold.",
        "rate_limit_error",
        "insufficient_quota",
        "insufficient_quota",
        "enforced_spend_limit_reached",
    ),
}

ERRORS_IN_200 = {
    "error_in_200": {"code": 502, "message": "The upstream provider returned an error."},
    "error_in_200_402": {"code": 402, "message": "Insufficient credits."},
}

_OVERFLOWS = {
    "anthropic": "prompt is too long: {tokens} tokens > {window} maximum",
    "openai": (
        "This model's maximum context length is {window} tokens. However, your messages resulted in {tokens} tokens. "
        "Please reduce the length of the messages."
    ),
    "responses": "Your input exceeds the context window of this model. Please adjust your input and try again.",
}


def overflow_response(request, tokens, window):
    message = _OVERFLOWS[request.api].format(tokens=tokens, window=window)
    param = "input" if request.api == "responses" else "messages"
    return error_response(request, "400", message, param, code="context_length_exceeded")


def tool_use_failed_response(request):
    """Groq's answer when the model writes a malformed call."""
    message = "Failed to call a function. Please adjust your prompt. See 'failed_generation' for more details."
    written = f'<function={next(iter(request.tools), "act")}>{{"text": </function>'
    return error_response(request, "400", message, code="tool_use_failed", failed_generation=written)


def error_response(request, name, message=None, param=None, **openai_fields):
    error = ERRORS[name]
    message = message or error.message.format(key=request.key, model=request.model)
    headers = {} if error.retry_after is None else {"retry-after": error.retry_after}
    if request.api != "anthropic":
        inner = {"message": message, "type": error.openai_type, "param": param, "code": error.openai_code}
        return json_response(error.status, {"error": inner | openai_fields}, headers)
    inner = {"type": error.anthropic_type, "message": message}
    if error.anthropic_code:
        inner["details"] = {"error_code": error.anthropic_code}
    body = {"type": "error", "error": inner, "request_id": f"req_{request.digest[:24]}"}
    return json_response(error.status, body, headers)
