"""An episode's pages."""

from importlib import import_module
from typing import Any

from readouts.report.material import Episode, Material
from readouts.report.panels import Page
from readouts.report.site import Site
from readouts.report.transcript import attach_requests, steps_of
from world.schema.perspective import Row, as_seen_by

_CONTEXT = ("episode", "cell", "instance", "seed", "status", "error", "failures")


def write_page(site: Site, path: str, material: Material, episode: Episode, me: str | None, **facts: Any) -> None:
    events = episode.events if me is None else as_seen_by(episode.events, me)
    steps = steps_of(material, events, me)
    talks = attach_requests(material, episode, steps, me)
    page = Page(material, episode, me, events, steps)
    panels = {name: import_module(f"readouts.report.panels.{name}").build(page) for name in material.panels}
    data = {"steps": steps, "talks": talks, "byTick": "map" in panels, "panels": panels}
    site.page(path, "episode", name=material.design.name, me=me, panels=panels, data=data, **facts)


def write_with_seats(site: Site, base: str, material: Material, episode: Episode, why: str) -> None:
    """The operator's page, and one for each seat's view."""
    views = {"Operator": f"{episode.id}.html"} | {
        seat: f"{episode.id}.seat{number}.html" for number, seat in enumerate(episode.seats, 1)
    }
    outcome: Row = episode.outcome
    results = {
        key: value
        for key, value in outcome.items()
        if key not in (*_CONTEXT, *material.design.factors) and value is not None
    }
    seats = [agent for agent in episode.agents if agent["kind"] != "house"]
    for number, (seat, name) in enumerate(views.items()):
        known = {} if number else {"outcome": outcome, "results": results, "seats": seats, "why": why}
        write_page(
            site, base + name, material, episode, seat if number else None, title=episode.id, views=views, known=known
        )
