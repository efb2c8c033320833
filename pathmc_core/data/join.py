"""Columns from a second file, matched by keys."""

from typing import Annotated, Literal

import numpy as np
import pandas as pd
from msgspec import Meta, field

from pathmc_core.data.categories import as_labels
from pathmc_core.data.groups import end_to_end, groups_of, keys_text, taken
from pathmc_core.data.limits import check_shape
from pathmc_core.data.numbers import tidy_numbers
from pathmc_core.data.options import ReadOptions
from pathmc_core.data.step import BaseStep, Outcome, checked, in_words, new_names, without_unused_levels
from pathmc_core.data.table import counted, kind_of
from pathmc_core.errors import DataError, listed, unknown

Kept = Literal["these", "matched", "all"]


class Join(BaseStep, frozen=True, tag="join"):
    """`on` names the keys here, and `other_on` in the file if they differ. `suffixes` tell apart columns of one name.

    `keep` is this table's rows, those with a match, or all rows of both. A project holds the file as `source`.
    """

    file_name: str
    on: tuple[str, ...]
    other_on: tuple[str, ...] = ()
    keep: Kept = "these"
    suffixes: tuple[str, str] = ("", "_2")
    options: ReadOptions = field(default_factory=ReadOptions)
    source: Annotated[str, Meta(pattern=r"\A([0-9a-f]{32})?\Z")] = ""

    def describe(self) -> str:
        pairs = (a if a == b else f"{a} with {b}" for a, b in zip(self.on, self.other_on or self.on, strict=False))
        kept = {"these": "", "matched": ", and keep only rows with a match", "all": ", and keep all rows of both"}
        return f"Join {self.file_name}, matching {listed(pairs)}{kept[self.keep]}."

    def apply(self, frame: pd.DataFrame, other: pd.DataFrame) -> Outcome:
        on = checked(frame, self.on)
        other_on = list(self.other_on or self.on)
        if not on or len(on) != len(set(other_on)):
            raise DataError("Choose as many columns to match in the second file as in this table.")
        if absent := [name for name in other_on if name not in other.columns]:
            raise DataError(f"In {self.file_name}: {unknown('column', absent[0], other.columns)}")
        keys = pd.DataFrame({a: _comparable(frame[a], other[b]) for a, b in zip(on, other_on, strict=True)})
        groups = groups_of(keys)
        # A blank key matches nothing: those rows share one last group, which is left uncounted.
        group = np.where(keys.isna().any(axis=1), len(groups), groups.of_row)
        here, there = group[: len(frame)], group[len(frame) :]
        mine, theirs = (np.append(np.bincount(side, minlength=len(groups))[: len(groups)], 0) for side in (here, there))
        self._refuse_bad_keys(frame[on], other[other_on], mine[here], theirs[here])

        copies = np.maximum(theirs[here], self.keep != "matched")
        extra = np.flatnonzero(mine[there] == 0)
        added = extra if self.keep == "all" else extra[:0]
        columns = [name for name in other.columns if name not in other_on]
        check_shape(int(copies.sum()) + len(added), frame.shape[1] + len(columns))
        left, right = _pairs(here, there, copies, theirs)
        key_rows = np.append(left, len(frame) + added)
        left, right = np.append(left, np.full(len(added), -1)), np.append(right, added)

        clashing = [name for name in columns if name in frame.columns]
        own = [name + self.suffixes[0] * (name in clashing and name not in on) for name in frame.columns]
        names = new_names(len(left), [], [*own, *(name + self.suffixes[1] * (name in clashing) for name in columns)])
        values = [taken(keys[n], key_rows) if n in on and len(added) else taken(s, left) for n, s in frame.items()]
        values += [taken(other[name], right) for name in columns]
        unmatched = frame.loc[theirs[here] == 0, on]
        joined = pd.DataFrame(dict(zip(names, values, strict=True)), copy=False)
        return without_unused_levels(joined), in_words(
            f"{len(frame) - len(unmatched):,} of {counted(len(frame), 'row')} matched",
            f"no match for {keys_text(unmatched)}" if len(unmatched) else "",
            f"only in {self.file_name}: {keys_text(other.iloc[extra][other_on])}" if len(extra) else "",
            f"rows with several matches are repeated, making {len(left):,}" * bool((copies > 1).any()),
        )

    def _refuse_bad_keys(self, keys: pd.DataFrame, others: pd.DataFrame, mine: np.ndarray, theirs: np.ndarray) -> None:
        """`mine` and `theirs` count, for each row here, the rows with its key on each side."""
        if self.keep == "matched" and not theirs.any():
            raise DataError(
                f"No row has a match. This table has {keys_text(keys, 3)}, and {self.file_name} has "
                f"{keys_text(others, 3)}. Check the columns to match."
            )
        if (many := (mine > 1) & (theirs > 1)).any():
            raise DataError(
                f"Both tables have several rows for {keys_text(keys[many], 3)}, so each would be paired with every "
                "other. Match on more columns, or summarise this table first."
            )


def _comparable(here: pd.Series, there: pd.Series) -> pd.Series:
    """Both keys in one column. Where only one file has numbers, as when the other writes 007, they match by value."""
    sides = [here, there]
    if {kind_of(side) for side in sides} == {"number", "category"}:
        sides = [pd.Series(as_labels(side)) for side in sides]
        numbers = [pd.to_numeric(side.cat.categories, errors="coerce") for side in sides]
        if all(each.notna().all() and each.is_unique and (np.abs(each) < 2**53).all() for each in numbers):
            by_row = (np.append(each, np.nan)[side.cat.codes] for each, side in zip(numbers, sides, strict=True))
            sides = [pd.Series(tidy_numbers(values)) for values in by_row]
    return end_to_end([sides[0].rename(here.name), sides[1].rename(f"the second file's {there.name}")])


def _pairs(
    here: np.ndarray, there: np.ndarray, copies: np.ndarray, theirs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row here, `copies` times, beside its matches there or -1. Sorted by group, a row's matches are a run."""
    left = np.repeat(np.arange(len(here)), copies)
    within = np.arange(len(left)) - (np.cumsum(copies) - copies)[left]
    places = (np.cumsum(theirs) - theirs)[here[left]] + within
    by_group = np.append(np.argsort(there, kind="stable"), -1)
    return left, by_group[np.where(theirs[here[left]] > 0, places, -1)]
