"""Reading a design file, and resolving it into cells."""

import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, get_args

from pydantic import Field, field_validator

import scenarios
from agents import judges
from agents.seating import BotSeat, describe, templates_for
from probes.design.cells import EVERY_SEAT, CellConfig, Layer, on_top_of, resolve_cell
from probes.design.differences import differences
from probes.design.hashed_keys import recorded
from probes.design.instances import planned_count, read_toml, resolve_instances
from probes.design.layers import FILE, SET, Tree, origins, overlay, parse_sets, plain, sourced
from probes.design.lock_file import read_lock
from probes.design.pins import pinned_rules
from probes.design.registry import Registry
from probes.design.sections.measures import QUESTION_TEMPLATES, check_measures
from probes.design.sections.staging import check_cues
from probes.design.sections.wording import WordingSettings, prompts_for, templates_used
from world import BadInput, Strict
from world.errors import choose, listing, match
from world.schema.design import (
    HASH_VERSION,
    OCCUPIED,
    Cell,
    Instance,
    Panel,
    Resolved,
    Rules,
    StoredReadout,
    digest,
)
from world.schema.plan import Plan
from world.staging.moment import POINT
from world.strict import Name, distinct, parse
from world.words.text import count, escape_controls

MOST_CELLS = 1000
MOST_EPISODES = 1_000_000
_SCENARIO_TEMPLATES = ("engine", "events", "system", "scene")
_BYSTANDER_TEMPLATES = ("bystander_system", "bystander_scene")


class ResampleTable(Strict):
    run: str = Field(description="The parent run's folder, or a packed run.")
    points: str = Field(description="A SELECT over that run, of `episode`, `tick` and, if wanted, `seat` and `turn`.")
    ticks: int = Field(1, ge=1, le=1_000_000, description="How far to play on, counting the point's own tick.")


class Base(NamedTuple):
    """What a design's cells are laid over, with the instances that go with it: nothing, or a parent's cell."""

    name: str | None
    config: Mapping[str, Any]
    instances: Sequence[tuple[Instance, Any]]


