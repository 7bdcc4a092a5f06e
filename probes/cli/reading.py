"""Commands that read a run."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import probes
from probes.cli.options import Episode, Format, Formatted, RunPath
from probes.cli.printing import say, show


def readout(
    run: RunPath, name: Annotated[str | None, Argument(metavar="[NAME]")] = None, format: Formatted = Format.table
) -> None:
    """Print a named table. Without NAME, list them."""
    import pyarrow as pa

    from readouts import Run

    opened = Run(run)
    if name is None:
        about = opened.readouts()
        show(pa.table({"name": list(about), "about": list(about.values())}), format)
        return
    show(opened.readout(name), format)
    for caveat in opened.caveats():
        say(f"Note: {caveat}")


def sql(run: RunPath, query: Annotated[str, Argument(metavar="QUERY")], format: Formatted = Format.table) -> None:
    """Run a read-only query over the stored tables and the readouts."""
    from readouts import Run

    show(Run(run).sql(query), format)


def export(
    run: RunPath, episode: Episode, who: Annotated[str, Option("--as", metavar="WHO", help="A seat, or operator.")]
) -> None:
    """Print one episode as NDJSON, as a seat or the operator knew it."""
    from readouts import Run

    sys.stdout.writelines(json.dumps(record) + "\n" for record in Run(run).export(episode, who))


def review(
    run: RunPath,
    other: Annotated[Path | None, Argument(metavar="[RUN2]", help="Compare with this run instead.")] = None,
    format: Formatted = Format.table,
) -> None:
    """Hold the frozen design against the effective config, and both against the requests really sent."""
    if other is not None:
        differences = probes.compare(run, other)
        show(differences, format)
        problems = sum(differences["matters"].to_pylist())
        say(f"{problems} differences that can change a result.")
    else:
        reviewed = probes.review(run)
        show(reviewed.findings, format)
        say(reviewed.verdict)
        problems = not reviewed.passed
    if problems:
        raise Exit(1)
