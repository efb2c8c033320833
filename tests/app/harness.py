"""A real server on a free loopback port, and a browser page on it."""

import json
import os
import re
import socket
import subprocess
import sys
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path

from playwright.sync_api import expect
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ClientState_pb2 import ClientState
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from pathmc_core.project.store import Store
from pathmc_core.project.workspace import Workspace
from tests.project.seeding import eventually, seed_project

ROOT = Path(__file__).parents[2]
TIMEOUT_MS = 60_000
expect.set_options(timeout=TIMEOUT_MS)

_FIELDS = {
    "new_session": ForwardMsg.NEW_SESSION_FIELD_NUMBER,
    "script_finished": ForwardMsg.SCRIPT_FINISHED_FIELD_NUMBER,
    "finished_early": ForwardMsg.FINISHED_EARLY_FOR_RERUN,
    "rerun_script": BackMsg.RERUN_SCRIPT_FIELD_NUMBER,
    "is_auto_rerun": ClientState.IS_AUTO_RERUN_FIELD_NUMBER,
}
_ACTIVITY = f"const FIELD = {json.dumps(_FIELDS)};\n{Path(__file__).with_name('activity.js').read_text()}"


class Server:
    """Runs from `folder`, where it keeps its log and, unless `home` names another, its own PATHMC_HOME."""

    def __init__(self, folder, script=ROOT / "app.py", home=None, **environment):
        self.folder, self.log = folder, folder / "server.log"
        self.workspace = Workspace(Store(home or folder / "home"))
        installed = os.environ.get("PATHMC_TEST_COMMAND")
        self._command = [installed] if installed else [sys.executable, "-m", "streamlit", "run", str(script)]
        self._environment = os.environ | {"PATHMC_HOME": str(self.workspace.store.home)} | environment
        if not installed:
            self._environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://localhost:{self.port}"

    def start(self):
        flags = [f"--server.port={self.port}", "--server.headless=true", "--logger.enableRich=false"]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self._command + flags, cwd=self.folder, env=self._environment, stdout=log, stderr=log
            )
        eventually(self._listening)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def seed(self, *args, **kwargs):
        """Save a project without clicking: `seed(frame, spec, fit=True)`. See `seed_project`."""
        return seed_project(self.workspace, *args, **kwargs)

    def saved(self, project):
        """The project as it is on disk now."""
        return self.workspace.store.load(project.id)

    def _listening(self):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(OSError), closing(HTTPConnection("localhost", self.port, timeout=5)) as connection:
            connection.request("GET", "/_stcore/health")
            return connection.getresponse().status == 200
        return False

    __enter__ = start

    def __exit__(self, *_):
        self.kill()


class App:
    """One browser tab. `page` is Playwright's; `outside` lists whatever it tried to load from elsewhere."""

    def __init__(self, page, server):
        self.page, self.server, self.outside = page, server, []
        page.set_default_timeout(TIMEOUT_MS)
        page.add_init_script(_ACTIVITY)
        # Playwright matches a pattern by itself, where a function would make every request wait for this process.
        page.route(re.compile(f"^(?!{re.escape(server.url)}/)http"), self._refuse)

    def open(self, name="", project=None):
        """Load a page by its file's name, as a deep link would. The Start page has no name."""
        self.page.goto(f"{self.server.url}/{name}" + (f"?project={project.id}" if project else ""))
        self.sidebar.or_(self.main.get_by_role("heading")).first.wait_for()
        return self.settle()

    def go(self, title):
        """Switch page by its link in the sidebar."""
        self.page.locator(".st-key-navigation").get_by_text(title, exact=True).click()
        return self.settle()

    def settle(self):
        """Wait until Streamlit has nothing left to run, and fail if the page has crashed."""
        self.page.wait_for_function("isSettled()")
        crashes = self.page.get_by_test_id("stException").or_(self.page.get_by_text("That did not work"))
        assert crashes.count() == 0, self.server.log.read_text()[-4000:]
        return self

    def open_menu(self, combobox):
        """A menu closes when the page scrolls, as it may while an expander opens, so it is opened until it stays."""
        options = self.page.get_by_role("option")
        for _ in range(5):
            combobox.scroll_into_view_if_needed()
            self.settle()
            if not options.count():
                combobox.click()
            self.settle()
            if options.count():
                return
        raise AssertionError("the menu does not open")

    def sees(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    @property
    def main(self):
        return self.page.get_by_test_id("stMain")

    @property
    def sidebar(self):
        return self.page.get_by_test_id("stSidebar")

    @property
    def editor(self):
        return self.page.get_by_role("textbox", name="Model", exact=True)

    def _refuse(self, route):
        self.outside.append(route.request.url)
        route.abort()
