"""Writing the journal, and finding in it what an episode has been told already."""

import json
import os
from collections import defaultdict
from pathlib import Path
from typing import Any

from world.schema import journal
from world.schema.folder import Ending
from world.schema.journal import Answers, Key


class JournalIndex:
    """One pass over a journal. Replies stay on disk until their episode is played."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size, self.seal, self.last_id = 0, "", 0
        self.settled = 0  # nano-dollars
        self.endings: set[Ending] = set()
        self.launches: list[dict[str, Any]] = []
        self.unpriced: dict[str, list[list[int]]] = defaultdict(list)  # by model, usage that had no price then
        self._answers: dict[str | None, list[int]] = defaultdict(list)
        kept: dict[int, int] = {}
        for line in journal.read(path):
            record, self.size, self.seal = line.record, line.end, line.record["seal"]
            if record["kind"] == "reserve":
                self.last_id, kept[record["id"]] = record["id"], record["reserved"] or 0
            elif record["kind"] == "launch":
                self.launches.append(record)
            elif record["kind"] == "stored":
                self.endings.update((episode, attempt) for episode, attempt in record["endings"])
            elif record["kind"] in ("reply", "fault"):
                self.settled += record["settled"] or 0
                if record["settled"] is None:
                    self.unpriced[record["model"]].append(record["usage"])
                if not record["keeps_reserve"]:
                    kept.pop(record["id"], None)
            if record["kind"] in ("reply", "input"):
                self._answers[record["key"][0]].append(line.start)
        self.reserved = sum(kept.values())  # for requests that may have been billed, and gave no usage

    def answers(self, episode: str) -> Answers:
        found: Answers = {}
        if episode in self._answers:
            with self.path.open("rb") as file:
                for start in self._answers[episode]:
                    file.seek(start)
                    record = json.loads(file.readline())
                    found[Key(*record["key"])] = record
        return found


class JournalFile(JournalIndex):
    """The journal of a run whose lock is held."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0), 0o644)
        os.ftruncate(self._file, self.size)  # drops a torn last line

    def append(self, record: dict[str, Any]) -> None:
        """Once this returns, the line survives a kill. `sync` makes it survive a power cut."""
        line, seal = journal.encode(record, self.seal)
        written = 0
        try:
            while written < len(line):
                written += os.write(self._file, line[written:])
        except OSError:
            os.ftruncate(self._file, self.size)  # a later line must not follow half of this one
            raise
        if record["kind"] == "input" or record.get("inherited"):
            self._answers[record["key"][0]].append(self.size)
        self.size, self.seal = self.size + len(line), seal

    def sync(self) -> None:
        os.fsync(self._file)

    def close(self) -> None:
        os.close(self._file)
