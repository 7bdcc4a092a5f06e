"""Progress and logs, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import structlog


class _Stderr:
    """Looks the stream up for each line, so that lines go above a progress bar that has taken it over."""

    def msg(self, message: str) -> None:
        print(message, file=sys.stderr)

    info = warning = error = msg


def ensure_logging() -> None:
    """A program that has set structlog up keeps its own setup."""
    if not structlog.is_configured():
        processors: list[Any] = [
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="%H:%M:%S", utc=False),
            # Values go through repr, which keeps a server's words from steering the terminal.
            structlog.dev.ConsoleRenderer(colors=False, repr_native_str=True, sort_keys=False),
        ]
        structlog.configure(processors=processors, logger_factory=lambda *_: _Stderr())


@contextmanager
def progress_bar(total: int, completed: int, shown: bool) -> Iterator[Callable[[float], None]]:
    """Yields a function to call, with the dollars spent, as each episode ends."""
    if not shown or not sys.stderr.isatty():
        yield _tenths(total, completed) if shown else lambda spent: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = ("episodes", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "{task.description}")
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False, refresh_per_second=4) as bar:
        task = bar.add_task("", total=total, completed=completed)
        yield lambda spent: bar.update(task, advance=1, description=f"${spent:.4f}" if spent else "")


def _tenths(total: int, completed: int) -> Callable[[float], None]:
    """Where there is no terminal, a line for each tenth of a launch, and at most one in five seconds."""
    last = time.monotonic()

    def advance(spent: float) -> None:
        nonlocal completed, last
        completed += 1
        if completed * 10 // total > (completed - 1) * 10 // total and time.monotonic() > last + 5:
            last = time.monotonic()
            structlog.get_logger("moot").info("progress", episodes=completed, of=total, usd=round(spent, 4))

    return advance
