"""Keeping what a model wrote in thinking tags apart from what it means to do and say."""

import re
from typing import Any

_NAMES = "think|thinking|thought|reasoning"
_TAG = re.compile(rf"<\s*(/?)\s*(?:{_NAMES})(?:\s[^<>]{{0,200}})?>|\[(/?)(?-i:THINK)\]", re.IGNORECASE)


def split_thinking(text: str) -> tuple[str, str]:
    """The text outside thinking tags, and the thinking.

    A tag that is never closed runs to the end. A closing tag with no opening one makes all before it thinking:
    many chat templates put the opening tag in the prompt.
    """
    said: list[str] = []
    thought: list[str] = []
    depth = position = 0
    for tag in _TAG.finditer(text):
        (thought if depth else said).append(text[position : tag.start()])
        position = tag.end()
        if not (tag[1] or tag[2]):
            depth += 1
        elif depth:
            depth -= 1
        else:
            thought, said = thought + said, []
    (thought if depth else said).append(text[position:])
    return "".join(said), "\n".join(filter(None, map(str.strip, thought)))


def without_thinking(value: Any) -> Any:
    """A call's arguments, with thinking taken out of every text in them."""
    if isinstance(value, str):
        said, _ = split_thinking(value)
        while said != value:  # what is left may join into a new tag
            value = said = said.strip()
            said, _ = split_thinking(value)
        return said
    if isinstance(value, dict):
        return {without_thinking(key): without_thinking(inner) for key, inner in value.items()}
    return list(map(without_thinking, value)) if isinstance(value, list) else value
