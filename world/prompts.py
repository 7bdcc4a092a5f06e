"""Putting views into words, through a scenario's templates."""

from collections.abc import Mapping
from typing import Any

from jinja2 import DictLoader, Environment, StrictUndefined
from jinja2.sandbox import ImmutableSandboxedEnvironment

from world.events import Percept
from world.text import quote


def _number(value: float) -> str:
    return f"{value:.6f}".rstrip("0").rstrip(".")


def _in_quotes(text: object) -> str:
    return f"\u201c{text}\u201d" if isinstance(text, str) else quote(text)


class Prompts:
    """A set of templates. Those read from a stored run are `untrusted`, and run in a sandbox.

    `for_people` leaves others' words unescaped, for a page that sets them apart by its own means.
    """

    def __init__(self, templates: Mapping[str, str], untrusted: bool = False, for_people: bool = False) -> None:
        self._env = (ImmutableSandboxedEnvironment if untrusted else Environment)(
            loader=DictLoader(templates),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._env.filters.update(quote=_in_quotes if for_people else quote, number=_number)
        self._engine: Any = self._env.get_template("engine").module
        self._events: Any = self._env.get_template("events").module if "events" in templates else None

    def render(self, template: str, /, **facts: Any) -> str:
        return self._env.get_template(template).render(facts).strip()

    def line(self, percept: Percept, me: str | None) -> str:
        """One event in one line, as told to the seat `me`."""
        own = self._events and self._events.line(percept, me).strip() if percept.status in (None, "ok") else ""
        return str(own or self._engine.line(percept, me).strip())
