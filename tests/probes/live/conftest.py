from contextlib import ExitStack

import pytest

from tests.probes.live.tables import served


@pytest.fixture(autouse=True)
def own_secrets(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture
def serve(tmp_path):
    """Serves a design into tmp_path/run, until `stop` or the test's end."""
    with ExitStack() as stack:
        yield lambda design, **options: stack.enter_context(served(tmp_path, design, **options))
