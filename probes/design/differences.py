"""How two resolved designs differ, in all that a hash covers."""

from collections.abc import Iterator
from itertools import takewhile
from operator import eq
from typing import Any

from world.schema.design import Resolved, leaves

ABSENT = "(absent)"
_MOST_SHOWN = 50  # characters of a value


def flatten(design: Resolved) -> dict[tuple[str, str], Any]:
    """Everything that the hash covers, by cell ("" outside any) and dotted path."""
    covered = design.registered()
    covered["instances"] = {each["id"]: each["digest"] for each in covered["instances"]}
    covered["instance_order"] = list(covered["instances"])
    found = {(cell, path): value for cell, config in covered.pop("cells").items() for path, value in leaves(config)} | {
        ("", path): value for path, value in leaves(covered)
    }
    return {place: value for place, value in found.items() if value != {}}


def differences(old: Resolved, new: Resolved) -> Iterator[tuple[str, str, Any, Any]]:
    """Cell, path, and both values."""
    before, after = flatten(old), flatten(new)
    if old.hash_version != new.hash_version:  # version 1 also covers templates that are not in use
        for place in before.keys() ^ after.keys():
            if place[1].startswith("rules.templates."):
                before[place] = after[place] = None
    for place in sorted(before.keys() | after.keys()):
        if before.get(place, ABSENT) != after.get(place, ABSENT):
            yield *place, before.get(place, ABSENT), after.get(place, ABSENT)


def change_in_words(path: str, was: Any, now: Any) -> str:
    """Long values are shown from just before the place where they begin to differ."""
    texts = [ABSENT if value is ABSENT else repr(value) for value in (was, now)]
    shared = sum(1 for _ in takewhile(bool, map(eq, *texts)))
    if max(map(len, texts)) > _MOST_SHOWN and shared > _MOST_SHOWN // 2:
        texts = [f"...{text[shared - 15 :]}" for text in texts]
    return f"{path}: {texts[0][:_MOST_SHOWN]} -> {texts[1][:_MOST_SHOWN]}"


def what_changed(old: Resolved, new: Resolved) -> str:
    # Values that changed say more than the keys that came or went with them.
    found = sorted(differences(old, new), key=lambda each: ABSENT in each[2:])
    changes = list(dict.fromkeys(change_in_words(path, was, now) for _, path, was, now in found))
    return "; ".join(changes[:6]) + (f"; and {len(changes) - 6} more" if len(changes) > 6 else "")
