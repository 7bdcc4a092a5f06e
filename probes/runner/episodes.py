"""From a resolved design to its assignments, and from an assignment to a played episode's tables."""

import hashlib
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic_core import to_json

from agents.bots.names import house_names
from agents.config import HumanSeat, Model, ModelSeat
from agents.models.conversation import EpisodeContext, ReplySource
from agents.models.message_log import MessageLog
from agents.seating import Seat, build_occupant, describe
from probes.design.cells import FOCAL, CellConfig, models_in
from probes.design.registry import Registry
from probes.design.staging import CastMember
from probes.design.wording import prompts_for
from probes.inference.preflight import ModelUse
from world import Setup, Strict
from world.chance import generator
from world.loop import play
from world.schema.design import NO_INSTANCE, Cell, Resolved
from world.schema.folder import Tables
from world.schema.tables import EPISODE_TABLES, from_rows
from world.staging.director import Director
from world.staging.questions import Interviewer
from world.turns import Occupant
from world.words.prompts import Prompts

if TYPE_CHECKING:
    from world.model import World


class Assignment(NamedTuple):
    episode: str
    cell: str
    instance: str
    seed: int


class PreparedEpisode(NamedTuple):
    """An episode, ready to play."""

    episode: str
    world: "World"
    occupants: dict[str, Occupant]
    configs: dict[str, Strict]
    context: EpisodeContext
    focal: str | None
    director: Director
    cell: CellConfig


def _slug(text: str) -> str:
    safe = re.sub(r"[^A-Za-z0-9_-]|^-", "_", text)
    return text if safe == text else f"{safe[:24]}_{hashlib.sha256(text.encode()).hexdigest()[:8]}"


def episode_id(cell: Cell, instance: str, seed: int) -> str:
    """Safe in a shell, a URL and a file's name."""
    parts = [*cell.levels.values(), *([] if instance == NO_INSTANCE else [instance])]
    return ".".join([*map(_slug, parts), f"s{seed}"])


