"""Two workers beside one process, by the clock. Both must store the same events."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.scale import unwatched
from benchmarks.table import Row, number
from benchmarks.timing import counts
from readouts import Run

EPISODES = 4000


def rows(folder: Path) -> Iterator[Row]:
    one, two = unwatched(folder / "one", EPISODES), unwatched(folder / "two", EPISODES, "--workers", 2)
    if counts(Run(folder / "one")) != counts(Run(folder / "two")):
        raise SystemExit("Two workers stored other events than one process.")
    figures = f"{number(two.clock)} s against {number(one.clock)} s"
    yield Row(f"Two workers, {EPISODES:,} episodes", figures, one.clock / two.clock, "times as fast", at_least=1.6)
