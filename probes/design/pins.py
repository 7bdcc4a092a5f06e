"""Resolving a design with the defaults, templates, tool schemas and rules versions that its lock or run recorded."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from agents.seating import KINDS
from probes.design.layers import DEFAULT, Sourced, Tree, plain
from probes.design.registry import Registry, templates_reached
from world.errors import match
from world.schema.design import OPERATING_KEYS, Cell, Resolved, Rules, leaves

FIRST_RELEASE_CALLS = (
    "this design is pinned to the first release's model calls, which can carry out a JSON call that was drafted "
    'inside thinking tags. For a new run, move it to the present ones: moot freeze DESIGN --amend "REASON"'
)


def with_recorded_defaults(tree: Tree, cell_name: str, pin: Resolved) -> Tree:
    """A cell's tables, with the record's default for each key that the design leaves out.

    A cell that the record lacks takes the defaults of the others, so that it can be compared with them.
    """
    for cell in [each for each in pin.cells if each.name == cell_name] or pin.cells:
        tree = _fill(tree, cell.config, cell, "")
    return tree


def is_recorded(table: Tree) -> bool:
    """Whether a model's table took its defaults from a record, so that the present release's do not apply."""
    return isinstance(table, _Recorded)


class _Recorded(dict[str, Any]):
    """A table whose defaults came from a record."""


def _fill(table: Tree, stored: Mapping[str, Any], cell: Cell, path: str) -> Tree:
    if path not in ("", "settings.") and _occupant(plain(table)) != _occupant(stored):
        return table
    filled = _Recorded(table)
    for key, value in stored.items():
        written = match(key, table)
        if written is None:
            is_operating = key in OPERATING_KEYS and path != "settings." and "model" in stored
            if not is_operating and all(cell.origins.get(leaf) == DEFAULT for leaf, _ in leaves(value, path + key)):
                filled[key] = Sourced(json.loads(json.dumps(value)), DEFAULT)
        elif isinstance(table[written], dict) and isinstance(value, dict):
            filled[written] = _fill(table[written], value, cell, f"{path}{key}.")
    return filled


def _occupant(table: Mapping[str, Any]) -> list[str]:
    return [f"{kind} {table[key]}".strip().casefold() for kind in KINDS if (key := match(kind, table))]


def pinned_rules(present: Rules, used: set[str], pin: Resolved, registry: Registry) -> Rules:
    """The record's version of all that comes with Moot. A plug-in's own files count as they are now."""
    stored = pin.rules
    if stored.scenario != present.scenario:
        return present
    hashed = {name: stored.templates[name] for name in pin.hashed_templates()}
    # Version 1 of the hash covers every stored template, so only those that are needed may join them.
    templates = {name: text for name, text in present.templates.items() if pin.hash_version > 1 or name in used}
    if stored.plugins == present.plugins:  # a plug-in that was recorded without a parent's template stays without it
        unused = registry.inherited.keys() - stored.templates.keys()
        unused -= templates_reached(registry.scenario.templates, present.templates)
        templates = {name: text for name, text in templates.items() if name not in unused}
    templates |= hashed | dict(_edited_by_user(hashed, registry))
    versions = {part: stored.versions.get(part, version) for part, version in present.versions.items()}
    if pin.hash_version == 1:
        versions.pop(Registry.MODEL_CALLS, None)  # format 1 knew one way to call a model, and gave it no number
    tools = stored.tools if stored.plugins == present.plugins else present.tools
    return present.model_copy(update={"templates": templates, "versions": versions, "tools": tools})


def _edited_by_user(hashed: Mapping[str, str], registry: Registry) -> Iterator[tuple[str, str]]:
    """A plug-in's template may hold one of Moot's. Only the plug-in's own part of it can have been edited."""
    shipped = registry.shipped_templates()
    for name, text in registry.templates.items():
        if name in hashed and text not in shipped.values():
            own_parts = text.split(shipped[name]) if shipped.get(name) else [text]
            if len(own_parts) == 1 or not all(part in hashed[name] for part in own_parts):
                yield name, text
