from http.client import HTTPConnection

import psutil
import pytest
from playwright.sync_api import expect

from components.server import is_private
from pathmc_core.project.records import Report
from tests.app.harness import ROOT, Server
from tests.project.seeding import SPEC, as_csv, eventually, is_gone, sample_frame, seed_endless


def test_every_page_opens_with_and_without_a_project(app):
    project = app.server.seed(settings={"draws": 500})
    for opened in (None, project):
        links = app.open("projects", opened).page.locator(".st-key-navigation a")
        expect(links).to_have_count(len(list((ROOT / "pages").glob("*.py"))))
        for link in links.all():
            link.click()
            expect(app.settle().main.get_by_role("heading").first).to_be_visible()
            assert (project.id in app.page.url) == (opened is not None)
    app.open("model", project)
    expect(app.editor).to_have_text(SPEC)
    app.sees("Fit is up to date")


def test_a_refresh_and_a_restart_lose_nothing_and_refit_nothing(new_tab, probe_script, tmp_path):
    with Server(tmp_path, probe_script) as server:
        project = server.seed()
        app = new_tab(server).open("model", project)
        app.sees(f"Fitted: {SPEC}")
        fits = eventually(lambda: server.saved(project).fits)
        app.go("Projects").go("Model").page.reload()
        app.sees(f"Fitted: {SPEC}")
        app.go("Report").main.get_by_role("textbox", name="Your notes").fill("Half typed")
        server.kill()
        expect(app.main.get_by_role("textbox", name="Title")).to_be_disabled()
        server.start()
        app.settle().main.get_by_role("textbox", name="Title").fill("The first edit")
        app.go("Model")
        assert server.saved(project).report == Report(title="The first edit", notes="Half typed")
        # A busy server gets the text and the click on Undo together.
        app.go("Report").main.get_by_role("textbox", name="Title").fill("The second edit")
        (process := psutil.Process(server.process.pid)).suspend()
        app.sidebar.get_by_role("button", name="Undo").click()
        process.resume()
        assert app.settle().server.saved(project).report.title == "The first edit"
        app.go("Model")
        app.sees(f"Fitted: {SPEC}")
        app.sees("Fit is up to date")
        assert server.saved(project).fits == fits


def take(app, name, content):
    file = {"name": name, "mimeType": "text/csv", "buffer": content}
    with app.page.expect_response(lambda response: response.request.method == "PUT"):
        app.settle().page.locator("input[type=file]").set_input_files(file)
    app.settle().page.get_by_role("button", name="Take").click()


def test_an_upload_starts_a_project_and_a_newer_file_updates_its_answers(probe):
    take(probe.open("model"), "January.csv", as_csv(sample_frame(2.0)))
    probe.editor.fill(SPEC)
    probe.sees("b is 2")
    probe.page.get_by_role("button", name="Pin").click()
    take(probe, "February.csv", as_csv(sample_frame(5.0)))
    probe.sees("b is 5")
    take(probe, "Blank.csv", b"\n")
    expect(probe.page.get_by_test_id("stAlertContentError")).to_be_visible()
    saved = probe.server.workspace.store.load(probe.page.url.split("=")[1])
    assert (saved.name, saved.data.file_name) == ("January", "February.csv")
    assert [pin.question for pin in saved.report.pins] == [{"kind": "parameter", "name": "b"}]


def test_live_fit_follows_typing_and_an_older_fit_is_marked(probe):
    probe.open("model", probe.server.seed(spec="y ~ x")).editor.fill("y ~ x + region")
    probe.sees("Fitted: y ~ x + region")
    probe.page.get_by_text("Live", exact=True).click()
    probe.settle().editor.fill("y ~ region")
    probe.sees("These results are from an older model")
    probe.sees("Fitted: y ~ x + region")
    probe.page.get_by_role("button", name="Fit again").click()
    probe.sees("Fitted: y ~ region")


def test_a_slow_fit_outlasts_a_refresh_can_be_cancelled_and_dies_with_the_server(new_tab, probe_script, tmp_path):
    with Server(tmp_path, probe_script) as server:
        app = new_tab(server).open("model", seed_endless(server.workspace))
        app.page.get_by_role("button", name="Fit the model").click()
        expect(app.sidebar.get_by_role("button", name="Cancel")).to_be_visible()
        app.page.reload()
        app.go("Projects").main.get_by_role("button", name="Rename").click()
        (name := app.page.get_by_role("textbox", name="Name")).fill("Half typed")
        app.page.locator(".st-key-cancel_fit_sidebar button").first.dispatch_event("click")
        expect(app.page.locator(".st-key-cancel_fit_sidebar")).to_have_count(0)
        app.settle()
        expect(name).to_have_value("Half typed")
        app.page.keyboard.press("Escape")
        app.settle().go("Model").page.get_by_role("button", name="Fit the model").click()
        expect(app.sidebar.get_by_role("button", name="Cancel")).to_be_visible()
        workers = eventually(psutil.Process(server.process.pid).children)
    eventually(lambda: all(map(is_gone, workers)))


