"""A study outlives a release: its lock keeps its hash, and its runs resume, replay and pass review."""

import importlib
import json
import os
import pkgutil
import tarfile
import tomllib

import pytest
from pydantic import create_model

import scenarios
from agents import Bot
from agents.seating import TEMPLATES
from probes import fork, freeze, launch, load_design, replay, review
from probes.design import cells, registry
from probes.design.hashed_keys import ALWAYS_RECORDED
from probes.design.lock_file import read_lock
from probes.design.sections import staging
from readouts import Run
from tests.probes.launching import DESIGN, asked_again, command, events, policy, records
from tests.standin import Request, StandIn
from tests.standin.wire import json_response
from tests.stored import FOLDER
from tests.support import DESIGNS, parent_of_witness, write
from world import BadInput, Strict, Tool, Wait
from world.schema.design import FORMAT, HASH_VERSION

STUDIES = FOLDER / "format-1" / "studies"  # its make.py says what each holds
HASHES = FOLDER / "hashes.json"
LOCKS = ["lock", "lock-bargaining", "lock-negotiation", "lock-diplomacy", "lock-pact"]
HALVES = ["half-anthropic", "half-openai"]


def unpack(name, folder):
    with tarfile.open(STUDIES / f"{name}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "design.toml"


class Recording(StandIn):
    """Gives the stored reply to each stored request, byte for byte, whatever the stand-in's rules say of it today.

    Any other request but a preflight fails the test.
    """

    def __init__(self, folder):
        super().__init__(policy=None)
        lines = map(json.loads, (folder / "exchanges.jsonl").read_text().splitlines())
        self.replies = {line["request"].encode(): line["reply"] for line in lines}

    def _reject(self, request, prefixes):
        return None

    async def _answer(self, request: Request, reader):
        if request.preflight:
            return await super()._answer(request, reader)
        assert request.raw in self.replies, f"the first release never sent {request.raw!r}"
        return json_response(200, self.replies[request.raw])


def bought(server):
    return sorted(request.raw for request in server.requests if not request.preflight)


def endpoints(path, server):
    seats = tomllib.loads(path.read_text())["seats"]
    openai = [name for name, seat in seats.items() if seat.get("model", "").startswith("openai/")]
    if len(openai) == len(seats):
        return {"models.base_url": f"{server.url}/v1"}
    return {"models.base_url": server.url} | {f"seats.{name}.base_url": f"{server.url}/v1" for name in openai}


def answered(run):
    return [record for record in records(run, "reply") if record["key"][0]]


def assert_sound(run):
    replayed, reviewed = replay(run, trust_plugins=True), review(run)
    assert replayed.mismatches.to_pylist() == []
    assert replayed.matched == Run(run).readout("outcomes").num_rows
    assert reviewed.passed and "deviation" not in reviewed.findings["level"].to_pylist(), reviewed.text()


@pytest.mark.parametrize("name", [*LOCKS, *HALVES, "lock-plugin", "fork"])
def test_an_old_lock_keeps_its_hash_and_freezing_again_leaves_it_alone(tmp_path, name):
    path = unpack(name, tmp_path)
    stored = (tmp_path / "design.lock.json").read_bytes()
    assert load_design(path).hash == json.loads(stored)["hash"]
    assert freeze(path).read_bytes() == stored


@pytest.mark.parametrize("name", LOCKS)
def test_an_old_lock_sends_the_bytes_that_it_did(tmp_path, name):
    path = unpack(name, tmp_path)
    with Recording(tmp_path) as server:
        assert launch(load_design(path, endpoints(path, server)), tmp_path / "run").complete
    assert bought(server) == sorted(server.replies)
    assert Run(tmp_path / "run").effective.hash == read_lock(path).hash
    assert_sound(tmp_path / "run")


@pytest.mark.parametrize("has_lock", [True, False], ids=["locked", "lock deleted"])
@pytest.mark.parametrize("name", HALVES)
def test_an_old_half_finished_run_resumes_and_buys_only_the_missing_turns(tmp_path, name, has_lock):
    path, run = unpack(name, tmp_path), tmp_path / "run"
    if not has_lock:
        (tmp_path / "design.lock.json").unlink()
    paid = len(answered(run))
    with Recording(tmp_path) as server:
        assert launch(load_design(path, endpoints(path, server)), run).complete
    assert 0 < len(set(bought(server))) == len(bought(server)) == len(server.replies) - paid
    assert asked_again(run) == []
    assert events(run) == json.loads((tmp_path / "events.json").read_text())
    assert_sound(run)


@pytest.mark.parametrize(("out", "turns"), [("fork", 0), ("half-fork", 1), ("new-fork", 3)])
def test_a_fork_of_an_old_run_buys_only_the_missing_turns(tmp_path, out, turns):
    path, parent = unpack("fork", tmp_path), tmp_path / "run"
    episode = Run(parent).readout("outcomes")["episode"][0].as_py()
    with Recording(tmp_path) as server:
        overrides = endpoints(path, server) | {"settings.attribution": "always"}
        assert fork(parent, episode, 3, tmp_path / out, overrides).complete
    assert len(bought(server)) == turns
    assert events(tmp_path / out) == json.loads((tmp_path / "events.json").read_text())
    assert_sound(tmp_path / out)


@pytest.mark.parametrize(("name", "run"), [("fork", "run"), ("fork", "fork"), ("lock-plugin", "run")])
def test_an_old_finished_run_replays_and_passes_review(tmp_path, name, run):
    unpack(name, tmp_path)
    assert_sound(tmp_path / run)


def test_a_plugins_price_is_in_the_hash_and_a_models_is_not(tmp_path):
    path = unpack("lock-plugin", tmp_path)
    (tmp_path / "design.lock.json").unlink()
    assert load_design(path, {"settings.price": 99}).hash != load_design(path).hash
    models = write(tmp_path, DESIGN, "models.toml")
    assert load_design(models, {"seats.Ada.price.input": 99}).hash == load_design(models).hash


@pytest.mark.parametrize("out", ["run", "new-run"])
@pytest.mark.parametrize("refrozen", [False, True], ids=["old lock", "new lock"])
def test_a_plugin_frozen_at_one_price_is_refused_at_another(tmp_path, refrozen, out):
    path = unpack("lock-plugin", tmp_path)
    if refrozen:
        freeze(path, amend="Moved to this release.")
    with pytest.raises(BadInput, match=r"settings\.price"):
        launch(load_design(path, {"settings.price": 99}), tmp_path / out)
    assert not (tmp_path / "new-run").exists()


def test_freezing_with_an_amendment_moves_a_design_to_the_present_prompts(tmp_path):
    path = unpack("lock", tmp_path)
    old, present = read_lock(path), load_design(write(tmp_path, path.read_text(), "unfrozen.toml"))
    assert command("freeze", path, "--amend", "Moved to this release.").exit_code == 0
    new = read_lock(path)
    assert (new.format, new.design.hash_version) == (FORMAT, HASH_VERSION)
    assert new.design.rules.templates["frame"] == TEMPLATES["frame"] != old.design.rules.templates["frame"]
    assert load_design(path).hash == new.hash == present.hash
    assert [(each.hash_before, each.hash_after) for each in new.amendments] == [(old.hash, new.hash)]


def test_launching_with_an_amendment_keeps_the_pinned_prompts(tmp_path):
    path = unpack("lock-bargaining", tmp_path)
    with Recording(tmp_path) as server:
        sets = [f"--set={key}={value}" for key, value in endpoints(path, server).items()]
        done = command("launch", path, "--out", tmp_path / "run", *sets, "--set=question=Why?", "--amend", "Asked.")
    assert done.exit_code == 0, done.output
    assert bought(server) == sorted(server.replies)
    (amendment,) = Run(tmp_path / "run").effective.amendments
    assert amendment.hash_before == read_lock(path).hash != amendment.hash_after


def release_with_setting(monkeypatch, name, key, annotation, default):
    """Give a built-in scenario's own settings class a new key, or a new default for an old one."""
    scenario = scenarios.builtin(name)
    old = scenario.Settings
    new = create_model(old.__name__, __base__=old, __module__=old.__module__, **{key: (annotation, default)})
    monkeypatch.setattr(scenario, "Settings", new)


def reword_a_template(monkeypatch):
    monkeypatch.setitem(TEMPLATES, "frame", "Welcome.\n" + TEMPLATES["frame"])


def reword_a_tool(monkeypatch):
    definition = Tool.definition.__func__
    monkeypatch.setattr(Tool, "definition", classmethod(lambda tool: definition(tool) | {"description": "Reworded."}))


def change_a_scenarios_default(monkeypatch):
    release_with_setting(monkeypatch, "commons", "harvest", int, 7)


def change_a_models_default(monkeypatch):
    defaults = cells.present_defaults
    monkeypatch.setattr(cells, "present_defaults", lambda *given: defaults(*given) | {"max_tokens": 777})


@pytest.mark.parametrize(
    "upgrade", [reword_a_template, reword_a_tool, change_a_scenarios_default, change_a_models_default]
)
def test_a_present_lock_and_a_half_finished_run_survive_the_next_release(tmp_path, monkeypatch, upgrade):
    text = DESIGN.replace("seeds = 2", "seeds = 1")
    frozen, loose = write(tmp_path, text, "frozen.toml"), write(tmp_path, text, "loose.toml")
    freeze(frozen)
    with StandIn(policy) as server:

        def play(path, out):
            server.requests.clear()
            launched = launch(load_design(path, {"models.base_url": server.url}), tmp_path / out, concurrency=1)
            return launched, bought(server)

        _, whole = play(frozen, "before")
        server.fault = lambda _: "402" if len(bought(server)) == 5 else None
        assert play(loose, "half")[0].pending == 1
        server.fault = None

        upgrade(monkeypatch)
        assert load_design(frozen).hash == read_lock(frozen).hash != load_design(loose).hash
        assert play(frozen, "after")[1] == whole
        resumed, rest = play(loose, "half")
    assert resumed.complete and len(rest) == len(whole) - 4 and set(rest) <= set(whole)
    assert events(tmp_path / "half") == events(tmp_path / "after") == events(tmp_path / "before")
    assert_sound(tmp_path / "half")


def test_an_edit_of_a_plugins_own_template_is_noticed(tmp_path):
    path, plugin = unpack("lock-plugin", tmp_path), tmp_path / "stall.py"
    from_file = 'Path(__file__).with_name("scene.j2").read_text()'
    plugin.write_text("from pathlib import Path\n" + plugin.read_text().replace('"{{ scene }}"', from_file))
    write(tmp_path, "It costs {{ scene }}.", "scene.j2")
    freeze(path, amend="The scene has its own file.")
    assert load_design(path).hash == read_lock(path).hash
    write(tmp_path, "It costs only {{ scene }}.", "scene.j2")
    with pytest.raises(BadInput, match=r"has changed since it was frozen.*scene"):
        launch(path, tmp_path / "new-run")


def shipped_hashes():
    sets = {"witness": {"resample.run": parent_of_witness()}}
    return {path.stem: load_design(path, sets.get(path.stem, ())).hash for path in sorted(DESIGNS.glob("*.toml"))}


def test_the_shipped_designs_have_their_pinned_hashes():
    """If a design or one of its prompts was changed on purpose, run this with MOOT_REWRITE=1."""
    hashes = shipped_hashes()
    if os.environ.get("MOOT_REWRITE"):
        HASHES.write_text(json.dumps(hashes, indent=1) + "\n")
    assert hashes == json.loads(HASHES.read_text())


class Idler(Bot):
    """Waits."""

    name = "idler"

    def decide(self, view):
        return [Wait()]


def test_an_unused_template_key_or_bot_changes_no_hash(monkeypatch):
    bots = registry.builtin_bots
    monkeypatch.setitem(TEMPLATES, "unused", "Nothing includes this.")
    monkeypatch.setattr(registry, "builtin_bots", lambda lineage: [*bots(lineage), Idler])
    for name in scenarios.NAMES:
        for number, default in enumerate([None, False, 3, "mild", ["green"], {"rain": 0.5}]):
            release_with_setting(monkeypatch, name, f"later_{number}", type(default), default)
    found = load_design(DESIGNS / "unwatched.toml").registry
    assert "unused" in found.templates and "idler" in found.bots and "later_5" in found.scenario.Settings.model_fields
    assert shipped_hashes() == json.loads(HASHES.read_text())


def test_a_later_key_is_in_the_hash_once_it_leaves_its_default(tmp_path, monkeypatch):
    path = write(tmp_path, DESIGN)
    before = load_design(path).hash
    release_with_setting(monkeypatch, "commons", "rain", int, 3)
    assert load_design(path, {"settings.rain": 3}).hash == before != load_design(path, {"settings.rain": 4}).hash


def own_keys(settings):
    return set(vars(settings).get("__annotations__", ())) & set(settings.model_fields)


def built_in_settings():
    """By dotted name, each class of settings that declares a key."""
    found = {}

    def visit(holder, module):
        for each in vars(holder).values():
            if isinstance(each, type) and each.__module__ == module and each is not holder:
                if not issubclass(each, Strict):
                    if issubclass(each, Bot):
                        visit(each, module)
                elif own_keys(each):
                    found[f"{module}.{each.__qualname__}"] = each

    for package in map(importlib.import_module, ("agents", "scenarios", "world")):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            visit(importlib.import_module(module.name), module.name)
    visit(staging, staging.__name__)
    return found


def test_the_list_of_hashed_keys_has_every_built_in_settings_class_and_only_keys_that_exist():
    classes = built_in_settings()
    assert set(ALWAYS_RECORDED) == set(classes)
    for name, keys in ALWAYS_RECORDED.items():
        assert set(keys) <= own_keys(classes[name]), name
