"""Browser fixtures. A test usually needs only `app`:

project = app.server.seed(frame, "y ~ x", fit=True)
app.open("paths", project)
app.page.get_by_role("button", name="Add to report").click()
app.settle()
"""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.app.harness import ROOT, App, Server

BROWSERS = ["chromium", "chromium-browser", "google-chrome", "chrome"]
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="session")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("BROWSER TESTS NOT RUN: no Chromium is on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture
def new_tab(browser):
    """Opens further tabs: `new_tab(server)`. Options go to Playwright's `new_context`."""
    apps = []

    def open_tab(server, **options):
        context = browser.new_context(**{"viewport": {"width": 1280, "height": 900}} | options)
        apps.append(App(context.new_page(), server))
        return apps[-1]

    yield open_tab
    for app in apps:
        app.page.context.close()
    assert [url for app in apps for url in app.outside] == [], "the app must load nothing from the network"


@pytest.fixture
def app(new_tab, server):
    return new_tab(server)


@pytest.fixture
def page(app):
    return app.page


@pytest.fixture(scope="session")
def probe_script(tmp_path_factory):
    """A copy of the app whose Start and Model pages are probe_page.py, to test the frame apart from the real pages."""
    folder = tmp_path_factory.mktemp("probe")
    for name in ["pages", "static", ".streamlit"]:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("secrets.toml"))
    for name in ["start.py", "model.py"]:
        shutil.copy(ROOT / "tests" / "app" / "probe_page.py", folder / "pages" / name)
    return shutil.copy(ROOT / "app.py", folder)


@pytest.fixture(scope="session")
def probe_server(tmp_path_factory, probe_script):
    with Server(tmp_path_factory.mktemp("server"), probe_script) as server:
        yield server


@pytest.fixture
def probe(new_tab, probe_server):
    return new_tab(probe_server)
