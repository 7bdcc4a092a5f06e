"""The one place where money is spent: reserve, send, journal, settle."""

import asyncio
import random
import time
from collections import Counter
from pathlib import Path
from typing import Any, NoReturn, Protocol

import structlog

from agents.config import Model
from agents.models.conversation import Request
from agents.providers import dialect_for
from agents.providers.dialect import NotAMessage, Receipt
from agents.providers.faults import Fault, fault_within
from agents.providers.transport import Transport
from probes.inference import prices
from probes.inference.limiter import LaunchStopped, RequestLimiter
from probes.inference.logs import log
from probes.inference.monitor import LaunchMonitor
from probes.inference.replies import EpisodeFailed, JournalledReplies, Live
from world.schema.bodies import inspect_body
from world.schema.design import now
from world.schema.journal import Answers, Mark

FIRST_WAIT = 0.5
LONGEST_WAIT = 60.0  # a server may ask for weeks


class Journal(Protocol):
    """What a coordinator needs of a run's journal. Amounts are nano-dollars."""

    path: Path
    settled: int
    unpriced: dict[str, list[list[int]]]
    last_id: int

    @property
    def reserved(self) -> int: ...

    def mark(self) -> Mark: ...

    def answers(self, episode: str, of_judges: bool = False) -> Answers: ...

    def append(self, record: dict[str, Any]) -> None: ...

    def sync(self) -> None: ...


def endpoint(model: Model) -> tuple[str | None, ...]:
    return model.provider, model.api, model.base_url, model.api_key_env


def _receipt(model: Model, body: Any) -> tuple[Receipt, Fault | None]:
    """What a 200 says of its own cost, and the fault if it holds no usable message."""
    try:
        return dialect_for(model).receipt(body).believable(), fault_within(body)
    except NotAMessage:
        no_message = Fault("transient", "HTTP 200, but no message", status=200, maybe_billed=True)
        return Receipt(None, None), fault_within(body) or no_message


