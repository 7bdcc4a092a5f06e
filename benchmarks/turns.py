"""Model turns with a tool call against an instant in-process provider, beside Inspect AI with its mock model."""

from collections.abc import Iterator
from pathlib import Path

from agents.providers.dialect import Message
from agents.providers.transport import Exchange
from benchmarks.peers import run_peer
from benchmarks.table import Row, number
from benchmarks.timing import counts, seconds, whole
from probes import load_design
from probes.inference.calling import run_to_end
from probes.inference.operating import OperatingSettings
from probes.runner.launcher import Launch
from readouts import Run
from world.schema.folder import Folder

DESIGN = Path(__file__).with_suffix(".toml")
SHAPES = (1, 50), (16, 50), (1, 800)  # episodes, and turns in each


class Instant:
    """Answers every request with one call of `gather`."""

    async def send(self, body: Message, timeout: float) -> Exchange:
        call = {"type": "tool_use", "id": f"call_{len(body['messages'])}", "name": "gather", "input": {}}
        # The input must grow with the conversation, or the launch takes it for clipped.
        usage = {"input_tokens": 2000 + 200 * len(body["messages"]), "output_tokens": 10}
        return Exchange(None, {"model": body["model"], "content": [call], "stop_reason": "tool_use", "usage": usage})

    async def close(self) -> None:
        """It holds nothing."""


def rate(folder: Path, episodes: int, turns: int) -> float:
    """Turns a CPU second."""
    design = load_design(DESIGN, {"seeds": episodes, "settings.ticks": turns})

    def launch(each: int) -> None:
        made = Launch.of(design, Folder(folder / str(each)), OperatingSettings())
        made.connect = lambda _: Instant()
        whole(run_to_end(made.run()))

    cpu = seconds(launch)
    if (calls := counts(Run(folder / "0"))["calls"]) != episodes * turns:
        raise SystemExit(f"{calls} calls were carried out, and {episodes * turns} should have been.")
    return episodes * turns / cpu


def rows(folder: Path) -> Iterator[Row]:
    own = [rate(folder / f"{episodes}x{turns}", episodes, turns) for episodes, turns in SHAPES]
    peer = run_peer("inspect_turns.py", folder / "inspect", *(f"{episodes}x{turns}" for episodes, turns in SHAPES))
    for (episodes, turns), ours, theirs in zip(SHAPES, own, peer["rates"], strict=True):
        figures = f"{ours:,.0f} turns a CPU second; Inspect AI {peer['version']}: {theirs:,.0f}"
        target = 20 if turns == 50 else None
        yield Row(f"Model turns, {episodes} x {turns}", figures, ours / theirs, "times its rate", at_least=target)
    _, short, long = own
    figures = f"{number(1000 / long)} ms against {number(1000 / short)} ms"
    yield Row("A turn at 1 x 800, against 16 x 50", figures, short / long, "times the cost", at_most=2)