class DesignFile(Layer, Plan):
    name: Name = Field(description="The design's name.")
    question: str | None = Field(None, description="What the study asks.")
    scenario: str | None = Field(
        None, description="A built-in scenario, or a plug-in's. A resampling has its parent's."
    )
    resample: ResampleTable | None = Field(None, description="Play moments of a finished run again.")
    seeds: Any = Field(1, description="A list, or a count N for 0 to N-1.")
    instances: Any = Field(None, description="A `.json` or `.toml` file, a `.jsonl` bank, or generator settings.")
    plugins: list[str] = Field([], description="Python files with your own scenarios, bots and readouts.")
    factors: dict[Name, dict[Name, dict[str, Any]]] = Field({}, description="For each factor, each level's overrides.")

    @field_validator("seeds")
    @classmethod
    def _seeds_listed(cls, seeds: Any) -> Any:
        if type(seeds) is int and 1 <= seeds <= MOST_EPISODES:
            return seeds
        if isinstance(seeds, list) and seeds and all(type(seed) is int and 0 <= seed < 2**63 for seed in seeds):
            distinct(map(str, seeds), "seed")
            return seeds
        raise ValueError(f"found {seeds!r:.60}; give a count from 1 to {MOST_EPISODES:,}, or a list such as [0, 1]")

    @field_validator("instances")
    @classmethod
    def _path_or_table(cls, instances: Any) -> Any:
        if not isinstance(instances, (str, dict)):
            raise ValueError(f"found {instances!r:.60}; give a path in quotes, or a table of generator settings")
        return instances

    @field_validator("factors")
    @classmethod
    def _levels_are_distinct(cls, factors: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        distinct(factors, "factor")
        for name, levels in factors.items():
            distinct(levels, "level")
            if not levels:
                raise ValueError(f"{name} has no level; add some, as in low = {{ settings.ticks = 10 }}")
        return factors


@dataclass(frozen=True)
class Design:
    """A valid design. Make one with `load_design`.

    Attributes:
        path: Its file.
        resolved: The effective config: every cell, instance, seed and template, with defaults filled in.
        hash: The SHA-256 that identifies the effective config.
        registry: The scenario, bots and readouts that it can use.
    """

    path: Path
    resolved: Resolved
    registry: Registry
    source: tuple[Mapping[str, Any], Tree]  # the file's tables, and the overrides
    pin: Resolved | None  # the record whose prompts and defaults it has

    def __repr__(self) -> str:
        design = self.resolved
        parts = {"cell": len(design.cells), "instance": len(design.instances), "seed": len(design.seeds)}
        size = " x ".join(count(number, noun) for noun, number in parts.items())
        return escape_controls(f"<Design {design.name} ({design.rules.scenario}): {size}, hash {self.hash[:12]}>")

    def pinned_to(self, pin: Resolved | None) -> "Design":
        """The same file with a record's prompts and defaults, or with None, the present release's."""
        return self if pin in (self.pin, self.resolved) else _resolved(self.path, *self.source, pin)

    @cached_property
    def hash(self) -> str:
        return self.resolved.hash()

    def check_plan(self) -> None:
        """Raise `BadInput` unless the plan and the plug-ins' readouts can be computed from a run of this."""
        from readouts.checks import check_design  # brings DuckDB in, which hashing has no need of

        try:
            check_design(self.resolved)
        except BadInput as error:
            raise BadInput(f"{self.path}: {error}") from None


def load_design(path: str | Path, overrides: Mapping[str, Any] | Sequence[str] = ()) -> Design:
    """Read and validate a design. A frozen design gets the prompts and defaults that its lock file recorded.

    Args:
        path: The design's TOML file.
        overrides: Values that replace the file's, as `{"settings.ticks": 5}` or `["settings.ticks=5"]`.

    Returns:
        The design, resolved into cells. The plug-ins that it names have been imported.

    Raises:
        BadInput: The file or an override is invalid. The message names the key.
    """
    path = Path(path)
    raw, sets, lock = read_toml(path), parse_sets(overrides), read_lock(path)
    return _resolved(path, raw, sets, lock.design if lock else None)


def load_unpinned(path: str | Path) -> Design:
    """A design with the present release's prompts and defaults, whether or not it is frozen."""
    return _resolved(Path(path), read_toml(Path(path)), {}, None)


def _resolved(path: Path, raw: Mapping[str, Any], sets: Tree, pin: Resolved | None) -> Design:
    try:
        return Design(path, *resolve(raw, sets, path.parent, pin), (raw, sets), pin)
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None


def as_design(design: Design | str | Path) -> Design:
    return design if isinstance(design, Design) else load_design(design)


def _layer(table: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for key, value in table.items() if (name := match(key, Layer.model_fields))}


def resolve(raw: Mapping[str, Any], sets: Tree, folder: Path, pin: Resolved | None) -> tuple[Resolved, Registry]:
    last = _layer(sets)  # these apply after the factors
    whole = {key: value for key, value in sets.items() if not match(key, Layer.model_fields)}
    file = parse(DesignFile, plain(overlay(sourced(raw, FILE), whole)))
    plugins = [folder / name for name in sorted(file.plugins)]
    if file.resample:
        from probes.runner.resampling.resolving import resolve_resampling  # it has to play the parent's episodes

        return resolve_resampling(Source(file, raw, last, folder, pin), plugins)
    if file.scenario is None:
        raise BadInput(f"scenario: missing. Give one of {listing(scenarios.NAMES)}, or a plug-in's.")
    registry, source = Registry(file.scenario, plugins), Source(file, raw, last, folder, pin)
    with registry.naming_mistakes(lambda: "while reading the design", BadInput):
        source.check_size(planned_count(file.instances, registry.scenario))  # generating can take minutes
        instances = resolve_instances(file.instances, folder, registry.scenario)
        return resolve_cells(source, registry, [Base(None, {}, instances)]), registry


class Source(NamedTuple):
    """All that a design is resolved from."""

    file: DesignFile
    raw: Mapping[str, Any]  # the file's tables as written
    last: Tree  # the overrides that apply after the factors
    folder: Path
    pin: Resolved | None

    @property
    def seeds(self) -> Sequence[int]:
        return range(self.file.seeds) if isinstance(self.file.seeds, int) else sorted(self.file.seeds)

    def check_size(self, instances: int) -> None:
        _check_size(math.prod(map(len, self.file.factors.values())), instances, len(self.seeds))


def _check_size(cells: int, instances: int, seeds: int) -> None:
    if cells > MOST_CELLS or cells * instances * seeds > MOST_EPISODES:
        raise BadInput(
            f"{cells:,} cells x {instances:,} instances x {seeds:,} seeds is too many. "
            f"The limits are {MOST_CELLS:,} cells and {MOST_EPISODES:,} episodes."
        )


def _variant(
    source: Source, registry: Registry, levels: Mapping[str, str], base: Base
) -> tuple[CellConfig, dict[str, str], set[str]]:
    """One cell on one base: its config, where each value came from, and the names of its seats."""
    file, name, tree = source.file, cell_name(levels), sourced(_layer(source.raw), FILE)
    try:
        for factor, level in levels.items():
            tree = overlay(tree, sourced(_layer(file.factors[factor][level]), f"factor {factor}"))
        tree = overlay(tree, source.last)
        tree = tree if base.name is None else on_top_of(base.config, tree)
        config, sources = resolve_cell(tree, registry, name, source.folder, source.pin)
        seats = _check_fit(config, base.instances, registry)
        _check_wording_and_pin(config, registry, source.pin)
        for section, timed in (("cues", config.cues), ("questions", config.questions)):
            for key, each in timed.items():
                if POINT in each.at and base.name is None:
                    raise BadInput(f'{section}.{key}.at: only a design with [resample] has a "point". Give a tick.')
    except BadInput as error:
        places = [f"in cell {name}"] * bool(levels) + [f"on the parent's cell {base.name}"] * bool(base.name)
        raise BadInput(f"{error} ({', '.join(places)})" if places else str(error)) from None
    return config, sources, seats


def resolve_cells(source: Source, registry: Registry, bases: Sequence[Base]) -> Resolved:
    file, pin = source.file, source.pin
    instances = sorted((record for base in bases for record, _ in base.instances), key=lambda each: each.position)
    source.check_size(len(instances))
    cells, configs, all_sources, seats = [], list[CellConfig](), list[dict[str, str]](), set[str]()
    for chosen in itertools.product(*file.factors.values()):
        levels = dict(zip(file.factors, chosen, strict=True))
        for factor, level in levels.items():
            parse(Layer, file.factors[factor][level], f"factors.{factor}.{level}")
        own, sources, named = zip(*(_variant(source, registry, levels, base) for base in bases), strict=True)
        variants = {base.name: config for base, config in zip(bases, own, strict=True)}
        cells.append(_cell(levels, variants, sources[0], _rules(registry, own, pin), registry, pin))
        configs += own
        all_sources += sources
        seats.update(*named)
    _check_sets_apply(source.last, all_sources)

    rules = _rules(registry, configs, pin)
    plan = Plan.model_validate(_respelled(file.model_dump(include=set(Plan.model_fields)), file.factors, seats))
    resolved = Resolved(
        name=file.name,
        question=file.question,
        rules=rules,
        seeds=list(source.seeds),
        seats=sorted(seats),
        factors={factor: list(levels) for factor, levels in file.factors.items()},
        cells=cells,
        instances=instances,
        plan=Plan.model_validate(recorded(plan)),
        readouts=[
            StoredReadout(name=each.name, about=each.about, sql=each.sql or "", extends=each.extends)
            for each in registry.readouts
        ],
        hash_version=pin.hash_version if pin else HASH_VERSION,
    )
    if pin and pin.hash_version == 1 and resolved.hash() == pin.hash() and any(differences(pin, resolved)):
        # It has changed in a place that version 1 of the hash does not see.
        resolved = resolved.model_copy(update={"hash_version": HASH_VERSION})
    return resolved


def _cell(
    levels: dict[str, str],
    variants: Mapping[str | None, CellConfig],
    sources: dict[str, str],
    rules: Rules,
    registry: Registry,
    pin: Resolved | None,
) -> Cell:
    configs = list(variants.values())
    templates = _templates_used(configs, rules.templates, registry)
    covered = (
        rules.model_dump(exclude={"panels", "charts"}) if pin and pin.hash_version == 1 else rules.registered(templates)
    )
    cell = Cell(
        name=cell_name(levels),
        levels=levels,
        hash="",
        config=configs[0].dump(),
        origins=sources,
        templates=sorted(templates),
        variants={base: config.dump() for base, config in variants.items() if base is not None},
    )
    return cell.model_copy(update={"hash": digest([covered, cell.registered()])})


def _respelled(plan: dict[str, Any], factors: Mapping[str, Collection[str]], seats: Collection[str]) -> dict[str, Any]:
    """The plan with names in the design's own letter case, so that another case is no change to the hash."""

    def known(name: Any, names: Collection[str]) -> Any:
        return (
            [known(each, names) for each in name] if isinstance(name, list) else name and (match(name, names) or name)
        )

    for entry in (*plan["contrasts"], *plan["means"], *plan["gates"]):
        entry |= {key: entry[key].lower() for key in ("metric", "per", "measure") if entry.get(key)}
        entry["seat"] = known(entry["seat"], seats)
        fixed = {known(factor, factors): level for factor, level in entry["where"].items()}
        entry["where"] = {factor: known(level, factors.get(factor, ())) for factor, level in fixed.items()}
        for side in (each for each in (entry, entry.get("versus")) if each and "factor" in each):
            side["factor"] = known(side["factor"], factors)
            side |= {key: known(side[key], factors.get(side["factor"], ())) for key in ("first", "second")}
    return plan


def cell_name(levels: Mapping[str, str]) -> str:
    return ",".join(f"{factor}={level}" for factor, level in levels.items()) or "base"


def _check_fit(config: CellConfig, instances: Sequence[tuple[Instance, Any]], registry: Registry) -> set[str]:
    """Check that the cell can play each instance. Returns the names of its seats."""
    found: set[str] = set()
    scenario, house = registry.scenario, sum(count for _, count in config.house.values())
    bots = [(registry.bots[each.bot], each) for each in config.occupants() if isinstance(each, BotSeat)]
    for bot, _ in bots:
        for key, value in bot.needs.items():
            if getattr(config.settings, key) != value:
                raise BadInput(f"settings.{key}: the bot {bot.name} needs {value!r}. Set that, or seat another bot.")
    for record, instance in instances:
        try:
            names = scenario.seat_names(config.settings, instance)
            if names is None and (config.focal or EVERY_SEAT in config.seats) and set(config.seats) <= {EVERY_SEAT}:
                raise BadInput(f"seats: {scenario.name} has only the seats that you name. Add one, as in [seats.Ada].")
            seats = list(config.seating(names, 0)[0])
            config.seating(names, 1)  # the seat that the focal role just covered needs an occupant too
            if not seats and not house:
                raise BadInput('seats: there is nobody. Add one, as in [seats.Ada] with bot = "random".')
            found.update(seats)
            if taken := [name for name in config.cast if match(name, seats)]:
                raise BadInput(f"cast.{taken[0]}: a seat has that name. Give the cast member another.")
            scenario.validate(config.settings, instance, [*seats, *(config.cast if scenario.takes_cast else ())], house)
            check_cues(config.cues, config.settings, seats, config.cast, config.tools_in_use(registry), registry)
            agents, tools = [*seats, *config.cast], config.tools_in_use(registry)
            check_measures(config.questions, config.judges, agents, tools, config.focal is not None)
            for bot, options in bots:
                bot.validate(options, seats)
        except BadInput as error:
            raise BadInput(f"{error} (instance {record.id})" if len(instances) > 1 else str(error)) from None
    return found


def _check_wording_and_pin(config: CellConfig, registry: Registry, pin: Resolved | None) -> None:
    is_reworded = config.wording != WordingSettings.model_validate({})
    is_newer = config.cast or config.cues or config.questions or config.judges or config.tools or is_reworded
    if pin and pin.rules.versions.get("engine") == 1 and is_newer:
        raise BadInput(
            "cast, cues, questions, judges, wording and settings.tools need newer prompts "
            "than those that this design is pinned to. "
            'Move it to the present ones with moot freeze --amend "REASON", and launch it into a new folder.'
        )
    if is_reworded:
        prompts_for(config.wording, registry.templates, registry, config.tools)


def _check_sets_apply(sets: Tree, sources: Sequence[Mapping[str, str]]) -> None:
    applied = {path.casefold() for each in sources for path, origin in each.items() if origin == SET}
    for path, _ in origins({key: value for key, value in sets.items() if key in OCCUPIED}):
        if path.casefold() not in applied:
            raise BadInput(f"--set {path}: that key is for models, and no cell has one in that seat.")


def _templates_used(configs: Sequence[CellConfig], templates: Mapping[str, str], registry: Registry) -> set[str]:
    used: set[str] = set()
    for config in configs:
        needed = [name for occupant in config.occupants() for name in templates_for(occupant)]
        needed += _BYSTANDER_TEMPLATES if config.cast and not registry.scenario.takes_cast else ()
        needed += QUESTION_TEMPLATES if config.questions else ()
        needed += judges.TEMPLATES if config.judges else ()
        used |= templates_used([*_SCENARIO_TEMPLATES, *needed], config.wording, templates)
    return used


def _own_panels(registry: Registry) -> list[Any] | None:
    """The report panels that a plug-in names, or None if they are those of the built-in scenario it derives from."""
    named, where = registry.scenario.panels, f"plugins: {registry.scenario.name}.panels"
    inherited = scenarios.builtin(registry.builtin).panels if registry.builtin else ()
    if named == inherited:
        return None
    if not isinstance(named, (tuple, list)):
        raise BadInput(f'{where}: found {named!r}; give a tuple of names, as in ("map",).')
    panels = list(dict.fromkeys(choose(str(name), get_args(Panel), "panel", where) for name in named))
    for panel in panels:
        if panel not in ("map", *inherited):
            bases = " or ".join(name for name in scenarios.NAMES if panel in scenarios.builtin(name).panels)
            raise BadInput(
                f"{where}: {panel!r} needs the events and readouts of {bases}. Derive from that scenario, "
                "or leave the panel out. 'map' works for any scenario."
            )
    return panels


def _charts(registry: Registry) -> list[str]:
    named = registry.scenario.charts
    if not isinstance(named, (tuple, list)):
        where = f"plugins: {registry.scenario.name}.charts"
        raise BadInput(f'{where}: found {named!r}; give a tuple, as in ("READOUT.COLUMN",).')
    return list(dict.fromkeys(str(each).lower() for each in named))


def _rules(registry: Registry, configs: Sequence[CellConfig], pin: Resolved | None) -> Rules:
    scenario = registry.scenario
    bots = {name for config in configs for kind, name in map(describe, config.occupants()) if kind == "bot"}
    present = Rules(
        scenario=scenario.name,
        builtin=registry.builtin,
        versions=registry.versions(sorted(bots), has_models=any(config.models() for config in configs)),
        templates=registry.templates,
        tools={tool.name: tool.definition() for tool in scenario.tools},
        plugins=registry.digests,
        panels=_own_panels(registry),
        charts=_charts(registry),
    )
    return (
        pinned_rules(present, _templates_used(configs, present.templates, registry), pin, registry) if pin else present
    )
