"""A random walk of two tabs through edits, double submissions, Undo, refits, a full disk, reloads and restarts.

Everything that is entered carries a mark of its own. A mark may vanish only where a tab that showed it took it away.
"""

import os
import random
import re
from contextlib import suppress
from functools import partial

import msgspec
import pytest
from msgspec.structs import replace

from pathmc_core.data.steps import AddColumn
from pathmc_core.errors import ProjectError
from pathmc_core.project import edits
from pathmc_core.project import store as store_module
from pathmc_core.project.records import Data, Pin, Project, SavedFit
from pathmc_core.project.store import Store
from pathmc_core.project.tab import Tab
from tests.project.seeding import full_disk


def work(project):
    """All that Undo must bring back."""
    variants = [(each.name, each.recipe) for each in project.variants.values()]
    return msgspec.json.encode((project.data, sorted(variants, key=lambda each: each[0]), project.report))


def marks(project):
    return set(re.findall(rb"mark\w{8}", work(project)))


class Walk:
    def __init__(self, home, seed):
        self.home, self.random, self.is_full = home, random.Random(seed), False
        self.store = Store(home)
        project = self.store.create(Project())
        project = self.store.change(project.id, self.upload(project, self.mark()))
        self.tabs = [Tab(self.store, project), Tab(self.store, project)]
        self.alive = marks(project)
        # For each project: its work on disk, and what Undo and Redo should give, nearest last.
        self.timelines = {}
        self.check()

    def mark(self):
        return f"mark{self.random.getrandbits(32):08x}"

    def upload(self, project, mark):
        data = Data(file_name=mark, source=self.store.put_source(project.id, mark.encode()))
        return partial(edits.update, data=replace(data, steps=project.data.steps if project.data else ()))

    def any_edit(self, project):
        mark, steps, pins = self.mark(), project.data.steps, project.report.pins
        options = [
            partial(edits.update_report, notes=mark),
            partial(edits.update_report, title=mark),
            partial(edits.update_recipe, spec=mark),
            partial(edits.update_data, steps=(*steps, AddColumn(mark, "1"))),
            partial(edits.update_data, steps=steps[1:]),
            *[partial(edits.add_pin, pin=Pin(variant=project.current, question={"kind": mark}))] * 3,
            lambda now: edits.update_recipe(edits.add_variant(now, mark), spec=mark),
            partial(edits.select_variant, name=self.random.choice(list(project.variants))),
            partial(edits.remove_variant, name=project.current),
            partial(edits.rename_variant, old=project.current, new=mark),
        ]
        if pins:
            pin = self.random.choice(pins).id
            options += [partial(edits.update_pin, pin_id=pin, note=mark)] * 3
            options += [partial(edits.remove_pin, pin_id=pin), partial(edits.move_pin, pin_id=pin, to=1)]
        return self.random.choice(options)

    def edit(self, tab, edit=None):
        edit, before = edit or self.any_edit(tab.project), marks(tab.project)
        with suppress(ProjectError):
            wanted = edit(tab.project)
            self.alive = self.alive - before | marks(wanted) - before | self.alive & marks(wanted)
            for _ in range(self.random.choice([1, 1, 2])):
                tab.change(edit)
                assert marks(tab.project) == marks(wanted)

    def replace_file(self, tab):
        with suppress(ProjectError):
            self.edit(tab, self.upload(tab.project, self.mark()))

    def refit(self, tab):
        project = tab.project
        fit = SavedFit(inputs=project.inputs(), table=project.data.key)
        if not (tab.behind or tab.unsaved or self.is_full):
            for name in (fit.table_file, fit.posterior_file):
                self.store.put(project.id, name, lambda: b"draws")
            self.store.change(project.id, lambda now: replace(now, fits=now.fits | {project.variant().id: fit}))

    def move(self, tab, direction="undo"):
        tab.refresh()
        self.check()
        before, timeline = marks(tab.project), self.timelines[tab.project.id]
        with suppress(ProjectError):
            moved = tab.move(direction)
            assert bool(moved) == bool(timeline[direction])
            if moved:
                timeline["redo" if direction == "undo" else "undo"].append(timeline["now"])
                timeline["now"] = timeline[direction].pop()
                assert work(tab.project) == timeline["now"]
                self.alive = self.alive - before | marks(tab.project) - before | self.alive & marks(tab.project)

    def reload(self, tab):
        if not any(other.unsaved for other in self.tabs if other is not tab):
            self.tabs[self.tabs.index(tab)] = Tab.open(self.store, self.store.load(tab.project.id))

    def restart(self, _):
        if not any(tab.unsaved for tab in self.tabs):
            # Both come back to one project, so that they go on meeting.
            self.store, project_id = Store(self.home), self.random.choice(self.tabs).project.id
            self.tabs = [Tab(self.store, self.store.load(project_id)) for _ in self.tabs]

    def step(self):
        tab = self.random.choice(self.tabs)
        self.is_full = self.random.random() < (0.6 if self.is_full else 0.04)
        tab.refresh()
        self.check()
        rare = [self.replace_file, self.refit, self.reload, self.restart, partial(self.move, direction="redo")]
        self.random.choice([*[self.edit] * 7, *[self.move, Tab.catch_up] * 2, *rare])(tab)
        self.check()

    def check(self):
        found = {mark for tab in self.tabs if tab.unsaved for mark in marks(tab.project)}
        for project_id in self.timelines.keys() | {tab.project.id for tab in self.tabs}:
            if project_id in {tab.project.id for tab in self.tabs}:
                self.look_at(self.store.load(project_id))
            found |= set(re.findall(rb"mark\w{8}", self.timelines[project_id]["now"]))
        assert self.alive <= found

    def look_at(self, project):
        timeline = self.timelines.setdefault(project.id, {"now": work(project), "undo": [], "redo": []})
        if work(project) != timeline["now"]:
            timeline.update(now=work(project), undo=[*timeline["undo"], timeline["now"]], redo=[])
        assert self.store.read(project.id, project.data.source_file) == project.data.file_name.encode()
        assert all(self.store.has(project.id, name) for name in project.files())


@pytest.mark.parametrize("seed", range(8))
def test_nothing_is_lost(tmp_path, monkeypatch, seed):
    # As if minutes passed between any two steps.
    monkeypatch.setattr(store_module, "GRACE_SECONDS", -1)
    walk = Walk(tmp_path, seed)
    monkeypatch.setattr(os, "fsync", lambda file: walk.is_full and full_disk(file))
    for _ in range(120):
        walk.step()
