"""Every generator of an episode comes from here."""

import hashlib
import json
from random import Random


def generator(*purpose: str | int) -> Random:
    """Return a `random.Random` seeded by `purpose` alone, for making instances. In play, use `World.generator`."""
    digest = hashlib.sha256(json.dumps(purpose).encode()).digest()
    return Random(int.from_bytes(digest[:8]))
