"""An append-only conversation with a model, and the desk through which its requests go."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from pydantic_core import to_json

from agents.config import Model
from agents.providers import DIALECTS
from agents.providers.dialect import Message, Reply, Result
from agents.replies import fenced, written_call
from world import View
from world.prompts import Prompts
from world.schema.bodies import BodyDigest
from world.schema.journal import Key
from world.turns import Operator

BYTES_A_TOKEN = 3  # on the low side, so that an estimate errs towards more tokens


class Request(NamedTuple):
    key: Key
    model: Model
    params: Message
    fixed: Message
    messages: Sequence[Message]
    digest: str
    most_input: int  # tokens, at worst
    max_tokens: int

    @property
    def optional(self) -> bool:
        """The episode can go on without it. Giving up is then journalled like a reply, so that replay does too."""
        return self.key.purpose == "interpret"

    def body(self) -> Message:
        return {**self.params, **self.fixed, "messages": list(self.messages)}


class Question(NamedTuple):
    """A person's turn."""

    key: Key
    view: View[Any]
    deadline: float | None


class Desk(Protocol):
    """An episode's one door to the outside. What comes through it is already in the journal."""

    async def ask(self, request: Request) -> Any:
        """The body of the reply: from the journal if it is there, else from the provider.

        None for an optional request that was given up.
        """

    async def hear(self, question: Question) -> Any:
        """A person's answer, likewise."""

    @property
    def operator(self) -> Operator | None:
        """Who gives commands between turns, if anyone does or did."""


class Unanswered(Exception):
    """An optional request was given up."""


@dataclass(slots=True)
class Channel:
    """What an episode's conversations share, and the rows of `messages` and `requests` that they leave."""

    episode: str
    desk: Desk
    prompts: Prompts
    tools: Mapping[str, Message]  # each tool's definition, as registered
    messages: list[tuple[Any, ...]] = field(default_factory=list)
    requests: list[tuple[Any, ...]] = field(default_factory=list)


class Conversation:
    """History is never edited: that keeps the provider's cache warm and signed thinking valid.

    With `once`, each conversation holds one question.
    """

    def __init__(
        self,
        channel: Channel,
        seat: str,
        purpose: str,
        model: Model,
        system: str,
        tools: Sequence[Message] = (),
        schema: Message | None = None,
        once: bool = True,
    ) -> None:
        self.model = model
        self.number = 0
        self.system = system
        self._channel, self._seat, self._purpose = channel, seat, purpose
        self._dialect, self._schema, self._has_tools = DIALECTS[model.provider], schema, bool(tools)
        fixed, self._opening = self._dialect.opening(system, tools)
        self._fixed, self._caching = self._dialect.cache(fixed, once)
        self._example_results = self._work_examples()
        self._ids: set[str] = set()
        self._messages: list[Message] = []
        self._digest = BodyDigest(self._fixed)
        self._reported = (0, 0)  # the last reply's total tokens, and the size in bytes that they stood for
        self.opening_tokens = (self._digest.size + len(to_json(self._opening))) // BYTES_A_TOKEN

    def _work_examples(self) -> list[Result]:
        """Add the worked turns to the opening. The last one's results are due with the first real turn."""
        results: list[Result] = []
        for number, example in enumerate(self.model.examples):
            self._opening += self._dialect.user(results, example.prompt)
            if not self._has_tools:
                self._opening.append({"role": "assistant", "content": fenced({"calls": example.calls})})
                continue
            ids = [f"example_{number}_{index}" for index in range(len(example.calls))]
            self._opening.append(self._dialect.assistant(ids, list(map(written_call, example.calls))))
            results = [Result(each, self._channel.prompts.render("example"), False) for each in ids]
        return results

    def restart(self, tick: int, turn: int) -> None:
        if not self.number:
            self._keep(0, tick, turn, "fixed", self._fixed)
        self.number += 1
        self._messages, self._digest, self._reported = [], BodyDigest(self._fixed), (0, 0)
        self._ids.clear()
        for message in self._opening:
            self._append(message, tick, turn)

    def tokens_with(self, more_bytes: int, bytes_a_token: int = BYTES_A_TOKEN) -> int:
        """How long the next request would be, by the provider's last count or by size, whichever is more."""
        tokens, size = self._reported
        whole = self._digest.size + more_bytes
        return max(whole // bytes_a_token, tokens + (whole - size) // bytes_a_token)

    def request(
        self, tick: int, turn: int, attempt: int, results: Sequence[Result], text: str, max_tokens: int
    ) -> Request:
        if len(self._messages) == len(self._opening):
            results = self._example_results
        for message in self._dialect.user(results, text):
            self._append(message, tick, turn)
        params = self._dialect.params(self.model, max_tokens, self._has_tools, self._schema) | self._caching
        key = Key(self._channel.episode, tick, self._seat, turn, self._purpose, attempt)
        # No token is shorter than a byte, and providers add a preamble of their own for tools.
        most_input = self.tokens_with(len(to_json(params)), bytes_a_token=1) + 1000
        digest = self._digest.seal(params)
        return Request(key, self.model, params, self._fixed, self._messages, digest, most_input, max_tokens)

    async def ask(
        self, tick: int, turn: int, attempt: int, results: Sequence[Result], text: str, max_tokens: int
    ) -> Reply:
        request = self.request(tick, turn, attempt, results, text, max_tokens)
        body = await self._channel.desk.ask(request)
        if body is None:
            raise Unanswered
        reply = self._dialect.read(body, self._ids)
        self._ids.update(reply.ids)
        where = (self._channel.episode, self._seat, self._purpose, tick, turn, attempt, self.number)
        sent = (len(self._messages), to_json(request.params), request.digest)
        output = reply.usage.output if reply.usage else None
        self._channel.requests.append(
            (*where, *sent, reply.served, reply.cut or reply.stop, output, reply.thinking or None)
        )
        self._append(reply.message, tick, turn)
        if reply.usage:
            self._reported = (sum(reply.usage), self._digest.size)
        return reply

    def _append(self, message: Message, tick: int, turn: int) -> None:
        self._keep(len(self._messages), tick, turn, message["role"], message)
        self._messages.append(message)
        self._digest.add(message)

    def _keep(self, position: int, tick: int, turn: int, role: str, content: Message) -> None:
        where = (self._channel.episode, self._seat, self._purpose, self.number, position)
        self._channel.messages.append((*where, tick, turn, role, to_json(content)))
