"""A real Chromium for tests of pages. Import `browser` into a conftest.py or a test module."""

import os
import shutil

import pytest

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
LAPTOP = {"width": 1366, "height": 820}
PHONE = {"width": 390, "height": 800}


@pytest.fixture(scope="module")
def browser():
    """A Playwright browser, for one module: while it is open, Playwright keeps an event loop running in this thread.

    That would break `asyncio.run`, and a launch's handling of signals, in every later test of a session.
    """
    program = os.environ.get("MOOT_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        missing = pytest.fail if os.environ.get("CI") else pytest.skip
        missing("there is no chromium on PATH; install it, or name a browser in MOOT_CHROMIUM")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield chromium
        chromium.close()
