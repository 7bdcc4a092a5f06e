"""Reading the lock file beside a design."""

from pathlib import Path

from pydantic import ValidationError

from world import BadInput
from world.files import read_record
from world.schema.design import FORMAT, Lock
from world.strict import explain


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
    if not 1 <= lock.format <= FORMAT:
        raise BadInput(f"{path}: has format {lock.format}, and this Moot reads 1 to {FORMAT}. Upgrade Moot.")
    if lock.design.hash() != lock.hash:
        raise BadInput(f"{path}: its design does not match its hash, so it was edited. Restore it from a copy.")
    return lock
