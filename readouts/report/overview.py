"""The run's page, and the files beside it."""

from collections.abc import Sequence
from typing import Any

from readouts.formats import render
from readouts.perspective import find_perspective
from readouts.report.data import ReportData
from readouts.report.episodes import file_stem, write_page, write_with_seats
from readouts.report.selection import RULE, choose_pages
from readouts.report.site import Site, readable
from readouts.statistics.study import numeric_columns
from world.schema.perspective import Row
from world.schema.review import Finding
from world.schema.tables import identifier

_MOST_LISTED = 20_000  # rows of the index that the page itself holds
_HIDDEN = ("instance", "seed", "ticks", "turns", "fallback_turns", "failures", "error")


def _ranking(report: ReportData, outcomes: Sequence[Row]) -> tuple[str, dict[str, float]]:
    """The first metric that tells apart the episodes left to rank: a contrast's, or else a result of the scenario."""
    session, left = report.session, {row["episode"] for row in outcomes if not _must_have_page(row)}
    results = sorted(numeric_columns(session, "outcomes"), key=lambda name: name == "primary")[::-1]
    planned = [(each.metric.lower(), each.seat) for each in report.design.plan.contrasts]
    for metric, seat in (*planned, *((name, None) for name in results)):
        seats = [each.lower() for each in ([seat] if isinstance(seat, str) else seat or ())]
        rows = "list_has_any(?, [lower(seat), '@' || coalesce(role, 'others'), '@all'])" if seats else "true"
        table = "seats" if seats else "outcomes"
        sql = f"SELECT episode, avg({identifier(metric)}::DOUBLE) AS value FROM bare.{table} WHERE {rows} GROUP BY ALL"
        found = session.query(sql, [seats] if seats else []).to_pylist()
        values = {row["episode"]: row["value"] for row in found if row["value"] is not None and row["episode"] in left}
        if len(set(values.values())) > 1:
            return metric + (f" of {readable(seat)}" if seat else ""), values
    return "any result", {}


def _filled_columns(rows: Sequence[Row], always: Sequence[str] = ()) -> list[str]:
    """The columns that hold anything."""
    return [key for key in (rows[0] if rows else ()) if key in always or any(row[key] for row in rows)]


def _must_have_page(row: Row) -> bool:
    return row["status"] == "failed" or row.get("deal") is False


def _index_cell(value: Any) -> Any:
    """Numbers stay numbers, so that the index can be sorted."""
    return value if value is None or isinstance(value, (int, float)) else readable(value)


def write_run(site: Site, base: str, report: ReportData, findings: Sequence[Finding], most: int) -> dict[str, Any]:
    """Returns the run's card, for a gallery."""
    session, design = report.session, report.design
    outcomes = report.table("outcomes").to_pylist()
    metric, values = _ranking(report, outcomes)
    chosen = choose_pages(outcomes, metric, values, most)
    report.published = list(chosen)
    published = sorted((row for row in outcomes if row["episode"] in chosen), key=lambda row: row["instance"])
    for episode in report.episodes([row for row in published if row["status"] == "done"]):
        write_with_seats(site, f"{base}episodes/", report, episode, chosen[episode.id])
    for row in published:
        if row["status"] == "failed":
            site.page(f"{base}episodes/{file_stem(row['episode'])}.html", "failure", name=design.name, outcome=row)

    downloads = {
        name: each.about for name, each in session.readouts.items() if not each.extends and report.table(name).num_rows
    }
    for name in downloads:
        site.file(f"{base}tables/{name}.csv", render(report.table(name), "csv"))
    site.file(f"{base}tables/effective.json", session.effective.model_dump_json(indent=1))

    tables = {
        name: report.table(name).to_pylist()
        for name in ("contrasts", "levels", "subgroups", "means", "gates", "seat_means", "cell_costs")
    }
    listed = outcomes if len(outcomes) <= _MOST_LISTED else published
    results = [
        key
        for key in _filled_columns(listed, ("deal",))
        if key not in (*_HIDDEN, *design.factors) and not key.startswith("factor_")
    ][:10]
    index = [[*(_index_cell(row[key]) for key in results), chosen.get(row["episode"])] for row in listed]
    counts = {status: sum(row["status"] == status for row in outcomes) for status in ("done", "failed", "pending")}
    ended = {row["episode"] for row in outcomes if row["status"] != "pending"}
    effective = session.effective
    standing = (
        "amended"
        if effective.amendments
        else "preregistered"
        if effective.frozen
        else "imported"
        if effective.imported
        else "unregistered"
    )
    card = {
        "name": design.name,
        "question": design.question,
        "scenario": design.rules.scenario,
        "standing": standing,
        **counts,
    }
    site.page(
        f"{base}index.html",
        "run",
        **card,
        hash=effective.hash,
        in_gallery=bool(base),
        findings=findings,
        tables=tables,
        seat_columns=_filled_columns(tables["seat_means"]),
        downloads=downloads,
        imported=effective.imported,
        rule=RULE.format(metric=metric) if chosen.keys() != ended or any(chosen.values()) else None,
        crowded_out=sum(row["episode"] not in chosen for row in outcomes if _must_have_page(row)),
        pages=len(chosen),
        data={key: tables[key] for key in ("contrasts", "levels", "subgroups", "means")}
        | {"columns": results, "index": index}
        | {"shortened": [[each, file_stem(each)] for each in chosen if file_stem(each) != each]},
    )
    return card


def write_for_seat(site: Site, base: str, report: ReportData, wanted: str, most: int) -> dict[str, Any]:
    """Episodes are numbered, and the run goes undescribed: ids, question and config would tell the condition."""
    session, design = report.session, report.design
    me = find_perspective(session, design.seats, wanted)
    sql = "SELECT a.* FROM assignments a JOIN agents USING (episode) WHERE name = ? ORDER BY a.position"
    played = session.query(sql, [me]).to_pylist()
    report.published = [row["episode"] for row in played[:most]]
    for number, episode in enumerate(report.episodes(played[:most]), 1):
        write_page(
            site, f"{base}episodes/{number}.html", report, episode, me, title=f"Episode {number}", views={}, known={}
        )
    site.page(
        f"{base}index.html",
        "seat",
        name=design.name,
        me=me,
        pages=len(report.published),
        played=len(played),
        in_gallery=bool(base),
    )
    return {
        "name": design.name,
        "question": f"As {me} knew it.",
        "scenario": design.rules.scenario,
        "standing": None,
        "done": len(played),
    }
