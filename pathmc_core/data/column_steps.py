"""Steps that change the values or the meaning of columns, or choose rows by them."""

import re
from functools import lru_cache
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from pathmc_core.data.categories import as_labels, relabelled
from pathmc_core.data.convert import convert
from pathmc_core.data.formula import Formula, no_row_has
from pathmc_core.data.kinds import declared, scores_text
from pathmc_core.data.number_lists import number_ranges
from pathmc_core.data.numbers import parse_numbers, tidy_numbers
from pathmc_core.data.options import AmbiguousFileError, DateOrder, DecimalMark, Kind, ReadOptions
from pathmc_core.data.step import (
    BaseStep,
    Outcome,
    checked,
    column,
    in_words,
    new_names,
    tidied,
    with_column,
    without_unused_levels,
)
from pathmc_core.data.table import counted, kind_of
from pathmc_core.errors import DataError, listed


class SetType(BaseStep, frozen=True, tag="set_type"):
    column: str
    kind: Kind
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None

    def describe(self) -> str:
        return f"Treat {self.column} as {'categories' if self.kind == 'category' else self.kind + 's'}."

    def apply(self, frame: pd.DataFrame) -> Outcome:
        options = ReadOptions(decimal=self.decimal, date_order=self.date_order)
        try:
            values, remarks = convert(column(frame, self.column), self.kind, options, frame)
        except AmbiguousFileError as error:
            raise DataError(f"{error.question} Give the decimal mark or the date order with the step.") from error
        return with_column(frame, self.column, values), "; ".join(remarks)


class SetKind(BaseStep, frozen=True, tag="set_kind"):
    """Says whether numbers measure something or name groups, whatever their names suggest. Text is left as it is."""

    columns: tuple[str, ...]
    kind: Literal["amount", "code"]

    def describe(self) -> str:
        meaning = "codes, which name groups" if self.kind == "code" else "amounts"
        return f"Take the numbers in {listed(self.columns)} as {meaning}."

    def apply(self, frame: pd.DataFrame) -> Outcome:
        names = checked(frame, self.columns)
        if self.kind == "amount" and (text := [name for name in names if kind_of(frame[name]) != "number"]):
            raise DataError(f"{text[0]} does not hold numbers. Set its type first.")
        return declared(frame, dict.fromkeys(names, self.kind)), ""


class SetReference(BaseStep, frozen=True, tag="set_reference"):
    column: str
    level: str

    def describe(self) -> str:
        return f"Compare the levels of {self.column} with '{self.level}'."

    def apply(self, frame: pd.DataFrame) -> Outcome:
        labels = as_labels(column(frame, self.column))
        if self.level not in (used := labels.remove_unused_categories().categories):
            return with_column(frame, self.column, labels), no_row_has(self.column, self.level, used)
        return with_column(frame, self.column, _moved(labels, self.level, last=False)), ""


class SetEvent(BaseStep, frozen=True, tag="set_event"):
    column: str
    level: str

    def describe(self) -> str:
        return f"Count '{self.level}' as the event in {self.column}."

    def apply(self, frame: pd.DataFrame) -> Outcome:
        labels = as_labels(column(frame, self.column))
        absent = "" if self.level in labels.categories else no_row_has(self.column, self.level, labels.categories)
        if len(used := labels.remove_unused_categories().categories.union([self.level], sort=False)) > 2:
            raise DataError(f"An event is one of two levels, but {self.column} has {listed(used)}. Merge them first.")
        return with_column(frame, self.column, _moved(labels.set_categories(used), self.level, last=True)), absent


class OrderLevels(BaseStep, frozen=True, tag="order_levels"):
    """Declares the scale of one column or of several. Levels that nobody chose keep their places."""

    column: str | tuple[str, ...]
    levels: tuple[str, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,) if isinstance(self.column, str) else self.column

    def describe(self) -> str:
        return f"Order the levels of {listed(self.columns)}: {scores_text(self.levels)}."

    def apply(self, frame: pd.DataFrame) -> Outcome:
        for name in self.columns:
            labels = as_labels(column(frame, name)).remove_unused_categories()
            if len(unplaced := labels.categories.difference(self.levels, sort=False)):
                raise DataError(
                    f"The order has no place for {listed(map(repr, unplaced))} in {name}. Give every level."
                )
            frame = with_column(frame, name, labels.set_categories(list(dict.fromkeys(self.levels)), ordered=True))
        return frame, ""


class MissingCodes(BaseStep, frozen=True, tag="missing_codes"):
    """With no `columns`, in every column. A code may be a list or a range of numbers: "-99, -98", "97-99"."""

    columns: tuple[str, ...]
    codes: tuple[str, ...]

    def describe(self) -> str:
        return f"Treat {listed(self.codes)} as missing in {listed(self.columns) or 'every column'}."

    def apply(self, frame: pd.DataFrame) -> Outcome:
        codes = [code.strip() for code in self.codes]
        cells = 0
        found = set()
        changed = frame.copy(deep=False)
        for name in checked(frame, self.columns or frame.columns):
            series = frame[name]
            is_text = kind_of(series) == "category"
            distinct = as_labels(series).categories if is_text else pd.Index(series.dropna().unique())
            hits = {code: distinct[_meant_by(code, distinct)] for code in codes}
            found |= {code for code, values in hits.items() if len(values)}
            if not (meant := [value for values in hits.values() for value in values]):
                continue
            if is_text:
                changed[name] = relabelled(as_labels(series), dict.fromkeys(meant, ""))
            else:
                changed[name] = tidied(series.mask(series.isin(meant)))
            cells += int(series.count() - changed[name].count())
        absent = [repr(code) for code in codes if code not in found]
        return changed, in_words(f"{counted(cells, 'cell')} made blank", f"no cell has {listed(absent)}" * bool(absent))


