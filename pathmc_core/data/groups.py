"""Rows that share the values of some columns, and columns put end to end: the parts that reshaping steps share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathmc_core.data.categories import as_labels, cells_of, to_category
from pathmc_core.data.levels import MOST_SORTED
from pathmc_core.data.step import tidied
from pathmc_core.data.table import kind_of
from pathmc_core.errors import DataError, listed


@dataclass(frozen=True)
class Groups:
    """Each row's group, numbered from 0, and each group's first row."""

    of_row: np.ndarray
    first: np.ndarray

    def __len__(self) -> int:
        return len(self.first)

    def value_of(self, series: pd.Series) -> pd.Series | None:
        """Each group's one value, blanks apart; None if some group has two."""
        known = np.flatnonzero(series.notna())
        source = np.full(len(self), -1)
        source[self.of_row[known]] = known
        values = _plain(series).to_numpy()
        return taken(series, source) if (values[known] == values[source[self.of_row[known]]]).all() else None

    def constants(self, frame: pd.DataFrame, names: Sequence[str]) -> dict[str, pd.Series]:
        """Those of the columns that have one value in each group."""
        return {name: values for name in names if (values := self.value_of(frame[name])) is not None}


def groups_of(keys: pd.DataFrame, *, sort: bool = False) -> Groups:
    """In order of first appearance, or sorted. A blank is a value like any other."""
    of_row = keys.groupby([_plain(key) for _, key in keys.items()], sort=sort, dropna=False).ngroup().to_numpy()
    first = np.empty(of_row.max(initial=-1) + 1, np.intp)
    first[of_row[::-1]] = np.arange(len(keys))[::-1]
    return Groups(of_row, first)


def _plain(series: pd.Series) -> pd.Series:
    """Categories as their places, which compare and sort without touching the text."""
    return series.cat.codes.where(series.notna()) if isinstance(series.dtype, pd.CategoricalDtype) else series


def taken(series: pd.Series, rows: np.ndarray) -> pd.Series:
    """The values at those positions, with a blank for -1."""
    return tidied(pd.Series(series.array.take(rows, allow_fill=True)))


def end_to_end(parts: Sequence[pd.Series]) -> pd.Series:
    """One column from several of one type. A part that is all blank suits any type."""
    filled = [part for part in parts if part.notna().any()] or parts[:1]
    by_kind = {kind_of(part): part.name for part in reversed(filled)}
    if len(by_kind) > 1:
        held = listed(f"{name} holds {'text' if kind == 'category' else kind + 's'}" for kind, name in by_kind.items())
        raise DataError(f"One column cannot hold them all: {held}. Set their types first.")
    alike = [part if part.notna().any() else taken(filled[0], np.full(len(part), -1)) for part in parts]
    if "category" in by_kind:
        return pd.Series(_labels_end_to_end([as_labels(part) for part in alike]))
    return pd.concat(alike, ignore_index=True)


def _labels_end_to_end(parts: Sequence[pd.Categorical]) -> pd.Categorical:
    """With the longest part's levels if they include the others', and otherwise with all in their usual order."""
    longest = max(parts, key=lambda part: len(part.categories))
    places, levels = pd.factorize(longest.categories.append([part.categories for part in parts]))
    own_places = np.split(places, np.cumsum([len(part.categories) for part in (longest, *parts)]))[1:-1]
    codes = np.concatenate([np.append(own, -1)[part.codes] for own, part in zip(own_places, parts, strict=True)])
    if len(levels) == len(longest.categories):
        return pd.Categorical.from_codes(codes, dtype=longest.dtype)
    labels = pd.Categorical.from_codes(codes, levels)
    usual = to_category(cells_of(pd.Series(levels)))[0] if len(levels) <= MOST_SORTED else labels
    return labels.set_categories(usual.categories, usual.ordered) if len(usual.categories) == len(levels) else labels


def keys_text(keys: pd.DataFrame, most: int = 5) -> str:
    """The first distinct rows, as people write them."""
    distinct = keys.iloc[groups_of(keys).first]
    texts = [
        pd.Series(as_labels(series).remove_unused_categories()).astype("str").fillna("blank")
        for _, series in distinct.head(most).items()
    ]
    shown = [" / ".join(row) for row in zip(*texts, strict=True)]
    return f"{', '.join(shown)} and {len(distinct) - most:,} more" if len(distinct) > most else listed(shown, most)
