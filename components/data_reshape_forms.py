"""Forms for the steps that change what a row is."""

from typing import get_args

import pandas as pd
import streamlit as st

from components import session
from components.data_fields import one, several, text
from pathmc_core.data.fill import FillPeriods
from pathmc_core.data.reshape import Lengthen, Widen
from pathmc_core.data.summarise import Period, Statistic, Summarise
from pathmc_core.data.table import kind_of
from pathmc_core.errors import listed
from pathmc_core.model.recipe import Panel
from pathmc_core.present.escape import escape_markdown

_STATISTICS: dict[Statistic, str] = {
    "mean": "Average",
    "sum": "Total",
    "median": "Median",
    "min": "Smallest",
    "max": "Largest",
    "sd": "Standard deviation",
    "count": "Number of values",
    "distinct": "Number of different values",
    "first": "First value",
    "last": "Last value",
}


def lengthen(frame: pd.DataFrame, start: Lengthen | None) -> Lengthen | None:
    start = start or Lengthen(())
    ways = {
        False: "Stack the columns that I choose",
        True: "Stack all other columns, also those that a newer file adds",
    }
    all_but = one("Which columns?", ways, start.all_but)
    columns = several("Columns to keep as they are" if all_but else "Columns to stack", frame.columns, start.columns)
    with st.container(horizontal=True):
        names = text("Column for their names", start.names)
        values = text("Column for their values", start.values, placeholder="From the names, as score in score_pre")
    step = Lengthen(columns, names, values or None, all_but)
    if len(stacked := [name for name in frame.columns if (name in columns) != all_but]) > 1 and columns:
        with session.showing_errors():
            measures, occasions = (dict.fromkeys(part) for part in zip(*step.layout(stacked), strict=True))
            st.caption(escape_markdown(f"This gives {listed(measures)}, in rows for {listed(occasions)}."))
    return step if columns and names else None


def widen(frame: pd.DataFrame, start: Widen | None) -> Widen | None:
    start = start or Widen((), "", ())
    keys = several("One row for each", frame.columns, start.keys)
    names = one("One column for each", frame.columns, start.names, placeholder="Choose a column, such as the period")
    values = several("Filled with", frame.columns, start.values)
    return Widen(keys, names, values) if keys and names and values else None


def summarise(frame: pd.DataFrame, start: Summarise | None) -> Summarise | None:
    start = start or Summarise(())
    period = None
    with st.container(horizontal=True):
        by = several("One row for each", frame.columns, start.by)
        if any(kind_of(frame[name]) == "date" for name in by):
            period = one("With dates grouped by", get_args(Period), start.period, placeholder="Exact value")
    used = [statistic for _, statistic in start.statistics] or ["mean"]
    wanted = st.multiselect("Work out", _STATISTICS, list(dict.fromkeys(used)), _STATISTICS.__getitem__)
    statistics = tuple(
        (name, statistic)
        for statistic in wanted
        for name in several(
            f"{_STATISTICS[statistic]} of", frame.columns, [name for name, how in start.statistics if how == statistic]
        )
    )
    count = text("Column for the number of rows", start.count, width=300)
    st.caption("Columns that have one value in each group are kept as they are.")
    return Summarise(by, statistics, count, period) if by and count else None


def fill_periods(frame: pd.DataFrame, start: FillPeriods | None) -> FillPeriods | None:
    panel = session.variant().recipe.panel or Panel()
    start = start or FillPeriods(panel.time or "", panel.unit)
    with st.container(horizontal=True):
        time = one("Column of periods", frame.columns, start.time, placeholder="Choose a column")
        unit = one("For each", frame.columns, start.unit, placeholder="None: one series")
    numbers = [name for name, series in frame.items() if kind_of(series) == "number"]
    with st.container(horizontal=True):
        zero = several("In the new rows, put 0 in", numbers, start.zero)
        carry = several("Repeat the last value in", frame.columns, start.carry)
        line = several("Draw a line between neighbours in", numbers, start.interpolate)
    whole = bool(unit) and st.checkbox("Also before each one's first period and after its last", start.whole_span)
    st.caption("Other columns are left blank, unless they have one value for each unit or for each period.")
    return FillPeriods(time, unit, zero, carry, line, whole) if time else None
