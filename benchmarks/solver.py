"""Moot's whole analysis of 262,144 deals beside NegMAS's frontier and Nash point, and memory for a million deals.

Times are CPU seconds. Both sides must find the same Nash point.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

from benchmarks.peers import run_peer
from probes import solve
from scenarios.negotiation.game import Game, Issue, Party
from scenarios.negotiation.generator import Generator, generate


def random_game(issues: int) -> Game:
    """Five unrelated sheets, which give a larger frontier than the generator's."""
    rng = Random(0)
    sheets = [[[float(rng.randint(0, 100)) for _ in range(4)] for _ in range(issues)] for _ in range(5)]
    return Game(
        issues=[Issue(name=f"issue {each}", options=list("abcd")) for each in range(issues)],
        parties=[
            Party(name=f"party {place}", threshold=sum(map(sum, sheet)) // 4, points=sheet)
            for place, sheet in enumerate(sheets)
        ],
    )


def generated_game(issues: int) -> Game:
    return generate(Generator(count=1, level=3, issues=issues))[0]


def whole_process(path: Path) -> dict[str, float]:
    """The CPU seconds and peak megabytes of `moot solve`, start-up included."""
    command = [sys.executable, "-m", "benchmarks.usage", sys.executable, "-m", "probes", "solve", str(path)]
    return json.loads(subprocess.check_output([*command, "--format", "json"]))


def side_by_side(game: Game, path: Path) -> dict[str, float]:
    start = time.process_time()
    (report,) = solve(path)
    own = time.process_time() - start
    peer, process = run_peer("negmas_frontier.py", path), whole_process(path)["seconds"]
    (nash,) = (each for each in report["marked"] if each["deal"] == report["points"]["nbs"])
    points = [nash["surplus"][party.name] + party.threshold for party in game.parties]
    if points not in peer["nash"]:
        raise SystemExit(f"The Nash points differ: {points} here, {peer['nash']} in NegMAS.")
    return {
        "Pareto deals": report["pareto"],
        "Pareto and IR deals": report["ir_pareto"],
        "points on NegMAS's frontier": peer["frontier"],
        f"NegMAS {peer['version']}, s": peer["seconds"],
        "Moot's analysis, s": own,
        "  times as fast": peer["seconds"] / own,
        "the whole `moot solve` process, s": process,
        "  times as fast as NegMAS's search": peer["seconds"] / process,
        "  times as fast as its whole process": peer["process_seconds"] / process,
    }


def main(path: Path) -> None:
    for kind, make in ("generated", generated_game), ("random", random_game):
        game = make(9)
        path.write_text(game.model_dump_json())
        figures = side_by_side(game, path)
        path.write_text(make(10).model_dump_json())
        figures |= {f"1,048,576 deals: {name}": value for name, value in whole_process(path).items()}
        print(f"Five parties, 262,144 deals, {kind} sheets")
        for name, value in figures.items():
            print(f"  {name:38}{round(value, 2):10g}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch) / "game.json")
