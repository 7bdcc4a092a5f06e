"""An episode's events as the operator has them, or as they were delivered to one seat."""

import json
from typing import Any

from readouts.session import Session
from world import BadInput, Percept
from world.errors import choose, match

OPERATOR = "operator"
Row = dict[str, Any]


def find_episode(session: Session, episode: str) -> Row:
    """The assignment of a finished episode."""
    rows = session.query("SELECT * FROM assignments WHERE episode = ?", [episode]).to_pylist()
    if not rows:
        known = session.query("SELECT episode FROM assignments ORDER BY episode LIMIT 5000")["episode"].to_pylist()
        return find_episode(session, choose(episode, known, "episode", "--episode"))
    endings = session.query("SELECT * FROM endings WHERE episode = ? ORDER BY attempt", [episode]).to_pylist()
    if not any(ending["status"] == "done" for ending in endings):
        state = f"failed ({endings[-1]['error']})" if endings else "is pending"
        raise BadInput(f"--episode: {episode} {state}, so it has no events. Launch the design again to finish it.")
    return {**rows[0], "levels": json.loads(rows[0]["levels"]), "ticks": endings[-1]["ticks"]}


def find_perspective(session: Session, seats: list[str], wanted: str) -> str:
    who = match(wanted, seats) or choose(wanted, [OPERATOR, *seats], "seat", "--as")
    recorded = (session.effective.imported or {}).get("perspective", OPERATOR)
    if recorded not in (OPERATOR, who):
        raise BadInput(f"--as {wanted}: this recording holds only what {recorded} knew, and can never be widened.")
    return who


def decoded(rows: list[Row]) -> list[Row]:
    for row in rows:
        for column in ("data", "hidden"):
            if row[column] is not None:
                row[column] = json.loads(row[column])
    return rows


def as_seen_by(events: list[Row], who: str) -> list[Row]:
    """Event numbers are kept, so that gaps show where something was withheld."""
    if who == OPERATOR:
        return events
    seen = []
    for event in events:
        if event["audience"] is None or who in event["audience"]:
            row = {"seq": event["seq"], **{field: event[field] for field in Percept._fields}}
            if event["named"] is not None and who not in event["named"]:
                row["actor"] = None
            row["category"] = event["category"]
            row["turn"] = event["turn"] if row["actor"] == who else None
            seen.append(row)
        if event["kind"] == "out" and event["actor"] == who:
            break
    return seen
