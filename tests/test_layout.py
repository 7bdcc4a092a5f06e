from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize("package", ["agents", "probes", "readouts", "scenarios", "world"])
def test_no_folder_holds_more_than_sixteen_modules(package):
    modules = Counter(path.parent for path in (ROOT / package).rglob("*.py") if path.stem != "__init__")
    folder, count = modules.most_common(1)[0]
    assert count <= 16, f"{folder} holds {count} modules. Group them by job."
