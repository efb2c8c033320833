"""Changes to a table that are saved, and replayed when a newer file replaces the old."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
from msgspec import Struct
from msgspec.structs import replace

from pathmc_core.data.categories import as_labels, cells_of, to_category
from pathmc_core.data.convert import convert
from pathmc_core.data.formula import Formula
from pathmc_core.data.levels import scale_ranks
from pathmc_core.data.limits import check_shape
from pathmc_core.data.numbers import parse_numbers, tidy_numbers
from pathmc_core.data.options import AmbiguousFileError, DateOrder, DecimalMark, Kind, ReadOptions
from pathmc_core.data.table import Table, counted, kind_of
from pathmc_core.errors import DataError, PathError, listed, unknown

# The changed table, and a few words on what happened to it.
Outcome = tuple[pd.DataFrame, str]


class StepError(DataError):
    """A step does not fit the table. `position` counts from 0."""

    def __init__(self, message: str, position: int) -> None:
        super().__init__(message, position)
        self.position = position

    def __str__(self) -> str:
        return self.args[0]


class _Step(Struct, frozen=True, tag_field="step"):
    """Each step has `describe()`, a sentence, and `apply(frame)`, which never alters the frame given."""


class SetType(_Step, frozen=True, tag="set_type"):
    column: str
    kind: Kind
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None

    def describe(self) -> str:
        return f"Treat {self.column} as {'categories' if self.kind == 'category' else self.kind + 's'}."

    def apply(self, frame: pd.DataFrame) -> Outcome:
        options = ReadOptions(decimal=self.decimal, date_order=self.date_order)
        try:
            values, remarks = convert(_column(frame, self.column), self.kind, options, frame)
        except AmbiguousFileError as error:
            raise DataError(f"{error.question} Give the decimal mark or the date order with the step.") from error
        return _with(frame, self.column, values), "; ".join(remarks)


class SetReference(_Step, frozen=True, tag="set_reference"):
    column: str
    level: str

    def describe(self) -> str:
        return f"Compare the levels of {self.column} with '{self.level}'."

    def apply(self, frame: pd.DataFrame) -> Outcome:
        return _with(frame, self.column, _moved(_column(frame, self.column), self.level, last=False)), ""


class SetEvent(_Step, frozen=True, tag="set_event"):
    column: str
    level: str

    def describe(self) -> str:
        return f"Count '{self.level}' as the event in {self.column}."

    def apply(self, frame: pd.DataFrame) -> Outcome:
        labels = _moved(_column(frame, self.column), self.level, last=True)
        if len(used := labels.remove_unused_categories().categories) > 2:
            raise DataError(f"An event is one of two levels, but {self.column} has {listed(used)}. Merge them first.")
        return _with(frame, self.column, labels), ""


class OrderLevels(_Step, frozen=True, tag="order_levels"):
    column: str
    levels: tuple[str, ...]

    def describe(self) -> str:
        return f"Order the levels of {self.column}: {listed(self.levels, 12)}."

    def apply(self, frame: pd.DataFrame) -> Outcome:
        labels = as_labels(_column(frame, self.column)).remove_unused_categories()
        if len(unplaced := labels.categories.difference(self.levels, sort=False)):
            raise DataError(f"The order has no place for {listed(map(repr, unplaced))}. Give every level.")
        return _with(frame, self.column, labels.set_categories(list(dict.fromkeys(self.levels)), ordered=True)), ""


class MissingCodes(_Step, frozen=True, tag="missing_codes"):
    """With no `columns`, in every column."""

    columns: tuple[str, ...]
    codes: tuple[str, ...]

    def describe(self) -> str:
        return f"Treat {listed(self.codes)} as missing in {listed(self.columns) or 'every column'}."

    def apply(self, frame: pd.DataFrame) -> Outcome:
        codes, cells = [code.strip() for code in self.codes], 0
        numbers = parse_numbers(pa.array(codes, pa.string())).read("point")
        for name in self.columns or frame.columns:
            series = _column(frame, name)
            if kind_of(series) == "number":
                values = tidy_numbers(series.mask(series.isin(numbers)).to_numpy())
            elif kind_of(series) == "date":
                values = series.mask(series.isin(pd.to_datetime(codes, format="ISO8601", errors="coerce")))
            else:
                values = _relabelled(as_labels(series), dict.fromkeys(codes, ""))
            cells += int(pd.isna(values).sum() - series.isna().sum())
            frame = _with(frame, name, values)
        return frame, f"{counted(cells, 'cell')} made blank"


class FilterRows(_Step, frozen=True, tag="filter_rows"):
    condition: str

    def describe(self) -> str:
        return f"Keep the rows where {self.condition}."

    def apply(self, frame: pd.DataFrame) -> Outcome:
        holds = Formula(frame).column(self.condition)
        if kind_of(holds) != "number" or not holds.dropna().isin((0, 1)).all():
            raise DataError('This is not a condition. Write a comparison, such as age >= 18 or region == "North".')
        if not (holds == 1).any():
            raise DataError("No row meets the condition, so nothing would be left.")
        kept = frame[holds == 1].reset_index(drop=True)
        for name in kept.select_dtypes("category"):
            if not kept[name].cat.ordered:
                kept[name] = kept[name].cat.remove_unused_categories()
        blanks = f", {holds.isna().sum():,} of them for a blank" * bool(holds.hasnans)
        return kept, f"{counted(len(frame) - len(kept), 'row')} left out{blanks}"


class Recode(_Step, frozen=True, tag="recode"):
    """Old values to new ones: several to one merges them, and "" makes a blank. `into` names a new column."""

    column: str
    mapping: dict[str, str]
    into: str | None = None

    def describe(self) -> str:
        changes = (f"'{old}' to {repr(new) if new else 'blank'}" for old, new in self.mapping.items())
        return f"In {self.column}, change {listed(changes)}{f', as the new column {self.into}' if self.into else ''}."

    def apply(self, frame: pd.DataFrame) -> Outcome:
        labels = as_labels(_column(frame, self.column))
        if not labels.categories.isin(self.mapping).any():
            raise DataError(unknown(f"{self.column} level", next(iter(self.mapping), ""), labels.categories[:1000]))
        values = _relabelled(labels, self.mapping)
        # Answers recoded to scores are numbers; codes such as 007 are not.
        if values.categories.str.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?(e[-+]\d\d)?").all():
            values = tidy_numbers(np.append(values.categories.astype(float), np.nan)[values.codes])
        name = _new_name(frame, self.into) if self.into else self.column
        return _with(frame, name, values), f"{counted(int(labels.isin(list(self.mapping)).sum()), 'cell')} changed"


class AddColumn(_Step, frozen=True, tag="add_column"):
    name: str
    formula: str
    # Lets mean, sum, min and max use the values that a row has, where otherwise one blank makes the result blank.
    skip_blanks: bool = False

    def describe(self) -> str:
        return f"Add {self.name} = {self.formula}{', skipping blanks' * self.skip_blanks}."

    def apply(self, frame: pd.DataFrame) -> Outcome:
        name = _new_name(frame, self.name)
        values = Formula(frame, self.skip_blanks).column(self.formula)
        return _with(frame, name, values), f"blank in {counted(int(values.isna().sum()), 'row')}" * values.hasnans


Step = SetType | SetReference | SetEvent | OrderLevels | MissingCodes | FilterRows | Recode | AddColumn


def apply_steps(table: Table, steps: Iterable[Step]) -> Table:
    """The table after the steps, with a sentence for each in `receipt.steps`."""
    frame, sentences = table.frame, list(table.receipt.steps)
    for position, step in enumerate(steps):
        try:
            frame, effect = step.apply(frame)
        except PathError as error:
            message = f"Step {position + 1} ({step.describe()[:-1]}) does not fit the data. {error}"
            raise StepError(message, position) from error
        sentences.append(f"{step.describe()[:-1]} ({effect})." if effect else step.describe())
    return Table(frame, replace(table.receipt, steps=tuple(sentences)))


def _column(frame: pd.DataFrame, name: str) -> pd.Series:
    if name not in frame.columns:
        raise DataError(unknown("column", name, frame.columns))
    return frame[name]


def _new_name(frame: pd.DataFrame, name: str) -> str:
    name = " ".join(name.split())
    if not name or name in frame.columns:
        raise DataError(f"There is a column '{name}' already. Choose another name." if name else "Name the new column.")
    check_shape(len(frame), frame.shape[1] + 1)
    return name


def _with(frame: pd.DataFrame, name: str, values: object) -> pd.DataFrame:
    changed = frame.copy(deep=False)
    changed[name] = values
    return changed


def _moved(series: pd.Series, level: str, last: bool) -> pd.Categorical:
    labels = as_labels(series)
    levels = labels.categories.tolist()
    if level not in levels:
        raise DataError(unknown(f"{series.name} level", level, levels[:1000]))
    others = [other for other in levels if other != level]
    order = [*others, level] if last else [level, *others]
    return labels.reorder_categories(order, ordered=labels.ordered and order == levels)


def _relabelled(labels: pd.Categorical, mapping: dict[str, str]) -> pd.Categorical:
    """Levels keep their places, unless the new labels form a known scale and the old ones did not."""
    names: Sequence[str] = [mapping.get(level, level).strip() for level in labels.categories]
    levels = pd.Index(list(dict.fromkeys(filter(None, names))), dtype="str")
    codes = np.append(levels.get_indexer(names), -1)[labels.codes]
    result = pd.Categorical.from_codes(codes, levels, ordered=labels.ordered and len(levels) > 2)
    same_scale = scale_ranks(labels.categories.tolist()) and levels.isin(labels.categories).all()
    if scale_ranks(levels.tolist()) and not same_scale:
        return to_category(cells_of(pd.Series(result)))[0]
    return result
