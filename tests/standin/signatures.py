"""Opaque values that must come back unchanged. They need no memory, so they outlive the server that gave them."""

import hashlib
import json


def seal(name, content=""):
    digest = hashlib.sha256(json.dumps([name, content], sort_keys=True).encode()).hexdigest()
    return f"{name}.{digest[:16]}"


def is_sealed(value, content=""):
    return isinstance(value, str) and value == seal(value.partition(".")[0], content)


def encrypt_reasoning(item):
    return seal("encrypted", [item["id"], item["summary"]])
