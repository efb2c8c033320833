"""What every step has in common."""

from collections.abc import Iterable

import pandas as pd
from msgspec import Struct

from pathmc_core.data.limits import check_shape
from pathmc_core.data.numbers import tidy_numbers
from pathmc_core.data.table import kind_of
from pathmc_core.errors import DataError, unknown

# The changed table, and a few words on what happened to it.
Outcome = tuple[pd.DataFrame, str]


class BaseStep(Struct, frozen=True, tag_field="step"):
    """Each step has `describe()`, a sentence, and `apply(frame)`, which never alters the frame given."""


def column(frame: pd.DataFrame, name: str) -> pd.Series:
    if name not in frame.columns:
        raise DataError(unknown("column", name, frame.columns))
    return frame[name]


def checked(frame: pd.DataFrame, names: Iterable[str]) -> list[str]:
    """The names, each once, if all of them are columns."""
    return [str(column(frame, name).name) for name in dict.fromkeys(names)]


def new_names(rows: int, kept: Iterable[str], added: Iterable[str]) -> list[str]:
    """The added names, tidied, if a table can hold them beside those kept."""
    taken = set(kept)
    names = [" ".join(name.split()) for name in added]
    check_shape(rows, len(taken) + len(names))
    for name in names:
        if not name:
            raise DataError("Name the new column.")
        if name in taken:
            raise DataError(f"There is a column '{name}' already. Choose another name.")
        taken.add(name)
    return names


def with_column(frame: pd.DataFrame, name: str, values: object) -> pd.DataFrame:
    changed = frame.copy(deep=False)
    changed[name] = values
    return changed


def tidied(series: pd.Series) -> pd.Series:
    """Numbers typed as the reader would type them, and any other column as it is."""
    return pd.Series(tidy_numbers(series.to_numpy()), series.index) if kind_of(series) == "number" else series


def without_unused_levels(frame: pd.DataFrame) -> pd.DataFrame:
    """After rows have gone. A scale keeps its places."""
    changed = frame.copy(deep=False)
    for name, series in frame.select_dtypes("category").items():
        if not series.cat.ordered and series.nunique() < len(series.cat.categories):
            changed[name] = series.cat.remove_unused_categories()
    return changed


def in_words(*remarks: str) -> str:
    return "; ".join(dict.fromkeys(filter(None, remarks)))
