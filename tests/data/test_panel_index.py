import datetime

import numpy as np
import pandas as pd
import pytest

from pathmc_core.data.levels import ordered_levels
from pathmc_core.data.panel import index_panel
from pathmc_core.errors import DataError


def dates(*days):
    return pd.to_datetime(list(days))


@pytest.mark.parametrize(
    ("times", "periods"),
    [
        ([3, 1, 2, 5], [2, 0, 1, 4]),
        ([1990, 1995, 2005], [0, 1, 3]),
        ([2020.0, 2020.25, 2020.75], [0, 1, 3]),
        ([2020.0, 2020.083, 2020.25], [0, 1, 3]),
        ([202411, 202412, 202502], [0, 1, 3]),
        ([202451, 202452, 202502], [0, 1, 3]),
        ([20240131, 20240229, 20240430], [0, 1, 3]),
        (dates("2024-01-05", "2024-01-06", "2024-01-08"), [0, 1, 3]),
        (dates("2024-01-04", "2024-01-05", "2024-01-08", "2024-01-10"), [0, 1, 2, 4]),
        (dates("2024-01-01", "2024-01-08", "2024-01-22"), [0, 1, 3]),
        (dates("2024-03-15", "2024-03-22", "2024-03-28", "2024-04-05", "2024-04-19"), [0, 1, 2, 3, 5]),
        (dates("2024-01-03", "2024-01-31", "2024-02-28"), [0, 1, 2]),
        (dates("2024-01-31", "2024-02-29", "2024-04-30"), [0, 1, 3]),
        (dates("2024-02-29", "2024-03-29", "2024-04-30", "2024-06-28"), [0, 1, 2, 4]),
        (dates("2023-10-01", "2024-01-01", "2024-07-01"), [0, 1, 3]),
        (dates("2020-12-31", "2021-12-31", "2023-12-31"), [0, 1, 3]),
        (dates("2024-01-01 01:00", "2024-01-01 02:00", "2024-01-01 04:00"), [0, 1, 3]),
        (dates("2024-03-30", "2024-03-31", "2024-04-02").tz_localize("Europe/Paris"), [0, 1, 3]),
        ([datetime.date(2024, month, 1) for month in (1, 2, 4)], [0, 1, 3]),
        (pd.PeriodIndex(["2023Q4", "2024Q1", "2024Q3"], freq="Q"), [0, 1, 3]),
        (["2024-01-01", "2024-02-01", "2024-04-01"], [0, 1, 3]),
        (["2023-Q4", "2024-Q1", "2024-Q3"], [0, 1, 3]),
        (["Q4 2023", "Q1 2024", "Q3 2024"], [0, 1, 3]),
        (["2023-12", "2024-01", "2024-03"], [0, 1, 3]),
        (["2020-W52", "2020-W53", "2021-W02"], [0, 1, 3]),
        (["Dec-23", "Jan-24", "Mar-24"], [0, 1, 3]),
        (["2010/11", "2011/12", "2013/14"], [0, 1, 3]),
        (pd.Categorical(["week 9", "week 10", "week 12"]), [0, 1, 3]),
        (["post", "pre"], [1, 0]),
        (pd.Categorical(["sow", "reap"], ["plan", "sow", "grow", "reap"], ordered=True), [0, 2]),
    ],
)
def test_time_advances_by_its_regular_step(times, periods):
    index = index_panel(pd.DataFrame({"t": times}), None, "t")
    assert index.period.tolist() == periods
    assert len(index.period_labels) == max(periods) + 1
    assert index.period_labels.is_unique


def test_gaps_get_labels_like_their_neighbours():
    def labels(times):
        return index_panel(pd.DataFrame({"t": times}), None, "t").period_labels.tolist()

    assert labels(dates("2024-01-31", "2024-03-31", "2024-04-30"))[1] == pd.Timestamp("2024-02-29")
    assert labels(["2023-Q3", "2023-Q4", "2024-Q2"])[2] == "2024-Q1"
    assert labels(["week 1", "week 2", "week 4"])[2] == "week 3"


def test_earlier_matches_a_lookup_on_shuffled_rows_with_gaps_and_blanks():
    frame = pd.DataFrame([(u, t) for u in "abcd" for t in range(2000, 2020, 2)], columns=["u", "t"])
    frame = frame.sample(frac=0.7, random_state=0).astype({"t": float})
    frame.iloc[0, 0], frame.iloc[1, 1] = None, np.nan
    index = index_panel(frame, "u", "t")
    rows = list(zip(frame.u, frame.t, strict=True))
    position = {row: i for i, row in enumerate(rows) if i > 1}
    for k in (0, 1, 3, -1):
        assert index.earlier(k).tolist() == [position.get((u, t - 2 * k), -1) for u, t in rows]
    assert index.unit[:2].tolist() == index.period[:2].tolist() == [-1, -1]
    assert index.unit_labels[index.unit[2:]].tolist() == frame.u[2:].tolist()


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["sow", "reap"], "Order the levels"),
        (["Dec", "Jan"], "not evident"),
        ([7, 7], "more than one row for shop a at t 7"),
        (dates("2024-01-01 01:00:01", "2024-01-01 09:13:14", "2024-05-01 00:00:00"), "no regular step"),
    ],
)
def test_refusals_name_the_cause(times, message):
    with pytest.raises(DataError, match=message):
        index_panel(pd.DataFrame({"shop": "a", "t": times}), "shop", "t")


@pytest.mark.parametrize(
    "levels",
    [
        ["No", "Yes"],
        ["FALSE", "TRUE"],
        ["control", "A", "B"],
        ["placebo", "drug"],
        ["not converted", "converted"],
        ["stayed", "churned"],
        ["low", "medium", "high"],
        ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Somewhat agree", "Agree", "Strongly agree"],
        ["Jan", "Feb", "Mar", "Apr"],
        ["week 2", "Week 9", "week 10"],
        ["under 18", "18-24", "25-34", "over 65"],
        ["0.25 mg", "0.5 mg", "2 mg", "10 mg"],
        ["-2", "-1", "3", "10"],
        [1, 2, 10],
        [False, True],
    ],
)
def test_levels_come_in_their_natural_order(levels):
    assert ordered_levels([*reversed(levels), None, levels[0]]) == levels


def test_a_categorical_keeps_its_order_without_unused_levels():
    assert ordered_levels(pd.Categorical(["no", "yes"], ["yes", "maybe", "no"])) == ["yes", "no"]
