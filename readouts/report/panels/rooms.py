"""Diplomatic talks: rooms, tactics, debriefs and the zone."""

from typing import Any

from readouts.perspective import OPERATOR, scenario_summary
from readouts.report.panels import Page


def _name_rooms(page: Page) -> None:
    """A side room is known by who is in it."""
    events, meeting = {event["seq"]: event for event in page.events}, None
    for step in page.steps:
        data = [events[line["seq"]]["data"] or {} for line in step["lines"]]
        members = next((each["with"] for each in data if "with" in each), None)
        if events[step["seq"]]["kind"] == "caucus":
            meeting = data[0]["members"]
        company = members or (meeting if step["room"] == "side room" else None)
        step["room"] = " + ".join(company) if company else step["room"] or "plenary"


def build(page: Page) -> dict[str, Any]:
    session = page.material.session
    summary = dict(scenario_summary(session, page.episode.outcome["instance"], page.events, page.me or OPERATOR))
    _name_rooms(page)
    lines = {line["seq"]: line for step in page.steps for line in step["lines"]}
    for found in summary.pop("tactics"):
        mark = {key: found[key] for key in ("tactic", "rule", "start", "end", "reliable")}
        lines[found["seq"]].setdefault("marks", []).append(mark)
    return {"rooms": list(dict.fromkeys(step["room"] for step in page.steps)), "zones": [], **summary}
