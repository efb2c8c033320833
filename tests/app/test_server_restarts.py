import os
from functools import partial

import pytest
from playwright.sync_api import expect

from pathmc_core.project import edits
from tests.app.harness import Server
from tests.app.test_data_page import upload
from tests.project.seeding import as_csv, eventually, sample_frame

# Makes the server stop for good at its nth write, when part of the bytes are out.
STALLING_DISK = """
import itertools, os, pathlib, time

writes = itertools.count(1)
def stall(descriptor):
    if next(writes) == int(os.environ["STALL_AT"]):
        os.ftruncate(descriptor, 5)
        pathlib.Path("stalled").touch()
        time.sleep(600)
os.fsync = stall
"""


@pytest.mark.parametrize("write", [1, 3], ids=["the data file", "the record"])
def test_killing_the_server_during_a_save_leaves_the_work_whole(new_tab, server, tmp_path, monkeypatch, write):
    (hooks := tmp_path / "hooks").mkdir()
    (hooks / "sitecustomize.py").write_text(STALLING_DISK)
    newer = as_csv(sample_frame(5.0, 40))
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONPATH", str(hooks), prepend=os.pathsep)
        doomed = Server(tmp_path, home=server.workspace.store.home, STALL_AT=str(write))
    with doomed:
        project = doomed.seed(fit=True)
        upload(new_tab(doomed).open("data", project), "newer.csv", newer)
        eventually((tmp_path / "stalled").exists)
    # To a server that has never seen the project, this is the same as a restart.
    app = new_tab(server).open("data", project)
    app.sees("Read 120 rows and 3 columns from data.csv")
    app.sees("Fit is up to date")
    assert server.saved(project) == project
    assert server.workspace.fitted(project).fit.named["b"].mean() == pytest.approx(2, abs=0.1)
    upload(app, "newer.csv", newer)
    app.sees("Read 40 rows and 3 columns from newer.csv")


def test_a_tab_from_before_a_restart_does_not_undo_a_later_change(new_tab, probe_script, tmp_path):
    with Server(tmp_path, probe_script) as server:
        project = server.seed(fit=True, live_fit=False)
        old = new_tab(server).open("model", project)
        old.page.get_by_text("Live", exact=True).click()
        eventually(lambda: server.saved(project).live_fit)
        server.kill()
        changed = server.workspace.store.change(project.id, partial(edits.update, name="Changed", live_fit=False))
        server.start()
        old.sees("Changed")
        expect(old.settle().page.get_by_role("checkbox", name="Live")).not_to_be_checked()
        assert server.saved(project) == changed
