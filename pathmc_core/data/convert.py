"""A typed column to another type."""

import numpy as np
import pandas as pd

from pathmc_core.data.categories import as_labels, cells_of
from pathmc_core.data.columns import ColumnReader
from pathmc_core.data.numbers import tidy_numbers
from pathmc_core.data.options import Kind, ReadOptions
from pathmc_core.data.scales import level_scores, scored, scoring
from pathmc_core.data.table import kind_of


def convert(
    series: pd.Series, kind: Kind, options: ReadOptions, table: pd.DataFrame
) -> tuple[np.ndarray | pd.Categorical, tuple[str, ...]]:
    """The values and remarks on them. No and yes become 0 and 1, ordered levels 1, 2, 3, and dates a count of days."""
    before = kind_of(series)
    name = str(series.name)
    if before == kind:
        return series.array if kind == "category" else series.to_numpy(), ()
    if kind == "category":
        return as_labels(series), ()
    if before == "date":
        days = (series - series.min()) / pd.Timedelta(days=1)
        return tidy_numbers(days.to_numpy()), (f"days since {series.min():%Y-%m-%d}",) * bool(days.notna().any())
    if before == "category" and kind == "number" and (scores := level_scores(series, table)):
        values = scored(series, scores)
        return tidy_numbers(values), (scoring(scores),)
    given = ReadOptions(decimal=options.decimal, date_order=options.date_order, types={name: kind})
    reader = ColumnReader({name: cells_of(series)}, given, np.arange(1, len(series) + 1))
    values, note = reader.read(name)
    return values, note.remarks