class Coordinator:
    """Holds the journal, the budget and the keys. Episodes reach it through their `replies`, from any process."""

    def __init__(
        self, journal: Journal, limiter: RequestLimiter, transports: dict[tuple[str | None, ...], Transport]
    ) -> None:
        self.journal, self.limiter = journal, limiter
        self.monitor = LaunchMonitor(self.stop)
        self._transports = transports
        self._stopped = asyncio.Event()
        self._overruns: Counter[str] = Counter()  # what is reserved on top, for a server that ignores the cap

    def replies(self, episode: str, live: Live | None = None) -> JournalledReplies:
        """An episode's source of replies: the journal as far as that goes, and the providers from there on."""
        return JournalledReplies(self.journal.answers(episode), self.ask, live, episode, self.monitor.turn)

    def judges_replies(self, episode: str) -> JournalledReplies:
        """Likewise, for those who judge an episode."""
        return JournalledReplies(self.journal.answers(episode, of_judges=True), self.ask)

    def stop(self, reason: str) -> None:
        self.limiter.stop(reason)
        self._stopped.set()

    def write(self, record: dict[str, Any]) -> None:
        try:
            self.journal.append(record)
        except OSError as error:
            self._cannot_write(error)

    async def _sync(self) -> None:
        try:
            await asyncio.to_thread(self.journal.sync)
        except OSError as error:
            self._cannot_write(error)

    def _cannot_write(self, error: OSError) -> NoReturn:
        self.stop(f"{self.journal.path} cannot be written: {error.strerror}. Make room, and launch again")
        raise LaunchStopped from None

    async def ask(self, request: Request) -> Any:
        """The answer to a request, after bounded retries. Raises `EpisodeFailed` or `LaunchStopped`."""
        key = request.key
        with structlog.contextvars.bound_contextvars(episode=key.episode, seat=key.seat, tick=key.tick):
            return await self._ask_with_retries(request)

    async def _ask_with_retries(self, request: Request) -> Any:
        key, model = request.key, request.model
        for tries in range(1, model.retries + 2):
            try:
                return await self._exchange(request)
            except Fault as fault:
                if fault.scope == "launch":
                    self.stop(f"{model.model}: {fault}")
                    raise LaunchStopped from fault
                if fault.scope == "turn":  # it would come back on every resume, so it is journalled like a reply
                    log.debug("request turned down", cause=fault.cause, fault=str(fault))
                    body = [fault.cause, str(fault)]
                    self.write({"kind": "input", "key": key, "digest": request.digest, "body": body})
                    return body
                unreachable = key.episode is None and tries > 2 and fault.status is None and not fault.maybe_billed
                if fault.scope == "episode" or tries > model.retries or unreachable:
                    after = f", after {tries} tries" if tries > 1 else ""
                    if request.optional:
                        given_up = {"key": key, "digest": request.digest, "body": None, "error": f"{fault}{after}"}
                        self.write({"kind": "input", **given_up})
                        return None
                    raise EpisodeFailed(
                        f"{model.model} for {key.seat} at tick {key.tick}: {fault}{after}", fault
                    ) from None
                wait = FIRST_WAIT * 2 ** (tries - 1) * random.uniform(0.5, 1)
                wait = min(max(wait, fault.wait or 0), LONGEST_WAIT)
                log.warning("retrying", fault=str(fault), wait=round(wait, 2))
                await self._pause(wait)
        raise AssertionError("the last try returns or raises")

    async def _pause(self, seconds: float) -> None:
        try:
            await asyncio.wait_for(self._stopped.wait(), seconds)
        except TimeoutError:
            return

    async def _exchange(self, request: Request) -> Any:
        """One try. It holds its slot and its reserve until its outcome is in the journal."""
        model, limiter = request.model, self.limiter
        worst = prices.worst_case(model, request.most_input, request.max_tokens)
        reserve = worst and worst + self._overruns[model.model]
        ticket = await limiter.enter(reserve or 0)
        released, settled = reserve or 0, 0
        try:
            entry: dict[str, Any] = {"id": self.journal.last_id + 1, "key": request.key, "model": model.model}
            self.write({"kind": "reserve", **entry, "reserved": reserve, "at": now()})
            released, started = 0, time.monotonic()  # from here on it may be billed
            receipt, fault = Receipt(None, None), None
            try:
                sent, body = await self._transports[endpoint(model)].send(request.body(), model.timeout)
                receipt, fault = _receipt(model, body)
            except Fault as raised:
                fault = raised
            usage = receipt.usage
            cost = prices.cost(model, usage) if usage else 0
            keeps_reserve = usage is None and (fault is None or fault.maybe_billed)
            entry |= {"settled": cost, "keeps_reserve": keeps_reserve, "usage": usage}
            entry["seconds"] = round(time.monotonic() - started, 3)
            if fault:
                self.write({"kind": "fault", **entry, "error": str(fault)})
            else:
                params, digest = (request.params, request.digest) if sent is None else inspect_body(sent)
                entry |= {"clipped": True} if self.monitor.reply(request, receipt) else {}
                self.write(
                    {
                        "kind": "reply",
                        **entry,
                        "params": params,
                        "digest": digest,
                        "served": receipt.served,
                        "body": body,
                    }
                )
            released, settled = 0 if keeps_reserve else reserve or 0, cost or 0
            if fault:
                if fault.status in (429, 529):
                    limiter.back_off(ticket)
                raise fault
            if worst and settled - worst > self._overruns[model.model] and request.key.episode:
                self._overruns[model.model] = settled - worst
                log.warning(
                    "a reply cost more than its cap allows, so this server can pass the budget",
                    model=model.model,
                    max_tokens=request.max_tokens,
                    usage=usage,
                )
            if sent is not None:
                await self._sync()
            limiter.recover()
            return body
        finally:
            limiter.leave(released, settled)
