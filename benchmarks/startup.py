"""How long the quickest commands take, by the clock."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.scale import unwatched
from benchmarks.table import Row, number
from benchmarks.timing import command


def quick(work: str, at_most: float, *arguments: object) -> Row:
    spent = [command(*arguments) for _ in range(5)]
    cpu, clock = median(each.cpu for each in spent), median(each.clock for each in spent)
    return Row(work, f"{number(cpu)} CPU s", clock, "s", at_most=at_most)


def rows(folder: Path) -> Iterator[Row]:
    unwatched(folder, 40)
    yield quick("`moot --help`", 0.3, "--help")
    for name in "seats", "contrasts":
        yield quick(f"`moot readout RUN {name}`, 40 episodes", 1, "readout", folder, name)
