"""A benchmark's result, its target, and the table that shows both."""

import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rich.console import Console
from rich.markdown import Markdown


class Row(NamedTuple):
    work: str
    figures: str
    result: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None

    def cells(self) -> list[str]:
        target = verdict = ""
        if self.at_least is not None and self.at_most is not None:
            target = f"{number(self.at_least)} to {number(self.at_most)}"
            verdict = "met" if self.at_least <= self.result <= self.at_most else "missed"
        elif self.at_least is not None:
            target, verdict = f"at least {number(self.at_least)}", "met" if self.result >= self.at_least else "missed"
        elif self.at_most is not None:
            target, verdict = f"at most {number(self.at_most)}", "met" if self.result <= self.at_most else "missed"
        return [self.work, self.figures, f"{number(self.result)} {self.unit}", target, verdict]


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def machine() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 1e9
    return (
        f"{named[1] if named else platform.machine()}, {os.cpu_count()} cores, {memory:.0f} GB, {platform.system()}, "
        f"Python {platform.python_version()}. The load average at the start was {os.getloadavg()[0]:.1f}."
    )


def markdown(rows: Sequence[tuple[str, Row]], hardware: str) -> str:
    lines = [["Name", "Work", "Figures", "Result", "Target", "Verdict"], ["---"] * 6]
    lines += [[f"`{name}`", *row.cells()] for name, row in rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + f"\n{hardware}"


def show(text: str) -> None:
    console = Console()
    console.width = console.width if console.is_terminal else 200
    console.print(Markdown(text))
