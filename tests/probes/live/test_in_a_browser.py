import json
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from probes import replay
from readouts import Run
from tests.browser import LAPTOP, PHONE, browser  # noqa: F401
from tests.probes.live.tables import BARGAINING, COMMONS, HOSTILE, TALKS, negotiation, served
from tests.support import rows, write

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)


@pytest.fixture
def visit(browser):  # noqa: F811
    """Opens links in tabs of one browser, none of which may raise an error, break the policy or run planted code."""
    context, mishaps = browser.new_context(viewport=LAPTOP), []
    context.on("weberror", lambda error: mishaps.append(error.error))
    context.on("dialog", lambda dialog: (mishaps.append(dialog.message), dialog.dismiss()))
    context.on("console", lambda line: "Content Security Policy" in line.text and mishaps.append(line.text))

    def visit(link):
        page = context.new_page()
        page.goto(link)
        return page

    yield visit
    context.close()
    assert mishaps == []


@contextmanager
def command(design, run, port):
    line = [sys.executable, "-m", "probes", "serve", str(design), "--out", str(run), "--port", str(port)]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process, dict(process.stdout.readline().split() for _ in range(3))
        finally:
            process.kill()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def pick(page, name):
    page.get_by_role("radio", name=name, exact=True).check()


def fetched(page, url, body=None):
    options = {"method": "POST", "body": json.dumps(body)} if body else {}
    return page.evaluate("([url, options]) => fetch(url, options).then((got) => got.status)", [url, options])


def test_two_people_and_a_bot_close_a_deal_across_a_reload_and_a_killed_server(visit, tmp_path):
    design, run = write(tmp_path, negotiation(tmp_path)), tmp_path / "run"
    with command(design, run, 0) as (_, links):
        operator, ana, ben = (visit(links[name]) for name in ("operator", "Ana", "Ben"))
        expect(ana.locator("#brief")).to_contain_text("4171")
        expect(ben.locator("#brief")).to_contain_text("9283")
        assert "4171" not in ben.content() and "join" not in ana.url and ana.evaluate("document.cookie") == ""
        press(operator, "Start")

        pick(ana, "Propose")
        ana.get_by_label("site").select_option(label="park")
        press(ana, "Play this turn")
        expect(ana.locator("#faults")).to_contain_text("deal is missing 'fund'")
        ana.get_by_label("fund").select_option(label="low")
        ana.get_by_label("Text").fill("The park suits us all.")
        press(ana, "Play this turn")

        expect(ben.locator("#feed")).to_contain_text("Ana proposed P1")
        ben.reload()
        expect(ben.locator("#feed")).to_contain_text("The park suits us all.")
        pick(ben, "Accept")
        ben.get_by_label("Offer").select_option(label="P1")

    expect(ben.locator("#trouble")).to_contain_text("cannot be reached")
    with command(design, run, urlsplit(links["Ana"]).port) as (process, again):
        assert again == links
        expect(operator.locator("#status")).to_have_text("Ready to start")
        press(operator, "Start")
        expect(operator.locator("#status")).to_have_text("Waiting for Ben")
        press(ben, "Play this turn")  # as it was filled in before the restart
        for page in (ana, ben):
            expect(page.locator("#status")).to_contain_text("The run is over")
            expect(page.locator("#feed")).to_contain_text("P1 is the deal, signed by Ana, Ben, Cy")
            expect(page.get_by_text("The park suits us all.")).to_have_count(1)
        next(line for line in process.stderr if "until Ctrl-C" in line)
        ana.reload()
        expect(ana.locator("#status")).to_contain_text("The run is over")
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0 and "1 done" in process.stderr.read()

    assert [each["deal"] for each in rows(Run(run), "outcomes")] == [True]
    replayed = replay(run)
    assert (replayed.matched, replayed.mismatches.num_rows) == (1, 0)


def test_a_browser_cannot_use_a_seat_without_its_link_or_from_another_origin(visit, serve, tmp_path):
    table = serve(negotiation(tmp_path))
    table.operator.steer("start")
    move = {"turn": table["Ana"].turn()["id"], "calls": [["walk", {}]]}
    ben, hers = visit(table["Ben"].link), f"http://{table['Ana'].host}{table['Ana'].path}"
    assert [fetched(ben, "state"), fetched(ben, hers + "state"), fetched(ben, hers + "move", move)] == [200, 403, 403]
    expect(visit(hers).locator("#status")).to_have_text("No access")

    # Another port is another origin, but the same site: the browser does send Ana's cookie.
    visit(table["Ana"].link)
    other = visit("about:blank")
    with another_origin() as url:
        other.goto(url)
        # A plain form needs no permission from the server, and the tab then shows the server's answer.
        other.set_content(f'<form method="post" enctype="text/plain" action="{hers}move"><button>Go</button></form>')
        with other.expect_response(hers + "move") as answer:
            press(other, "Go")
        assert answer.value.status == 403 and "moot=" in answer.value.request.all_headers()["cookie"]
        expect(other.locator("body")).to_contain_text("another origin")
    assert table["Ana"].post("move", **move) == (200, [])


