"""Wide to long, and back."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from pathmc_core.data.categories import as_labels, cells_of
from pathmc_core.data.columns import ColumnReader
from pathmc_core.data.groups import end_to_end, groups_of, keys_text, taken
from pathmc_core.data.kinds import column_kind
from pathmc_core.data.levels import MONTH_RANKS, scale_ranks
from pathmc_core.data.limits import check_shape
from pathmc_core.data.options import ReadOptions
from pathmc_core.data.step import BaseStep, Outcome, checked, in_words, new_names
from pathmc_core.data.table import counted
from pathmc_core.errors import DataError, listed

ROW_ID = "row_id"
_GAP = r"[\s_.:-]+"
# A name's measure and its occasion: sales_2024-03, score_pre, score1; and pre_score, 2024 sales.
_SPLITS = (
    rf"(?P<measure>.*?[^\W\d_].*?){_GAP}(?P<occasion>\d{{4}}([\s_./-]*[A-Za-z]?\d+)+)",
    rf"(?P<measure>.+?){_GAP}(?P<occasion>[^\s_.:-]+)",
    r"(?P<measure>.*[^\d])(?P<occasion>\d+)",
    r"(?P<measure>.*[a-z])(?P<occasion>[A-Z][a-z]+)",
    rf"(?P<occasion>[^\s_.:-]+){_GAP}(?P<measure>.+)",
    r"(?P<occasion>(?i:pre|post))(?P<measure>.+)",
)


class Lengthen(BaseStep, frozen=True, tag="lengthen"):
    """A row for each of `columns`, or with `all_but` for each other column, as suits a file that gains one a month.

    With no `values`, each name is a measure and an occasion, as in score_pre, and each measure gets a column.
    """

    columns: tuple[str, ...]
    names: str = "period"
    values: str | None = None
    all_but: bool = False

    def describe(self) -> str:
        stacked = f"{'every column but ' * self.all_but}{listed(self.columns)}"
        return f"Stack {stacked} into rows, one for each {self.names}{f', as {self.values}' * bool(self.values)}."

    def apply(self, frame: pd.DataFrame) -> Outcome:
        chosen = set(checked(frame, self.columns))
        stacked = [name for name in frame.columns if (name in chosen) != self.all_but]
        kept = frame.drop(columns=stacked)
        if not stacked:
            raise DataError("No column is left to stack.")
        cells = self.layout(stacked)
        measures, occasions = (list(dict.fromkeys(part)) for part in zip(*cells, strict=True))
        rows = len(frame) * len(occasions)
        check_shape(rows, kept.shape[1] + len(measures) + 1)
        # Without a column that names them, nothing would say which rows were one.
        is_named = any(column_kind(each) in ("code", "category", "date") and each.is_unique for _, each in kept.items())
        numbered = [] if is_named else [next(n for n in (ROW_ID, f"{self.names}_{ROW_ID}") if n not in kept.columns)]
        occasion, *values = new_names(rows, [*kept.columns, *numbered], [self.names, *measures])

        row, which = np.divmod(np.arange(rows), len(occasions))
        long = dict.fromkeys(numbered, row + 1) | {name: taken(series, row) for name, series in kept.items()}
        long[occasion] = taken(_typed(occasion, occasions), which)
        blank = pd.Series(np.nan, frame.index)
        place = which * len(frame) + row
        for name, measure in zip(values, measures, strict=True):
            parts = [frame[cells[measure, each]] if (measure, each) in cells else blank for each in occasions]
            long[name] = taken(end_to_end(parts), place)
        made = f"{counted(rows, 'row')}, with {listed(values)} for {listed(occasions, 5)}"
        return pd.DataFrame(long, copy=False), in_words(made, *(f"{name} numbers the old rows" for name in numbered))

    def layout(self, stacked: Sequence[str]) -> dict[tuple[str, str], str]:
        """The column that holds each measure on each occasion."""
        splits = [split for pattern in _SPLITS if (split := _split(stacked, pattern))]
        if self.values:
            # What all the names share, such as "sales", says nothing about the occasion.
            short = (split for split in splits if len({measure for measure, _ in split}) == 1 and _are_times(split))
            found = next(short, {("", name): name for name in stacked})
            return {(self.values, occasion): name for (_, occasion), name in found.items()}
        if not splits:
            raise DataError(
                f"The names {listed(stacked, 4)} are not each a measure and an occasion, as score_pre and score_post "
                "are. Name the one column that is to hold the values."
            )
        return max(splits, key=lambda split: (_are_times(split), -len({measure for measure, _ in split})))


def _split(names: Sequence[str], pattern: str) -> dict[tuple[str, str], str] | None:
    """Only if every name splits, and the names fill most of a grid of measures by occasions."""
    cells = {(found["measure"], found["occasion"]): name for name in names if (found := re.fullmatch(pattern, name))}
    measures, occasions = ({cell[part] for cell in cells} for part in (0, 1))
    is_grid = len(cells) == len(names) > len(measures) * len(occasions) / 2 and len(occasions) > 1
    return cells if is_grid and not any(map(str.isdecimal, measures)) else None


def _are_times(cells: dict[tuple[str, str], str]) -> bool:
    occasions = list({occasion for _, occasion in cells})
    numbered = all(re.search(r"\d", occasion) for occasion in occasions)
    return bool(numbered or scale_ranks(occasions) or scale_ranks(occasions, [MONTH_RANKS]))


def _typed(name: str, labels: Sequence[str]) -> pd.Series:
    """Names as the numbers, dates or categories that they would be in cells, unless that would lose one."""
    text = pd.Series(labels)
    try:
        values = pd.Series(ColumnReader({name: cells_of(text)}, ReadOptions(), np.arange(len(text))).read(name)[0])
    except DataError:
        values = text.iloc[:0]
    return values if values.nunique() == len(text) else pd.Series(pd.Categorical(text, text))


class Widen(BaseStep, frozen=True, tag="widen"):
    """A row for each of `keys`, with a column for each of `values` at each level of `names`."""

    keys: tuple[str, ...]
    names: str
    values: tuple[str, ...]

    def describe(self) -> str:
        return f"Spread {listed(self.values)} by {self.names}, with a row for each {listed(self.keys)}."

    def apply(self, frame: pd.DataFrame) -> Outcome:
        used = checked(frame, [*self.keys, self.names, *self.values])
        if not (self.keys and self.values) or len(used) < len(self.keys) + 1 + len(self.values):
            raise DataError("Choose different columns to name the rows, to name the new columns and to fill them.")
        groups = groups_of(frame[list(self.keys)])
        count = frame[self.names].nunique()
        check_shape(len(groups), len(self.keys) + count * len(self.values))
        for name in (*self.keys, self.names):
            if blanks := int(frame[name].isna().sum()):
                raise DataError(
                    f"{name} is blank in {counted(blanks, 'row')}, with no place to go. Leave those out first."
                )
        labels = as_labels(frame[self.names]).remove_unused_categories()
        cells = groups.of_row * count + labels.codes
        if (repeated := pd.Index(cells).duplicated()).any():
            raise DataError(
                f"There is more than one row for {keys_text(frame.loc[repeated, [*self.keys, self.names]], 3)}. "
                "Summarise them first, or add a column that tells them apart."
            )
        source = np.full((len(groups), count), -1)
        source.flat[cells] = np.arange(len(frame))
        others = [name for name in frame.columns if name not in used]
        wide = groups.constants(frame, [*self.keys, *others])
        spread = [(value, place, level) for value in self.values for place, level in enumerate(labels.categories)]
        names = new_names(len(groups), wide, (f"{value}_{level}" for value, _, level in spread))
        dropped = [name for name in others if name not in wide]
        wide |= {name: taken(frame[value], source[:, at]) for name, (value, at, _) in zip(names, spread, strict=True)}
        left_out = f"left out, as varying within a row: {listed(dropped)}" * bool(dropped)
        return pd.DataFrame(wide, copy=False), in_words(
            f"{counted(len(groups), 'row')}, with {listed(names, 4)}", left_out
        )
