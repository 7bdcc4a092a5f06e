"""Commands that play episodes."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import probes
from probes.cli.options import (
    Amend,
    Budget,
    Concurrency,
    DesignPath,
    Endpoints,
    Episode,
    Format,
    Formatted,
    Out,
    RunPath,
    Sets,
    TrustPlugins,
)
from probes.cli.printing import say, show, text_width, write


def conclude(launched: probes.Launched) -> None:
    spent = f" Spent ${launched.settled_usd:.4f}." if launched.settled_usd or launched.reserved_usd else ""
    held = f" A further ${launched.reserved_usd:.4f} may have been billed." if launched.reserved_usd else ""
    say(f"{launched.path}: {launched.done} done, {launched.failed} failed, {launched.pending} pending.{spent}{held}")
    if launched.turns:
        rate = "unknown" if launched.cache_hit_rate is None else f"{launched.cache_hit_rate:.0%}"
        played = f"{launched.turns_played:,} of {launched.turns:,} turns ({launched.turns_played / launched.turns:.0%})"
        say(f"In this launch, models played {played}. Cache hit rate: {rate}.")
    if not launched.complete:
        say(f"Stopped: {launched.stopped}." if launched.stopped else "The same command tries the failed ones again.")
        raise Exit(1)


def demo(out: Annotated[Path | None, Option(metavar="RUN", help="By default, under runs/.")] = None) -> None:
    """Launch a shipped design that needs no key, and print its tables."""
    from probes.cli.demo import run_demo

    run_demo(out)


def launch(
    design: DesignPath,
    out: Out,
    sets: Sets = None,
    budget: Budget = None,
    concurrency: Concurrency = 8,
    workers: Annotated[int | None, Option(metavar="N", help="Processes that play episodes.")] = None,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Play episodes on this Ray cluster.")] = None,
    amend: Amend = None,
    allow_endpoints: Endpoints = None,
    retry_failed: Annotated[bool, Option("--retry-failed/--keep-failed", help="On resuming.")] = True,
) -> None:
    """Run a design. The same command resumes it."""
    conclude(
        probes.launch(
            probes.load_design(design, sets or ()),
            out,
            budget=budget,
            concurrency=concurrency,
            workers=workers,
            ray=ray,
            amend=amend,
            allow_endpoints=allow_endpoints or (),
            retry_failed=retry_failed,
            progress=True,
        )
    )


def replay(run: RunPath, trust_plugins: TrustPlugins = False, format: Formatted = Format.table) -> None:
    """Run every episode again from its stored replies, and compare the events. Calls no model."""
    replayed = probes.replay(run, trust_plugins=trust_plugins)
    if format is not Format.table:
        show(replayed.mismatches, format)
    elif replayed.mismatches.num_rows:
        write(replayed.text(text_width()))
    say(f"Episodes replayed exactly: {replayed.matched}. Mismatches: {replayed.mismatches.num_rows}.")
    if replayed.mismatches.num_rows:
        raise Exit(1)


def fork(
    run: RunPath,
    episode: Episode,
    tick: Annotated[int, Option(metavar="T", help="The first tick to play anew.")],
    out: Out,
    sets: Sets = None,
    budget: Budget = None,
    concurrency: Concurrency = 8,
    allow_endpoints: Endpoints = None,
    trust_plugins: TrustPlugins = False,
) -> None:
    """Keep an episode's history before a tick, apply --set, and play on."""
    conclude(
        probes.fork(
            run,
            episode,
            tick,
            out,
            sets or (),
            budget=budget,
            concurrency=concurrency,
            allow_endpoints=allow_endpoints or (),
            trust_plugins=trust_plugins,
        )
    )
