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


def error_response(request, name, message=None, param=None):
    error = ERRORS[name]
    message = message or error.message.format(key=request.key, model=request.model)
    headers = {} if error.retry_after is None else {"retry-after": error.retry_after}
    if request.api == "openai":
        inner = {"message": message, "type": error.openai_type, "param": param, "code": error.openai_code}
        return json_response(error.status, {"error": inner}, headers)
    inner = {"type": error.anthropic_type, "message": message}
    if error.anthropic_code:
        inner["details"] = {"error_code": error.anthropic_code}
    body = {"type": "error", "error": inner, "request_id": f"req_{request.digest[:24]}"}
    return json_response(error.status, body, headers)
