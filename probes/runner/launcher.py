"""Launching a design into a folder. Launching it there again goes on from where it stopped."""

import platform
from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import asdict, dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from agents.config import Model
from agents.providers.transport import SdkClient, Transport
from probes.design.loading import Design, as_design
from probes.design.lock_file import read_lock
from probes.design.locks import amendments, standing
from probes.design.pins import FIRST_RELEASE_CALLS
from probes.inference.calling import model_calls, run_to_end
from probes.inference.coordinator import Coordinator, Journal
from probes.inference.logs import log
from probes.inference.operating import OperatingSettings
from probes.inference.preflight import preflight
from probes.runner.claim import existing_run, held_journal
from probes.runner.episodes import EpisodeRunner
from probes.runner.pool import Cluster, Pool, Process
from probes.runner.schedule import Host, Launched, Schedule
from probes.runner.store import Store
from world import BadInput
from world.files import write_atomically
from world.schema.design import Effective, now
from world.schema.folder import Ending, Folder
from world.schema.journal import Answers, Key

_PACKAGES = ("moot", "mesa", "numpy", "pydantic", "duckdb", "pyarrow", "anthropic", "openai", "genai-prices")

__all__ = ["Launched", "launch"]


def launch(
    design: Design | str | Path,
    out: str | Path,
    *,
    budget: float | None = None,
    concurrency: int = 8,
    workers: int | None = None,
    ray: str | None = None,
    amend: str | None = None,
    allow_endpoints: Collection[str] = (),
    retry_failed: bool = True,
    progress: bool = False,
) -> Launched:
    """Run a design into the folder `out`, or resume it there. Raises `BadInput` before anything is spent.

    `workers` spreads episodes over processes; with `ray`, over that cluster, by default on all of its CPUs.
    """
    operation = OperatingSettings(budget, concurrency, tuple(allow_endpoints), retry_failed, progress, workers, ray)
    return run_to_end(Launch.of(as_design(design), Folder(out), operation, amend).run())


def _endpoint_in_words(model: Model) -> str:
    price = f"${model.price.input:g} and ${model.price.output:g}" if model.price else "the listed price"
    return f"{model.model} at {model.base_url or 'its provider'}, for {price}"


@cache
def package_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in _PACKAGES:
        try:
            versions[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            continue
    return versions


@dataclass
class Launch:
    """One launch. `inherited` starts a fork's journal, and `connect` opens the way to a model."""

    runner: EpisodeRunner
    folder: Folder
    operation: OperatingSettings
    effective: Effective
    inherited: Iterable[dict[str, Any]] = ()
    connect: Callable[[Model], Transport] = SdkClient
    host: Host | None = None

    @classmethod
    def of(cls, design: Design, folder: Folder, operation: OperatingSettings, amend: str | None = None) -> "Launch":
        if folder.effective.exists():
            design = design.pinned_to(folder.read_effective().design)
        design.check_plan()
        effective = existing_run(folder, design.resolved)
        if stale := design.registry.stale(design.resolved.rules.versions):
            fix = "The run can still be read" if effective else 'Move it to these with: moot freeze --amend "REASON"'
            raise BadInput(
                f"{design.path} is pinned to rules that have changed since: {stale}. "
                f"{fix}. To play by the old rules, install the Moot that recorded them."
            )
        if effective is None:
            lock = read_lock(design.path)
            history = amendments(lock, design, amend)
            effective = Effective(hash=design.hash, design=design.resolved, frozen=lock, amendments=history)
        return cls(EpisodeRunner(design.resolved, design.registry), folder, operation, effective)

    async def run(self) -> Launched:
        if self.host is None and self.runner.has_people():
            raise BadInput(
                "This design has a seat with human = true, and only a live table can seat a person. "
                "Run it with `moot serve DESIGN --out RUN`."
            )
        journal = held_journal(self.folder, self.folder.journal)
        async with model_calls(self.runner.models(), self.operation, journal, self.connect) as coordinator:
            with closing(Store(self.folder)) as store, self._cluster() as cluster:
                is_new = existing_run(self.folder, self.runner.design) is None
                launched = await self._run(coordinator, store, is_new, cluster)
                log.debug("launch ended", **asdict(launched) | {"path": launched.path.name})
                return launched

    async def _run(self, coordinator: Coordinator, store: Store, is_new: bool, cluster: Cluster | None) -> Launched:
        folder, runner, operation = self.folder, self.runner, self.operation
        endings: set[Ending] = set()
        if is_new or not folder.database.exists():
            store.create(runner.design, runner.assignments())
        if not is_new:
            endings = store.endings(coordinator.journal.endings)
            endings |= self._restore_failures(store, coordinator.journal.endings - endings)
        if operation.budget is None and (earlier := self.effective.operating.get("budget")) is not None:
            log.warning("this launch has no --budget", the_last_had=earlier)
        if runner.model_calls_version == 1 and runner.models():
            log.warning(FIRST_RELEASE_CALLS)
        schedule = Schedule(runner, store, coordinator, endings, operation.retry_failed, self.host)
        # Episodes that a deleted database held are played again from the journal, and ask no model.
        if schedule.remaining > sum(not attempt for _, attempt in coordinator.journal.endings - endings):
            await preflight(coordinator, runner.model_uses(), runner.model_calls_version)
        if is_new:
            self._copy_plugins_and_history(coordinator.journal)
        if is_new or schedule.remaining:
            operating, versions = asdict(operation), package_versions()
            del operating["progress"]
            update = {"design": runner.design, "operating": operating, "versions": versions}
            write_atomically(folder.effective, self.effective.model_copy(update=update).model_dump_json(indent=1))
            record = {"at": now(), "hash": self.effective.hash, "operating": operating, "versions": versions}
            record["endpoints"] = sorted(set(map(_endpoint_in_words, runner.models())))
            coordinator.journal.append({"kind": "launch", "standing": standing(self.effective), **record})
            log.debug("launch began", hash=self.effective.hash, episodes_to_play=schedule.remaining, **operating)
        if self.host:
            self.host.open(coordinator, schedule.remaining, is_new)
        size = min(operation.workers or cluster.cpus, cluster.cpus) if cluster else operation.workers or 1
        pool = (
            Pool(runner, min(size, schedule.remaining), cluster or Process)
            if (cluster or size > 1) and schedule.remaining
            else None
        )
        try:
            return await schedule.run(operation.concurrency, operation.progress, pool)
        finally:
            if pool:
                await pool.close()

    def _restore_failures(self, store: Store, lost: set[Ending]) -> set[Ending]:
        """A rebuilt database keeps the record that attempts failed."""
        failed = {(episode, attempt) for episode, attempt in lost if attempt}
        if failed:
            assignments = {each.episode: each for each in self.runner.assignments()}
            error = "It failed before the database was rebuilt. The table `ledger` has the provider's errors."
            store.save([self.runner.failure(assignments[name], attempt, error) for name, attempt in sorted(failed)], 1)
        return failed

    def _cluster(self) -> AbstractContextManager[Cluster | None]:
        return closing(Cluster(self.operation.ray)) if self.operation.ray else nullcontext()

    def _copy_plugins_and_history(self, journal: Journal) -> None:
        for name, text in self.runner.registry.files.items():
            (self.folder.plugins / name).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self.folder.plugins / name, text)
        kept: dict[str, Answers] = {}  # by a launch that was killed while it copied them
        for record in self.inherited:
            episode = record["key"][0]
            if episode not in kept:
                kept[episode] = journal.answers(episode)
            if {**kept[episode].get(Key(*record["key"]), {}), "seal": None} != {**record, "seal": None}:
                journal.append(record)
