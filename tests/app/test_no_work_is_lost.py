"""The real pages, run without a browser."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest
from streamlit.runtime.pages_manager import PagesManager
from streamlit.testing.v1 import AppTest

from components import server
from pathmc_core.model.recipe import Panel
from pathmc_core.project import edits
from pathmc_core.questions.parameter import Parameter
from tests.app.harness import ROOT
from tests.project.seeding import eventually, full_disk, sample_frame, seed_project

QUICK = {"draws": 100, "chains": 2}


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    folder = tmp_path_factory.mktemp("app")
    shutil.copytree(ROOT / "pages", folder / "pages")
    (folder / "main.py").write_text("import app\n\napp.main()\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATHMC_HOME", str(folder / "home"))
        # As under st.App. Otherwise the pages would be run without their frame.
        patch.setattr(PagesManager, "is_pages_directory_enabled", False)
        yield folder / "main.py"
        server.jobs().close()
    for shared in (server.jobs, server.workspace):
        shared.cache_clear()


@pytest.fixture
def visit(script):
    """Opens a page in a new session, as a new tab or a reload does."""

    def open_page(name, project):
        tab = AppTest.from_file(script, default_timeout=120)
        tab.query_params["project"] = project.id
        return drawn(tab.switch_page(f"pages/{name}.py"))

    return open_page


def seed(*args, **kwargs):
    return seed_project(server.workspace(), *args, settings=QUICK, **kwargs)


def saved(project):
    return server.workspace().store.load(project.id)


def drawn(changed):
    tab = changed.run()
    assert not tab.exception
    return tab


def field(tab, kind, label):
    return next(each for each in getattr(tab, kind) if label in each.label)


def press(tab, label):
    return drawn(field(tab, "button", label).click())


def choose(tab, label, value, kind="selectbox"):
    return drawn(field(tab, kind, label).set_value(value))


def stores():
    rng, (store, year) = np.random.default_rng(0), np.indices((12, 8)).reshape(2, -1)
    x, on, noise = rng.normal(size=96), rng.integers(0, 2, 96), rng.normal(size=96)
    columns = {"store": [f"s{each}" for each in store], "year": 2010 + year, "x": x, "on": on, "y": x + on + noise}
    return pd.DataFrame(columns | {"kind": rng.choice(list("abc"), 96)}).round(3)


def test_a_question_outlasts_an_error_a_reload_and_being_asked(visit):
    project = seed(stores(), "")
    tab = visit("guide", project)
    choose(choose(tab, "1. What", "x"), "2. What", "kind")
    assert "in no order" in press(choose(tab, "5. Do rows", False, "radio"), "Find the effect").error[0].value
    choose(tab, "2. What", "y")
    tab = press(visit("guide", project), "Find the effect")
    assert (saved(project).variant().recipe.study.outcome, field(tab, "radio", "5. Do rows").value) == ("y", False)

    press(choose(tab, "1. What", "on"), "Find the effect")
    assert field(choose(tab, "Model variant", "Main model"), "selectbox", "1. What").value == "x"


def test_an_answers_form_outlasts_a_reload_and_is_no_change_to_undo(visit):
    project = seed(fit=True)
    choose(choose(visit("contrasts", project), "How", "Add to each row"), "Amount to add", 3.0, "number_input")
    tab = visit("contrasts", project)
    assert field(tab, "number_input", "Amount to add").value == 3.0
    assert (saved(project), field(tab, "button", "Undo").disabled) == (project, True)


@pytest.mark.parametrize(
    ("menu", "choices", "button", "reason"),
    [
        ("Arrows", {"From": "x", "To (": "kind"}, "Add the arrow", "in no order"),
        ("Arrows", {"From": "y", "To (": "x"}, "Add the arrow", "x → y"),
        ("Curves", {"The effect of": "on"}, "Let it curve", "too few different values"),
    ],
)
def test_no_button_breaks_the_model(visit, menu, choices, button, reason):
    tab = visit("model", seed(stores(), "y ~ x + on", live_fit=False))
    for label, value in {None: None, **choices}.items():
        tab.session_state[f"menu_{menu}"] = True
        drawn(field(tab, "selectbox", label).set_value(value) if label else tab)
    assert field(tab, "button", button).disabled
    assert any(reason in warning.value for warning in tab.warning)


def test_undo_refills_a_form_that_saves_itself(visit):
    project = seed(stores(), "y ~ lag(y) + on", fit=True, recipe={"panel": Panel(unit="store", time="year")})
    tab = visit("policies", project)
    name = field(tab, "text_input", "Name").value
    press(choose(tab, "Name", "Mine", "text_input"), "Undo")
    assert field(drawn(tab), "text_input", "Name").value == name
    assert field(press(tab, "Redo"), "text_input", "Name").value == "Mine"


def test_an_error_in_a_callback_is_a_message_beside_the_page(visit, monkeypatch):
    tab = visit("report", seed(fit=True, pins=[Parameter(name="b")]))
    monkeypatch.setattr(edits, "update_report", lambda *_, **__: 1 / 0)
    assert "Your saved work is safe" in press(tab, "Remove").toast[0].value
    assert field(tab, "text_area", "Note")


def test_a_full_disk_is_told_and_what_it_refused_is_saved_later(visit, monkeypatch):
    project = seed(sample_frame(3.0), live_fit=False)
    tab = visit("model", project)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full_disk)
        drawn(tab.button(key="fit").click())
        eventually(server.jobs().latest(project).settled.is_set)
        assert "The fit is not saved" in [each.value for each in drawn(tab).sidebar.markdown][1]
        choose(visit("report", project), "Your notes", "Mine", "text_area")
        notes = visit("report", project)
        assert field(notes, "text_area", "Your notes").value == "Mine"
        assert "changes are not saved" in notes.error[0].value
    assert not press(notes, "Try again").error
    assert (saved(project).report.notes, len(saved(project).fits)) == ("Mine", 1)


def test_an_edit_of_a_project_that_another_tab_deleted_is_kept(visit):
    project = seed()
    tab = visit("report", project)
    server.jobs().delete_project(project.id)
    assert "deleted this project" in choose(tab, "Your notes", "Mine", "text_area").warning[0].value
    assert server.workspace().store.recent(None)[0].project.report.notes == "Mine"
