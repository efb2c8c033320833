"""One browser tab's view of a project, and how its changes meet those of other tabs."""

from collections.abc import Callable
from functools import partial
from threading import RLock
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from pathmc_core.project.records import Project, as_saved, new_token
from pathmc_core.project.store import Store

_ABSENT = object()


class Conflict(Exception):
    """Two tabs changed the same thing in different ways."""


def merge(base: Any, mine: Any, theirs: Any) -> Any:
    """Both sets of changes to `base`, field by field."""
    if theirs in (base, mine):
        return mine
    if mine == base:
        return theirs
    if type(base) is type(mine) is type(theirs):
        if isinstance(base, Struct):
            try:
                return type(base)(**merge(asdict(base), asdict(mine), asdict(theirs)))
            except ValueError as error:
                raise Conflict from error
        if isinstance(base, dict):
            merged = {key: merge(*(side.get(key, _ABSENT) for side in (base, mine, theirs))) for key in theirs | mine}
            return {key: value for key, value in merged.items() if value is not _ABSENT}
        if isinstance(base, tuple) and base == mine[: len(base)] == theirs[: len(base)]:
            return theirs + mine[len(base) :]
    raise Conflict


class Tab:
    """A tab keeps the project as it last showed it, so that what it saves is only what its user changed.

    Where that clashes with another tab's change, the tab's version becomes a project of its own: nothing is lost.
    """

    def __init__(self, store: Store, project: Project) -> None:
        self.project = project
        # Whether another tab has made changes that this one does not show.
        self.behind = False
        # The project that this one was split from by a clash.
        self.split_from: str | None = None
        # Changes whenever the spec on show is replaced by anything but typing.
        self.spec_revision = new_token()
        self._store = store
        self._lock = RLock()

    def refresh(self) -> None:
        """Take up finished fits, and notice other tabs' changes."""
        with self._lock:
            self._show(self.project, self._store.load(self.project.id))

    def change(self, edit: Callable[[Project], Project], *, typed: bool = False) -> None:
        with self._lock:
            base, mine = self.project, as_saved(edit(self.project))
            if mine == base:
                return
            try:
                saved = self._store.change(base.id, lambda theirs: merge(base, mine, _looking_at(theirs, base.current)))
                self._show(mine, saved)
            except Conflict:
                copy = replace(mine, name=f"{mine.name} (copy)")
                self.project = self._store.create(copy, partial(self._store.read, base.id))
                self.behind, self.split_from = False, base.id
            before, after = base.variant(), mine.variant()
            if not typed and (before.id, before.recipe.spec) != (after.id, after.recipe.spec):
                self.spec_revision = new_token()

    def _show(self, mine: Project, saved: Project) -> None:
        self.project = replace(mine, fits=saved.fits)
        self.behind = self.project != _looking_at(saved, mine.current)


def _looking_at(project: Project, variant: str) -> Project:
    """Tabs may show different variants; that is no disagreement."""
    return replace(project, current=variant) if variant in project.variants else project
