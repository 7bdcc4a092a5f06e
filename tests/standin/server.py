"""The stand-in: takes a request through the key, the rules, the fault and the policy."""

import json

from . import anthropic_rules, openai_rules
from .errors import ERRORS, error_response
from .exchange import Reply, Request
from .faults import FAULTS, KNOWN, spoil
from .prefixes import Prefixes, PromptCache
from .replies import anthropic_message, openai_completion
from .rules import InvalidRequestError, require
from .wire import Listener, client_waits, json_response, response

_APIS = {"/v1/messages": "anthropic", "/v1/chat/completions": "openai"}
_HANG_SECONDS = 30


class StandIn:
    """`policy`, `fault` and a callable `latency` run on the server's thread, so they must not block.

    If one of them raises, the client gets a 400 and the `with` block raises the same error as it ends.
    """

    def __init__(self, policy, fault=None, latency=0.0, key=None, serve_as=None, keep=True):
        self.policy = policy
        self.fault = fault
        self.latency = latency
        self.key = key
        self.serve_as = serve_as
        self.keep = keep
        self.requests = []
        self.rejected = []
        self.count = 0
        self.peak = 0
        self._in_flight = 0
        self._cache = PromptCache()
        self._crash = None

    def __enter__(self):
        self._listener = Listener(self._handle)
        self.url = f"http://127.0.0.1:{self._listener.port}"
        return self

    def __exit__(self, *_):
        self._listener.close()
        if self._crash:
            raise self._crash

    async def _handle(self, method, path, headers, raw, reader):
        if method != "POST" or path not in _APIS:
            error = {"type": "not_found_error", "message": f"No route for {method} {path}"}
            return json_response(404, {"type": "error", "error": error})
        request = Request(_APIS[path], raw, _parse(raw), headers)
        self.count += 1
        if self.keep:
            self.requests.append(request)
        self._in_flight += 1
        self.peak = max(self.peak, self._in_flight)
        try:
            return await self._answer(request, reader)
        except ConnectionError:
            return None
        except Exception as crash:  # noqa: BLE001 (raised again by __exit__)
            # A 500 or a dropped connection would be retried, and pass for an injected fault.
            self._crash = self._crash or crash
            return error_response(request, "400", f"the stand-in crashed: {crash!r}")
        finally:
            self._in_flight -= 1

    async def _answer(self, request, reader):
        prefixes = Prefixes(request)
        if refusal := self._refuse(request, prefixes):
            return refusal
        if self.fault:
            request.fault = self.fault(request)
            if request.fault is not None and request.fault not in KNOWN:
                raise ValueError(f"unknown fault {request.fault!r}: use one of {sorted(KNOWN)}")
        delay = self.latency(request) if callable(self.latency) else self.latency
        if request.fault == "hang":
            delay = _HANG_SECONDS
        if delay > 0 and not await client_waits(reader, delay):
            return None
        match request.fault:
            case "drop" | "hang":
                return None
            case "html":
                return response(200, b"<html><body>Please sign in to the network.</body></html>", "text/html")
            case "not_message":
                return json_response(200, {"status": "ok"})
            case name if name in ERRORS:
                return error_response(request, name)
        return json_response(200, self._reply(request, prefixes))

    def _refuse(self, request, prefixes):
        if self.key is not None and request.key != self.key:
            return error_response(request, "401")
        if "unknown" in str(request.model):
            return error_response(request, "404")
        try:
            require(request.body, "body", "The request body should be a non-empty, valid JSON object")
            if request.api == "anthropic":
                anthropic_rules.check(request, prefixes)
            else:
                openai_rules.check(request)
        except InvalidRequestError as invalid:
            self.rejected.append(str(invalid))
            return error_response(request, "400", str(invalid), invalid.where)
        return None

    def _reply(self, request, prefixes):
        # Draws made by `fault` or `latency` must not change what the policy plays.
        request.rewind_rng()
        reply = _preflight_reply(request) if request.preflight else self.policy(request)
        if request.fault in FAULTS["bad_call"]:
            reply = spoil(request, reply)
        render = anthropic_message if request.api == "anthropic" else openai_completion
        body = render(request, reply, self.serve_as or request.model, prefixes, self._cache)
        if request.fault == "no_usage":
            del body["usage"]
        return body


def _preflight_reply(request):
    if not request.tools:
        return Reply(text='{"ok": true}')
    return Reply([("wait" if "wait" in request.tools else request.tools[0], {})])


def _parse(raw):
    try:
        body = json.loads(raw, parse_constant=_refuse_constant)
    except ValueError:
        return {}
    return body if isinstance(body, dict) else {}


def _refuse_constant(name):
    raise ValueError(f"{name} is not JSON")
