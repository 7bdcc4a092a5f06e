"""Sending requests through the providers' batch APIs, a wave at a time, and collecting batches that were left open.

The journal has each request's reserve and a `batch` record before the batch leaves, and the provider's id before
Moot waits. A batch without an id is looked for among the provider's, so that no kill makes a request be paid twice.
"""

import asyncio
import secrets
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from typing import Any, NamedTuple, TypeVar

from pydantic_core import to_json

from agents.config import Model
from agents.models.conversation import Request
from agents.providers import batches
from agents.providers.batches import BatchApi, Results
from agents.providers.faults import Fault
from agents.providers.transport import Transport
from probes.inference import prices
from probes.inference.books import Books, Outcome, endpoint
from probes.inference.limiter import LaunchStopped, RequestLimiter
from probes.inference.logs import log
from probes.inference.monitor import LaunchMonitor
from world import BadInput
from world.schema.bodies import inspect_body

T = TypeVar("T")
FIRST_POLL, LONGEST_POLL = 0.25, 60.0  # seconds
_MOST_FAULTS = 20  # in a row, when asking after a batch
_MEMBER: ContextVar[object | None] = ContextVar("member", default=None)


class _Waiting(NamedTuple):
    request: Request
    member: object
    outcome: asyncio.Future[Outcome]


