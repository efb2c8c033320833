from functools import partial

import pytest

from pathmc_core.errors import ProjectError
from pathmc_core.project import edits
from pathmc_core.project.records import Pin, Project
from pathmc_core.project.tab import Tab


def pin(name):
    return Pin(variant="Main model", question={"kind": name, "values": (0, 1)})


def earlier(project):
    return [spec.text for spec in project.variant().earlier_specs]


def test_typing_keeps_versions_that_stood_or_were_wiped_but_not_keystrokes(monkeypatch):
    project, long = Project(), "y ~ x + a_rather_long_column_name"
    for second, text in [(100, "y"), (101, "y ~"), (102, "y ~ x"), (200, "y ~ x +"), (201, long), (202, "")]:
        monkeypatch.setattr(edits.time, "time", lambda second=second: second)
        project = edits.type_spec(project, text)
    assert earlier(project) == [long, "y ~ x"]


@pytest.mark.parametrize("pasted", ["sales ~ tv + radio + search", "y ~ price + region", "z ~ w", ""])
def test_text_that_is_pasted_over_at_once_is_kept(pasted):
    assert earlier(edits.type_spec(edits.type_spec(Project(), "y ~ x + z"), pasted)) == ["y ~ x + z"]


def test_restoring_a_version_keeps_the_one_it_replaces():
    project = Project()
    for text in ["y ~ a", "y ~ b", "y ~ a"]:
        project = edits.update_recipe(project, spec=text)
    assert earlier(project) == ["y ~ b", "y ~ a"]


def test_pins_follow_a_renamed_variant_and_block_its_removal():
    project = edits.add_variant(edits.add_pin(Project(), pin("a")), "Second")
    project = edits.rename_variant(project, "Main model", "First")
    assert (list(project.variants), project.report.pins[0].variant) == (["First", "Second"], "First")
    with pytest.raises(ProjectError, match="report has answers"):
        edits.remove_variant(project, "First")
    with pytest.raises(ProjectError, match="already a model"):
        edits.add_variant(project, " First ")
    assert edits.remove_variant(project, "Second").current == "First"


def test_pins_are_added_once_moved_and_removed(store):
    tab = Tab(store, store.create(Project()))
    for name in "abca":
        tab.change(partial(edits.add_pin, pin=pin(name)))
    a, _, c = tab.project.report.pins
    project = edits.remove_pin(edits.move_pin(tab.project, c.id, 0), a.id)
    assert [kept.question["kind"] for kept in project.report.pins] == ["c", "b"]
    assert not tab.behind


@pytest.fixture
def tabs(store):
    project = store.create(edits.add_variant(Project(), "Second"))
    return Tab(store, project), Tab(store, project)


def test_two_tabs_changes_to_different_things_are_both_kept(store, tabs):
    first, second = tabs
    first.change(partial(edits.type_spec, text="y ~ second"))
    first.change(partial(edits.add_pin, pin=pin("a")))
    second.change(partial(edits.select_variant, name="Main model"))
    second.change(partial(edits.type_spec, text="y ~ main"))
    second.change(partial(edits.add_pin, pin=pin("b")))
    saved = store.load(first.project.id)
    assert [variant.recipe.spec for variant in saved.variants.values()] == ["y ~ main", "y ~ second"]
    assert [kept.question["kind"] for kept in saved.report.pins] == ["a", "b"]
    assert (second.behind, second.split_from) == (True, None)


def test_two_tabs_notes_moves_and_removals_of_different_answers_are_all_kept(store):
    a, b, c, d = map(pin, "abcd")
    project = store.create(edits.update_report(Project(), pins=(a, b, c, d)))
    first, second = Tab(store, project), Tab(store, project)
    first.change(partial(edits.update_pin, pin_id=a.id, note="First"))
    first.change(partial(edits.move_pin, pin_id=d.id, to=0))
    second.change(partial(edits.remove_pin, pin_id=b.id))
    second.change(partial(edits.update_pin, pin_id=c.id, note="Second"))
    kept = [(each.id, each.note) for each in store.load(project.id).report.pins]
    assert kept == [(d.id, ""), (a.id, "First"), (c.id, "Second")]


def test_looking_at_another_variant_disturbs_no_other_tab(tabs):
    first, second = tabs
    first.change(partial(edits.select_variant, name="Main model"))
    second.refresh()
    assert (second.behind, second.project.current) == (False, "Second")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (partial(edits.type_spec, text="y ~ a"), partial(edits.type_spec, text="y ~ b")),
        (partial(edits.remove_variant, name="Second"), partial(edits.type_spec, text="y ~ b")),
        (partial(edits.remove_variant, name="Main model"), partial(edits.add_pin, pin=pin("a"))),
    ],
)
def test_a_clash_keeps_both_versions(store, tabs, one, other):
    first, second = tabs
    first.change(one)
    second.change(other)
    assert second.split_from == first.project.id != second.project.id
    assert [store.load(tab.project.id) for tab in tabs] == [first.project, second.project]


def test_only_typing_leaves_the_editors_revision_alone(tabs):
    tab, revision = tabs[0], tabs[0].spec_revision
    tab.change(partial(edits.type_spec, text="y ~ a"), "typing")
    tab.change(partial(edits.update_recipe, families={"y": "gamma"}))
    assert tab.spec_revision == revision
    tab.change(partial(edits.update_recipe, spec="y ~ b"))
    assert tab.spec_revision != revision
