"""A form for each kind of step. Each returns its step, or None until it is filled in."""

from collections.abc import Callable
from functools import partial
from typing import get_args

import pandas as pd
import streamlit as st

from pathmc_core.data.categories import as_labels
from pathmc_core.data.options import DecimalMark, Kind
from pathmc_core.data.steps import (
    AddColumn,
    FilterRows,
    MissingCodes,
    OrderLevels,
    Recode,
    SetEvent,
    SetReference,
    SetType,
    Step,
)
from pathmc_core.data.table import DATE_ORDERS, kind_of
from pathmc_core.present.escape import escape_markdown
from pathmc_core.spec.operators import FUNCTIONS
from pathmc_core.spec.tokens import quote_name, value_text

_MOST_LEVELS = 1_000
_COMPARISONS = {"==": "is", "!=": "is not", ">=": "is at least", "<=": "is at most", ">": "is above", "<": "is below"}
_NAMES_HELP = "Put text in quotes, and a name with spaces between backticks: `` `Ad spend` ``."


def _column(frame: pd.DataFrame) -> str:
    return st.selectbox("Column", sorted(frame.columns, key=lambda name: kind_of(frame[name]) != "category"))


def _levels(series: pd.Series) -> list[str]:
    return (
        as_labels(series.drop_duplicates().head(_MOST_LEVELS))
        .remove_unused_categories()
        .categories[:_MOST_LEVELS]
        .tolist()
    )


def _set_type(frame: pd.DataFrame) -> Step | None:
    with st.container(horizontal=True):
        column = st.selectbox("Column", frame.columns)
        now = kind_of(frame[column])
        kind = st.selectbox("Type", [kind for kind in get_args(Kind) if kind != now])
        decimal = order = None
        if (now, kind) == ("category", "number"):
            decimal = st.selectbox("Decimal mark", get_args(DecimalMark), None, placeholder="automatic")
        if (now, kind) == ("category", "date"):
            order = st.selectbox("Order", list(DATE_ORDERS), None, DATE_ORDERS.__getitem__, placeholder="automatic")
    return SetType(column, kind, decimal, order)  # type: ignore[arg-type]


def _one_level(step: type[SetReference | SetEvent], label: str, frame: pd.DataFrame) -> Step | None:
    with st.container(horizontal=True):
        column = _column(frame)
        level = st.selectbox(label, _levels(frame[column]))
    return None if level is None else step(column, level)


def _order_levels(frame: pd.DataFrame) -> Step | None:
    column = _column(frame)
    levels = st.multiselect("Pick every level, from lowest or earliest to highest or latest", _levels(frame[column]))
    return OrderLevels(column, tuple(levels)) if levels else None


def _missing_codes(frame: pd.DataFrame) -> Step | None:
    columns = st.multiselect("Columns", frame.columns, placeholder="All columns")
    typed = st.text_input("Codes that mean 'no answer', with semicolons between them", placeholder="-99; Don't know")
    codes = tuple(filter(None, map(str.strip, typed.split(";"))))
    return MissingCodes(tuple(columns), codes) if codes else None


def _filter_by_value(frame: pd.DataFrame) -> Step | None:
    with st.container(horizontal=True):
        series = frame[st.selectbox("Keep rows where", frame.columns)]
        name, kind = quote_name(series.name), kind_of(series)
        signs = list(_COMPARISONS)[: 2 if kind == "category" else None]
        sign = st.selectbox("Comparison", signs, format_func=_COMPARISONS.__getitem__)
        values: list[str] | list[float]
        if kind == "category":
            values = st.multiselect("Values", _levels(series))
        elif kind == "date":
            day = st.date_input("Date", None, series.dropna().min() if series.count() else None, "2500-01-01")
            values = [str(day)] if day else []
        else:
            number = st.number_input("Value", value=None, format="%g")
            values = [] if number is None else [number]
    parts = [f"{name} {sign} {value_text(value)}" for value in values]
    return FilterRows((" or " if sign == "==" else " and ").join(parts)) if parts else None


def _filter_by_formula(_: pd.DataFrame) -> Step | None:
    condition = st.text_input("Keep rows where", placeholder='age >= 18 and region != "North"').strip()
    st.caption(_NAMES_HELP)
    return FilterRows(condition) if condition else None


def _recode(frame: pd.DataFrame) -> Step | None:
    with st.container(horizontal=True):
        column = _column(frame)
        old = st.multiselect("Change these values", _levels(frame[column]))
        into = st.text_input("Save as a new column", placeholder="optional").strip()
    mapping = {value: st.text_input(escape_markdown(f"{value} becomes"), width=300).strip() for value in old}
    st.caption("Give several values the same new value to merge them.")
    return Recode(column, mapping, into or None) if mapping and all(mapping.values()) else None


def _add_column(_: pd.DataFrame) -> Step | None:
    left, right = st.columns([1, 3])
    name = left.text_input("Name of the new column").strip()
    formula = right.text_input(
        "Formula", placeholder='mean(q1, q2, q3)  or  where(age >= 65, "older", "younger")'
    ).strip()
    st.caption(f"Use + - * / ^, comparisons, and, or, not and {', '.join(FUNCTIONS)}. {_NAMES_HELP}")
    skip = st.checkbox("In mean, sum, min and max, skip blanks", help="Otherwise one blank makes the result blank.")
    return AddColumn(name, formula, skip) if name and formula else None


FORMS: dict[str, Callable[[pd.DataFrame], Step | None]] = {
    "Add a column from a formula": _add_column,
    "Keep only some rows": _filter_by_value,
    "Keep rows by a formula": _filter_by_formula,
    "Declare codes missing": _missing_codes,
    "Recode or merge answers": _recode,
    "Set a column's type": _set_type,
    "Set the reference level": partial(_one_level, SetReference, "Compare other levels with"),
    "Set the event level": partial(_one_level, SetEvent, "The level that counts as the event"),
    "Order the levels": _order_levels,
}
