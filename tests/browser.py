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


@pytest.fixture(scope="session")
def browser():
    """A Playwright browser. Playwright keeps an event loop running in this thread: use `run_to_end` beside it."""
    program = os.environ.get("MOOT_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        missing = pytest.fail if os.environ.get("CI") else pytest.skip
        missing("there is no chromium on PATH; install it, or name a browser in MOOT_CHROMIUM")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield chromium
        chromium.close()
