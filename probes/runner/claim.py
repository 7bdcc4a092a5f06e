"""Taking hold of a run's folder: one launcher at a time, and one design for good."""

import os
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from probes.design.differences import what_changed
from probes.inference.logs import logging_to
from probes.runner.journal import JournalFile
from world import BadInput
from world.schema.design import Effective, Resolved
from world.schema.folder import Folder

# What a launch that was killed while it set the folder up can have left.
_OURS = ("launch.lock", "events.", "effective.json.draft", "journal.jsonl", "log.jsonl", "plugins")


def existing_run(folder: Folder, design: Resolved) -> Effective | None:
    """The run that a launch would resume, if any. Refuses a folder that holds something else."""
    if folder.effective.exists():
        effective = folder.read_effective()
        if effective.hash != design.hash():
            raise BadInput(
                f"{folder.path} holds a run of a different design ({what_changed(effective.design, design)}). "
                "Choose another --out."
            )
        return effective
    if folder.path.exists():
        if not folder.path.is_dir():
            raise BadInput(f"{folder.path} is a file. --out takes a folder.")
        names = os.listdir(folder.path)
        if names and not (folder.lock.exists() and all(name.startswith(_OURS) for name in names)):
            raise BadInput(f"{folder.path} is neither empty nor a run. Choose another --out.")
        if folder.journal.exists() and b'"kind":"launch"' in folder.journal.read_bytes():
            raise BadInput(f"{folder.path} has a journal but no effective.json. Restore that, or choose another --out.")
    return None


@contextmanager
def held_journal(folder: Folder, path: Path) -> Iterator[JournalFile]:
    """One of a run's journals, open for writing while the folder is held and its log is kept."""
    with claim(folder), logging_to(folder.log), closing(JournalFile(path)) as journal:
        yield journal


@contextmanager
def claim(folder: Folder) -> Iterator[None]:
    """Hold the folder's lock. The system frees it however the launcher dies.

    If a new run is refused before it has begun, the folder is left as it was found.
    """
    made = [path for path in (folder.path, *folder.path.parents) if not path.exists()]
    lock = FileLock(folder.lock, timeout=0)
    try:
        folder.path.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise BadInput(f"{folder.path} is in use by another launch. Wait for it, or stop it first.") from None
    except OSError as error:
        raise BadInput(f"{folder.path} cannot be written: {error.strerror}. Choose another --out.") from None
    is_new = os.listdir(folder.path) == [folder.lock.name]
    try:
        yield
    except BadInput:
        if is_new and not folder.effective.exists():
            for path in folder.path.iterdir():
                shutil.rmtree(path) if path.is_dir() else path.unlink()
            for path in made:
                if not any(path.iterdir()):
                    path.rmdir()
        raise
    finally:
        lock.release()
