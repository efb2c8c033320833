import msgspec
import numpy as np
import pandas as pd
import pytest

from pathmc_core.data.kinds import column_kind
from pathmc_core.data.panel import index_panel
from pathmc_core.data.read import read_table
from pathmc_core.data.steps import (
    FillPeriods,
    Join,
    Lengthen,
    SetKind,
    Step,
    StepError,
    Summarise,
    Widen,
    apply_steps,
)
from pathmc_core.data.table import Table

NAN = np.nan


def table(source):
    return Table(source) if isinstance(source, pd.DataFrame) else read_table(source.replace(" | ", "\n").encode())


def done(source, *steps, other=None):
    saved = msgspec.json.decode(msgspec.json.encode(steps), type=tuple[Step, ...])
    return apply_steps(table(source), saved, lambda _: table(other))


def csv(frame):
    return " | ".join(frame.to_csv(index=False, float_format="%g").splitlines())


@pytest.mark.parametrize(
    ("wide", "step", "long"),
    [
        (
            "id,score_pre,score_post,mood_pre,mood_post | 1,3,4,5,6 | 2,7,,9,10 | 3,1,1,1,1",
            Lengthen(("id",), all_but=True),
            "id,period,score,mood | 1,pre,3,5 | 1,post,4,6 | 2,pre,7,9 | 2,post,,10 | 3,pre,1,1 | 3,post,1,1",
        ),
        (
            "arm,pre_a,post_a,pre_b,post_b | x,1,2,3,4 | x,5,6,7,8",
            Lengthen(("pre_a", "post_a", "pre_b", "post_b")),
            "row_id,arm,period,a,b | 1,x,pre,1,3 | 1,x,post,2,4 | 2,x,pre,5,7 | 2,x,post,6,8",
        ),
        (
            "shop,sales 2023,sales 2024 | A,1,2 | B,3,4",
            Lengthen(("shop",), "year", "sold", all_but=True),
            "shop,year,sold | A,2023,1 | A,2024,2 | B,2023,3 | B,2024,4",
        ),
        (
            "shop,Jan 2024,Feb 2024 | A,1,2 | B,3,4",
            Lengthen(("shop",), "month", "sold", all_but=True),
            "shop,month,sold | A,2024-01-01,1 | A,2024-02-01,2 | B,2024-01-01,3 | B,2024-02-01,4",
        ),
        (
            "who,q1,q2 | A,Agree,Neutral | B,Strongly agree,",
            Lengthen(("q1", "q2"), "item"),
            "who,item,q | A,1,Agree | A,2,Neutral | B,1,Strongly agree | B,2,",
        ),
    ],
)
def test_columns_are_stacked_into_rows(wide, step, long):
    assert csv(done(wide, step).frame) == long


def test_widening_agrees_with_a_pivot_and_stacking_undoes_it():
    rng = np.random.default_rng(0)
    long = pd.DataFrame({"store": np.repeat([1, 2, 3, 4], 3), "year": [2021, 2022, 2023] * 4, "y": rng.normal(size=12)})
    long = long.assign(size=long.store * 10, noise=rng.normal(size=12))
    widened = done(long.drop(index=4), Widen(("store",), "year", ("y",)))
    np.testing.assert_array_equal(widened.frame.iloc[:, 2:], long.drop(index=4).pivot(index="store", columns="year").y)
    assert "left out, as varying within a row: noise" in widened.receipt.steps[0]
    back = done(widened.frame, Lengthen(("store", "size"), "year", all_but=True)).frame
    expected = long.assign(y=long.y.mask(long.index == 4))[["store", "size", "year", "y"]]
    pd.testing.assert_frame_equal(back, expected)


@pytest.mark.parametrize(("keep", "how"), [("these", "left"), ("matched", "inner"), ("all", "outer")])
@pytest.mark.parametrize("swap", [False, True])
def test_a_join_agrees_with_a_merge(keep, how, swap):
    rng = np.random.default_rng(1)
    many = pd.DataFrame({"a": rng.integers(0, 6, 60), "b": rng.choice(list("pqr"), 60), "x": np.arange(60)})
    one = pd.DataFrame({"a": np.repeat(range(2, 9), 3), "b": list("qrs") * 7, "x": np.arange(21.0) / 2}).sample(
        frac=1, random_state=0
    )
    left, right = (csv(frame) for frame in ((one, many) if swap else (many, one)))
    joined = done(left, Join("f", ("a", "b"), keep=keep), other=right).frame
    merged = table(left).frame.merge(table(right).frame, how, ["a", "b"], suffixes=("", "_2"))
    assert sorted(csv(joined).split(" | ")) == sorted(csv(merged).split(" | "))


def test_a_join_reports_unmatched_keys_and_matches_numbers_however_they_are_written():
    step = Join("stores.csv", ("store",), ("Store no",))
    joined = done("store,y | 7,1 | 12,2 | ,3 | 30,4", step, other="Store no,size | 007,70 | 012,120 | ,5 | 044,1")
    assert csv(joined.frame) == "store,y,size | 7,1,70 | 12,2,120 | ,3, | 30,4,"
    assert joined.receipt.steps[0].endswith(
        "(2 of 4 rows matched; no match for blank and 30; only in stores.csv: blank and 044)."
    )


def test_files_from_before_and_after_become_a_panel():
    steps = Join("post", ("id",), keep="all", suffixes=("_pre", "_post")), Lengthen(("y_pre", "y_post"))
    frame = done("id,y | 1,5 | 2,6", *steps, other="id,y | 3,9 | 2,8").frame
    assert csv(frame) == "id,period,y | 1,pre,5 | 1,post, | 2,pre,6 | 2,post,8 | 3,pre, | 3,post,9"
    assert index_panel(frame, "id", "period").period.tolist() == [0, 1] * 3


