"""Five time-based negotiators on games of 256 deals, stored, beside NegMAS on the same games."""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.negotiators import DESIGN, MAIN, measure
from benchmarks.peers import run_peer
from benchmarks.table import Row
from benchmarks.timing import counts, launches
from probes import Design, load_design

GAMES = 50


def table(rounds: int, seeds: int) -> Design:
    settings = {"chat": False, "rounds": rounds}
    seats = {"*": {"bot": "boulware"}}
    return load_design(DESIGN, {"instances.count": GAMES, "seeds": seeds, "settings": settings, "seats": seats})


def rows(folder: Path) -> Iterator[Row]:
    for rounds, seeds in (4, 8), (40, 1):
        design, bank = table(rounds, seeds), folder / "bank.json"
        bank.write_text(json.dumps([each.data for each in design.resolved.instances]))
        cpu, run = launches(design, folder / str(rounds))
        peer, work = run_peer("negmas_offers.py", bank, rounds, seeds), counts(run)
        own, theirs = work["offers"] / cpu, peer["offers"] / peer["seconds"]
        figures = (
            f"{own:,.0f} offers a CPU second; NegMAS {peer['version']}: {theirs:,.0f}. "
            f"{work['offers']:,} offers in {work['turns']:,} turns, against {peer['offers']:,} offers"
        )
        yield Row(f"Five negotiators, {rounds} rounds", figures, own / theirs, "times its rate", at_least=3)
    for name, overrides in MAIN.items():
        played = measure(folder / name, {"seeds": 1, **overrides})
        figures = f"{played['episodes']} episodes"
        yield Row(f"Five seats of {name}", figures, played["a_cpu_second"], "episodes a CPU second", at_least=20)
