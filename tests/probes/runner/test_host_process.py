"""A library call runs in somebody else's process, and must leave its settings alone."""

import gc
import os

import pytest
import structlog

from tests.probes.launching import policy, start
from tests.standin import StandIn


def process_settings():
    return gc.get_threshold(), gc.isenabled(), dict(os.environ), structlog.is_configured(), structlog.get_config()


@pytest.fixture
def unusual_thresholds():
    before = gc.get_threshold()
    gc.set_threshold(701, 11, 12)
    yield
    gc.set_threshold(*before)


@pytest.mark.parametrize("workers", [None, 2])
def test_a_launch_leaves_the_collector_the_environment_and_structlog_alone(
    tmp_path, monkeypatch, unusual_thresholds, workers
):
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "x-team: research")
    before, during = process_settings(), []

    def noting(request):
        during.append(process_settings())
        return policy(request)

    with StandIn(noting) as server:
        assert start(tmp_path, server, workers=workers).complete
    assert during
    assert all(each == before for each in [*during, process_settings()])