def test_two_tabs_never_overwrite_each_other(new_tab, probe_server):
    project = probe_server.seed(spec="y ~ x", fit=True)
    first, second = (new_tab(probe_server).open("model", project) for _ in range(2))
    first.editor.fill("y ~ x # first")
    eventually(lambda: probe_server.saved(project).variant().recipe.spec == "y ~ x # first")

    second.page.get_by_text("Live", exact=True).click()
    second.sees("changed in another tab")
    eventually(lambda: not probe_server.saved(project).live_fit)
    second.editor.fill("y ~ x # second")
    second.sees("saved as a copy")
    copy = probe_server.workspace.store.load(second.settle().page.url.split("=")[1])
    assert copy.variant().recipe.spec == "y ~ x # second"

    first.go("Projects").go("Model")
    expect(first.page.get_by_role("checkbox", name="Live")).not_to_be_checked()
    assert probe_server.saved(project).variant().recipe.spec == "y ~ x # first"


def test_users_text_stays_text(probe):
    lines = [
        "a*x + b*m _c_ ~~d~~ `e` $f$ \\ &amp;",
        "![](http://localhost:1/x.png) [a](b) <b>x</b>",
        "# 1. :red[x] :smile: :material/home: :streamlit:",
        "www.example.com http://example.com someone@example.com",
        '1. net_sales_ _x_y_ a__b__c (50%), it\'s R&D: "so"?',
        "2) a",
        "- a",
        "+ a",
        "---",
        "> a | b",
        "a -> b <- c <-> d -- e >= f <= g ~= h",
    ]
    title = r"$<b>a</b>&amp;%{y}_^~#\href{x}$"
    probe.open("model", probe.server.seed(report=Report(title=title, notes="\n".join(lines)), live_fit=False))
    notes = probe.page.locator(".st-key-notes")
    assert [text.replace("\u2060", "") for text in notes.locator("p").all_inner_texts()] == lines
    assert notes.locator("p *").count() == 0
    expect(probe.page.locator(".gtitle")).to_have_text(title)
    expect(probe.page.locator(".katex-html")).to_have_text(title)


def test_a_link_to_no_project_or_to_someone_elses_says_so(probe):
    probe.open("projects", probe.server.seed(name="Not yours", owner="someone"))
    probe.sees("There is no project at this link")
    assert "Not yours" not in probe.page.content()


@pytest.mark.parametrize(("host", "status"), [("localhost", 101), ("127.0.0.1", 101), ("rebound.invalid", 403)])
def test_the_host_header_is_checked(server, host, status):
    connection = HTTPConnection("localhost", server.port)
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
    connection.request("GET", "/_stcore/stream", headers=upgrade | {"Host": host, "Sec-WebSocket-Key": "A" * 22 + "=="})
    assert connection.getresponse().status == status
    connection.close()


def test_the_server_listens_on_loopback_only(server):
    listening = {c.laddr.ip for c in psutil.Process(server.process.pid).net_connections() if c.status == "LISTEN"}
    assert listening
    assert listening <= {"127.0.0.1", "::1"}


@pytest.mark.parametrize(
    ("address", "hosts", "headers", "private"),
    [
        ("localhost", ["localhost", "::1"], ["Host"], True),
        ("0.0.0.0", ["localhost"], [], False),
        (None, ["localhost"], [], False),
        ("localhost", [], [], False),
        ("localhost", ["*"], [], False),
        ("localhost", ["localhost"], ["X-Forwarded-For"], False),
    ],
)
def test_when_a_server_counts_as_private(address, hosts, headers, private):
    assert is_private(address, hosts, headers) == private


def test_a_shared_server_lists_nothing_but_links_work(new_tab, tmp_path):
    with Server(tmp_path, STREAMLIT_SERVER_ALLOWED_HOSTS="localhost team.invalid") as server:
        project, app = server.seed(name="Secret plans"), new_tab(server)
        app.open("projects").sees("projects are not listed")
        assert "Secret plans" not in app.page.content()
        app.open("projects", project).sees("Secret plans")
