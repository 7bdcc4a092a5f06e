"""Playing an occupant's turns as they were recorded, up to the point of a resampling."""

from collections.abc import Awaitable, Mapping
from random import Random
from typing import Any

from agents.bots.base import Bot
from agents.own.occupant import OwnAgent
from world import Call, View
from world.schema.design import RecordedTurn
from world.staging.answers import Answer
from world.staging.moment import Moment
from world.staging.questions import Asked, answer_of
from world.turns import Calls, Decision, Occupant

NOT_RECORDED = "not_recorded"  # the cause of a lost turn that the parent never had. Its point is then dropped.


async def recall(occupant: Any, view: View[Any], decision: Decision) -> None:
    """Let an occupant live through a recorded turn, at no cost. One that keeps no memory has no method `recall`."""
    if isinstance(occupant, Bot):
        occupant.decide(view)
    elif hasattr(occupant, "recall"):
        await occupant.recall(view, decision)


class Recorded:
    """`turns` are by their number. From the point on, a bot or an agent draws from `rng`, so samples differ."""

    def __init__(self, occupant: Occupant, turns: Mapping[int, RecordedTurn], moment: Moment, rng: Random) -> None:
        self._occupant, self._turns, self._moment = occupant, turns, moment
        self._rng: Random | None = rng

    def decide(self, view: View[Any]) -> Calls | Awaitable[Decision]:
        occupant, turn = self._occupant, self._turns.get(view.turn)
        if self._moment.has_come:
            if self._rng and isinstance(occupant, Bot):
                occupant.rng.setstate(self._rng.getstate())
            elif self._rng and isinstance(occupant, OwnAgent):
                occupant.seed = self._rng.getrandbits(64)
            self._rng = None
            return occupant.decide(view)
        if turn is None or turn.calls is None:
            if isinstance(occupant, Bot):
                return occupant.decide(view)
            return self._recalled(view, Decision(status="placeholder", cause=NOT_RECORDED))
        calls = [Call(*call) for call in turn.calls]
        if isinstance(occupant, Bot) and turn.status == "played":
            occupant.decide(view)
            return calls
        return self._recalled(view, Decision(calls, turn.status, turn.cause))

    async def _recalled(self, view: View[Any], decision: Decision) -> Decision:
        await recall(self._occupant, view, decision)
        return decision

    async def respond_to(self, asked: Asked) -> Answer:
        return await answer_of(self._occupant, asked)
