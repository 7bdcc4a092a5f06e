"""An episode's pages."""

from importlib import import_module
from typing import Any

from readouts.report.data import Episode, ReportData
from readouts.report.panels import Page
from readouts.report.site import Site
from readouts.report.transcript import attach_requests, steps_of
from world.schema.perspective import Row, as_seen_by

_CONTEXT = ("episode", "cell", "instance", "seed", "status", "error", "failures")
_NOT_PLAY = ("placeholders", "fallback_turns")
_LEADING = 6  # figures in the header; the rest are folded away


def write_page(site: Site, path: str, material: ReportData, episode: Episode, me: str | None, **facts: Any) -> None:
    events = episode.events if me is None else as_seen_by(episode.events, me)
    steps = steps_of(material, events, me)
    talks = attach_requests(material, episode, steps, me)
    page = Page(material, episode, me, events, steps)
    panels = {name: import_module(f"readouts.report.panels.{name}").build(page) for name in material.panels}
    data = {"steps": steps, "talks": talks, "byTick": "map" in panels, "panels": panels}
    site.page(path, "episode", name=material.design.name, me=me, panels=panels, data=data, **facts)


def _header(material: ReportData, episode: Episode) -> Row:
    """What the operator's page says above the transcript. The contrasts' metrics, or their totals, lead."""
    design, outcome = material.design, episode.outcome
    left_out = (*_CONTEXT, *_NOT_PLAY, *design.factors, *(f"factor_{name}" for name in design.factors))
    figures = {key: value for key, value in outcome.items() if key not in left_out and value is not None}
    planned = [each.metric.lower() for each in design.plan.contrasts]
    first = ("ended", "terms", *planned, *(f"all_{each}" for each in planned), "primary")
    last = ("deal_number", "ticks", "turns", *(["deal"] if "ended" in figures else []))
    order = dict.fromkeys([*(key for key in (*first, *figures) if key not in last), *last])
    ranked = [(key, figures[key]) for key in order if key in figures]
    return {
        "leading": ranked[:_LEADING],
        "further": ranked[_LEADING:],
        "not_play": {key: outcome[key] for key in _NOT_PLAY if outcome[key]},
        "seats": [agent for agent in episode.agents if agent["kind"] != "house"],
    }


def write_with_seats(site: Site, base: str, material: ReportData, episode: Episode, why: str) -> None:
    """The operator's page, and one for each seat's view."""
    views: dict[str | None, str] = {None: f"{episode.id}.html"}
    views |= {seat: f"{episode.id}.seat{number}.html" for number, seat in enumerate(episode.seats, 1)}
    for seat, name in views.items():
        known = {} if seat else _header(material, episode) | {"why": why}
        write_page(site, base + name, material, episode, seat, title=episode.id, views=views, known=known)
