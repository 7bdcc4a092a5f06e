"""A design once resolved, its hash, and the effective config that a run keeps."""

import hashlib
import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from world.schema.plan import Plan

FORMAT = 1
NO_INSTANCE = "default"

# Keys of a model's settings that say how a launch is operated. They cannot change a result.
OPERATING_KEYS = frozenset({"price", "base_url", "api_key_env", "timeout", "retries"})
_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


def canonical(value: Any) -> bytes:
    return _CANONICAL.encode(value).encode()


def digest(value: Any) -> str:
    return hashlib.sha256(canonical(value)).hexdigest()


def without_operation(config: Any) -> Any:
    if not isinstance(config, dict):
        return config
    dropped = OPERATING_KEYS if isinstance(config.get("model"), str) else frozenset()
    return {key: without_operation(value) for key, value in config.items() if key not in dropped}


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each value in nested tables, with its dotted path."""
    if isinstance(value, dict) and (value or not path):
        for key, inner in value.items():
            yield from leaves(inner, f"{path}.{key}" if path else key)
    else:
        yield path, value


class Record(BaseModel):
    """Something that Moot stores and reads back."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Rules(Record):
    """The code that plays an episode, as far as it can change a result."""

    scenario: str
    builtin: str | None  # the built-in scenario that it is or derives from
    versions: dict[str, int]  # of the engine, the scenario and each bot
    templates: dict[str, str]
    tools: dict[str, Any]
    plugins: dict[str, str]  # each file's SHA-256


class Cell(Record):
    name: str
    levels: dict[str, str]
    hash: str
    config: dict[str, Any]  # settings, seats, roles and house, with defaults filled in
    origins: dict[str, str]  # by dotted path: default, file, factor NAME, or --set


class Instance(Record):
    id: str
    position: int  # in its bank, from 0; roles rotate by it
    attributes: dict[str, Any]
    data: dict[str, Any] | None


class StoredReadout(Record):
    name: str
    about: str
    sql: str
    extends: Literal["outcomes", "seats"] | None


class Change(Record):
    tick: int
    settings: dict[str, Any]


class Fork(Record):
    parent: str  # the folder's name
    parent_hash: str
    episode: str
    tick: int
    changes: list[Change]  # this fork's, after those that the parent inherited


class Resolved(Record):
    """Everything that decides a run's results and their analysis."""

    name: str
    question: str | None
    rules: Rules
    seeds: list[int]
    seats: list[str]  # of any cell and instance
    factors: dict[str, list[str]]
    cells: list[Cell]
    instances: list[Instance]
    plan: Plan
    readouts: list[StoredReadout]  # those of plug-ins
    fork: Fork | None = None

    def registered(self) -> dict[str, Any]:
        """What the hash covers. A key that a later Moot adds is unset in a stored design, whose hash so holds."""
        covered = self.model_dump(mode="json", exclude={"cells", "instances"}, exclude_none=True, exclude_unset=True)
        covered["instances"] = [{"id": each.id, "digest": digest(each.data)} for each in self.instances]
        covered["cells"] = {cell.name: without_operation(cell.config) for cell in self.cells}
        return covered

    def hash(self) -> str:
        return digest(self.registered())


class Amendment(Record):
    at: str
    reason: str
    hash_before: str
    hash_after: str


class Lock(Record):
    """The file that `moot freeze` writes."""

    format: int = FORMAT
    hash: str
    frozen_at: str
    amendments: list[Amendment] = []  # of earlier freezes
    design: Resolved


class Effective(Record):
    """`effective.json`. It never holds a key."""

    format: int = FORMAT
    hash: str
    design: Resolved
    frozen: Lock | None = None
    amendments: list[Amendment] = []
    operating: dict[str, Any] = {}
    versions: dict[str, str] = {}
    imported: dict[str, Any] | None = None  # the source and perspective of a recording
