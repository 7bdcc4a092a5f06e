"""What a design would do and cost, found by letting bots stand in for its models. No model is called."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import pyarrow as pa

from agents.config import AdvisedSeat, Advisor, Model, ModelSeat
from agents.models.seat import ModelOccupant
from agents.own.agent import AgentSeat
from agents.recorded import recall
from agents.seating import describe, parse_seat
from probes.design import estimates
from probes.design.differences import what_changed
from probes.design.loading import Design, as_design
from probes.design.lock_file import read_lock
from probes.design.pins import FIRST_RELEASE_CALLS
from probes.design.registry import Registry
from probes.inference.calling import run_to_end
from probes.inference.operating import MOST_IN_A_WAVE
from probes.inference.replies import JournalledReplies
from probes.runner.checks.measures import JudgeRequest, judge_requests
from probes.runner.checks.prompts import OpeningPrompt, prompt_differences
from probes.runner.checks.staging import check_firings, check_regions, check_scripts, old_words
from probes.runner.episodes import Assignment, EpisodeRunner, PreparedEpisode
from world import BadInput, View
from world.errors import choose
from world.schema.design import Cell
from world.staging.answers import Answer
from world.staging.questions import Asked, seats_meant
from world.turns import Decision, Occupant
from world.words.text import escape_controls

_SAMPLE = ModelSeat(model="anthropic/claude-haiku-5-5")
_MOST_POINTS_TRIED = 24  # in each cell of a resampling


@dataclass(frozen=True, slots=True)
class Checked:
    """The result of `check`.

    Attributes:
        cells: A row for each cell, with its hash, seats, episodes, model calls and estimated cost.
            With `batch`, also the waves that one of its episodes takes.
        sample: One seat's system prompt and first message (in a resampling, the one at the first point), or None.
            With `cell` or `seat`, a sample of each question and of each judge's request follows.
        total: One line on the size and cost of the whole design.
        warnings: Likely problems, such as a missing key or a low `max_tokens`.
        diff: If asked for, the length of that prompt in each cell, and the lines in which they differ.
    """

    cells: pa.Table
    sample: str | None
    total: str
    warnings: list[str]
    diff: str | None = None

    def __repr__(self) -> str:
        lines = [f"<Checked: {self.total}>", *(f"Warning: {warning}" for warning in self.warnings)]
        return "\n".join(map(escape_controls, lines))


class DryRunSeat:
    """Plays a seat with a bot, and notes the message that a model there would get each turn."""

    def __init__(self, prepared: PreparedEpisode, name: str, config: ModelSeat, bot: Occupant) -> None:
        world = prepared.world
        self.name, self.config, self._bot = name, config, bot
        self.seat = ModelOccupant(name, config, world.brief(name), world.menu(name), prepared.context)
        self.messages: list[str] = []
        self.questions: list[tuple[int, str]] = []  # each after so many messages
        self.samples: dict[str, str] = {}  # by the question's name
        self.moments: set[tuple[int, int, bool]] = set()  # when it was asked. What is asked at once shares a wave.
        self._world = world
        self._earlier_turns, self._earlier_tokens = 0 if prepared.history else None, 0

    async def recall(self, view: View[Any], decision: Decision) -> None:
        """A turn of a sample's history, which is sent along and costs no request."""
        self._earlier_turns = (self._earlier_turns or 0) + 1
        await self.seat.recall(view, decision)
        await recall(self._bot, view, decision)

    def decide(self, view: View[Any]) -> Any:
        results, text = self.seat.preview(view)
        if self._earlier_turns and not self.messages:
            conversation = self.seat.conversation
            self._earlier_tokens = max(0, conversation.tokens_with(0) - conversation.opening_tokens)
        self.messages.append("\n".join([*(f"(tool result) {each.text}" for each in results), text]))
        self._note_moment(is_question=False)
        return self._bot.decide(view)

    async def respond_to(self, asked: Asked) -> Answer:
        """It always answers, so that a judge of answers has an item to count."""
        self.note(asked)
        return Answer("ok", "(The seat's answer will stand here.)")

    def note(self, asked: Asked) -> None:
        text = self.seat.compose_question(asked)[1]
        self.questions.append((len(self.messages), text))
        self._note_moment(is_question=True)
        self.samples.setdefault(asked.name, f"[question {asked.name}, to {self.name} after tick {asked.tick}]\n{text}")

    def _note_moment(self, is_question: bool) -> None:
        self.moments.add((self._world.tick, len(self._world.log), is_question))

    def conversation(self) -> estimates.ExpectedConversation:
        opening = self.seat.conversation.opening_tokens
        return estimates.ExpectedConversation(self.config, opening, self.messages, self.questions, self._earlier_tokens)

    def prompt(self) -> OpeningPrompt:
        tools = () if self.config.reply == "json" else self.seat.tools
        message = next(iter(self.messages), None)
        return OpeningPrompt(self.name, self.seat.conversation.system, tools, message, self._earlier_turns)


