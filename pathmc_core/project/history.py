"""Undo and Redo: a project's earlier and undone states, each kept whole in a file, so that any change can be undone."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from pathmc_core.project import edits
from pathmc_core.project.records import Project, Token, Variant, new_token
from pathmc_core.project.staleness import staleness

MOST_STATES = 100
MOST_KEPT_BYTES = 2**30

type Direction = Literal["undo", "redo"]
# Who made a change. The app's own changes follow from the analyst's, and are undone with them.
type Origin = Literal["analyst", "typing", "app"]


class State(Struct, frozen=True, kw_only=True):
    """The project on the far side of one change."""

    change: str
    # The uploads, tables and draws that it names, and those of undone states that another tab may still show.
    files: frozenset[str]
    # Whether more typing belongs to the same change.
    is_typing: bool = False
    id: Token = field(default_factory=new_token)

    @property
    def record_file(self) -> str:
        return f"{self.id}.state"


class History(Struct, frozen=True, kw_only=True):
    """Each side has its nearest state first."""

    undo: tuple[State, ...] = ()
    redo: tuple[State, ...] = ()

    def next(self, direction: Direction) -> State | None:
        return next(iter(getattr(self, direction)), None)

    def files(self) -> set[str]:
        return {name for state in (*self.undo, *self.redo) for name in (state.record_file, *state.files)}

    def after_move(self, direction: Direction, left: State) -> "History":
        if direction == "undo":
            return History(undo=self.undo[1:], redo=(left, *self.redo))
        return History(undo=(left, *self.undo), redo=self.redo[1:])

    def after_change(self, left: State, size: Callable[[str], int]) -> "History":
        """Old states go when there are too many, or when their files take too much room."""
        left = replace(left, files=left.files.union(*(state.files for state in self.redo)))
        kept = [left]
        counted = set(left.files)
        room = MOST_KEPT_BYTES
        for state in self.undo[: MOST_STATES - 1]:
            room -= sum(map(size, state.files - counted))
            if room < 0:
                break
            counted |= state.files
            kept.append(state)
        return History(undo=tuple(kept))


def state_to_keep(history: History, before: Project, after: Project, origin: Origin) -> State | None:
    """What Undo should return to after a change; None if it is part of the last change, or no change to the work."""
    if origin == "app" or (change := change_between(before, after)) is None:
        return None
    last = history.next("undo")
    is_typing = origin == "typing"
    # Typing starts a new change where it leaves an earlier version of the text behind.
    goes_on = is_typing and before.variant(after.current).earlier_specs == after.variant().earlier_specs
    if goes_on and last and last.is_typing and last.change == change and not history.redo:
        return None
    return State(change=change, files=frozenset(before.files()), is_typing=is_typing)


def restored(state: Project, now: Project) -> Project:
    """The project as it was in `state`. No text of a model is lost by that, and no fit that is of more use."""
    present = {variant.id: variant for variant in now.variants.values()}
    variants = {}
    fits = dict(now.fits)
    for name, variant in state.variants.items():
        variants[name] = _with_versions(variant, present.get(variant.id))
        if state.data and (found := [side.fits[variant.id] for side in (now, state) if variant.id in side.fits]):
            suited = (fit for fit in found if staleness(fit.inputs, state.inputs(name)) is None)
            fits[variant.id] = next(suited, found[0])
    return replace(state, id=now.id, variants=variants, fits=fits if state.data else {})


def _with_versions(variant: Variant, present: Variant | None) -> Variant:
    if present and present.recipe.spec != variant.recipe.spec:
        present = edits.spec_remembered(present)
    return replace(variant, earlier_specs=(present or variant).earlier_specs)


def change_between(before: Project, after: Project) -> str | None:
    """A few words for what was changed. Looking at another variant is no change, and nor is a fit."""
    if replace(before, current=after.current, variants=after.variants, report=after.report, fits=after.fits) != after:
        return _project_change(before, after)
    if before.variants != after.variants:
        return _variant_change(before, after)
    old = before.report
    new = after.report
    if len(old.pins) != len(new.pins):
        return "adding an answer to the report" if len(old.pins) < len(new.pins) else "removing an answer"
    return "the change to the report" if old != new else None


def _project_change(before: Project, after: Project) -> str:
    if before.data != after.data:
        if not (before.data and after.data and before.data.source == after.data.source):
            return "the new data file"
        return (
            "the change to the steps" if before.data.steps != after.data.steps else "the change to the file's reading"
        )
    if before.variants != after.variants:
        return _variant_change(before, after)
    return "renaming the project" if before.name != after.name else "the change of a setting"


def _variant_change(before: Project, after: Project) -> str:
    added, gone = after.variants.keys() - before.variants.keys(), before.variants.keys() - after.variants.keys()
    if added or gone:
        verb = "renaming" if added and gone else "adding" if added else "deleting"
        return f"{verb} the model '{min(gone or added)}'"
    return f"the change to the model '{after.current}'"
