"""Every generator of an episode comes from here."""

import hashlib
import json
from random import Random


def generator(*purpose: str | int) -> Random:
    """A generator of its own for one purpose, so that draws for one never shift another's."""
    digest = hashlib.sha256(json.dumps(purpose).encode()).digest()
    return Random(int.from_bytes(digest[:8]))