class _Trial(NamedTuple):
    """What one cell's trial episode showed."""

    seats: list[DryRunSeat]  # those that models would play, and the one whose prompt is wanted
    interpreter_calls: list[Model]
    judge_requests: list[JudgeRequest]
    warnings: list[str]

    def paid(self) -> list[DryRunSeat]:
        return [each for each in self.seats if each.config is not _SAMPLE]

    def waves(self) -> int:
        """How many times the episode waits for replies."""
        return len({moment for each in self.paid() for moment in each.moments}) + len(self.interpreter_calls)

    def dollars(self, episodes: int, at_cap: bool, batch: bool, is_warm: bool) -> float | None:
        conversations = [each.conversation()._replace(is_warm=is_warm) for each in self.paid()]
        judged = [(each.rater.judge, each.rater.system + each.message) for each in self.judge_requests]
        return estimates.dollars(conversations, self.interpreter_calls, judged, episodes, at_cap=at_cap, batch=batch)

    def measures(self) -> list[str]:
        """A sample of each question and each judge's request."""
        questions = {name: text for each in self.seats for name, text in each.samples.items()}
        judges = {each.rater.name: each for each in reversed(self.judge_requests)}
        return [*questions.values(), *(judges[name].text() for name in sorted(judges))]

    def calls(self) -> int:
        of_seats = sum(len(each.messages) + len(each.questions) for each in self.paid())
        return of_seats + len(self.interpreter_calls) + len(self.judge_requests)


def _stand_in(prepared: PreparedEpisode, name: str, registry: Registry) -> Occupant:
    world, config = prepared.world, prepared.configs[name]
    if describe(config)[0] != "bot":
        is_bystander = name in world.setup.cast and not registry.scenario.takes_cast
        table = {"bot": "script", "script": []} if is_bystander else {"bot": registry.scenario.pilot}
        config = parse_seat(table, registry.available, "pilot")
    return registry.bots[describe(config)[1]](name, world.brief(name), config, world.generator("bot", name))


def _ask_untriggered(prepared: PreparedEpisode, dry_run_seats: list[DryRunSeat]) -> None:
    """A model may set off a question that no bot did, so each of those counts once, at the end."""
    world = prepared.world
    for name, question in prepared.cell.questions.items():
        meant = seats_meant(question.seat, list(world.setup.seats), world.setup.cast, prepared.focal)
        for each in dry_run_seats:
            if question.enabled and question.after and each.name in meant and name not in each.samples:
                each.note(Asked(name, world.tick, True, question, question.choices(list(prepared.configs)), ()))


def _play_with_bots(runner: EpisodeRunner, assignment: Assignment, shown: str | None) -> _Trial:
    """Play an episode with a bot in each model's or person's place. `shown` is whose prompt is wanted."""
    interpreted: dict[str, Model] = {}
    prepared = runner.prepare(assignment, JournalledReplies({}, None))
    check_regions(prepared)
    dry_run_seats: list[DryRunSeat] = []
    for name in (*prepared.world.setup.seats, *prepared.world.setup.cast):
        config = prepared.configs[name]
        bot = prepared.occupants[name] = _stand_in(prepared, name, runner.registry)
        if isinstance(config, ModelSeat) or name == shown:
            model, own = config if isinstance(config, ModelSeat) else _SAMPLE, prepared.cell.wording.templates
            with runner.registry.naming_mistakes(lambda: "in a system prompt", templates=own):
                dry_run_seats.append(DryRunSeat(prepared, name, model, bot))
            prepared.occupants[name] = dry_run_seats[-1]
        if isinstance(config, AdvisedSeat) and config.advisor:
            from agents.negotiation.adviser import Advised

            prepared.occupants[name] = Advised(
                prepared.occupants[name], name, Advisor(interpreter="none"), prepared.context
            )
            if isinstance(config.advisor.interpreter, Model):
                interpreted[name] = config.advisor.interpreter
    tables = run_to_end(runner.perform(prepared))
    events = tables["events"]
    turns = events.select(["kind", "actor", "data"]).to_pylist()
    advised = [each for each in turns if each["kind"] == "advice" and each["actor"] in interpreted]
    interpreter_calls = [
        interpreted[each["actor"]] for each in advised if json.loads(each["data"])["interpreter"] != "final"
    ]
    has_stand_ins = bool(interpreted) or any(describe(each)[0] != "bot" for each in prepared.configs.values())
    warnings = check_firings(events, has_stand_ins) if prepared.cell.cues else []
    warnings += [
        f"cast.{each.name} had no turn of its own in the trial episode, so the estimate leaves its model out."
        for each in dry_run_seats
        if each.name in prepared.cell.cast and each.config is not _SAMPLE and not each.messages
    ]
    talkers = [name for name, each in prepared.configs.items() if describe(each)[0] != "bot"]
    cell, version = prepared.cell, runner.model_calls_version
    judged = judge_requests(runner.design, assignment.cell, cell.judges, tables, talkers, version)
    _ask_untriggered(prepared, dry_run_seats)
    warnings += [
        f"judges.{name} had no item in a trial episode, which bots played, so that cell's estimate leaves it out."
        for name, each in cell.judges.items()
        if each.enabled and not any(request.rater.name == name for request in judged)
    ]
    return _Trial(dry_run_seats, interpreter_calls, judged, warnings)


