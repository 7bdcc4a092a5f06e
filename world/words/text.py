"""Keeping what users and models wrote as text, wherever it is shown."""

import json
import re

# Characters that steer a terminal, end a line, or turn the direction of the text around them.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def escape_controls(text: str) -> str:
    """For a terminal: control characters are spelled out."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def quote(text: object) -> str:
    """For a prompt: one JSON string on one line, so that another's words cannot pass for the engine's."""
    quoted = json.dumps(text, ensure_ascii=False).replace("<", "\\u003c")
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", quoted)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def number(value: float) -> str:
    """To at most six decimals, and with none that it does not need."""
    return f"{value:.6f}".rstrip("0").rstrip(".")
