import errno
import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import filelock
import pandas as pd
import pytest

from pathmc_core.data.options import ReadOptions
from pathmc_core.errors import DataError, ProjectError
from pathmc_core.project import edits
from pathmc_core.project import store as store_module
from pathmc_core.project.cache import DiskCache
from pathmc_core.project.records import Pin, Project
from pathmc_core.project.store import NoSuchProject
from pathmc_core.project.workspace import Workspace
from tests.project.seeding import SPEC, as_csv, full_disk, sample_frame, seed_project


def files_of(store, project):
    return {path.name: path.stat().st_mtime_ns for path in (store.home / "projects" / project.id).iterdir()}


def test_a_full_disk_gives_a_message_and_keeps_the_last_save(store, monkeypatch):
    project = store.create(Project())
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(ProjectError, match="No space left"):
        store.change(project.id, partial(edits.rename, name="New"))
    assert (store.load(project.id), list(files_of(store, project))) == (project, ["project.json"])


def test_a_read_only_folder_opens_and_refuses_changes_with_a_message(store, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EROFS, "Read-only file system")

    project = store.create(Project())
    monkeypatch.setattr(filelock.FileLock, "acquire", refuse)
    assert [listing.project for listing in store.recent(None)] == [project]
    for change in (partial(store.change, edit=partial(edits.rename, name="New")), store.delete):
        with pytest.raises(ProjectError, match="Read-only"):
            change(project.id)


def test_typing_rewrites_the_record_alone(store, workspace):
    project = seed_project(workspace, fit=True)
    before = files_of(store, project)
    store.change(project.id, partial(edits.type_spec, text="y ~ x"))
    assert {name for name, _ in files_of(store, project).items() - before.items()} <= {"project.json"}
    assert len(before) == 4


def test_simultaneous_saves_are_all_kept(store):
    project = store.create(Project())
    adding = [partial(edits.add_pin, pin=Pin(variant=project.current, question={"n": n})) for n in range(24)]
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(partial(store.change, project.id), adding))
    assert sorted(pin.question["n"] for pin in store.load(project.id).report.pins) == list(range(24))


def test_files_that_nothing_names_are_removed(store, workspace, monkeypatch):
    project = seed_project(workspace, fit=True)
    monkeypatch.setattr(store_module, "GRACE_SECONDS", -1)
    store.change(project.id, lambda now: edits.remove_variant(edits.add_variant(now, "Other"), "Main model"))
    store.change(project.id, partial(edits.rename, name="Later"))
    assert set(files_of(store, project)) == {"project.json", project.data.source_file}


def test_people_see_only_their_own_projects(store):
    mine, theirs = store.create(Project(owner="me")), store.create(Project(owner="them"))
    assert [listing.project for listing in store.recent("me")] == [mine]
    assert store.recent(None) == []
    assert store.open(mine.id, "me") == mine
    for person in ["me", None]:
        with pytest.raises(NoSuchProject):
            store.open(theirs.id, person)


@pytest.mark.parametrize("project_id", ["", "..", "../projects", "0" * 32, "0" * 32 + "\n"])
def test_a_made_up_id_opens_nothing(store, project_id):
    with pytest.raises(NoSuchProject):
        store.load(project_id)


def test_a_fit_outlasts_its_model_and_data_and_says_so(store, workspace):
    project = seed_project(workspace, fit=True)
    first = workspace.fitted(project).fit
    newer = edits.update(project, data=workspace.take_file(project, "new.csv", as_csv(sample_frame(5.0, 40))))
    assert workspace.fitted(edits.type_spec(project, f"# a note\n{SPEC}  ")).stale is None
    assert workspace.fitted(edits.type_spec(project, "y ~ ")).stale == "an older model"
    assert workspace.fitted(edits.update_settings(project, seed=1)).stale == "older fit settings"

    reopened = Workspace(store).fitted(store.change(project.id, lambda _: newer))
    assert reopened.stale == "older data"
    pd.testing.assert_frame_equal(reopened.fit.model.frame, first.model.frame)
    assert reopened.fit.to_datatree()["posterior"].equals(first.to_datatree()["posterior"])


def test_a_newer_file_keeps_decisions_but_not_row_numbers(workspace):
    project = edits.update_data(seed_project(workspace), options=ReadOptions(decimal="point", drop_rows=(3,)))
    assert workspace.take_file(project, "new.csv", as_csv(sample_frame(5.0))).options == ReadOptions(decimal="point")
    with pytest.raises(DataError):
        workspace.take_file(project, "empty.csv", b"")


def test_the_disk_cache_drops_what_was_used_least_recently(tmp_path, monkeypatch):
    monkeypatch.setenv("PATHMC_CACHE_MB", "1")
    cache, value = DiskCache(tmp_path, "project"), bytes(400_000)
    for key in ["a", "../b"]:
        cache.put(key, value)
    for path in tmp_path.iterdir():
        os.utime(path, (0, 0))
    cache.get("a")
    cache.put("c", value)
    cache.put("too large", value * 3)
    assert [DiskCache(tmp_path, "project").get(key) for key in ["a", "../b", "c", "too large"]] == [
        value,
        None,
        value,
        None,
    ]


@pytest.mark.parametrize("damage", [lambda kept: kept[:-1], lambda kept: kept[:2], lambda kept: kept[:-9] + bytes(9)])
def test_a_damaged_cache_file_is_not_used(tmp_path, damage):
    cache = DiskCache(tmp_path, "project")
    cache.put("key", b"draws" * 10)
    (path,) = tmp_path.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert cache.get("key") is None
