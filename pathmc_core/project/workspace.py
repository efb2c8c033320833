"""From a project's records to its tables, models, fits and answers, each worked out once and kept in memory."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from threading import Condition
from typing import Any

import msgspec
import pandas as pd
from cachetools import LRUCache, cached
from msgspec.structs import replace
from pyarrow import ArrowInvalid

from pathmc_core.data.drift import with_kinds_held
from pathmc_core.data.newer_file import carried_over
from pathmc_core.data.options import AmbiguousFileError, ReadOptions
from pathmc_core.data.read import read_table
from pathmc_core.data.steps import apply_steps
from pathmc_core.data.table import Table
from pathmc_core.errors import PathError, ProjectError
from pathmc_core.fit.result import Fit
from pathmc_core.fit.settings import Progress
from pathmc_core.model.build import Model, build_model
from pathmc_core.model.recipe import Recipe
from pathmc_core.project.cache import DiskCache, drop_orphans
from pathmc_core.project.formats import fit_to_bytes, frame_from_bytes, frame_to_bytes, reopened_fit
from pathmc_core.project.kept_table import as_last_fitted
from pathmc_core.project.needed_columns import require_columns
from pathmc_core.project.records import READER_VERSION, Data, FitInputs, Project, SavedFit, joined_data
from pathmc_core.project.staleness import Staleness, staleness
from pathmc_core.project.store import DiskError, Store
from pathmc_core.questions.find_effect import FindEffect, find_effect
from pathmc_core.questions.question import Answer, Question
from pathmc_core.questions.registry import ask


@dataclass(frozen=True, eq=False)
class Fitted:
    """A variant's last fit. `saved.inputs` is what it was made from; `stale` says how that differs from now."""

    variant: str
    fit: Fit
    saved: SavedFit
    stale: Staleness | None


@dataclass(eq=False)
class UnsavedFit:
    """A fit that can be used already: while it is being written, or after the disk has refused it."""

    saved: SavedFit
    fit: Fit
    refusal: str | None = None


def _with_outdated(saved: SavedFit, project: Project) -> Project:
    marked = replace(saved, inputs=replace(saved.inputs, outdated=True))
    return replace(project, fits={key: marked if fit == saved else fit for key, fit in project.fits.items()})


