"""The figures of `benchmarks.report`, beside their targets."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.report import building, scrubbing
from benchmarks.table import Row, number


def rows(folder: Path) -> Iterator[Row]:
    built = building(folder)
    pages = built["pages, seats' views included"]
    figures = f"{pages:,} pages, {number(built['megabytes'])} MB"
    yield Row(f"The report of {built['episodes']:,} episodes", figures, built["build, seconds"], "s", at_most=20)
    scrubbed = scrubbing(folder)
    figures = f"95th percentile: {number(scrubbed['scrub, 95th percentile ms'])} ms"
    yield Row("A scrub in a 500-tick episode", figures, scrubbed["scrub, median ms"], "ms", at_most=1000 / 60)
