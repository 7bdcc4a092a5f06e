"""`moot report`, from Python."""

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from probes.audit.reviewing import findings_of
from readouts import Run
from readouts.perspective import OPERATOR
from readouts.report.data import ReportData
from readouts.report.overview import write_for_seat, write_run
from readouts.report.selection import MOST_PAGES
from readouts.report.site import Site, building
from readouts.session import Session, open_session
from world import BadInput
from world.schema.folder import Folder


class _Held(Run):
    """A run that answers from one open session, so that the review and the pages read the journal's ledger once."""

    def __init__(self, run: Run, session: Session) -> None:
        vars(self).update(vars(run))
        self._session = session

    def _open(self) -> AbstractContextManager[Session]:
        return nullcontext(self._session)


def _write(site: Site, base: str, run: Run, seat: str | None, pages: int) -> dict[str, Any]:
    recorded = (run.effective.imported or {}).get("perspective", OPERATOR)  # a delegation's has no operator's view
    who = recorded if seat is None else seat
    with open_session(Folder(run.path), run.effective) as session:
        material = ReportData(session, Folder(run.path))
        if who.casefold() == OPERATOR == recorded:
            return write_run(site, base, material, findings_of(_Held(run, session)), pages)
        return write_for_seat(site, base, material, who, pages)


def report(
    runs: str | Path | Sequence[str | Path], out: str | Path, *, seat: str | None = None, pages: int = MOST_PAGES
) -> Path:
    """Write static HTML into the folder `out`, and return its first page. Several runs make a gallery.

    With `seat`, it holds only what that seat knew. `pages` is the most episodes of a run that get one.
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
