"""One browser tab's view of a project, and how its changes meet those of other tabs."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from threading import RLock
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from pathmc_core.errors import ProjectError
from pathmc_core.project.history import Direction, Origin
from pathmc_core.project.merging import Conflict, merge
from pathmc_core.project.records import Project, as_saved, digest, new_token
from pathmc_core.project.store import DiskError, NoSuchProject, Store, tidied

# Tabs whose changes the disk has refused, oldest first. They are held here so that those outlast the browser's tab.
_held: dict["Tab", Store] = {}


class Tab:
    """A tab keeps the project as it last showed it, so that what it saves is only what its user changed.

    Where that clashes with another tab's change, the tab's version becomes a project of its own. Where the disk
    refuses it, the tab holds it and tries again. So nothing is lost.
    """

    def __init__(self, store: Store, project: Project) -> None:
        self.project = project
        # Whether another tab has made changes that this one does not show.
        self.behind = False
        # The project that this one was split from, and what another tab had done to that.
        self.split_from: str | None = None
        self.split_by: Literal["change", "deletion"] | None = None
        # Why the project on show is not on disk, if it is not.
        self.unsaved: str | None = None
        # Changes whenever the spec on show is replaced by anything but typing.
        self.spec_revision = new_token()
        # How often the project on show has been replaced as a whole, so that forms must be filled in again.
        self.replacements = 0
        # How many changes its analyst has made.
        self.changes = 0
        # What was last chosen in the pages' forms, by the field's key.
        self.forms = store.forms(project.id)
        self._base = project
        self._store = store
        self._lock = RLock()

    @classmethod
    def open(cls, store: Store, project: Project) -> "Tab":
        """A new tab on a saved project. It takes over the changes that are held for that, as after a reload."""
        tab = cls(store, project)
        if last := _last_held(store, project.id):
            with last._lock:
                if _held.pop(last, None):
                    tab._base, tab.project = last._base, last.project
                    tab._save("analyst")
        return tab

    @property
    def version(self) -> str:
        """The same for any two tabs that show the same work."""
        return digest(msgspec.json.encode(replace(self.project, fits={}), order="deterministic"))

    def refresh(self) -> None:
        """Save what could not be saved before, take up finished fits, and notice other tabs' changes."""
        with self._lock:
            if self.unsaved:
                self._save("analyst")
            else:
                self._compare_with(self._store.load(self.project.id))

    def catch_up(self) -> None:
        """Show the other tabs' changes."""
        with self._lock:
            if not self.unsaved:
                self._replace_with(_looking_at(self._store.load(self.project.id), self.project.current))

    def change(self, edit: Callable[[Project], Project], origin: Origin = "analyst") -> None:
        with self._lock:
            if (changed := as_saved(edit(self.project))) != self.project:
                self._show(changed, is_typed=origin == "typing")
                self.changes += origin != "app"
                self._save("analyst" if self.unsaved else origin)

    def move(self, direction: Direction) -> str | None:
        """Undo or redo the project's last change, and return the words for it. None if there is none."""
        with self._lock:
            self.refresh()
            if self.unsaved:
                raise DiskError(self.unsaved)
            if self.behind:
                self.catch_up()
                raise ProjectError(
                    f"Another tab has made changes, which are shown now. {direction.title()} starts there."
                )
            if (moved := self._store.move(self.project.id, direction)) is None:
                return None
            self._replace_with(moved[0])
            return moved[1]

    def remember(self, choices: dict[str, Any]) -> None:
        """Keep choices in forms for the next visit; None forgets one. They are no work, so a failure is no error."""
        with self._lock:
            self.forms = {key: value for key, value in (self.forms | choices).items() if value is not None}
            with suppress(ProjectError):
                self._store.keep_forms(self.project.id, choices)

    def _save(self, origin: Origin) -> None:
        try:
            self._merge_or_split(origin)
            self.unsaved = None
            _held.pop(self, None)
        except DiskError as error:
            self.unsaved = str(error)
            _held[self] = self._store

    def _merge_or_split(self, origin: Origin) -> None:
        base, mine = self._base, self.project

        def merged(theirs: Project) -> Project:
            return merge(
                replace(base, fits=theirs.fits), replace(mine, fits=theirs.fits), _looking_at(theirs, base.current)
            )

        try:
            self._compare_with(self._store.change(base.id, merged, origin))
        except (Conflict, NoSuchProject) as cause:
            # The app's own change is made again when it is needed, and is no reason for a copy.
            if origin != "app":
                self._split("change" if isinstance(cause, Conflict) else "deletion")

    def _split(self, cause: Literal["change", "deletion"]) -> None:
        """The copy gets the latest fits, since the files of those that this tab last saw may be gone."""
        mine = self.project
        data = mine.data if all(self._store.has(mine.id, name) for name in replace(mine, fits={}).files()) else None
        fits = self._store.load(mine.id).fits if data else {}
        copy = replace(mine, name=f"{mine.name} (copy)", data=data, fits=fits)
        self._base = self.project = self._store.create(copy, partial(self._store.read, mine.id))
        self.behind = False
        self.split_from = mine.id
        self.split_by = cause

    def _compare_with(self, saved: Project) -> None:
        self._base = self.project = replace(self.project, fits=saved.fits)
        self.behind = self.project != _looking_at(saved, self.project.current)

    def _replace_with(self, saved: Project) -> None:
        self._show(saved, is_typed=False)
        self._compare_with(saved)
        self.replacements += 1

    def _show(self, project: Project, is_typed: bool) -> None:
        before = self.project.variant()
        after = project.variant()
        if not is_typed and (before.id, before.recipe.spec) != (after.id, after.recipe.spec):
            self.spec_revision = new_token()
        self.project = project


def save_held(store: Store) -> None:
    """Try again to save what any tab holds, though its window may be closed or have gone on to another project."""
    for tab in _held_in(store):
        with suppress(ProjectError, OSError):
            if store.has(tab.project.id):
                tab.refresh()
            else:
                _held.pop(tab, None)


def with_held_changes(store: Store, project_id: str) -> Project:
    """For a download, which is how work gets off a full disk."""
    saved = store.load(project_id)
    last = _last_held(store, project_id)
    return tidied(replace(last.project, fits=saved.fits)) if last else saved


def _held_in(store: Store) -> list[Tab]:
    return [tab for tab, its_store in _held.copy().items() if its_store is store]


def _last_held(store: Store, project_id: str) -> Tab | None:
    return next((tab for tab in reversed(_held_in(store)) if tab.project.id == project_id), None)


def _looking_at(project: Project, variant: str) -> Project:
    """Tabs may show different variants; that is no disagreement."""
    return replace(project, current=variant) if variant in project.variants else project
