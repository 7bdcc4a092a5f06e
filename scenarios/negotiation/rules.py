"""The negotiation scenario: one sitting, at a table in a room."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scenarios.negotiation import audit
from scenarios.negotiation.figures import READOUTS
from scenarios.negotiation.game import Game
from scenarios.negotiation.generator import Generator, generate
from scenarios.negotiation.protocol import MOVES, Procedure, Sitting, Speaker, briefs
from scenarios.negotiation.scene import Brief, Scene
from scenarios.negotiation.solver import Solution
from scenarios.negotiation.tools import Say, Walk
from world import Act, Menu, Scenario, Setup, Tool, templates_in
from world.events import Facts
from world.strict import parse
from world.views import Structure

if TYPE_CHECKING:
    from world.model import World

ROOM = "hall"


class Negotiation(Scenario[Procedure, Game]):
    name = "negotiation"
    Settings = Procedure
    SeatOptions = Speaker
    Instance = Game
    Generator = Generator
    tools = (*MOVES, Say)
    templates = templates_in(Path(__file__).parent)
    readouts = (*READOUTS, *audit.READOUTS)
    max_tokens = 8192
    pilot = "boulware"
    advisable = True
    panels = ("deals",)

    def __init__(self, world: World, setup: Setup[Procedure, Game]) -> None:
        super().__init__(world, setup)
        world.lay_out({ROOM: []})
        world.found(Structure("table", "table", ROOM, None, 1))
        for name in setup.seats:
            world.enter(name, ROOM)
        self._briefs = briefs(setup.instance, setup.settings, setup.seats, setup.seed)
        self._sitting = Sitting(world, self._briefs)

    @classmethod
    def seat_names(cls, settings: Procedure, instance: Game) -> Sequence[str]:
        return [party.name for party in instance.parties]

    @classmethod
    def generate(cls, table: Mapping[str, Any]) -> Sequence[Game]:
        return generate(parse(Generator, table, "instances"))

    @classmethod
    def label(cls, instance: Game) -> tuple[str | None, Facts]:
        return instance.name, {"parties": len(instance.parties), "level": instance.level}

    @classmethod
    def ranges(cls, settings: Procedure, instance: Game, seats: Sequence[str]) -> Mapping[str, Any]:
        moves = settings.rounds + 1
        below = dict.fromkeys(("accepts_below_threshold", "proposals_below_threshold"), (0, moves * len(seats)))
        return {**Solution(instance).ranges(), **below, "accepted_below": (0, moves), "proposed_below": (0, moves)}

    def over(self) -> bool:
        return self._sitting.over

    def tick(self) -> Iterator[Sequence[str]]:
        return self._sitting.play_round()

    def brief(self, name: str) -> Brief:
        return self._briefs[name]

    def scene(self, name: str) -> Scene:
        return self._sitting.scene(name)

    def menu(self, name: str) -> Menu:
        return self._sitting.menu(name, self.tools if self._briefs[name].may_speak else MOVES)

    def resolve(self, act: Act, call: Tool) -> None:
        self._sitting.resolve(act, call)
        if isinstance(call, Walk):
            self.world.retire(act.actor, "walked away")
