"""Rows that share the values of some columns, and columns put end to end: the parts that reshaping steps share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathmc_core.data.categories import as_labels, cells_of, to_category
from pathmc_core.data.levels import MOST_SCALE_POINTS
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
        values = (series.cat.codes if isinstance(series.dtype, pd.CategoricalDtype) else series).to_numpy()
        return taken(series, source) if (values[known] == values[source[self.of_row[known]]]).all() else None

    def constants(self, frame: pd.DataFrame, names: Sequence[str]) -> dict[str, pd.Series]:
        """Those of the columns that have one value in each group."""
        return {name: values for name in names if (values := self.value_of(frame[name])) is not None}


def groups_of(keys: pd.DataFrame, *, sort: bool = False) -> Groups:
    """In order of first appearance, or sorted. A blank is a value like any other."""
    of_row = keys.groupby(list(keys.columns), sort=sort, dropna=False, observed=True).ngroup().to_numpy()
    first = np.empty(of_row.max(initial=-1) + 1, np.intp)
    first[of_row[::-1]] = np.arange(len(keys))[::-1]
    return Groups(of_row, first)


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
    dtype = filled[0].dtype
    if "category" in by_kind and any(_order(part) != _order(filled[0]) for part in filled):
        dtype = _common_levels(filled)
    alike = [part if part.notna().any() else taken(filled[0], np.full(len(part), -1)) for part in parts]
    if "category" in by_kind:
        alike = [pd.Series(as_labels(part).set_categories(dtype.categories, ordered=dtype.ordered)) for part in alike]
    return pd.concat(alike, ignore_index=True)


def _order(part: pd.Series) -> tuple[bool, bytes]:
    labels = as_labels(part)
    return labels.ordered, pd.util.hash_pandas_object(labels.categories).to_numpy().tobytes()


def _common_levels(parts: Sequence[pd.Series]) -> pd.CategoricalDtype:
    """The longest part's levels if they include the others', and otherwise all levels in their usual order."""
    dtypes = sorted((as_labels(part).dtype for part in parts), key=lambda dtype: -len(dtype.categories))
    levels = dtypes[0].categories.append([dtype.categories for dtype in dtypes[1:]]).unique()
    if len(levels) == len(dtypes[0].categories):
        return dtypes[0]
    usual = to_category(cells_of(pd.Series(levels)))[0].dtype
    is_whole = len(levels) <= MOST_SCALE_POINTS and levels.isin(usual.categories).all()
    return usual if is_whole else pd.CategoricalDtype(levels)


def keys_text(keys: pd.DataFrame, most: int = 5) -> str:
    """The first distinct rows, as people write them."""
    distinct = keys.drop_duplicates()
    texts = [pd.Series(as_labels(series)).astype("str").fillna("blank") for _, series in distinct.head(most).items()]
    shown = [" / ".join(row) for row in zip(*texts, strict=True)]
    return f"{', '.join(shown)} and {len(distinct) - most:,} more" if len(distinct) > most else listed(shown, most)
