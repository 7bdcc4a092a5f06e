"""The providers' batch APIs: sending many requests at once, finding that batch again, and reading its results."""

import json
from collections.abc import AsyncIterator, Collection, Iterator, Mapping
from contextlib import AbstractAsyncContextManager
from typing import Any, Protocol

from agents.config import Model
from agents.providers.dialect import Message, table_of, text_of
from agents.providers.faults import Fault, fault_for, fault_within

# Within both providers' limits: 100,000 requests and 256 MB, and 50,000 and 200 MB.
MOST_REQUESTS, MOST_BYTES = 50_000, 150 * 10**6
_CLOCKS_DIFFER = 24 * 3600  # seconds, at most, between this machine's clock and the provider's
_TIMEOUT = 600.0
EVERY = "*"  # in the results of a batch that failed as a whole, the name of all its requests
Results = dict[str, Any]  # by a request's name in its batch: the reply's body, or a `Fault`


class Client(Protocol):
    """What the batch APIs use of `transport.SdkClient`."""

    sdk_client: Any

    def as_faults(self, timeout: float) -> AbstractAsyncContextManager[None]: ...

    def read(self, text: str) -> Any: ...


class BatchApi(Protocol):
    """Each method raises `Fault`. A `token` is Moot's own name for a batch, with which its requests' names begin."""

    async def check(self) -> None:
        """Ask for the latest batch, which a server without batches refuses."""

    async def create(self, token: str, bodies: Mapping[str, Message]) -> str:
        """Returns the provider's id."""

    def candidates(self, token: str, size: int, since: float, known: Collection[str]) -> AsyncIterator[str]:
        """The ids of batches that may be the one with this token, if the reply to `create` was lost."""

    async def results(self, batch: str) -> Results | None:
        """None until the batch has ended. A request that is missing from them was not run."""


def _lines(client: Client, text: str) -> Iterator[Message]:
    for line in filter(str.strip, text.split("\n")):
        if not isinstance(found := client.read(line), dict):
            raise Fault("transient", "a batch's results were cut short")
        yield found


class AnthropicBatches:
    def __init__(self, client: Client) -> None:
        self._client, self._api = client, client.sdk_client.messages.batches

    async def check(self) -> None:
        async with self._client.as_faults(60):
            await self._api.list(limit=1)

    async def create(self, token: str, bodies: Mapping[str, Message]) -> str:
        requests = [{"custom_id": name, "params": body} for name, body in bodies.items()]
        async with self._client.as_faults(_TIMEOUT):
            # Given as `extra_body`, the requests leave as they are, with any keys that the SDK does not know.
            return _id_of(await self._api.create(requests=[], extra_body={"requests": requests}))

    async def candidates(self, token: str, size: int, since: float, known: Collection[str]) -> AsyncIterator[str]:
        """A batch carries no metadata here, so only the names in its results can tell."""
        found = []
        async with self._client.as_faults(_TIMEOUT):
            async for batch in self._api.list(limit=100):  # the newest first
                if batch.created_at.timestamp() < since - _CLOCKS_DIFFER:
                    break
                if batch.id not in known and sum(batch.request_counts.model_dump().values()) == size:
                    found.append((abs(batch.created_at.timestamp() - since), batch.id))
        for _, batch_id in sorted(found):
            yield batch_id

    async def results(self, batch: str) -> Results | None:
        async with self._client.as_faults(_TIMEOUT):
            if (await self._api.retrieve(batch)).processing_status != "ended":
                return None
            response = (await self._api.results(batch)).http_response
            await response.aread()
        return {text_of(line.get("custom_id")): self._result(line) for line in _lines(self._client, response.text)}

    def _result(self, line: Message) -> Any:
        result = table_of(line.get("result"))
        if result.get("type") == "succeeded":
            return result.get("message")
        error = table_of(result.get("error"))
        fault = fault_within({"error": error.get("error", error)}, "its batch gave error")
        return _unbilled(fault) if fault else Fault("transient", f"its batch says: {result.get('type')}")


class OpenAIBatches:
    def __init__(self, client: Client, model: Model) -> None:
        self._client, self._sdk = client, client.sdk_client
        self._url = "/v1/responses" if model.api == "responses" else "/v1/chat/completions"

    async def check(self) -> None:
        async with self._client.as_faults(60):
            await self._sdk.batches.list(limit=1)

    async def create(self, token: str, bodies: Mapping[str, Message]) -> str:
        lines = ({"custom_id": name, "method": "POST", "url": self._url, "body": body} for name, body in bodies.items())
        content = "".join(json.dumps(line, ensure_ascii=False, separators=(",", ":")) + "\n" for line in lines)
        async with self._client.as_faults(_TIMEOUT):
            file = await self._sdk.files.create(file=(f"{token}.jsonl", content.encode()), purpose="batch")
            return _id_of(
                await self._sdk.batches.create(
                    input_file_id=_id_of(file), endpoint=self._url, completion_window="24h", metadata={"moot": token}
                )
            )

    async def candidates(self, token: str, size: int, since: float, known: Collection[str]) -> AsyncIterator[str]:
        found = []
        async with self._client.as_faults(_TIMEOUT):
            async for batch in self._sdk.batches.list(limit=100):  # the newest first
                if (batch.metadata or {}).get("moot") == token:
                    found.append(batch.id)
                if found or batch.created_at < since - _CLOCKS_DIFFER:
                    break
        for batch_id in found:
            yield batch_id

    async def results(self, batch: str) -> Results | None:
        async with self._client.as_faults(_TIMEOUT):
            found = await self._sdk.batches.retrieve(batch)
            if found.status not in ("completed", "expired", "cancelled", "failed"):
                return None
            files = filter(None, (found.output_file_id, found.error_file_id))
            texts = [(await self._sdk.files.content(each)).text for each in files]
        if found.status == "failed" and not texts:
            errors = "; ".join(str(each.message) for each in (found.errors and found.errors.data) or ())
            return {EVERY: Fault("launch", f"the batch {batch} failed: {fault_for(400, errors or 'no reason given')}")}
        lines = (line for text in texts for line in _lines(self._client, text))
        return {text_of(line.get("custom_id")): self._result(line) for line in lines}

    def _result(self, line: Message) -> Any:
        response = table_of(line.get("response"))
        status = response.get("status_code")
        if status == 200:
            return response.get("body")
        if isinstance(status, int):
            return _unbilled(fault_for(status, response.get("body")))
        return Fault("transient", f"its batch says: {table_of(line.get('error')).get('code')}")


def _id_of(created: Any) -> str:
    found = getattr(created, "id", None)
    if not isinstance(found, str):
        raise Fault("transient", "HTTP 200, but no id", maybe_billed=True)
    return found


def _unbilled(fault: Fault) -> Fault:
    fault.maybe_billed = False  # in a batch, only what succeeded is billed
    return fault
