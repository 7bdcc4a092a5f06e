"""`moot report`, from Python."""

import re
from collections.abc import Sequence
from pathlib import Path

from probes.reviewing import findings_of
from readouts import Run
from readouts.perspective import OPERATOR
from readouts.report.material import Material
from readouts.report.overview import write_for_seat, write_run
from readouts.report.selection import MOST_PAGES
from readouts.report.site import building
from readouts.session import open_session
from world import BadInput
from world.schema.folder import Folder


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
            base = f"{folder}/" if len(opened) > 1 else ""
            # A delegation's recording has no operator's view to give.
            who = seat or (run.effective.imported or {}).get("perspective", OPERATOR)
            whole = (
                who.casefold() == OPERATOR and (run.effective.imported or {}).get("perspective", OPERATOR) == OPERATOR
            )
            findings = findings_of(run) if whole else []
            with open_session(Folder(run.path), run.effective) as session:
                material = Material(session, Folder(run.path))
                cards[folder] = (
                    write_run(site, base, material, findings, pages)
                    if whole
                    else write_for_seat(site, base, material, who, pages)
                )
        if len(opened) > 1:
            site.page("index.html", "gallery", cards=cards)
    return Path(out) / "index.html"
