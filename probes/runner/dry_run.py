"""What a design would do and cost, found by letting bots stand in for its models. No model is called."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from agents.config import AdvisedSeat, Advisor, Model, ModelSeat
from agents.models.seat import ModelOccupant
from agents.seating import describe, parse_seat
from probes.design import estimates
from probes.design.differences import what_changed
from probes.design.loading import Design, as_design
from probes.design.lock_file import read_lock
from probes.design.pins import FIRST_RELEASE_CALLS
from probes.inference.calling import run_to_end
from probes.inference.replies import JournalledReplies
from probes.runner.episodes import Assignment, EpisodeRunner, PreparedEpisode
from world import View
from world.turns import Occupant
from world.words.text import escape_controls

_SAMPLE = ModelSeat(model="anthropic/claude-haiku-5-5")


@dataclass(frozen=True, slots=True)
class Checked:
    """The result of `check`.

    Attributes:
        cells: A row for each cell, with its hash, seats, episodes, model calls and estimated cost.
        sample: One seat's system prompt and first message, or None if no seat had a turn.
        total: One line on the size and cost of the whole design.
        warnings: Likely problems, such as a missing key or a low `max_tokens`.
    """

    cells: pa.Table
    sample: str | None
    total: str
    warnings: list[str]

    def __repr__(self) -> str:
        lines = [f"<Checked: {self.total}>", *(f"Warning: {warning}" for warning in self.warnings)]
        return "\n".join(map(escape_controls, lines))


class DryRunSeat:
    """Plays a seat with a bot, and notes the message that a model there would get each turn."""

    def __init__(self, prepared: PreparedEpisode, name: str, config: ModelSeat, bot: Occupant) -> None:
        rules = prepared.world.rules
        self.name, self.config, self._bot = name, config, bot
        self.menu = rules.menu(name)
        self.seat = ModelOccupant(name, config, rules.brief(name), self.menu, prepared.context)
        self.messages: list[str] = []

    def decide(self, view: View[Any]) -> Any:
        self.messages.append(self.seat.compose(view)[1])
        return self._bot.decide(view)

    def conversation(self) -> estimates.ExpectedConversation:
        return estimates.ExpectedConversation(self.config, self.seat.conversation.opening_tokens, self.messages)

    def sample(self) -> str:
        tools = "" if self.config.reply == "json" else f"\n\n[tools]\n{', '.join(self.menu.known)}"
        system = self.seat.conversation.system
        return f"[system prompt of {self.name}]\n{system}{tools}\n\n[first message]\n{self.messages[0]}"


def _play_with_bots(
    runner: EpisodeRunner, assignment: Assignment, sample: bool
) -> tuple[list[DryRunSeat], list[Model]]:
    """The seats that models would play, and the model of each call that interpreters would make."""
    interpreted: dict[str, Model] = {}
    prepared, registry = runner.prepare(assignment, JournalledReplies({}, None)), runner.registry
    pilot = parse_seat({"bot": registry.scenario.pilot}, registry.available, "pilot")
    dry_run_seats: list[DryRunSeat] = []
    for name in prepared.world.setup.seats:
        config = prepared.configs[name]
        kind, _ = describe(config)
        played = config if kind == "bot" else pilot
        bot = registry.bots[describe(played)[1]](
            name, prepared.world.rules.brief(name), played, prepared.world.generator("bot", name)
        )
        prepared.occupants[name] = bot
        if isinstance(config, ModelSeat) or (sample and not dry_run_seats):
            dry_run_seats.append(DryRunSeat(prepared, name, config if isinstance(config, ModelSeat) else _SAMPLE, bot))
            prepared.occupants[name] = dry_run_seats[-1]
        if isinstance(config, AdvisedSeat) and config.advisor:
            from agents.negotiation.adviser import Advised

            prepared.occupants[name] = Advised(
                prepared.occupants[name], name, Advisor(interpreter="none"), prepared.context
            )
            if isinstance(config.advisor.interpreter, Model):
                interpreted[name] = config.advisor.interpreter
    turns = run_to_end(runner.perform(prepared))["events"].select(["kind", "actor", "data"]).to_pylist()
    advised = [each for each in turns if each["kind"] == "advice" and each["actor"] in interpreted]
    interpreter_calls = [
        interpreted[each["actor"]] for each in advised if json.loads(each["data"])["interpreter"] != "final"
    ]
    return dry_run_seats, interpreter_calls


def check(design: Design | str | Path) -> Checked:
    """Validate a design and estimate its cost, by playing sample episodes with bots. No model is called.

    Args:
        design: A design file, or the result of `load_design`.

    Returns:
        The cells with their estimates, a sample prompt and any warnings.

    Raises:
        BadInput: The design or its analysis plan is invalid.
        PluginError: A plug-in's code failed.
    """
    design = as_design(design)
    design.check_plan()
    resolved, runner = design.resolved, EpisodeRunner(design.resolved, design.registry)
    episodes, rows = len(resolved.instances) * len(resolved.seeds), []
    samples: list[DryRunSeat] = []
    for cell in resolved.cells:
        assignment = Assignment("sample", cell.name, resolved.instances[0].id, resolved.seeds[0])
        wanted = not samples and not runner.models()
        wanted &= bool(runner.seating(assignment)[0])
        dry_run_seats, interpreter_calls = (
            _play_with_bots(runner, assignment, wanted) if wanted or runner.cells[cell.name].models() else ([], [])
        )
        samples += [each for each in dry_run_seats if each.messages]
        paid = [each for each in dry_run_seats if each.config is not _SAMPLE]
        conversations = [each.conversation() for each in paid]
        seats = runner.cells[cell.name]
        occupants = {**seats.seats, **({"@focal": seats.focal} if seats.focal else {})}
        rows.append(
            {
                "cell": cell.name,
                "hash": cell.hash[:12],
                "seats": ", ".join(f"{name}: {describe(config)[1]}" for name, config in occupants.items()),
                "episodes": episodes,
                "calls": episodes * (sum(len(each.messages) for each in paid) + len(interpreter_calls)),
                "likely_usd": estimates.dollars(conversations, interpreter_calls, episodes, at_cap=False),
                "at_cap_usd": estimates.dollars(conversations, interpreter_calls, episodes, at_cap=True),
            }
        )
    warnings = list(dict.fromkeys(_warnings(design, runner, samples)))
    total = estimates.total_in_words(rows, bool(runner.models()))
    return Checked(pa.Table.from_pylist(rows), samples[0].sample() if samples else None, total, warnings)


def _warnings(design: Design, runner: EpisodeRunner, dry_run_seats: list[DryRunSeat]) -> list[str]:
    found = []
    lock = read_lock(design.path)
    if lock and lock.hash != design.hash:
        found.append(f"the design has changed since it was frozen: {what_changed(lock.design, design.resolved)}.")
    if runner.model_calls_version == 1 and runner.models():
        found.append(f"{FIRST_RELEASE_CALLS}.")
    for model, tools in runner.model_uses():
        found += estimates.model_warnings(model, bool(tools))
    for each in dry_run_seats:
        if each.config.context_tokens < 1.5 * each.seat.conversation.opening_tokens:
            found.append(
                f"{each.name}: context_tokens leaves little room beside the system prompt and tools. Raise it."
            )
    return found
