"""A typed column to another type."""

import numpy as np
import pandas as pd

from pathmc_core.data.categories import as_labels, cells_of
from pathmc_core.data.columns import ColumnReader
from pathmc_core.data.levels import YES_NO_RANKS, folded, scale_ranks
from pathmc_core.data.numbers import tidy_numbers
from pathmc_core.data.options import Kind, ReadOptions
from pathmc_core.data.table import kind_of


def convert(
    series: pd.Series, kind: Kind, options: ReadOptions, table: pd.DataFrame
) -> tuple[np.ndarray | pd.Categorical, tuple[str, ...]]:
    """The values and remarks on them. No and yes become 0 and 1, ordered levels 1, 2, 3, and dates a count of days."""
    before, name = kind_of(series), str(series.name)
    if before == kind:
        return series.array if kind == "category" else series.to_numpy(), ()
    if kind == "category":
        return as_labels(series), ()
    if before == "date":
        days = (series - series.min()) / pd.Timedelta(days=1)
        return tidy_numbers(days.to_numpy()), (f"days since {series.min():%Y-%m-%d}",) * bool(days.notna().any())
    if before == "category" and kind == "number" and (scores := level_scores(series, table)):
        values = scored(series, scores)
        return tidy_numbers(values), (", ".join(f"{level} = {score}" for level, score in scores.items()),)
    given = ReadOptions(decimal=options.decimal, date_order=options.date_order, types={name: kind})
    reader = ColumnReader({name: cells_of(series)}, given, np.arange(1, len(series) + 1))
    values, note = reader.read(name)
    return values, note.remarks


def level_scores(series: pd.Series, table: pd.DataFrame) -> dict[str, int] | None:
    """A number for each level of a yes/no, two-label or ordered column; None for other text.

    Items on one scale share their scores, so that "Agree" is 4 even in an item where nobody disagreed.
    """
    labels = as_labels(series)
    levels = labels.categories.tolist()
    if ranks := scale_ranks(levels, [YES_NO_RANKS]):
        return dict(zip(levels, ranks, strict=True))
    if not (labels.ordered or len(levels) <= 2) or labels.categories.str.contains(r"\d").any():
        return None
    points = [folded(level) for level in levels]
    for dtype in table.dtypes:
        if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
            points = _joined(points, [folded(str(level)) for level in dtype.categories])
    if len(points) < 2:
        return None
    return {level: points.index(folded(level)) + (len(points) > 2) for level in levels}


def _joined(points: list[str], others: list[str]) -> list[str]:
    if [point for point in others if point in points] == points:
        return others
    both = list(dict.fromkeys(points + others))
    if (
        len(set(points) & set(others)) > 1
        and (ranks := scale_ranks(both))
        and ranks[: len(points)] == sorted(ranks[: len(points)])
    ):
        return [point for _, point in sorted(zip(ranks, both, strict=True))]
    return points


def scored(series: pd.Series, scores: dict[str, int]) -> np.ndarray:
    labels = as_labels(series)
    return np.array([*(scores[level] for level in labels.categories), np.nan])[labels.codes]
