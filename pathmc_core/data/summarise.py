"""One row for each group."""

from typing import Literal

import pandas as pd

from pathmc_core.data.groups import groups_of, taken
from pathmc_core.data.scales import level_scores, scored, scoring
from pathmc_core.data.step import BaseStep, Outcome, checked, column, in_words, new_names, tidied
from pathmc_core.data.table import counted, kind_of
from pathmc_core.errors import DataError, listed

Statistic = Literal["mean", "sum", "median", "min", "max", "sd", "count", "distinct", "first", "last"]
Period = Literal["day", "week", "month", "quarter", "year"]


class Summarise(BaseStep, frozen=True, tag="summarise"):
    """`statistics` pairs a column with what to work out, as `column_statistic`. `period` rounds dates in `by` down.

    `count` names a column for the number of rows. Columns with one value in each group are kept.
    """

    by: tuple[str, ...]
    statistics: tuple[tuple[str, Statistic], ...] = ()
    count: str = "rows"
    period: Period | None = None

    def describe(self) -> str:
        made = [*(f"the {statistic} of {name}" for name, statistic in self.statistics), "the number of rows"]
        return (
            f"Make one row for each {listed(self.by)}{f' (by {self.period})' * bool(self.period)}, with {listed(made)}."
        )

    def apply(self, frame: pd.DataFrame) -> Outcome:
        keys = frame[checked(frame, self.by)]
        if keys.columns.empty:
            raise DataError("Choose the columns that make a group.")
        for name in keys.select_dtypes("datetime") if self.period else ():
            keys[name] = keys[name].dt.to_period(str(self.period)[0].upper()).dt.start_time.astype(keys[name].dtype)
        groups = groups_of(keys, sort=True)
        statistics = list(dict.fromkeys(self.statistics))
        summarised = {name for name, _ in statistics}
        others = [name for name in frame.columns if name not in keys.columns and name not in summarised]
        table = {name: taken(series, groups.first) for name, series in keys.items()} | groups.constants(frame, others)
        dropped = [name for name in others if name not in table]
        *names, count = new_names(len(groups), table, [*(f"{name}_{what}" for name, what in statistics), self.count])
        by = pd.Categorical.from_codes(groups.of_row, pd.RangeIndex(len(groups)))
        remarks: list[str] = []
        for new, (name, statistic) in zip(names, statistics, strict=True):
            table[new] = _statistic(column(frame, name), statistic, by, frame, remarks).reset_index(drop=True)
        table[count] = pd.Series(by.value_counts().to_numpy())
        blanks = int(keys.isna().any(axis=1).sum())
        return pd.DataFrame(table, copy=False), in_words(
            f"{counted(len(frame), 'row')} became {len(groups):,}",
            f"{blanks:,} with a blank {' or '.join(self.by)} are grouped apart" * bool(blanks),
            f"left out, as varying within a group: {listed(dropped)}" * bool(dropped),
            *remarks,
        )


def _statistic(
    series: pd.Series, statistic: Statistic, by: pd.Categorical, frame: pd.DataFrame, remarks: list[str]
) -> pd.Series:
    """Of the values that are not blank; blank where a group has none."""
    if kind_of(series) == "date" and statistic in ("sum", "sd"):
        raise DataError(f"{series.name} holds dates, which have no {statistic}. Take the first or the last.")
    if kind_of(series) == "category" and statistic not in ("count", "distinct", "first", "last"):
        if not (scores := level_scores(series, frame)):
            raise DataError(f"{series.name} is text, which has no {statistic}. Count it, or take the first.")
        remarks.append(scoring(scores))
        series = pd.Series(scored(series, scores))
    if statistic == "sum":
        values = series.astype(float).groupby(by, observed=False).sum(min_count=1)
    else:
        values = series.groupby(by, observed=False).agg({"sd": "std", "distinct": "nunique"}.get(statistic, statistic))
    return tidied(values)
