"""A short summary of each column, for the preview."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathmc_core.data.categories import as_labels
from pathmc_core.data.kinds import ColumnKind, column_kind, is_rating, scores_text
from pathmc_core.data.table import counted, kind_of
from pathmc_core.errors import listed

BARS = 16
_USUAL_CODES = (-9999, -999, -99, -98, -9, 99, 999, 9999, 99999)


@dataclass(frozen=True)
class ColumnProfile:
    """`histogram` counts rows in equal bins, or in the first levels. `warning` is for what looks wrong."""

    name: str
    kind: ColumnKind
    blanks: int
    summary: str
    histogram: tuple[int, ...]
    warning: str = ""


def profile_table(frame: pd.DataFrame) -> list[ColumnProfile]:
    return [profile_column(series) for _, series in frame.items()]


def profile_column(series: pd.Series) -> ColumnProfile:
    name = str(series.name)
    kind = column_kind(series)
    blanks = int(series.isna().sum())
    known = series.dropna() if blanks else series
    if known.empty:
        return ColumnProfile(name, kind, blanks, "all blank", ())
    if kind in ("category", "rating"):
        labels = as_labels(known)
        counts = np.bincount(labels.codes, minlength=len(labels.categories))
        return ColumnProfile(name, kind, blanks, _levels(labels), tuple(counts[:BARS].tolist()), _twins(labels))
    if kind == "date":
        days = ((known - known.min()) / pd.Timedelta(days=1)).to_numpy()
        histogram = _histogram(days, min(BARS, known.nunique()))
        return ColumnProfile(name, kind, blanks, f"{known.min().date()} to {known.max().date()}", histogram)
    values = known.to_numpy(dtype=float)
    low, high, mean = map(short_number, (values.min(), values.max(), (values / len(values)).sum()))
    summary = f"{low} to {high}, {counted(known.nunique(), 'group') if kind == 'code' else f'mean {mean}'}"
    return ColumnProfile(name, kind, blanks, summary, _histogram(values), _suspect_code(values))


def short_number(value: float) -> str:
    """Three or four digits, with years left ungrouped."""
    if 1000 <= abs(value) < 1e15:
        return f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:.0f}"
    return f"{value:.{4 if abs(value) >= 100 else 3}g}"


def _levels(labels: pd.Categorical) -> str:
    levels = labels.categories
    if is_rating(labels.dtype):
        return scores_text(levels)
    if len(levels) == 1:
        return f"always {levels[0]}"
    if len(levels) == 2:
        return f"{levels[0]} (reference), {levels[1]} (event)"
    shown = (
        listed([f"{levels[0]} (reference)", *levels[1:4]])
        if len(levels) <= 4
        else f"{levels[0]} (reference), {levels[1]}, …"
    )
    return f"{counted(len(levels), 'level')}: {shown}"


def _twins(labels: pd.Categorical) -> str:
    levels = labels.categories[:1000]
    twins = levels[levels.str.casefold().duplicated(keep=False)]
    return (
        f"{listed(map(repr, twins), 4)} differ only in letter case. If they are one answer, merge them in a step."
        * len(twins[:1])
    )


def _histogram(values: np.ndarray, bars: int = BARS) -> tuple[int, ...]:
    above = values / 2 - values.min() / 2  # halves cannot overflow
    width = above.max() / bars or 1
    if (values[:1000] % 1 == 0).all():
        # Every bar covers as many whole numbers as the next, or the shape would have false peaks.
        width = np.floor(2 * width) / 2 + 0.5 if above.max() else 1
    return tuple(np.bincount(np.minimum((above / width).astype(int), bars - 1)).tolist())


def _suspect_code(values: np.ndarray) -> str:
    for code in {values.min(), values.max()}.intersection(_USUAL_CODES):
        rest = values[values != code]
        if len(rest) and (np.abs(rest - code).min() > np.ptp(rest) / 2 > 0 or code < 0 <= rest.min()):
            return f"{code:.0f} lies far from the other values. If it means 'no answer', declare it missing in a step."
    return ""


def first_rows(frame: pd.DataFrame, count: int) -> pd.DataFrame:
    """Rows to show: without the levels that they do not use, and without a time on dates that have none."""
    head = frame.head(count).copy()
    for name, series in frame.head(count).items():
        if kind_of(series) == "category":
            head[name] = series.astype("str")
        elif kind_of(series) == "date" and series.equals(series.dt.normalize()):
            head[name] = series.dt.strftime("%Y-%m-%d")
    return head