@contextmanager
def another_origin():
    class Blank(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Blank) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


def test_markup_in_a_statement_a_name_and_an_option_shows_as_text(visit, serve, tmp_path):
    table = serve(negotiation(tmp_path, ana=HOSTILE, option=HOSTILE))
    operator, first, ben = (visit(table[name].link) for name in ("operator", HOSTILE, "Ben"))
    press(operator, "Start")
    expect(first.locator("h1")).to_have_text(HOSTILE)
    pick(first, "Propose")
    first.get_by_label("site").select_option(label=HOSTILE)
    first.get_by_label("fund").select_option(label="low")
    first.get_by_label("Text").fill(HOSTILE)
    press(first, "Play this turn")
    for page in (operator, ben):
        expect(page.locator("#feed")).to_contain_text(f'{HOSTILE} said: "{HOSTILE}"')
        expect(page.locator("#feed")).to_contain_text(f"proposed P1. site: {HOSTILE};")
    assert [page.locator("img, body script").count() for page in (operator, first, ben)] == [0, 0, 0]


def test_numbers_checkboxes_and_a_countdown_work_on_a_phone(visit, serve):
    table = serve(BARGAINING, sets=["seats.buyer.deadline=600"])
    buyer = visit(table["buyer"].link)
    buyer.set_viewport_size(PHONE)
    table.operator.steer("start")
    expect(buyer.get_by_role("timer")).to_contain_text("9:5")
    pick(buyer, "Offer")
    buyer.get_by_label("Price").select_option(label="85")
    buyer.get_by_role("checkbox", name="Rush").check()
    assert buyer.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    press(buyer, "Play this turn")
    expect(buyer.locator("#feed")).to_contain_text("You offered price 85 with rush.")


def test_terms_members_and_the_operators_caucus_come_from_forms(visit, serve):
    table = serve(TALKS, sets=['settings.order=["Veldra", "Karsa", "Envoy"]'])
    operator, veldra = visit(table.operator.link), visit(table["Veldra"].link)
    press(operator, "Start")
    expect(operator.locator("#status")).to_have_text("Waiting for Veldra")
    for name in ("Veldra", "Envoy"):
        operator.get_by_role("checkbox", name=name).check()
    press(operator, "Convene")
    expect(operator.locator("#queued")).to_contain_text("convene Veldra, Envoy")
    operator.locator("#commands summary", has_text="Set").click()
    operator.get_by_label("word_budget").fill("90")
    press(operator, "Set")
    expect(operator.locator("#queued")).to_contain_text("set word_budget = 90")
    veldra.locator("[data-tool=say] textarea").fill("Ten kilometres.")
    veldra.get_by_label("Kind").select_option(label="proposal")
    veldra.get_by_label("buffer").fill("10.5")
    pick(veldra, "Form coalition")
    veldra.get_by_role("checkbox", name="Karsa").check()
    veldra.locator("[name=coalition]").fill("North")
    press(veldra, "Play this turn")
    expect(veldra.locator("#scene")).to_contain_text("in a caucus with Envoy")
    expect(veldra.locator("#scene")).to_contain_text("10.5")
    expect(veldra.locator("#feed")).to_contain_text("North")


def test_a_person_answers_side_questions_one_after_another_and_no_other_seat_can_tell(visit, tmp_path):
    asked = {"seat": "Ines", "at": 1, "ask": HOSTILE}
    number = asked | {"answer": "number", "range": [0, 10]}
    with served(tmp_path, COMMONS, {"questions": {"a": asked, "b": number, "c": asked}}) as table:
        table.operator.steer("start")
        for name in ("Ines", "Oda"):
            table[name].play(["wait", {}])
        question = table["Ines"].until(lambda state: state["question"])["question"]["id"]
        before, ines = table["Oda"].state(), visit(table["Ines"].link)
        assert before["question"] is None and table["Oda"].post("answer", question=question, answer=True)[0] == 409
        assert table["Ines"].post("move", turn=question, calls=[])[0] == 409

        expect(ines.locator("#ask")).to_have_text(HOSTILE)
        ines.get_by_label("Your answer").select_option(label="No")
        press(ines, "Answer")
        ines.get_by_role("spinbutton", name="Your answer").fill("11")
        press(ines, "Answer")
        expect(ines.locator("#answer-faults")).to_contain_text("from 0 to 10")
        ines.get_by_role("spinbutton", name="Your answer").fill("7.5")
        press(ines, "Answer")
        expect(ines.get_by_role("combobox", name="Your answer")).to_be_visible()
        assert table["Oda"].state() == before
        last = table["Ines"].state()["question"]["id"]
        assert table.operator.post("end-turn", seat="Ines", turn=last) == (200, [])

        for name in ("Ines", "Oda"):
            table[name].play(["wait", {}])
        table.operator.ending()
        assert table.replays() == 1
    found = [(each["status"], each["value"], each["reason"]) for each in rows(Run(table.run), "answers")]
    assert found == [("ok", 0, None), ("ok", 7.5, None), ("failed", None, "operator")]
