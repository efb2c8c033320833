import os
from functools import partial

import pytest

from pathmc_core.data.steps import AddColumn
from pathmc_core.errors import ProjectError
from pathmc_core.project import edits, history
from pathmc_core.project import store as store_module
from pathmc_core.project.archive import pack, unpack
from pathmc_core.project.tab import Tab, save_held
from pathmc_core.project.workspace import Workspace
from tests.project.seeding import SPEC, as_csv, fit_and_keep, full_disk, sample_frame, seed_project


@pytest.fixture
def tab(store, workspace, monkeypatch):
    monkeypatch.setattr(store_module, "GRACE_SECONDS", -1)
    return Tab(store, seed_project(workspace, fit=True, settings={"draws": 100}))


def replace_file(workspace, tab, effect):
    data = workspace.take_file(tab.project, "new.csv", as_csv(sample_frame(effect)))
    tab.change(partial(edits.update, data=data))


def effect_in(workspace, project):
    fitted = Workspace(workspace.store).fitted(project)
    return round(fitted.fit.named["b"].mean()), fitted.stale


def test_undo_brings_back_a_replaced_file_with_its_fit_after_a_restart(store, workspace, tab):
    first = tab.project
    replace_file(workspace, tab, 5.0)
    fit_and_keep(workspace, tab.project)
    tab.change(partial(edits.update_data, steps=(AddColumn("twice", "2 * x"),)))
    tab = Tab(store, store.load(first.id))
    assert [tab.move("undo") for _ in range(3)] == ["the change to the steps", "the new data file", None]
    assert (tab.project, effect_in(workspace, tab.project)) == (first, (2, None))
    tab.move("redo")
    assert effect_in(workspace, tab.project) == (5, None)


def test_undo_brings_back_a_deleted_variant_with_its_fit(workspace, tab):
    tab.change(partial(edits.add_variant, name="Other"))
    tab.change(partial(edits.remove_variant, name="Main model"))
    assert tab.move("undo") == "deleting the model 'Main model'"
    assert effect_in(workspace, edits.select_variant(tab.project, "Main model")) == (2, None)


def test_a_run_of_typing_and_what_the_app_adds_to_it_are_one_change_whose_text_is_kept(tab):
    for text in [" +", " + z", " + zz"]:
        tab.change(partial(edits.type_spec, text=SPEC + text), "typing")
        tab.change(partial(edits.update_recipe, families={"y": text}), "app")
    tab.move("undo")
    variant = tab.project.variant()
    assert (variant.recipe.spec, variant.recipe.families, variant.earlier_specs[0].text) == (SPEC, {}, f"{SPEC} + zz")
    tab.change(partial(edits.update_recipe, families={"y": "gaussian"}), "app")
    assert tab.move("redo")


def test_text_that_undo_took_away_outlasts_further_undos(tab):
    tab.change(partial(edits.update_report, notes="Mine"))
    tab.change(partial(edits.update_recipe, spec="y ~ x"))
    tab.move("undo")
    tab.move("undo")
    assert "y ~ x" in [earlier.text for earlier in tab.project.variant().earlier_specs]


def test_undo_keeps_the_newest_fit_that_suits_the_model(workspace, tab):
    tab.change(partial(edits.update_report, notes="Mine"))
    fit_and_keep(workspace, tab.project)
    newest = workspace.last_fit(tab.project)
    tab.move("undo")
    assert workspace.last_fit(tab.project) == newest
    for spec in (f"{SPEC} # a comment", "y ~ x"):
        tab.change(partial(edits.update_recipe, spec=spec))
    fit_and_keep(workspace, tab.project)
    tab.move("undo")
    assert workspace.last_fit(tab.project) == newest


def test_a_tab_never_undoes_a_change_that_it_has_not_shown(store, tab):
    other = Tab(store, tab.project)
    other.change(partial(edits.update_report, notes="Theirs"))
    with pytest.raises(ProjectError, match="Another tab"):
        tab.move("undo")
    assert tab.project.report.notes == store.load(tab.project.id).report.notes == "Theirs"


@pytest.mark.parametrize(("limit", "value"), [("MOST_STATES", 2), ("MOST_KEPT_BYTES", 3000)])
def test_the_oldest_states_go_with_their_files(store, workspace, tab, monkeypatch, limit, value):
    monkeypatch.setattr(history, limit, value)
    sources = []
    for effect in range(3, 8):
        replace_file(workspace, tab, effect)
        sources.append(tab.project.data.source_file)
    assert [store.has(tab.project.id, name) for name in sources] == [False, False, True, True, True]


def test_a_change_that_the_disk_refuses_is_held_and_saved_later(store, tab, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full_disk)
        tab.change(partial(edits.update_report, notes="Mine"))
        tab.refresh()
        assert "No space left" in tab.unsaved
    tab.refresh()
    assert (tab.unsaved, store.load(tab.project.id).report.notes) == (None, "Mine")


def test_held_changes_reach_a_download_and_outlast_their_tab(store, workspace, tab, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full_disk)
        tab.change(partial(edits.update_report, notes="Mine"))
        packed, reloaded = pack(store, tab.project.id), Tab.open(store, store.load(tab.project.id))
        reloaded.change(lambda now: edits.update_report(now, notes=f"{now.report.notes} too"))
    save_held(store)
    assert [each.project.report.notes for each in store.recent(None)] == ["Mine too"]
    assert unpack(workspace, packed).report.notes == "Mine"


@pytest.mark.parametrize("file", ["posterior_file", "table_file"])
def test_a_fit_whose_file_is_cut_off_says_so_and_can_be_made_again(store, workspace, tab, file):
    project, restarted = tab.project, Workspace(store)
    os.truncate(store.home / "projects" / project.id / getattr(workspace.last_fit(project), file), 500)
    with pytest.raises(ProjectError, match="Fit the model again"):
        restarted.fitted(project)
    fit_and_keep(restarted, project)
    assert effect_in(workspace, project) == (2, None)


def test_a_clash_after_a_refit_keeps_the_text_though_the_old_fit_is_gone(store, workspace, tab):
    other = Tab(store, tab.project)
    fit_and_keep(workspace, other.project)
    store.change(tab.project.id, partial(edits.update, live_fit=False))
    other.change(partial(edits.update_report, notes="Theirs"))
    tab.change(partial(edits.update_report, notes="Mine"))
    assert [store.load(each.project.id).report.notes for each in (tab, other)] == ["Mine", "Theirs"]
    assert effect_in(workspace, tab.project) == (2, None)


def test_an_edit_of_a_deleted_project_is_kept_without_its_data(store, tab):
    store.delete(tab.project.id)
    tab.change(partial(edits.update_report, notes="Mine"))
    copy = store.load(tab.project.id)
    assert (copy.report.notes, copy.variant().recipe.spec, copy.files()) == ("Mine", SPEC, set())
    assert tab.split_by == "deletion"