class FilterRows(BaseStep, frozen=True, tag="filter_rows"):
    condition: str

    def describe(self) -> str:
        return f"Keep the rows where {self.condition}."

    def apply(self, frame: pd.DataFrame) -> Outcome:
        formula = Formula(frame)
        holds = formula.column(self.condition)
        if kind_of(holds) != "number" or not holds.dropna().isin((0, 1)).all():
            raise DataError('This is not a condition. Write a comparison, such as age >= 18 or region == "North".')
        if not (holds == 1).any():
            raise DataError(in_words("No row meets the condition, so nothing would be left", *formula.remarks) + ".")
        kept = without_unused_levels(frame[holds == 1].reset_index(drop=True))
        blanks = f", {holds.isna().sum():,} of them for a blank" * bool(holds.hasnans)
        return kept, in_words(f"{counted(len(frame) - len(kept), 'row')} left out{blanks}", *formula.remarks)


class Recode(BaseStep, frozen=True, tag="recode"):
    """Old values to new ones: several to one merges them, and "" makes a blank. `into` names a new column."""

    column: str
    mapping: dict[str, str]
    into: str | None = None

    def describe(self) -> str:
        changes = (f"'{old}' to {repr(new) if new else 'blank'}" for old, new in self.mapping.items())
        return f"In {self.column}, change {listed(changes)}{f', as the new column {self.into}' if self.into else ''}."

    def apply(self, frame: pd.DataFrame) -> Outcome:
        labels = as_labels(column(frame, self.column))
        # Once every answer that occurs is recoded, those that nobody gave belong to a scale that is gone.
        if labels.remove_unused_categories().categories.isin(self.mapping).all():
            labels = labels.remove_categories(labels.categories.difference(list(self.mapping)))
        values = relabelled(labels, self.mapping)
        # Answers recoded to scores are numbers; codes such as 007 are not.
        if values.categories.str.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?(e[-+]\d\d)?").all():
            values = tidy_numbers(np.append(values.categories.astype(float), np.nan)[values.codes])
        name = new_names(len(frame), frame.columns, [self.into])[0] if self.into else self.column
        cells = int(labels.isin(list(self.mapping)).sum())
        return with_column(frame, name, values), f"{counted(cells, 'cell')} changed"


class AddColumn(BaseStep, frozen=True, tag="add_column"):
    name: str
    formula: str
    # Lets mean, sum, min and max use the values that a row has, where otherwise one blank makes the result blank.
    skip_blanks: bool = False

    def describe(self) -> str:
        return f"Add {self.name} = {self.formula}{', skipping blanks' * self.skip_blanks}."

    def apply(self, frame: pd.DataFrame) -> Outcome:
        (name,) = new_names(len(frame), frame.columns, [self.name])
        formula = Formula(frame, self.skip_blanks)
        values = formula.column(self.formula)
        blanks = f"blank in {counted(int(values.isna().sum()), 'row')}" * values.hasnans
        return with_column(frame, name, values), in_words(blanks, *formula.remarks)


def _moved(labels: pd.Categorical, level: str, last: bool) -> pd.Categorical:
    levels = labels.categories.tolist()
    others = [other for other in levels if other != level]
    order = [*others, level] if last else [level, *others]
    return labels.reorder_categories(order, ordered=labels.ordered and order == levels)


def _meant_by(code: str, distinct: pd.Index) -> np.ndarray:
    """Which of a column's distinct values a missing code stands for. A label such as 31-33 stands for itself."""
    if kind_of(distinct) == "date":
        day = pd.to_datetime(code, format="ISO8601", errors="coerce")
        return (distinct if ":" in code else distinct.normalize()) == day
    if kind_of(distinct) == "category":
        ranges = number_ranges(code) or []
        if (named := distinct == code).any() or not any(low < high or len(ranges) > 1 for low, high in ranges):
            return named
        distinct = pd.to_numeric(distinct, errors="coerce")
    values = distinct.to_numpy(dtype=float)
    ranges = _code_ranges(code, among_fractions=bool((values % 1 > 0).any()))
    return np.any([(low <= values) & (values <= high) for low, high in ranges], axis=0)


@lru_cache
def _code_ranges(code: str, among_fractions: bool) -> list[tuple[float, float]]:
    """One comma may group thousands, as in 9,999, or be a decimal mark."""
    one = parse_numbers(pa.array([code], pa.string())).read("point")[0]
    is_one = re.fullmatch(r"-?\d{1,2},\d{3}", code) or (among_fractions and one % 1 > 0)
    return (None if is_one else number_ranges(code)) or [(one, one)]
