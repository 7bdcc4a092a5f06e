"""The quickest commands, beside a Python that only imports the libraries which each of them needs."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.scale import unwatched
from benchmarks.table import Row, number
from benchmarks.timing import command, python


def quick(work: str, libraries: str, *arguments: object) -> Row:
    pairs = [(command(*arguments).cpu, python("-c", f"import {libraries}").cpu) for _ in range(5)]
    own, floor = map(median, zip(*pairs, strict=True))
    figures = f"{number(own)} CPU s against {number(floor)} to import {libraries}"
    return Row(work, figures, own / floor, "times the imports", at_most=3)


def rows(folder: Path) -> Iterator[Row]:
    unwatched(folder, 40)
    yield quick("`moot --help`", "typer", "--help")
    for name in "seats", "contrasts":
        yield quick(
            f"`moot readout RUN {name}`, 40 episodes", "typer, duckdb, pyarrow, pydantic", "readout", folder, name
        )
