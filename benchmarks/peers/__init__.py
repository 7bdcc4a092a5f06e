"""Other projects' halves of the benchmarks. They run in an environment of their own, so Moot depends on none."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent
PYTHON = FOLDER.parent.parent / ".venv-bench" / "bin" / "python"
_SETUP = "make .venv-bench/.installed"


def run_peer(script: str, *arguments: object) -> Any:
    """Run a script of this folder, and return the JSON on the last line that it prints."""
    if not PYTHON.exists():
        raise SystemExit(f"The peers are not installed. Run: {_SETUP}")
    command = [str(PYTHON), "-I", str(FOLDER / script), *map(str, arguments)]
    # A bare environment, so that no key, proxy or telemetry hook of the user's reaches a peer.
    environment = {name: os.environ[name] for name in ("PATH", "HOME", "TMPDIR") if name in os.environ}
    done = subprocess.run(command, capture_output=True, text=True, check=False, env=environment)
    if done.returncode:
        raise SystemExit(f"{script} failed:\n{done.stderr[-2000:]}\nIf a peer is missing, run: {_SETUP}")
    return json.loads(done.stdout.splitlines()[-1])
