"""Commands that measure something more of a finished run."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import probes
from probes.cli.options import Concurrency, Endpoints, RunPath, Sets, TrustPlugins
from probes.cli.printing import say

LaterBudget = Annotated[
    float | None, Option(metavar="USD", help="Most that all questions and judges after the launch may cost.")
]
JudgeModel = Annotated[str | None, Option(metavar="PROVIDER/NAME", help="The model that judges.")]
JudgeSets = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="A setting of the judge. May be repeated.")
]


def _spent(settled: float, reserved: float) -> str:
    spent = f" Spent ${settled:.4f}." if settled or reserved else ""
    return spent + (f" A further ${reserved:.4f} may have been billed." if reserved else "")


def ask(
    run: RunPath,
    questions: Annotated[Path, Argument(metavar="FILE", help="A TOML file of questions.")],
    sets: Sets = None,
    budget: LaterBudget = None,
    concurrency: Concurrency = 8,
    allow_endpoints: Endpoints = None,
    trust_plugins: TrustPlugins = False,
) -> None:
    """Put a file's questions to the seats of a finished run. The same command resumes it."""
    done = probes.ask(
        run,
        questions,
        sets or (),
        budget=budget,
        concurrency=concurrency,
        allow_endpoints=allow_endpoints or (),
        trust_plugins=trust_plugins,
    )
    spent = _spent(done.settled_usd, done.reserved_usd)
    say(f"{done.answered:,} answered, {done.failed:,} failed, {done.pending:,} episodes pending.{spent}")
    say(f"Stopped: {done.stopped}." if done.stopped else f"To read them: moot readout {run} answers")
    if done.pending or done.failed:
        raise Exit(1)


def judge(
    run: RunPath,
    model: JudgeModel = None,
    rubric: Annotated[
        str | None, Option(metavar="FILE", help="A file of judges, or a shipped rubric. By default, tactics.")
    ] = None,
    budget: LaterBudget = None,
    sets: JudgeSets = None,
    concurrency: Concurrency = 8,
    allow_endpoints: Endpoints = None,
) -> None:
    """Have a model rate a finished run by a rubric. The same command resumes it."""
    done = probes.judge(
        run,
        model,
        sets or (),
        rubric=rubric,
        budget=budget,
        concurrency=concurrency,
        allow_endpoints=allow_endpoints or (),
    )
    is_tactics = rubric is None or rubric.lower() == "tactics"
    items, spent = "statements" if is_tactics else "items", _spent(done.settled_usd, done.reserved_usd)
    say(f"Judge {done.judge}: {done.judged} {items} judged, {done.unreadable} unreadable, {done.pending} pending.")
    say(f"{'Advisory labels' if is_tactics else 'Quotes'}: {done.labels} kept, {done.dropped} dropped.{spent}")
    if done.pending:
        say(f"Stopped: {done.stopped}." if done.stopped else "The same command tries the pending ones again.")
    if done.pending or done.unreadable:
        raise Exit(1)
