"""From a seat's table in a design to its occupant."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

from pydantic import create_model

from agents.bots.base import Bot
from agents.config import AdvisedSeat, HumanSeat, Model, ModelSeat
from agents.models.conversation import EpisodeContext
from agents.models.seat import ModelOccupant
from agents.person import Person
from world import BadInput, Menu, Scenario, Strict, templates_in
from world.errors import choose, match, suggest
from world.strict import parse
from world.turns import Occupant

KINDS = ("bot", "model", "human")
_HERE = Path(__file__).parent
TEMPLATES = templates_in(_HERE / "models" / "templates") | templates_in(_HERE / "negotiation" / "templates")


class BotSeat(Strict):
    bot: str


@cache
def _combined(*parts: type[Strict]) -> type[Strict]:
    """One model of the occupant's keys and the scenario's, so that a typo gets the nearest of them all."""
    return create_model("Seat", __base__=tuple(dict.fromkeys(part for part in parts if part is not Strict)))


def kinds_in(table: Mapping[str, Any]) -> list[str]:
    return [kind for kind in KINDS if match(kind, table)]


def parse_seat(
    table: Mapping[str, Any], scenario: type[Scenario[Any, Any]], bots: Mapping[str, type[Bot]], where: str
) -> Strict:
    kinds = kinds_in(table)
    if len(kinds) != 1:
        typo = next((key for key in table if not kinds and suggest(key, KINDS).startswith("Did")), None)
        if typo:
            raise BadInput(f"{where}.{typo}: unknown key. {suggest(typo, KINDS)}")
        found = " and ".join(kinds) or "no occupant"
        raise BadInput(
            f'{where}: found {found}. Give exactly one of bot = "...", model = "PROVIDER/NAME", human = true.'
        )
    shared = (scenario.SeatOptions, AdvisedSeat if scenario.advisable else Strict)
    if kinds == ["human"]:
        return parse(_combined(HumanSeat, *shared), table, where)
    if kinds == ["model"]:
        config = parse(_combined(ModelSeat, *shared), table, where)
        assert isinstance(config, ModelSeat)
        for model in filter(None, (config, config.fallback)):
            for call in (call for example in model.examples for call in example.calls):
                choose(str(call["tool"]), [tool.name for tool in scenario.tools], "tool", f"{where}.examples")
        return config
    key = match("bot", table) or "bot"
    name = choose(str(table[key]), bots, f"bot for {scenario.name}", f"{where}.bot")
    if bots[name].needs_advisor and not table.get(match("advisor", table) or ""):
        raise BadInput(f'{where}: the bot {name} plays its advice. Add advisor = {{ interpreter = "rules" }}.')
    return parse(_combined(BotSeat, bots[name].Options, *shared), {**table, key: name}, where)


def templates_for(config: Strict) -> set[str]:
    """The templates that this occupant needs, besides the scenario's."""
    needed = set()
    if isinstance(config, ModelSeat):
        needed |= {"frame", "turn", "retry"}
        if config.examples or (config.fallback and config.fallback.examples):
            needed.add("example")
    if isinstance(config, AdvisedSeat) and config.advisor:
        needed.add("advice")
        if isinstance(config.advisor.interpreter, Model):
            needed |= {"interpreter", "interpret", "interpret_again"}
    return needed


def describe(config: Strict) -> tuple[str, str]:
    """The kind of occupant, and the bot's or the model's name."""
    if isinstance(config, BotSeat):
        return "bot", config.bot
    if isinstance(config, HumanSeat):
        return "human", "human"
    assert isinstance(config, ModelSeat)
    return "model", config.model


def seat(
    name: str,
    config: Strict,
    brief: Any,
    menu: Menu,
    rng: Random,
    bots: Mapping[str, type[Bot]],
    context: EpisodeContext,
) -> Occupant:
    occupant: Occupant
    if isinstance(config, BotSeat):
        occupant = bots[config.bot](name, brief, config, rng)
    elif isinstance(config, HumanSeat):
        occupant = Person(name, config.deadline, context)
    else:
        assert isinstance(config, ModelSeat)
        occupant = ModelOccupant(name, config, brief, menu, context)
    if isinstance(config, AdvisedSeat) and config.advisor:
        from agents.negotiation.adviser import Advised  # brings the negotiation scenario in

        return Advised(occupant, name, config.advisor, context)
    return occupant
