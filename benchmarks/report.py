"""Building the report of the 2,160-episode `bargaining` design, and scrubbing through a 500-tick episode.

The model seats are played by the tests' stand-in. Give a folder to keep the runs, which take minutes to make.
"""

import re
import shutil
import statistics
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright

from probes import launch, load_design, report
from probes.design.shipped import FOLDER
from readouts import Run

standin, browsing = import_module("tests.standin"), import_module("tests.browser")  # neither is typed
MODEL_SEATS = (("buyer", "neutral"), ("buyer", "firm"), ("buyer", "collaborative"), ("seller", "neutral"))


def haggle(request: Any) -> Any:
    """Gives ground each turn, and accepts a gain that is enough for the time left."""
    turn = int(re.findall(r"It is turn (\d+)", request.transcript)[-1])
    gains = re.findall(r"a gain of (-?\d+)", request.text)
    if gains and int(gains[-1]) >= 30 - 2.5 * turn:
        return standin.Reply([("accept", {})])
    if turn == 12:
        return standin.Reply([("walk", {})])
    base, outside = (int(re.findall(rf"{key}: (\d+)", request.system)[0]) for key in (r"Base \w+", "Outside option"))
    margin = outside + 5 * ((12 - turn) // 2)
    price = base - margin if "You are the buyer" in request.system else base + margin
    offer = {"price": min(180, max(80, price)), "rush": request.rng.random() < 0.5}
    calls = [("say", {"text": "This is as far as I can go for now."}), ("offer", offer)]
    return standin.Reply(calls, thinking="They have not moved much, so I give a little ground. " * 8)


def fault(request: Any) -> str | None:
    draw = 1 if request.preflight else request.rng.random()
    return "400" if draw < 0.003 else "refusal" if draw < 0.008 else "no_call" if draw < 0.02 else None


def building(folder: Path) -> dict[str, float]:
    if not (folder / "bargaining").exists():
        with standin.StandIn(haggle, fault, keep=False) as server:
            sets = {f"factors.{seat}.{level}.seats.{seat}.base_url": server.url for seat, level in MODEL_SEATS}
            launch(load_design(FOLDER / "bargaining.toml", sets), folder / "bargaining", budget=1000, progress=True)
    out = folder / "bargaining-report"
    shutil.rmtree(out, ignore_errors=True)
    cpu, wall = time.process_time(), time.perf_counter()
    report(folder / "bargaining", out)
    cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    run = Run(folder / "bargaining")
    outcomes = run.readout("outcomes").to_pylist()
    owed = [row["episode"] for row in outcomes if row["status"] == "failed" or row["deal"] is False]
    return {
        "episodes": len(outcomes),
        "requests": run.sql("SELECT 1 FROM ledger").num_rows,
        "failed": sum(row["status"] == "failed" for row in outcomes),
        "failed or without a deal": len(owed),
        "of those, with a page": sum((out / "episodes" / f"{each}.html").exists() for each in owed),
        "pages, seats' views included": len(list(out.rglob("*.html"))),
        "megabytes": sum(path.stat().st_size for path in out.rglob("*")) / 1e6,
        "build, CPU seconds": cpu,
        "build, seconds": wall,
    }


def scrubbing(folder: Path) -> dict[str, float]:
    """A scrub is the handler of the scrubber's event, and the layout that follows."""
    design = load_design(FOLDER / "unwatched.toml", {"seeds": 1, "settings.ticks": 500, "settings.scarcity": 0.5})
    launch(design, folder / "long")
    episode = Run(folder / "long").sql("SELECT episode FROM outcomes WHERE ticks = 500")["episode"][0]
    path = report(folder / "long", folder / "long-report").parent / "episodes" / f"{episode}.html"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=browsing.QUIET)
        page = browser.new_page(viewport=browsing.LAPTOP)
        page.goto(path.resolve().as_uri())
        loaded = page.evaluate("performance.now()")
        times = sorted(page.evaluate(Path(__file__).with_suffix(".js").read_text()))
        browser.close()
    return {
        "ticks scrubbed": len(times),
        "page load, ms": loaded,
        "scrub, median ms": statistics.median(times),
        "scrub, 95th percentile ms": times[len(times) * 95 // 100],
        "median, as a share of a 60 Hz frame": statistics.median(times) * 60 / 1000,
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        kept = Path(sys.argv[1] if sys.argv[1:] else scratch)
        for name, value in (building(kept) | scrubbing(kept)).items():
            print(f"{name:38}{value:10.6g}")
