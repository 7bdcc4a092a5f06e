"""Making a stored run playable again, for a replay or a fork."""

from probes.registry import Registry
from world import BadInput
from world.schema.design import Effective
from world.schema.folder import Folder


class Unplayable(BadInput):
    """The run can still be read, but today's code would not play it as it was played."""


def registry_of(folder: Folder, effective: Effective, trust_plugins: bool) -> Registry:
    rules = effective.design.rules
    if effective.imported:
        raise BadInput(f"{folder.path} is an imported recording. It was not played here, so it cannot be played again.")
    if effective.design.hash() != effective.hash:
        raise Unplayable(f"{folder.effective}: its design does not match its hash, so it was edited.")
    if rules.plugins and not trust_plugins:
        raise BadInput(f"This would run the code in {folder.plugins}. Read it, and then add --trust-plugins.")
    if any("/" in name or "\\" in name for name in rules.plugins):
        raise Unplayable(f"{folder.effective}: names a plug-in outside {folder.plugins}.")
    registry = Registry(rules.scenario, [folder.plugins / name for name in rules.plugins])
    if registry.digests != rules.plugins:
        raise Unplayable(f"{folder.plugins}: a file there is not the one that the run was launched with.")
    stale = registry.stale(rules.versions)
    if stale:
        raise Unplayable(f"{folder.path} was played under other rules versions: {stale}. It can still be read.")
    return registry
