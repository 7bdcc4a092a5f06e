"""Which episodes get a page, the downloads, and the folder's guards."""

import csv
import io
import json
import re

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probes import report
from readouts import Run
from readouts.formats import render
from readouts.report.selection import choose_pages
from readouts.report.site import MANIFEST, building
from tests.probes.launching import command
from tests.readouts.report.runs import world
from tests.readouts.report.test_seats import data_of
from tests.readouts.statistics.runs import GRID
from tests.support import launched
from world import BadInput

KEY = "sk-ant-" + "a1" * 12
SPECIAL = {5: {"status": "failed", "deal": None}, 3: {"deal": False}, 50: {"placeholders": 2}, 7: {"status": "pending"}}
OUTCOMES = [
    {"episode": f"e{each}", "status": "done", "deal": True, "placeholders": 0} | SPECIAL.get(each, {})
    for each in range(200)
]
VALUES = {f"e{each}": each for each in range(1, 200)}  # e0 has none


def test_failures_and_no_deals_come_first_and_then_the_extremes():
    chosen = list(choose_pages(OUTCOMES, "gain", VALUES, 1000).items())
    first = [("e5", "failed"), ("e3", "no deal"), ("e199", "highest on gain"), ("e1", "lowest on gain")]
    assert chosen[:4] == first
    assert chosen[22:] == [("e50", "has placeholders")]
    assert not {"e0", "e7"} & dict(chosen).keys()
    for most in range(5):
        assert list(choose_pages(OUTCOMES, "gain", VALUES, most).items()) == first[:most]


def test_every_ended_episode_of_a_small_run_has_a_page():
    assert choose_pages(OUTCOMES[:9], "gain", VALUES, 1000).keys() == {f"e{each}" for each in range(9)} - {"e7"}


def test_with_few_pages_the_index_says_why_and_the_tables_cover_everything(runs, tmp_path):
    printed = command("report", runs["bargaining"], "--out", tmp_path, "--pages", 1).stdout
    index = tmp_path / "index.html"
    assert printed.strip() == str(index)
    listed = data_of(index)["index"]
    assert len(listed) == 4
    assert [(f"{row[0]}.html", row[-1]) for row in listed if row[-1]] == [
        (page.name, "failed") for page in (tmp_path / "episodes").iterdir()
    ]
    assert "1 that failed or had no deal did not fit" in index.read_text()
    expected = render(Run(runs["bargaining"]).readout("outcomes"), "csv")
    assert (tmp_path / "tables" / "outcomes.csv").read_text() == expected


@settings(max_examples=60)
@given(st.lists(st.tuples(st.none() | st.text('=",\n\ra ', max_size=4), st.none() | st.floats(), st.booleans())))
def test_csv_is_read_back_with_every_row_and_text(rows):
    texts, numbers, flags = ([row[column] for row in rows] for column in range(3))
    table = pa.table({"a,b": texts, "number": numbers, "flag": flags, "names": [[each] for each in texts]})
    header, *read = csv.reader(io.StringIO(render(table, "csv"), newline=""))
    assert header == table.column_names
    assert all(row[0] in (text or "", f"'{text}") for row, text in zip(read, texts, strict=True))


def test_every_link_leads_to_a_file_of_the_report(sites):
    pages = list(sites["world"].parent.rglob("*.html"))
    assert len(pages) > 40
    for page in pages:
        for link in re.findall(r'<(?:a|link|script) [^>]*(?:href|src)="(?!#|data:)([^"]*)"', page.read_text("utf-8")):
            assert (page.parent / link).is_file(), (page, link)


def build(out, **files):
    with building(out) as site:
        for name, text in files.items():
            site.file(name, text)


def test_a_file_or_someone_elses_folder_is_refused(runs, tmp_path):
    (tmp_path / "notes").write_text("mine")
    for out in (tmp_path, tmp_path / "notes", runs["world"]):
        with pytest.raises(BadInput, match="neither an empty folder nor a report"):
            build(out)
    with pytest.raises(BadInput, match="cannot be written"):
        build(tmp_path / "notes" / "inside")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_rebuild_removes_its_own_files_and_no_others(tmp_path):
    out = tmp_path / "out"
    build(out, old="page")
    for path in (out / "notes", tmp_path / "outside"):
        path.write_text("mine")
    (out / MANIFEST).write_text(json.dumps([*json.loads((out / MANIFEST).read_text()), "../outside"]))
    out.chmod(0o700)
    build(out, new="page")
    with pytest.raises(BadInput, match="not part of the earlier report"):
        build(out, notes="page")
    assert {path.name for path in out.iterdir()} == {MANIFEST, "assets", "new", "notes"}
    assert (out / "notes").read_text() == (tmp_path / "outside").read_text() == "mine"
    assert out.stat().st_mode & 0o777 == 0o700


def test_a_damaged_list_of_files_is_refused(tmp_path):
    (tmp_path / MANIFEST).write_text("[")
    with pytest.raises(BadInput, match="damaged"):
        build(tmp_path)


def test_a_planted_secret_is_refused_and_the_earlier_report_stays(tmp_path):
    run = world(tmp_path, words=f'Use "this":\n{KEY}')
    build(tmp_path / "out", old="page")
    with pytest.raises(BadInput, match="shaped like a secret") as refusal:
        report(run.path, tmp_path / "out", seat="Cleo")
    assert KEY not in str(refusal.value)
    assert (tmp_path / "out" / "old").read_text() == "page"


def test_a_negative_number_of_pages_is_refused(runs, tmp_path):
    with pytest.raises(BadInput, match="--pages: found -1"):
        report(runs["world"], tmp_path, pages=-1)


def test_the_extremes_are_of_a_metric_that_differs_among_the_episodes(tmp_path):
    plan = [{"metric": each, "factor": "seller", "first": "early", "second": "late"} for each in ("deal", "price")]
    run = launched(tmp_path, GRID, {"contrasts": plan, "instances.per_category": 2})
    reasons = {row[-1] for row in data_of(report(run.path, tmp_path / "site", pages=30))["index"]}
    assert reasons == {None, "no deal", "highest on price", "lowest on price"}