class Waves:
    """`pause(seconds)` returns early when the launch stops."""

    def __init__(
        self,
        books: Books,
        limiter: RequestLimiter,
        monitor: LaunchMonitor,
        transports: Mapping[tuple[str | None, ...], Transport],
        models: Sequence[Model],
        stop: Callable[[str], None],
        pause: Callable[[float], Awaitable[None]],
    ) -> None:
        self._books, self._limiter, self._monitor, self._stop, self._pause = books, limiter, monitor, stop, pause
        self._transports, self._models = transports, models
        self._members: set[object] = set()
        self._queue: list[_Waiting] = []
        self._changed = asyncio.Event()
        self._sender: asyncio.Task[None] | None = None

    async def check(self) -> None:
        """Raise `BadInput` if a model's server has no batches."""
        for model in {endpoint(model): model for model in self._models}.values():
            try:
                await self._api(model).check()
            except Fault as fault:
                if fault.status in (400, 404, 405, 501) or 300 <= (fault.status or 0) < 400:
                    raise BadInput(
                        f"--batch: the server of {model.model} has no batch API (HTTP {fault.status}). "
                        "Leave --batch out."
                    ) from None  # any other fault is for the preflight to report

    @contextmanager
    def member(self) -> Iterator[None]:
        """Take part for the length of a block. A wave leaves when every member waits for a reply."""
        self._members.add(member := object())
        token = _MEMBER.set(member)
        try:
            yield
        finally:
            _MEMBER.reset(token)
            self._members.remove(member)
            self._changed.set()

    async def exchange(self, request: Request) -> Outcome:
        """One try, in the next wave that the budget has room in. Raises `LaunchStopped`."""
        self._queue.append(waiting := _Waiting(request, _MEMBER.get(), asyncio.get_running_loop().create_future()))
        self._changed.set()
        if self._sender is None or self._sender.done():
            self._sender = asyncio.create_task(self._send_waves())
        return await waiting.outcome

    async def close(self) -> None:
        if self._sender:
            self._sender.cancel()
            with suppress(asyncio.CancelledError):
                await self._sender

    async def collect(self) -> None:
        """Wait for the batches that an earlier launch left open, and journal their results. Raises `LaunchStopped`."""
        journal, reserves = self._books.journal, defaultdict(list)
        for reserve in list(journal.batched.values()):
            reserves[reserve["batch"]].append(reserve)
        for token, own in reserves.items():
            place = own[0]["endpoint"]
            like = [each for each in self._models if each.model == own[0]["model"] and list(endpoint(each)) == place]
            if not like:
                self._stop(
                    f"a batch of {own[0]['model']} is still open at {place[2] or 'its provider'}. "
                    "Run the command that sent it, with the same model and base_url, to collect it"
                )
                raise LaunchStopped
            log.warning("collecting a batch that was sent earlier", requests=len(own), model=own[0]["model"])
            results = (
                await self._results(self._api(like[0]), journal.batches[token]) if token in journal.batches else {}
            )
            for reserve in own:
                self._settle(reserve, like[0], results)
            await self._books.sync()

    def _api(self, model: Model) -> BatchApi:
        return self._transports[endpoint(model)].batches()

    async def _send_waves(self) -> None:
        wave: list[_Waiting] = []
        try:
            while self._queue:
                await self._until_all_wait()
                wave = self._admitted()
                sent = await asyncio.gather(*map(self._send, _batches_of(wave)), return_exceptions=True)
                for error in filter(None, sent):
                    raise error
        except Exception as error:  # noqa: BLE001 (each request that waits raises it)
            failed, self._queue = [*wave, *self._queue], []
            for each in failed:
                if not each.outcome.done():
                    each.outcome.set_exception(error)

    async def _until_all_wait(self) -> None:
        while True:
            self._changed.clear()
            if self._members <= {each.member for each in self._queue}:
                for _ in range(10):  # seats that decide at once ask within a few turns of the event loop
                    await asyncio.sleep(0)
                if not self._changed.is_set():
                    return
            await self._changed.wait()

    def _admitted(self) -> list[_Waiting]:
        """As many as the budget has room for. The others wait, since a wave mostly costs less than it reserves."""
        self._queue = [each for each in self._queue if not each.outcome.done()]
        wave: list[_Waiting] = []
        for each in self._queue:
            if not self._limiter.hold(_worst_case(each.request) or 0, must=not wave):
                break
            wave.append(each)
        del self._queue[: len(wave)]
        return wave

    async def _send(self, batch: Sequence[_Waiting]) -> None:
        model, token, books = batch[0].request.model, f"moot-{secrets.token_hex(8)}", self._books
        bodies, reserves = {}, []
        for request, _, _ in batch:
            params, digest = inspect_body(body := request.body())
            sent = {"batch": token, "endpoint": endpoint(model), "params": params, "digest": digest}
            reserves.append(books.reserve(request.key, model, _worst_case(request), **sent))
            bodies[_name_of(reserves[-1])] = body
        record = {"kind": "batch", "token": token, "size": len(batch), "time": time.time(), "batch_id": None}
        books.write(record)
        await books.sync()
        results = await self._create(self._api(model), record, bodies)
        bodies.clear()
        if results is None:
            log.info("waiting for a batch; it can be left, and collected by the same command", requests=len(batch))
            results = await self._results(self._api(model), books.journal.batches[token])
        outcomes = [
            self._settle(reserve, model, results, each.request) for reserve, each in zip(reserves, batch, strict=True)
        ]
        await books.sync()
        for each, outcome in zip(batch, outcomes, strict=True):
            if not each.outcome.done():
                each.outcome.set_result(outcome)

    async def _create(self, api: BatchApi, record: dict[str, Any], bodies: Mapping[str, Any]) -> Results | None:
        """Returns results only if the provider surely did not take the batch."""
        try:
            self._books.write(record | {"batch_id": await api.create(record["token"], bodies)})
            await self._books.sync()
        except Fault as fault:
            if not fault.maybe_billed and (fault.status or 0) < 500:
                scope: Any = "transient" if fault.scope == "transient" else "launch"
                return {batches.EVERY: Fault(scope, f"its batch was refused: {fault}", wait=fault.wait)}
            await self._pause(FIRST_POLL * 20)  # it may have been taken, and take a moment to be listed
        return None

    async def _results(self, api: BatchApi, record: Mapping[str, Any]) -> Results:
        """Wait for a batch to end. It has no results if the provider never got it."""
        token, wait = record["token"], FIRST_POLL

        async def listed() -> list[str]:
            known = {each["batch_id"] for each in self._books.journal.batches.values()}
            return [each async for each in api.candidates(token, record["size"], record["time"], known)]

        for batch in [record["batch_id"]] if record["batch_id"] else await self._insisting(listed):
            try:
                while (results := await self._insisting(partial(api.results, batch), may_be_gone=True)) is None:
                    await self._pause(wait)
                    wait = min(wait * 1.5, LONGEST_POLL)
            except Fault as gone:
                results = {batches.EVERY: Fault("transient", f"its batch is gone: {gone}", maybe_billed=True)}
            if record["batch_id"]:
                return results
            if any(name.startswith(token) for name in results):
                self._books.write({key: record[key] for key in record if key != "seal"} | {"batch_id": batch})
                return results
        return {}

    async def _insisting(self, ask: Callable[[], Awaitable[T]], may_be_gone: bool = False) -> T:
        """A batch is paid for, so it is never given up. If it cannot be reached, the launch stops and leaves it open.

        With `may_be_gone`, the `Fault` of a 404 is raised: providers keep results for about a month.
        """
        for tries in range(1, _MOST_FAULTS + 1):
            if self._limiter.reason:
                break
            try:
                return await ask()
            except Fault as fault:
                if fault.status == 404 and may_be_gone:
                    raise
                if fault.scope != "transient" or tries == _MOST_FAULTS:
                    self._stop(f"an open batch cannot be reached ({fault}). The same command collects it")
                await self._pause(min(FIRST_POLL * 2**tries, LONGEST_POLL))
        raise LaunchStopped

    def _settle(
        self, reserve: dict[str, Any], model: Model, results: Results, request: Request | None = None
    ) -> Outcome:
        missing = results.get(batches.EVERY, Fault("transient", "its batch did not run it"))
        outcome = Outcome.of(model, results.get(_name_of(reserve), missing))
        facts = {"params": reserve["params"], "digest": reserve["digest"]}
        if request and not outcome.fault and self._monitor.reply(request, outcome.receipt):
            facts["clipped"] = True
        self._limiter.book(*self._books.settle(reserve, request.model if request else model, outcome, **facts))
        return outcome


def _worst_case(request: Request) -> int | None:
    return prices.worst_case(request.model, request.most_input, request.max_tokens, in_batch=True)


def _name_of(reserve: Mapping[str, Any]) -> str:
    return f"{reserve['batch']}-{reserve['id']}"


def _batches_of(wave: Sequence[_Waiting]) -> Iterator[list[_Waiting]]:
    """A batch holds one model's requests, within the providers' limits."""
    groups = defaultdict(list)
    for each in wave:
        groups[endpoint(each.request.model), each.request.model.model].append(each)
    for group in groups.values():
        batch, size = list[_Waiting](), 0
        for each in group:
            more = len(to_json(each.request.body())) + 200
            if batch and (len(batch) == batches.MOST_REQUESTS or size + more > batches.MOST_BYTES):
                yield batch
                batch, size = [], 0
            batch.append(each)
            size += more
        yield batch
