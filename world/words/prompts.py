"""Putting views into words, through a scenario's templates."""

from collections.abc import Mapping
from types import CodeType
from typing import Any

from jinja2 import Environment, FunctionLoader, StrictUndefined, Template
from jinja2.bccache import Bucket, BytecodeCache
from jinja2.sandbox import ImmutableSandboxedEnvironment

from world.events import Percept
from world.words.text import quote


def _number(value: float) -> str:
    return f"{value:.6f}".rstrip("0").rstrip(".")


def _in_quotes(text: object) -> str:
    return f"\u201c{text}\u201d" if isinstance(text, str) else quote(text)


class _Compiled(BytecodeCache):
    """Compiling a scenario's templates takes longer than a short episode."""

    def __init__(self) -> None:
        self._kept: dict[tuple[str, str], CodeType | None] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.code = self._kept.get((bucket.key, bucket.checksum))

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._kept[bucket.key, bucket.checksum] = bucket.code


_COMPILED = {sandboxed: _Compiled() for sandboxed in (False, True)}


class Prompts:
    """A set of templates. Those read from a stored run are `untrusted`, and run in a sandbox.

    `for_people` leaves others' words unescaped, for a page that sets them apart by its own means.
    """

    def __init__(self, templates: Mapping[str, str], untrusted: bool = False, for_people: bool = False) -> None:
        self._env = (ImmutableSandboxedEnvironment if untrusted else Environment)(
            loader=FunctionLoader(lambda name: (templates[name], f"{name}.j2", None) if name in templates else None),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
            bytecode_cache=_COMPILED[untrusted],
        )
        self._env.filters.update(quote=_in_quotes if for_people else quote, number=_number)
        self._loaded: dict[str, Template] = {}
        self._engine: Any = self._env.get_template("engine").module
        self._events: Any = self._env.get_template("events").module if "events" in templates else None

    def render(self, template: str, /, **facts: Any) -> str:
        if template not in self._loaded:
            loaded = self._loaded[template] = self._env.get_template(template)
            loaded.globals = dict(loaded.globals)  # each render copies them, and Jinja's own chain is slow to copy
        return self._loaded[template].render(facts).strip()

    def line(self, percept: Percept, me: str | None) -> str:
        """One event in one line, as told to the seat `me`."""
        own = self._events and self._events.line(percept, me).strip() if percept.status in (None, "ok") else ""
        return str(own or self._engine.line(percept, me).strip())