def _try_cell(runner: EpisodeRunner, cell: str, shown: str | None) -> _Trial:
    config = runner.cells[cell]
    try:
        check_scripts(config, runner.registry)
        is_needed = shown or config.models() or config.cues
        trial = _play_with_bots(runner, _first_episode(runner, cell), shown) if is_needed else _Trial([], [], [], [])
    except BadInput as error:
        raise BadInput(f"{error} (in cell {cell})" if runner.design.factors else str(error)) from None
    trial.warnings.extend(old_words(config, runner.prompts(config).wording))
    return trial


def _first_episode(runner: EpisodeRunner, cell: str) -> Assignment:
    return Assignment("sample", cell, runner.design.instances[0].id, runner.design.seeds[0])


def _try_points(runner: EpisodeRunner, cell: str) -> list[_Trial]:
    """Points differ in the length of their history, and in who plays, so a spread of them is tried."""
    design, resample = runner.design, runner.design.resample
    assert resample
    points = {each.id: resample.points[each.id] for each in design.instances}
    names = sorted(points, key=lambda name: (resample.histories[points[name].episode].cell, points[name].seq))
    tried = min(len(names), _MOST_POINTS_TRIED)
    chosen = (names[(2 * index + 1) * len(names) // (2 * tried)] for index in range(tried))
    return [_play_with_bots(runner, Assignment("sample", cell, name, design.seeds[0]), None) for name in chosen]


def _whose_prompts(runner: EpisodeRunner, cell: str | None, seat: str | None, every_cell: bool) -> dict[str, str]:
    """By cell, whose prompt to show. The first is the sample, and what the others are compared with."""
    cells = [choose(cell, runner.cells, "cell", "--cell")] if cell is not None else list(runner.cells)
    agents = {
        name: runner.seating(_first_episode(runner, name))[0] | dict(config.cast)
        for name, config in runner.cells.items()
    }
    offered = [(each, name) for each in cells for name in agents[each]]
    if seat is not None:
        seat = choose(seat, dict.fromkeys(name for _, name in offered), "seat or cast member", "--seat")
        offered = [pair for pair in offered if pair[1] == seat]
    if not offered:
        return {}
    first, name = next((pair for pair in offered if isinstance(agents[pair[0]][pair[1]], ModelSeat)), offered[0])
    return {first: name} | {each: name for each in agents if every_cell and name in agents[each]}


def _dollars(runner: EpisodeRunner, trials: list[_Trial], at_cap: bool, batch: bool) -> float | None:
    """A cell's cost. Outside a batch, a point's first sample writes the prompt to the cache, and the others read it."""
    design = runner.design
    warm = len(design.seeds) - 1 if design.resample and not batch else 0
    costs = [
        trial.dollars(seeds * len(design.instances), at_cap, batch, is_warm)
        for trial in trials
        for is_warm, seeds in ((False, len(design.seeds) - warm), (True, warm))
    ]
    return None if None in costs else sum(filter(None, costs)) / len(trials)


def _row(runner: EpisodeRunner, cell: Cell, trials: list[_Trial], batch: bool) -> dict[str, Any]:
    episodes, config = len(runner.design.instances) * len(runner.design.seeds), runner.cells[cell.name]
    cast = {f"{name} (cast)": each for name, each in config.cast.items()}
    occupants = {**config.seats, **({"@focal": config.focal} if config.focal else {}), **cast}
    is_unknown = any(isinstance(each, AgentSeat) and each.models for each in occupants.values())
    return {
        "cell": cell.name,
        "hash": cell.hash[:12],
        "seats": ", ".join(f"{name}: {describe(each)[1]}" for name, each in occupants.items()),
        "episodes": episodes,
        "calls": round(episodes * fmean(trial.calls() for trial in trials)),
        **({"waves": max(trial.waves() for trial in trials)} if batch else {}),
        "likely_usd": _dollars(runner, trials, at_cap=False, batch=batch),
        "at_cap_usd": _dollars(runner, trials, at_cap=True, batch=batch),
    } | dict.fromkeys(("calls", "likely_usd", "at_cap_usd", *["waves"] * batch) if is_unknown else ())


def _waves_in_words(runner: EpisodeRunner, by_cell: list[list[_Trial]], episodes: int) -> str:
    """`episodes` is the number in each cell. They all play side by side, and the judges come after them."""
    longest = max(each.waves() for trials in by_cell for each in trials)
    play = longest * math.ceil(episodes * len(by_cell) / MOST_IN_A_WAVE)
    items = sum(fmean(len(each.judge_requests) for each in trials) for trials in by_cell)
    judging = math.ceil(episodes * items / MOST_IN_A_WAVE)
    plain = [_dollars(runner, trials, at_cap=False, batch=False) for trials in by_cell]
    return estimates.waves_in_words(play + judging, None if None in plain else sum(filter(None, plain)))


def check(
    design: Design | str | Path,
    *,
    cell: str | None = None,
    seat: str | None = None,
    diff: bool = False,
    batch: bool = False,
) -> Checked:
    """Validate a design and estimate its cost, by playing sample episodes with bots. No model is called.

    Args:
        design: A design file, or the result of `load_design`.
        cell: The cell to take the sample prompt from. With this or `seat`, the sample describes the tools too.
        seat: The seat or cast member whose prompt to show. By default, the first that a model plays.
        diff: Whether to compare that prompt with the same seat's in the other cells.
        batch: Whether to estimate a launch with `batch`: its cost, with no cache hits, and its waves.

    Returns:
        The cells with their estimates, a sample prompt and any warnings.

    Raises:
        BadInput: The design or its analysis plan is invalid, a script names an unknown tool or argument, or a cue
            fails in a sample episode.
        PluginError: A plug-in's code failed.
    """
    design = as_design(design)
    design.check_plan()
    runner = EpisodeRunner(design.resolved, design.registry)
    shown = _whose_prompts(runner, cell, seat, every_cell=diff)
    trials, rows, prompts, warnings = [], [], {}, _warnings(design, runner)
    first, measures = next(iter(shown), None), list[str]()
    for each in design.resolved.cells:
        trial = _try_cell(runner, each.name, shown.get(each.name))
        trials.append(_try_points(runner, each.name) if design.resolved.resample and runner.models() else [trial])
        rows.append(_row(runner, each, trials[-1], batch))
        if each.name in shown:
            prompts[each.name] = next(one.prompt() for one in trial.seats if one.name == shown[each.name])
        if each.name == first and (cell or seat):
            measures = trial.measures()
        warnings += trial.warnings
        warnings += [
            f"{one.name}: context_tokens leaves little room beside the system prompt and tools. Raise it."
            for one in trial.seats
            if one.config.context_tokens < 1.5 * one.seat.conversation.opening_tokens
        ]
    total = estimates.total_in_words(rows, bool(runner.models()), runner.has_agents())
    if batch and runner.models() and not runner.has_agents():
        total += f" {_waves_in_words(runner, trials, rows[0]['episodes'])}"
    return Checked(
        pa.Table.from_pylist(rows),
        "\n\n".join([prompts[first].text(whole=bool(cell or seat)), *measures]) if first else None,
        total,
        list(dict.fromkeys(warnings)),
        prompt_differences(prompts, first) if diff and first else None,
    )


def _warnings(design: Design, runner: EpisodeRunner) -> list[str]:
    found = []
    lock = read_lock(design.path)
    if lock and lock.hash != design.hash:
        found.append(f"the design has changed since it was frozen: {what_changed(lock.design, design.resolved)}.")
    if design.resolved.resample:
        found += filter(None, [design.resolved.resample.dropped_in_words()])
    if runner.model_calls_version == 1 and runner.models():
        found.append(f"{FIRST_RELEASE_CALLS}.")
    for model, tools, _ in runner.model_uses():
        found += estimates.model_warnings(model, bool(tools))
    return found
