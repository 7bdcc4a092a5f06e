"""`moot solve`, from Python."""

from pathlib import Path
from typing import Any

from probes.design.instances import read_instances
from scenarios.negotiation import Negotiation
from scenarios.negotiation.solver import Solution


def solve(path: str | Path) -> list[dict[str, Any]]:
    """The analysis of the game in a file, or of each game in a bank."""
    return [Solution(game).report() for game in read_instances(Path(path), Negotiation)]
