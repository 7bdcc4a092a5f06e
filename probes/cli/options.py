"""Arguments and options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"
    markdown = "markdown"


DesignPath = Annotated[Path, Argument(metavar="DESIGN", help="A design file.")]
RunPath = Annotated[Path, Argument(metavar="RUN", help="A run's folder.")]
Out = Annotated[Path, Option("--out", metavar="RUN", help="The run's folder.")]
Episode = Annotated[str, Option("--episode", metavar="ID", help="An id from the outcomes readout.")]
Formatted = Annotated[Format, Option("--format", case_sensitive=False, help="How to print the data.")]
Sets = Annotated[list[str] | None, Option("--set", metavar="PATH=VALUE", help="Override a value. May be repeated.")]
Budget = Annotated[float | None, Option(metavar="USD", help="Most that the run may cost, over all its launches.")]
Concurrency = Annotated[int, Option(metavar="N", help="Model calls in flight.")]
Amend = Annotated[str | None, Option(metavar="REASON", help="Go on though the frozen design has changed.")]
Endpoints = Annotated[
    list[str] | None, Option("--allow-endpoint", metavar="HOST", help="Let the design's base_url reach this host.")
]
TrustPlugins = Annotated[bool, Option("--trust-plugins", help="Run the plug-in code that the run keeps.")]
Workers = Annotated[int | None, Option(metavar="N", help="Processes that play episodes.")]
