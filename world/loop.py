"""The tick loop. Every scenario, with every kind of occupant, runs through it."""

import asyncio
from collections.abc import Awaitable, Mapping, Sequence
from inspect import isawaitable
from itertools import count
from typing import TYPE_CHECKING, Any

from world.events import Facts
from world.tools import Tool
from world.turns import Calls, Decision, Occupant, Operator, calls_from
from world.views import View

if TYPE_CHECKING:
    from world.model import World


async def play(
    world: "World", occupants: Mapping[str, Occupant], changes: Mapping[int, Facts], operator: Operator | None = None
) -> None:
    """Run an episode to its end. `changes` holds the settings that change at the start of a tick."""
    scenario, pauses = world.rules, count(1)

    async def pause() -> None:
        for command in await operator(world.tick, next(pauses)) if operator else ():
            world.obey(command)

    try:
        while not scenario.over():
            world.begin_tick()
            if world.tick in changes:
                scenario.change(changes[world.tick])
            await pause()
            for due in scenario.tick():
                views = world.views(due)
                world.resolve(views, await _decide(occupants, views))
                await pause()
            world.end_tick()
            if world.tick % 16 == 0:
                await asyncio.sleep(0)  # bots never wait, and other episodes' replies must get through
        scenario.finish()
        world.emit("end")
    finally:
        world.close()


async def _decide(occupants: Mapping[str, Occupant], views: Sequence[View[Any]]) -> list[Calls | Decision]:
    """All decide at once. If one fails, the rest still finish: their replies are paid for."""
    answers: list[Any] = [occupants[view.seat].decide(view) for view in views]
    slow: dict[int, Awaitable[Decision]] = {}
    for index, answer in enumerate(answers):
        if type(answer) in (tuple, list) and len(answer) == 1 and Tool in type(answer[0]).__mro__:
            continue  # a bot's usual answer, checked in the fastest way
        if isawaitable(answer):
            slow[index] = answer
        else:
            answers[index] = calls_from(answer, occupants[views[index].seat])
    if len(slow) == 1:
        index, waiting = slow.popitem()
        answers[index] = await waiting
    elif slow:
        for index, answer in zip(slow, await asyncio.gather(*slow.values(), return_exceptions=True), strict=True):
            if isinstance(answer, BaseException):
                raise answer
            answers[index] = answer
    return answers