def test_groups_are_summarised_and_keep_what_they_share():
    rows = (
        "team,day,region,spent,view,note | 2,2024-05-01,N,,Agree,a | 1,2023-02-01,S,4,Neutral,b"
        " | 1,2023-09-09,,8,Strongly agree,c | 1,2024-01-01,S,1,Agree,d | ,2024-03-03,N,2,Agree,e"
    )
    statistics = (("spent", "sum"), ("spent", "mean"), ("spent", "count"), ("view", "mean"))
    result = done(rows, SetKind(("team",), "code"), Summarise(("team", "day"), statistics, period="year"))
    assert csv(result.frame) == (
        "team,day,region,spent_sum,spent_mean,spent_count,view_mean,rows | 1,2023-01-01,S,12,6,2,4,2"
        " | 1,2024-01-01,S,1,1,1,4,1 | 2,2024-01-01,N,,,0,4,1 | ,2024-01-01,N,2,2,1,4,1"
    )
    assert "1 with a blank team or day are grouped apart; left out, as varying within a group: note" in str(
        result.receipt
    )
    assert column_kind(result.frame.team) == "code"


WEEKS = (
    "shop,week,area,index,sales,price,stock,y | B,2024-12-23,S,2,5,1,1,1 | A,2024-12-16,N,1,1,10,0,2"
    " | A,2025-01-06,N,3,4,20,9,3 | B,2025-01-06,S,3,6,2,5,4 | B,,S,9,9,9,9,9"
)


def test_a_holiday_week_is_filled_in():
    frame = done(WEEKS, FillPeriods("week", "shop", ("sales",), ("price",), ("stock",))).frame
    assert csv(frame) == (
        "shop,week,area,index,sales,price,stock,y | A,2024-12-16,N,1,1,10,0,2 | A,2024-12-23,N,2,0,10,3,"
        " | A,2024-12-30,N,,0,10,6, | A,2025-01-06,N,3,4,20,9,3 | B,2024-12-23,S,2,5,1,1,1"
        " | B,2024-12-30,S,,0,1,3, | B,2025-01-06,S,3,6,2,5,4 | B,,S,9,9,9,9,9"
    )
    assert len(done(WEEKS, FillPeriods("week", "shop", whole_span=True)).frame) == 9
    marked = done("t,promo | 1,yes | 2, | 3,yes | 5,", FillPeriods("t")).frame
    assert csv(marked) == "t,promo | 1,yes | 2, | 3,yes | 4, | 5,"


@pytest.mark.parametrize(
    "times", ["2021 2022 2024", "202411 202412 202502", "2024-Q3 2024-Q4 2025-Q2", "Q3-24 Q4-24 Q2-25"]
)
def test_filled_periods_are_a_calendar_with_no_gap(times):
    rows = " | ".join(["t,y", *(f"{time},{y}" for y, time in enumerate(times.split()))])
    filled = done(rows, FillPeriods("t"), FillPeriods("t"))
    np.testing.assert_array_equal(filled.frame.y, [0, 1, NAN, 2])
    assert index_panel(filled.frame, None, "t").period.tolist() == [0, 1, 2, 3]
    assert "none is missing" in filled.receipt.steps[1]


IDS = pd.DataFrame({"id": np.arange(100_000), "same": 1, "t": np.arange(100_000) % 5000, "y": 0.5})


@pytest.mark.parametrize(
    ("source", "step", "message"),
    [
        (IDS, Join("f", ("same",)), "Both tables have several rows for 1"),
        (IDS, Join("f", ("y",), ("id",), "matched"), "No row has a match"),
        (IDS, Join("f", ("id",), ("idd",)), "In f: .* Did you mean 'id'"),
        (IDS, Widen(("t",), "id", ("y",)), "100,001 columns"),
        (IDS, Widen(("t",), "same", ("y",)), "more than one row for 0 / 1"),
        (IDS, FillPeriods("t", "id", whole_span=True), "500,000,000 rows"),
        ("day,y | 1524-01-01,1 | 2024-01-01,2 | 2024-01-02,3", FillPeriods("day"), "no regular step"),
        (pd.DataFrame(np.zeros((100_000, 51), np.int8)).add_prefix("x"), Lengthen((), all_but=True), "5,100,000 rows"),
        ("a,b,c | 1,x,2 | 2,y,3", Lengthen(("b", "c"), values="v"), "b holds text"),
        ("a,b,c | 1,1,2 | 2,1,3", Lengthen(("b", "c")), "Name the one column"),
        ("a,b,c | 1,1,2 | 2,1,3", Lengthen(("b", "c"), "a", "v"), "column 'a' already"),
        ("a,b | 1,x | 2,y | 2,z", Summarise(("a",), (("b", "mean"),)), "b is text"),
    ],
)
def test_what_cannot_be_done_or_would_be_too_large_is_refused(source, step, message):
    with pytest.raises(StepError, match=message):
        done(source, step, other=IDS)


def test_a_join_that_matches_nothing_says_so():
    joined = done("week,y | 6,1 | 7,4", Join("f", ("week",)), other="week,holiday | 1,1 | 52,1")
    assert csv(joined.frame) == "week,y,holiday | 6,1, | 7,4,"
    assert "0 of 2 rows matched" in joined.receipt.steps[0]
