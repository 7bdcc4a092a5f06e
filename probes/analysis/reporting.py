"""`moot report`, from Python."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from probes.audit.reviewing import findings_of
from readouts import Run
from readouts.perspective import OPERATOR
from readouts.report.data import ReportData
from readouts.report.overview import write_for_seat, write_run
from readouts.report.selection import MOST_PAGES
from readouts.report.site import Site, building
from world import BadInput


def _write(site: Site, base: str, run: Run, seat: str | None, pages: int) -> dict[str, Any]:
    recorded = (run.effective.imported or {}).get("perspective", OPERATOR)  # a recording may hold only one seat's view
    who = recorded if seat is None else seat
    with run.hold() as session:  # the review and the pages then read the journal only once
        data = ReportData(session, run.folder)
        if who.casefold() == OPERATOR == recorded:
            return write_run(site, base, data, findings_of(run), pages)
        return write_for_seat(site, base, data, who, pages)


def report(
    runs: str | Path | Sequence[str | Path], out: str | Path, *, seat: str | None = None, pages: int = MOST_PAGES
) -> Path:
    """Write a report as static HTML.

    Args:
        runs: A run's folder, or several for a gallery.
        out: A new or empty folder, or an earlier report, which is replaced.
        seat: If given, the report holds only what that seat knew.
        pages: The most episodes of a run that get a page.

    Returns:
        The path of the first page.

    Raises:
        BadInput: A run or the seat is unknown, `out` holds other files, or a page would hold a secret.
    """
    opened = [Run(each) for each in ([runs] if isinstance(runs, (str, Path)) else runs)]
    if pages < 0:
        raise BadInput(f"--pages: found {pages}; give 0 or more.")
    cards = {}
    with building(Path(out)) as site:
        for number, run in enumerate(opened, 1):
            folder = f"{number}-{re.sub(r'[^A-Za-z0-9]+', '-', run.effective.design.name)[:40]}"
            cards[folder] = _write(site, f"{folder}/" if len(opened) > 1 else "", run, seat, pages)
        if len(opened) > 1:
            site.page("index.html", "gallery", cards=cards)
    return Path(out) / "index.html"
