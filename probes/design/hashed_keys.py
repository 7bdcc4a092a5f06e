"""Settings as a lock or a run records them, such that a key which a later release adds changes no hash."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel

ALWAYS_RECORDED = {
    name: keys.split() for name, keys in tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8")).items()
}


@cache
def _later_keys(model: type[BaseModel]) -> dict[str, Any]:
    """The keys that came after their class was first released, with their defaults. A plug-in's class has none."""
    later = {}
    for name, field in model.model_fields.items():
        owner = next(base for base in model.__mro__ if name in vars(base).get("__annotations__", ()))
        if name not in ALWAYS_RECORDED.get(f"{owner.__module__}.{owner.__qualname__}", [name]):
            later[name] = field.get_default(call_default_factory=True)
    return later


def _drop_later_defaults(value: Any, dumped: Any) -> None:
    if isinstance(value, BaseModel) and isinstance(dumped, dict):
        later = _later_keys(type(value))
        for name, inner in value:
            if name in later and inner == later[name]:
                dumped.pop(name, None)
            else:
                _drop_later_defaults(inner, dumped.get(name))
    elif isinstance(value, dict) and isinstance(dumped, dict):
        _drop_later_defaults(list(value.values()), list(dumped.values()))
    elif isinstance(value, (list, tuple)) and isinstance(dumped, list):
        for inner, written in zip(value, dumped, strict=False):
            if not isinstance(inner, (str, int, float)):
                _drop_later_defaults(inner, written)


def recorded(settings: BaseModel) -> dict[str, Any]:
    """The settings as JSON data with their defaults filled in, less the later keys that are at their defaults."""
    dumped = settings.model_dump(mode="json")
    _drop_later_defaults(settings, dumped)
    return dumped
