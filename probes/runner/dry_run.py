"""What a design would do and cost, found by letting bots stand in for its models. No model is called."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from agents.config import AdvisedSeat, Advisor, Model, ModelSeat, is_loopback
from agents.models.conversation import BYTES_A_TOKEN
from agents.models.seat import ModelOccupant
from agents.providers.dialect import Usage
from agents.providers.known_models import likely_refusals, thinks
from agents.providers.transport import key_for
from agents.seating import describe, parse_seat
from probes.design.differences import what_changed
from probes.design.loading import Design, as_design
from probes.design.lock_file import read_lock
from probes.design.pins import FIRST_RELEASE_CALLS
from probes.inference import prices
from probes.inference.calling import run_to_end
from probes.inference.replies import JournalledReplies
from probes.runner.episodes import Assignment, EpisodeRunner, PreparedEpisode
from world import BadInput, View
from world.text import count
from world.turns import Occupant

LIKELY_OUTPUT = 200  # tokens a reply; `LIKELY_THINKING` more when the model thinks
LIKELY_THINKING = 800
READING = 1500  # tokens in an interpreter's request
_SAMPLE = ModelSeat(model="anthropic/claude-haiku-5-5")


@dataclass(frozen=True, slots=True)
class Checked:
    cells: pa.Table
    sample: str | None  # a seat's first request
    total: str
    warnings: list[str]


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

    def cost(self, output: int) -> int | None:
        """With the conversation so far read from the cache, and the rest written to it."""
        config, total = self.config, 0
        opening, history = self.seat.conversation.opening_tokens, 0
        for number, message in enumerate(self.messages):
            new = len(message.encode()) // BYTES_A_TOKEN + output + (0 if number else opening)
            if number and history + new > config.context_tokens:
                history, new = opening, new + config.context_tokens // 4
            kept = min(history, opening) if config.memory == "fresh" else history
            plain = history - kept + new if config.memory == "fresh" and number else 0
            found = prices.cost(config, Usage(plain, output, kept, history - kept + new - plain))
            if found is None:
                return None
            total, history = total + found, history + new
        return total

    def sample(self) -> str:
        tools = "" if self.config.reply == "json" else f"\n\n[tools]\n{', '.join(self.menu.known)}"
        system = self.seat.conversation.system
        return f"[system prompt of {self.name}]\n{system}{tools}\n\n[first message]\n{self.messages[0]}"


def _rehearse(runner: EpisodeRunner, assignment: Assignment, sample: bool) -> tuple[list[DryRunSeat], list[Model]]:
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
    readings = [interpreted[each["actor"]] for each in advised if json.loads(each["data"])["interpreter"] != "final"]
    return dry_run_seats, readings


def check(design: Design | str | Path) -> Checked:
    """Validate a design to the end, and estimate it. Raises `BadInput`."""
    design = as_design(design)
    design.check_plan()
    resolved, runner = design.resolved, EpisodeRunner(design.resolved, design.registry)
    episodes, rows = len(resolved.instances) * len(resolved.seeds), []
    samples: list[DryRunSeat] = []
    for cell in resolved.cells:
        assignment = Assignment("sample", cell.name, resolved.instances[0].id, resolved.seeds[0])
        wanted = not samples and not runner.models()
        wanted &= bool(runner.seating(assignment)[0])
        cast, readings = (
            _rehearse(runner, assignment, wanted) if wanted or runner.cells[cell.name].models() else ([], [])
        )
        samples += [each for each in cast if each.messages]
        paid = [each for each in cast if each.config is not _SAMPLE]
        likely = [
            each.cost(min(each.config.max_tokens, LIKELY_OUTPUT + LIKELY_THINKING * thinks(each.config)))
            for each in paid
        ]
        likely += [
            prices.cost(
                each, Usage(READING, min(each.max_tokens, 3 * LIKELY_OUTPUT + LIKELY_THINKING * thinks(each)), 0, 0)
            )
            for each in readings
        ]
        at_cap = [each.cost(each.config.max_tokens) for each in paid]
        at_cap += [prices.cost(each, Usage(READING, each.max_tokens, 0, 0)) for each in readings]
        seats = runner.cells[cell.name]
        occupants = {**seats.seats, **({"@focal": seats.focal} if seats.focal else {})}
        rows.append(
            {
                "cell": cell.name,
                "hash": cell.hash[:12],
                "seats": ", ".join(f"{name}: {describe(config)[1]}" for name, config in occupants.items()),
                "episodes": episodes,
                "calls": episodes * (sum(len(each.messages) for each in paid) + len(readings)),
                "likely_usd": _dollars(likely, episodes),
                "at_cap_usd": _dollars(at_cap, episodes),
            }
        )
    warnings = list(dict.fromkeys(_warnings(design, runner, samples)))
    return Checked(pa.Table.from_pylist(rows), samples[0].sample() if samples else None, _total(rows, runner), warnings)


def _dollars(costs: list[int | None], episodes: int) -> float | None:
    return None if None in costs else episodes * sum(filter(None, costs)) / prices.NANO


def _total(rows: list[dict[str, Any]], runner: EpisodeRunner) -> str:
    def total(column: str) -> Any:
        return sum(row[column] or 0 for row in rows)

    size = f"{count(len(rows), 'cell')}, {count(total('episodes'), 'episode')}"
    if not runner.models():
        return f"{size}. No model is called, so it costs nothing."
    if any(row["likely_usd"] is None for row in rows):
        return f"{size}, about {total('calls'):,} model calls. The cost is unknown until every model has a price."
    return (
        f"{size}, about {total('calls'):,} model calls. Likely cost ${total('likely_usd'):,.2f}; "
        f"${total('at_cap_usd'):,.2f} if every reply runs to its cap. Only --budget is a limit."
    )


def _warnings(design: Design, runner: EpisodeRunner, cast: list[DryRunSeat]) -> list[str]:
    found = []
    lock = read_lock(design.path)
    if lock and lock.hash != design.hash:
        found.append(f"the design has changed since it was frozen: {what_changed(lock.design, design.resolved)}.")
    if runner.model_calls_version == 1 and runner.models():
        found.append(f"{FIRST_RELEASE_CALLS}.")
    for model, tools in runner.model_uses():
        found += [f"{model.model} refuses {each}." for each in likely_refusals(model, bool(tools))]
        least = 2048 if thinks(model) else 128 if model.constrain else 512
        least += model.thinking if isinstance(model.thinking, int) else 0
        for key in ("max_tokens", "final_max_tokens"):
            if (cap := getattr(model, key, None)) and cap < least:
                found.append(f"{model.model}: {key} = {cap} will cut replies off. Give it {least} or more.")
        if prices.cost(model, Usage(1, 1, 0, 0)) is None:
            found.append(f"{model.model} has no known price. Give it price = {{ input = ..., output = ... }}.")
        if model.base_url and not is_loopback(model.base_url):
            found.append(f"{model.model} goes to {model.base_url}, which a launch must allow with --allow-endpoint.")
        try:
            key_for(model)
        except BadInput as error:
            found.append(str(error))
    for each in cast:
        if each.config.context_tokens < 1.5 * each.seat.conversation.opening_tokens:
            found.append(
                f"{each.name}: context_tokens leaves little room beside the system prompt and tools. Raise it."
            )
    return found