class EpisodeRunner:
    """Launches, replays and forks all play their episodes through this, from the stored form of the design."""

    def __init__(self, design: Resolved, registry: Registry) -> None:
        self.design, self.registry = design, registry
        self.cells = {cell.name: CellConfig.parse(cell.config, registry) for cell in design.cells}
        self.model_calls_version = design.rules.versions.get(Registry.MODEL_CALLS, 1)
        kind = registry.scenario.Instance
        self._instances = {
            each.id: (each.position, kind.model_validate(each.data) if kind else None) for each in design.instances
        }
        self._prompts: dict[str, Prompts] = {}
        self._changes = {change.tick: change.settings for change in design.fork.changes} if design.fork else {}

    def assignments(self) -> Iterator[Assignment]:
        """In whole blocks of one instance and seed, with the cells shuffled inside, so that drift favours none."""
        for seed in self.design.seeds:
            for instance in self._instances:
                cells = self.design.cells
                for cell in generator("block", instance, seed).sample(cells, len(cells)):
                    yield Assignment(episode_id(cell, instance, seed), cell.name, instance, seed)

    def tools(self, config: CellConfig) -> frozenset[str] | None:
        """The names of the tools in use, or None for all. A run never gains one that a later release added."""
        names = frozenset(config.tools or self.design.rules.tools)
        return None if names >= {tool.name for tool in self.registry.scenario.tools} else names

    def prompts(self, config: CellConfig) -> Prompts:
        key = repr((config.wording, config.tools))  # most cells share theirs
        if key not in self._prompts:
            self._prompts[key] = prompts_for(config.wording, self.design.rules.templates, self.registry, config.tools)
        return self._prompts[key]

    def models(self) -> list[Model]:
        return [model for config in self.cells.values() for model in config.models()]

    def model_uses(self) -> Iterator[ModelUse]:
        for config in self.cells.values():
            definitions = (each for name, each in self.design.rules.tools.items() if name in (config.tools or [name]))
            tools = list(map(self.prompts(config).wording.definition, definitions)) if config.models() else []
            yield from (ModelUse(judge) for judge in config.judges.values() if judge.enabled)
            for occupant in config.occupants():
                players = [occupant, occupant.fallback] if isinstance(occupant, ModelSeat) else []
                for model in models_in(occupant):
                    has_tools = model.reply == "tools" and any(model is each for each in players)
                    yield ModelUse(model, tools if has_tools else ())

    def has_people(self) -> bool:
        return any(isinstance(each, HumanSeat) for config in self.cells.values() for each in config.occupants())

    def seating(self, assignment: Assignment) -> tuple[dict[str, Strict], str | None]:
        config, (position, instance) = self.cells[assignment.cell], self._instances[assignment.instance]
        return config.seating(self.registry.scenario.seat_names(config.settings, instance), position + assignment.seed)

    def prepare(self, assignment: Assignment, replies: ReplySource) -> PreparedEpisode:
        """Lay the world out and seat its occupants. Raises `PluginError`."""
        own = self.cells[assignment.cell].wording.templates
        with self.registry.naming_mistakes(lambda: f"in episode {assignment.episode}", templates=own):
            return self._prepare(assignment, replies)

    def _prepare(self, assignment: Assignment, replies: ReplySource) -> PreparedEpisode:
        from world.model import World  # Mesa takes a second to import, and a launcher with workers never needs it

        scenario, config = self.registry.scenario, self.cells[assignment.cell]
        seats, focal = self.seating(assignment)
        house: dict[str, Strict] = {}
        if config.house:
            bots = [each for each, count in config.house.values() for _ in range(count)]
            rng = generator(assignment.seed, assignment.instance, "names")
            taken = [*seats, *config.cast, *scenario.taken_names(config.settings)]
            names = house_names(len(bots), taken, rng, shuffle_numbered=self.design.rules.versions["engine"] > 1)
            house = dict(zip(names, bots, strict=True))
        configs = seats | house | dict(config.cast)
        scripted = frozenset(name for name, each in configs.items() if describe(each)[0] == "bot")
        instance = self._instances[assignment.instance][1]
        offstage = frozenset(
            name for name, each in config.cast.items() if isinstance(each, CastMember) and each.offstage
        )
        others = (tuple(house), scripted, tuple(config.cast), offstage, self.tools(config))
        setup = Setup(config.settings, instance, assignment.instance, assignment.seed, seats, *others)
        world = World(assignment.episode, scenario, setup, self.design.rules.versions)
        log = MessageLog(splits=self.design.hash_version > 1)  # a database of format 1 has no table for lines
        context = EpisodeContext(
            assignment.episode, replies, self.prompts(config), self.design.rules.tools, self.model_calls_version, log
        )
        occupants = {}
        for name, each in configs.items():
            seat = Seat(name, world.brief(name), world.menu(name), world.generator("bot", name), context)
            occupants[name] = build_occupant(each, seat, self.registry.available)
        director = Director(world, config.cues, self._changes)
        return PreparedEpisode(assignment.episode, world, occupants, configs, context, focal, director, config)

    async def play(self, assignment: Assignment, replies: ReplySource, attempt: int = 1) -> Tables:
        return await self.perform(self.prepare(assignment, replies), attempt)

    async def perform(self, prepared: PreparedEpisode, attempt: int = 1) -> Tables:
        world, episode = prepared.world, prepared.episode
        own = prepared.cell.wording.templates
        interviewer = Interviewer(world, prepared.occupants, prepared.cell.questions, prepared.focal)
        with self.registry.naming_mistakes(lambda: f"in episode {episode}, tick {world.tick}", templates=own):
            await play(world, prepared.occupants, prepared.director, interviewer, prepared.context.replies.operator)
            events = world.log.table()
        agents = []
        for position, (name, config) in enumerate(prepared.configs.items()):
            kind, occupant = describe(config)
            kind = kind if name in world.setup.seats else "cast" if name in world.setup.cast else "house"
            agents.append((episode, name, position, kind, occupant, FOCAL if name == prepared.focal else None))
        ending = (episode, attempt, "done", world.tick, None, None)
        answers = [(episode, *row) for row in interviewer.rows]
        tables = _tables(endings=[ending], agents=agents, side_answers=answers, **prepared.context.log.rows)
        return tables | {"events": events}

    def failure(self, assignment: Assignment, attempt: int, error: str) -> Tables:
        """A failed episode stores no events. It keeps its metrics' legal ranges, for the failure bounds."""
        (seats, focal), settings = self.seating(assignment), self.cells[assignment.cell].settings
        ranges = self.registry.scenario.ranges(settings, self._instances[assignment.instance][1], list(seats))
        facts = to_json({"metrics": ranges, "seats": list(seats), "focal": focal})
        return _tables(endings=[(assignment.episode, attempt, "failed", None, error, facts)])


def _tables(**rows: list[Any]) -> Tables:
    return {name: from_rows(schema, rows.get(name, ())) for name, schema in EPISODE_TABLES.items()}