class _Memo[T]:
    """Keeps between 4 and `most` recent values, as many as fit in `megabytes`. Threads share one computation."""

    def __init__(self, most: int, megabytes: int, size: Callable[[T], int]) -> None:
        room = megabytes * 2**20
        kept: LRUCache[Any, T] = LRUCache(room, getsizeof=lambda value: min(max(size(value), room // most), room // 4))
        self._get = cached(kept, key=lambda key, _: key, condition=Condition())(lambda _, compute: compute())

    def __call__(self, key: Hashable, compute: Callable[[], T]) -> T:
        return self._get(key, compute)


def _bytes_in(frame: pd.DataFrame) -> int:
    return int(frame.memory_usage().sum())


class Workspace:
    """One for each process. Every key starts with the project's id, so no project can reach another's values."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.cache_folder = store.home / "cache"
        self._tables = _Memo[Table](48, 2000, lambda table: _bytes_in(table.frame))
        self._models = _Memo[Model](48, 500, lambda model: _bytes_in(model.frame))
        self._fits = _Memo[Fit | None](48, 1000, lambda fit: _bytes_in(fit.model.frame) if fit else 0)
        self._answers = _Memo[Answer](512, 500, lambda answer: answer.draws.nbytes)
        # By project and variant id.
        self._unsaved: dict[tuple[str, str], UnsavedFit] = {}
        # The tables of fits that could not be read. A new fit would share such a file, so it writes that again.
        self._doubted: set[tuple[str, str]] = set()

    def table(self, project_id: str, data: Data) -> Table:
        """The file as read, with its steps applied."""

        def work_out() -> Table:
            if data.steps:
                as_read = self.table(project_id, replace(data, steps=()))
                return apply_steps(as_read, data.steps, lambda join: self.table(project_id, joined_data(join)))
            return read_table(self.store.read(project_id, data.source_file), name=data.file_name, options=data.options)

        return self._tables((project_id, data.key), lambda: as_last_fitted(self.store, project_id, data, work_out))

    def take_file(
        self, project: Project, name: str, content: bytes, options: ReadOptions | None = None, *, carry: bool = True
    ) -> Data:
        """The Data with which a file would replace the project's own. Raises if it is no table, or lacks a column.

        Steps carry over. With `carry`, so do reading decisions that suit the new file and that `options` leaves open.
        """
        source = self.store.put_source(project.id, content)
        options = options or ReadOptions()
        if (old := project.data) and carry:
            options = carried_over(self.store.read(project.id, old.source_file), old.options, content, options)
        data = Data(
            file_name=name, source=source, reader=READER_VERSION, options=options, steps=old.steps if old else ()
        )
        with suppress(AmbiguousFileError):
            self.table(project.id, replace(data, steps=()))
        with suppress(PathError):
            if old:
                then, now = (self.table(project.id, replace(each, steps=())).frame for each in (old, data))
                data = replace(data, steps=with_kinds_held(data.steps, then, now))
        if old and (columns := self._columns(project.id, old, data)):
            require_columns(project, *columns, name)
        return data

    def _columns(self, project_id: str, old: Data, new: Data) -> tuple[list[str], list[str]] | None:
        """Those of both tables after their steps, or as read if a step does not fit. None if either cannot be read."""
        for pair in ((old, new), (replace(old, steps=()), replace(new, steps=()))):
            with suppress(PathError):
                then, now = (list(self.table(project_id, data).frame) for data in pair)
                return then, now
        return None

    def model(self, project_id: str, recipe: Recipe, data: Data) -> Model:
        key = (project_id, data.key, msgspec.json.encode(recipe))
        return self._models(key, lambda: build_model(recipe, self.table(project_id, data).frame))

    def last_fit(self, project: Project, variant: str | None = None) -> SavedFit | None:
        """The record of a variant's last fit, which may be newer than `project` knows. Loads no draws."""
        if unsaved := self.unsaved_fit(project, variant):
            return unsaved.saved
        return self.store.load(project.id).fits.get(project.variant(variant).id)

    def unsaved_fit(self, project: Project, variant: str | None = None) -> UnsavedFit | None:
        return self._unsaved.get((project.id, project.variant(variant).id))

    def fitted(self, project: Project, variant: str | None = None) -> Fitted | None:
        """A variant's last fit, on the model and the data that it was made from. Never refits.

        One whose draws no longer suit that model is marked as outdated, and is not returned.
        """
        unsaved = self.unsaved_fit(project, variant)
        if (saved := unsaved.saved if unsaved else self.last_fit(project, variant)) is None or saved.inputs.outdated:
            return None
        load = partial(self._load_fit, project.id, saved)
        if (fit := unsaved.fit if unsaved else self._fits((project.id, saved.posterior), load)) is None:
            with suppress(DiskError):
                self.store.change(project.id, partial(_with_outdated, saved))
            return None
        # Such a fit still answers, with the terms that the app added when it was made.
        then = replace(saved.inputs, outdated=bool(fit.model.plan.saved_labels))
        return Fitted(project.variant(variant).name, fit, saved, staleness(then, project.inputs(variant)))

    def _load_fit(self, project_id: str, saved: SavedFit) -> Fit | None:
        table, draws = (self.store.read(project_id, name) for name in (saved.table_file, saved.posterior_file))
        try:
            return reopened_fit(saved.inputs.recipe, frame_from_bytes(table), draws)
        except PathError:
            return None
        except (OSError, ArrowInvalid) as error:
            self._doubted.add((project_id, saved.table))
            raise ProjectError("The saved fit cannot be read. Fit the model again.") from error

    def keep_fit(
        self, project_id: str, variant_id: str, inputs: FitInputs, fit: Fit, ready: Callable[[], None] = lambda: None
    ) -> None:
        """Make this the variant's last fit. `ready` is called once it can be used, before it is written."""
        saved = SavedFit(inputs=inputs, table=inputs.data.key)
        self._fits((project_id, saved.posterior), lambda: fit)
        self._unsaved[project_id, variant_id] = UnsavedFit(saved, fit)
        ready()
        self.save_fit(project_id, variant_id)

    def save_fit(self, project_id: str, variant_id: str) -> None:
        """Write the variant's unsaved fit, if it has one. It stays in memory for as long as the disk refuses it."""
        if (unsaved := self._unsaved.get((project_id, variant_id))) is None:
            return
        saved = unsaved.saved
        put = partial(self.store.put, project_id)
        refusal = None
        try:
            put(saved.posterior_file, lambda: fit_to_bytes(unsaved.fit))
            again = (project_id, saved.table) in self._doubted
            put(saved.table_file, lambda: frame_to_bytes(self.table(project_id, saved.inputs.data).frame), again=again)
            self.store.change(project_id, lambda project: replace(project, fits=project.fits | {variant_id: saved}))
        except DiskError as error:
            unsaved.refusal = refusal = str(error)
            raise
        finally:
            if refusal is None:
                self._unsaved.pop((project_id, variant_id), None)

    def blocks(self, project_id: str) -> DiskCache:
        return DiskCache(self.cache_folder, project_id)

    def drop_deleted_draws(self) -> None:
        for key in [key for key in self._unsaved.copy() if not self.store.has(key[0])]:
            self._unsaved.pop(key, None)
        drop_orphans(self.cache_folder, self.store.has)

    def effect(self, project: Project, question: FindEffect) -> Answer:
        """From the table as it is now, with no fit."""
        data = project.required_data()
        key = (project.id, data.key, msgspec.json.encode(question))
        return self._answers(key, lambda: find_effect(self.table(project.id, data).frame, question))

    def answer(self, project_id: str, fitted: Fitted, question: Question, progress: Progress | None = None) -> Answer:
        key = (project_id, fitted.saved.posterior, msgspec.json.encode(question))
        return self._answers(key, lambda: ask(fitted.fit, question, progress=progress))
