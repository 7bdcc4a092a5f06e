"""A seat played by a model: one message a turn, one retry, and then a flagged placeholder."""

from collections.abc import Sequence
from typing import Any

from pydantic_core import to_json

from agents.config import Model, ModelSeat
from agents.conversation import BYTES_A_TOKEN, Channel, Conversation
from agents.memory import Memory, newest
from agents.providers.dialect import Reply, Result
from agents.replies import NoObject, calls_in, reply_schema
from world import Call, Invalid, Menu, Percept, Tool, View
from world.errors import match
from world.turns import Decision, Rejected, lacks_act, vet

ATTEMPTS = 2
_RETRY_ROOM = 400  # tokens kept free for the message that explains a fault
_LEAST_NEWS = 1500  # bytes. A seat that hears nothing is worse than a request over `context_tokens`.
_STRAY_CALL = "Not run: only the calls in the JSON object count."


def speech_tool(menu: Menu) -> str | None:
    """The tool that a JSON reply's `message` calls."""
    return "say" if "say" in menu.known else None


class ModelOccupant:
    def __init__(self, seat: str, config: ModelSeat, brief: Any, menu: Menu, channel: Channel) -> None:
        prompts, speech = channel.prompts, speech_tool(menu)
        rules, tools = prompts.render("system", me=seat, brief=brief), [channel.tools[name] for name in menu.known]

        def converse(purpose: str, model: Model) -> Conversation:
            system = prompts.render("frame", rules=rules, tools=tools, speech=speech, model=model)
            once = purpose == "fallback" or config.memory == "fresh"
            if model.reply == "json":
                schema = reply_schema(tools, speech)
                return Conversation(channel, seat, purpose, model, system, schema=schema, once=once)
            return Conversation(channel, seat, purpose, model, system, tools, once=once)

        self._seat, self._config, self._prompts = seat, config, prompts
        self.conversation = converse("turn", config)
        self._substitute = converse("fallback", config.fallback) if config.fallback else None
        self._memory = Memory(config.context_tokens // 4)
        self._started = 0  # the tick at which the conversation began
        self._overflowed = False
        self._left_out = 0  # lines of this turn's news that did not fit
        self._awaited: list[tuple[str, Call]] = []  # calls that ran, and whose results are due
        self._settled: list[Result] = []  # results known already, of calls that did not run

    async def decide(self, view: View[Any]) -> Decision:
        decision, self._left_out = Decision(), 0
        results, text, lines = self.compose(view, decision)
        config = self._config
        cap = (view.menu.final and config.final_max_tokens) or config.max_tokens
        played = await self._try(self.conversation, view, results, text, cap, decision)
        if not played and self._substitute:
            cause, primary = decision.cause, (self._awaited, self._settled, self._overflowed)
            self._substitute.restart(view.tick, view.turn)
            text = self._message(view, [line for _, line in lines], self._substitute, anew=True)
            played = await self._try(self._substitute, view, [], text, self._substitute.model.max_tokens, decision)
            decision.status, decision.cause = "fallback", cause
            self._awaited, self._settled, self._overflowed = primary
        if not played:
            decision.status = "placeholder"
        if self._left_out:
            decision.facts["left_out"] = self._left_out
        for percept, line in lines:
            self._memory.add(percept, line)
        return decision

    def compose(self, view: View[Any], decision: Decision) -> tuple[list[Result], str, list[tuple[Percept, str]]]:
        """The turn's tool results and message, and every new percept with its line."""
        own = [(each, self._prompts.line(each, self._seat)) for each in view.results]
        others = [(each, self._prompts.line(each, self._seat)) for each in (*view.news, *view.chronicle)]
        results, unanswered = list(self._settled), list(own)
        for call_id, call in self._awaited:
            tool = match(call.tool, view.menu.known)
            found = next(pair for pair in unanswered if pair[0].tool == tool)
            unanswered.remove(found)
            results.append(Result(call_id, found[1], found[0].status != "ok"))
        text = self._message(view, [line for _, line in unanswered + others], self.conversation, anew=False)
        reason = self._reason_to_restart(view, _size(results, text))
        if reason:
            if self.conversation.number:
                decision.remarks.append(("new_conversation", {"reason": reason}))
            self.conversation.restart(view.tick, view.turn)
            self._started, self._overflowed, results = view.tick, False, []
            text = self._message(view, [line for _, line in own + others], self.conversation, anew=True)
        return results, text, own + others

    def _reason_to_restart(self, view: View[Any], more_bytes: int) -> str | None:
        memory = self._config.memory
        if not self.conversation.number or memory == "fresh":
            return "fresh"
        if isinstance(memory, int) and view.tick - self._started >= memory:
            return "ticks"
        if self._overflowed or self.conversation.tokens_with(more_bytes) + _RETRY_ROOM > self._config.context_tokens:
            return "context_tokens"
        return None

    def _message(
        self, view: View[Any], lines: list[str], conversation: Conversation, anew: bool, besides: str = ""
    ) -> str:
        scene = self._prompts.render("scene", me=self._seat, scene=view.scene, view=view)
        advice = view.advice and self._prompts.render("advice", advice=view.advice)
        recap, shown = None, lines
        if anew:
            room = (self._config.context_tokens - conversation.opening_tokens - _RETRY_ROOM) * BYTES_A_TOKEN
            room -= len(to_json([scene, advice, besides])) + 400
            shown, left = newest(lines, max(room, _LEAST_NEWS))
            room = min(room, left)
            # A conversation that will go on keeps most of its room for that.
            recap = self._memory.recap(room * 3 // 4 if self._config.memory == "fresh" else room // 4)
        left_out = len(lines) - len(shown)
        self._left_out = max(self._left_out, left_out)
        return self._prompts.render(
            "turn", view=view, recap=recap, lines=shown, left_out=left_out, scene=scene, advice=advice
        )

    async def _try(
        self, talk: Conversation, view: View[Any], results: Sequence[Result], text: str, cap: int, decision: Decision
    ) -> bool:
        """Ask until the calls are sound, twice at most. A reply runs whole or not at all."""
        for attempt in range(1, ATTEMPTS + 1):
            reply = await talk.ask(view.tick, view.turn, attempt, results, text, cap)
            calls, rejected, cause, fault = _judge(view, reply, talk.model, attempt)
            if talk is self.conversation:
                if attempt > 1:
                    decision.facts["retried"] = True
                elif cause == "no_call":
                    decision.facts["no_call"] = True
                if reply.cut == "max_tokens" or (reply.usage and reply.usage.output >= cap):
                    decision.facts["at_cap"] = True
            decision.cause = cause
            decision.rejected += [each._replace(fallback=talk is not self.conversation) for each in rejected]
            if cause is None:
                decision.calls = calls
                if talk.model.reply == "tools":
                    self._awaited, self._settled = list(zip(reply.ids, reply.calls, strict=True)), []
                else:
                    self._awaited, self._settled = [], [Result(each, _STRAY_CALL, True) for each in reply.ids]
                return True
            reasons = [each.reason for each in rejected] if talk.model.reply == "tools" else [fault] * len(reply.ids)
            results = [Result(call_id, reason, True) for call_id, reason in zip(reply.ids, reasons, strict=True)]
            self._awaited, self._settled = [], results
            self._overflowed = reply.cut == "model_context_window_exceeded"
            text = self._prompts.render("retry", fault=fault, view=view, model=talk.model)
            too_long = talk.tokens_with(_size(results, text)) > self._config.context_tokens
            if attempt < ATTEMPTS and (self._overflowed or too_long):
                decision.remarks.append(("new_conversation", {"reason": "context_tokens"}))
                talk.restart(view.tick, view.turn)
                if talk is self.conversation:
                    self._started, self._overflowed = view.tick, False
                lines = [self._prompts.line(each, self._seat) for each in (*view.results, *view.news, *view.chronicle)]
                results, text = [], f"{self._message(view, lines, talk, anew=True, besides=text)}\n\n{text}"
        return False


def _size(results: Sequence[Result], text: str) -> int:
    """The most bytes that these add to a request, with their escapes and wrapping."""
    return len(to_json([results, text])) + 80 * (len(results) + 1)


def _judge(
    view: View[Any], reply: Reply, model: Model, attempt: int
) -> tuple[list[Tool], list[Rejected], str | None, str]:
    """A reply's calls if they may run; else those rejected, the cause, and the fault in words."""
    calls, unreadable = reply.calls, None
    if model.reply == "json":
        try:
            calls = calls_in(reply.text, speech_tool(view.menu))
        except Invalid as error:
            calls, unreadable = [], error
    if reply.cut:
        fault = f"Your reply ended early ({reply.cut})."
        return [], [Rejected(call, "cut", fault) for call in calls], reply.cut, fault
    if unreadable:
        return [], [], "no_call" if isinstance(unreadable, NoObject) else "broken_json", str(unreadable)
    if not calls:
        return [], [], "no_call", "Your reply made no call."
    verdicts = vet(view, calls)
    sound = [each for each in verdicts if isinstance(each, Tool)]
    faults = [f"{each.call.tool[:60]}: {each.reason}" for each in verdicts if isinstance(each, Rejected)]
    fault = " ".join(faults[:5]) or lacks_act(view, sound) or ""
    cause = "invalid_call" if faults else "no_act"
    if not fault and attempt < ATTEMPTS:
        fault, cause = next(filter(None, (each.objection(view) for each in sound)), ""), "objection"
    if not fault:
        return sound, [], None, ""
    why = "Another call in the reply had a fault." if faults else fault
    rejected = [
        each if isinstance(each, Rejected) else Rejected(call, "skipped", why)
        for call, each in zip(calls, verdicts, strict=True)
    ]
    return [], rejected, cause, fault
