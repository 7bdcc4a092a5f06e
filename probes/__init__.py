"""Everything that the `moot` command does, from Python. Names load on first use, so that the command starts fast."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from probes.conformance import check_scenario
    from probes.design import Design, load_design
    from probes.estimates import check
    from probes.forking import fork
    from probes.judging import judge
    from probes.launcher import Launched, launch
    from probes.locks import freeze
    from probes.replaying import replay
    from probes.reporting import report
    from probes.reviewing import compare, review
    from probes.solving import solve

_HOMES = {
    "Design": "design",
    "Launched": "launcher",
    "check": "estimates",
    "check_scenario": "conformance",
    "compare": "reviewing",
    "fork": "forking",
    "freeze": "locks",
    "judge": "judging",
    "launch": "launcher",
    "load_design": "design",
    "replay": "replaying",
    "report": "reporting",
    "review": "reviewing",
    "solve": "solving",
}

__all__ = [
    "Design",
    "Launched",
    "check",
    "check_scenario",
    "compare",
    "fork",
    "freeze",
    "judge",
    "launch",
    "load_design",
    "replay",
    "report",
    "review",
    "solve",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'probes' has no attribute {name!r}")
    return getattr(import_module(f"probes.{_HOMES[name]}"), name)
