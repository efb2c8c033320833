"""Tables with no more digits than a reader needs. CSV downloads keep them all."""

from typing import Any

import numpy as np
import pandas as pd

from pathmc_core.model.variables import level_text

DIGITS = 4


def readable(table: pd.DataFrame) -> pd.DataFrame:
    """Fractions rounded to four significant digits, whole parts left whole, and a named index as columns."""
    table = table.reset_index(drop=not any(table.index.names), allow_duplicates=True)
    for position, dtype in enumerate(table.dtypes):
        if pd.api.types.is_float_dtype(dtype):
            table.isetitem(position, table.iloc[:, position].map(_rounded, na_action="ignore"))
    return table


def cell_text(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    # Years stay ungrouped.
    is_large = isinstance(value, int | float | np.number) and abs(float(value)) >= 10_000
    return f"{value:,.0f}" if is_large else level_text(value)


def _rounded(value: float) -> float:
    return float(f"{value:.0f}" if abs(value) >= 10**DIGITS else f"{value:.{DIGITS}g}")
