"""Freezing a design, and holding a launch to what was frozen."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from probes.design import Design, as_design
from world import BadInput
from world.files import read_record, write_atomically
from world.schema.design import FORMAT, Amendment, Effective, Lock, Resolved, digest, leaves, now
from world.strict import explain

ABSENT = "(absent)"


def lock_path(design: Path) -> Path:
    return design.with_suffix(".lock.json")


def read_lock(design: Path) -> Lock | None:
    path = lock_path(design)
    if not path.exists():
        return None
    try:
        lock = Lock.model_validate(read_record(path))
    except ValidationError as error:
        raise BadInput(f"{path}: not a lock file: {explain(error)}. Restore it from a copy.") from None
    if lock.format != FORMAT:
        raise BadInput(f"{path}: has format {lock.format}, and this Moot reads {FORMAT}. Upgrade Moot.")
    if lock.design.hash() != lock.hash:
        raise BadInput(f"{path}: its design does not match its hash, so it was edited. Restore it from a copy.")
    return lock


def standing(effective: Effective) -> str:
    """A digest of a run's hash, lock and amendments. The journal keeps it, so that none can be dropped later."""
    frozen = effective.frozen and [effective.frozen.hash, effective.frozen.frozen_at]
    amended = [[each.at, each.reason, each.hash_before, each.hash_after] for each in effective.amendments]
    return digest([effective.hash, frozen, amended])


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
    for place in sorted(before.keys() | after.keys()):
        if before.get(place, ABSENT) != after.get(place, ABSENT):
            yield *place, before.get(place, ABSENT), after.get(place, ABSENT)


def what_changed(old: Resolved, new: Resolved) -> str:
    def shown(value: Any) -> str:
        return ABSENT if value is ABSENT else f"{value!r:.50}"

    # Values that changed say more than the keys that came or went with them.
    found = sorted(differences(old, new), key=lambda each: ABSENT in each[2:])
    changes = list(dict.fromkeys(f"{path}: {shown(was)} -> {shown(now)}" for _, path, was, now in found))
    return "; ".join(changes[:6]) + (f"; and {len(changes) - 6} more" if len(changes) > 6 else "")


def amendments(lock: Lock | None, design: Design, reason: str | None) -> list[Amendment]:
    """The lock's amendments, and one more if the design has changed. Without a reason, that is refused."""
    if lock is None:
        if reason is not None:
            raise BadInput(f"{design.path} is not frozen, so there is nothing to amend. Leave out --amend.")
        return []
    if lock.hash == design.hash:
        return lock.amendments
    if not reason or not reason.strip():
        raise BadInput(
            f"{design.path} has changed since it was frozen ({what_changed(lock.design, design.resolved)}). "
            'Undo the change, or give a reason that stays on record: --amend "REASON".'
        )
    return [*lock.amendments, Amendment(at=now(), reason=reason, hash_before=lock.hash, hash_after=design.hash)]


def freeze(design: Design | str | Path, amend: str | None = None) -> Path:
    """Write the lock file beside the design, and return its path. Freezing a changed design takes a reason."""
    design = as_design(design)
    design.check_plan()
    earlier, path = read_lock(design.path), lock_path(design.path)
    history = amendments(earlier, design, amend)
    if earlier is None or earlier.hash != design.hash:
        lock = Lock(hash=design.hash, frozen_at=now(), amendments=history, design=design.resolved)
        write_atomically(path, lock.model_dump_json(indent=1) + "\n")
    return path
