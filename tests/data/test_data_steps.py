import re

import msgspec
import numpy as np
import pandas as pd
import pytest

from pathmc_core.data.number_lists import row_numbers, rows_listed
from pathmc_core.data.options import ReadOptions
from pathmc_core.data.read import read_table
from pathmc_core.data.steps import (
    AddColumn,
    FilterRows,
    MissingCodes,
    OrderLevels,
    Recode,
    SetEvent,
    SetKind,
    SetReference,
    SetType,
    Step,
    StepError,
    apply_steps,
)
from pathmc_core.errors import DataError

NAN = np.nan
SURVEY = b"""age,region,q1,q2,bought,joined,zip
30,North,Strongly disagree,Neutral,yes,2024-01-01,007
-99,South,Agree,Agree,no,2024-03-01,012
,East,Neutral,,yes,,007
50,,Disagree,Strongly agree,,2024-01-11,012
"""
TABLE = read_table(SURVEY)


def after(*steps):
    return apply_steps(TABLE, steps).frame


def levels(series):
    return series.cat.categories.tolist()


@pytest.mark.parametrize(
    ("formula", "values"),
    [
        ("age / 10", [3, -9.9, NAN, 5]),
        ("age > 40", [0, 0, NAN, 1]),
        ("age ** 0", [1, 1, NAN, 1]),
        ("log(age) / (age - 30) > 0", [NAN, NAN, NAN, 1]),
        ('region != "North"', [0, 1, 1, NAN]),
        ('age > 40 or region == "East"', [0, 0, 1, 1]),
        ('age > 40 and region == "North"', [0, 0, 0, NAN]),
        ("not age > 40", [1, 1, NAN, 0]),
        ('where(region == "East", 0, age)', [30, -99, 0, NAN]),
        ("mean(q1, q2)", [2, 4, NAN, 3.5]),
        ('q1 >= "Neutral"', [0, 1, 1, 0]),
        ("bought * 2", [2, 0, 2, NAN]),
        ("bought == 1", [1, 0, 1, NAN]),
        ('zip == "007"', [1, 0, 1, 0]),
        ('joined > "2024-01-05"', [0, 1, NAN, 1]),
        ('joined - "2024-01-01"', [0, 60, NAN, 10]),
        ("7", [7, 7, 7, 7]),
    ],
)
def test_formulas_carry_blanks_through(formula, values):
    np.testing.assert_array_equal(after(AddColumn("new", formula)).new, values)


def test_a_mean_can_skip_blanks():
    assert after(AddColumn("new", "mean(q1, q2)", skip_blanks=True)).new.tolist() == [2, 4, 3, 3.5]


def test_formulas_give_text_and_dates():
    frame = after(AddColumn("band", 'where(age > 40, "high", "low")'), AddColumn("due", "joined + 30"))
    assert (levels(frame.band), frame.band.cat.codes.tolist()) == (["low", "high"], [0, 0, -1, 1])
    assert (frame.due[0], frame.due[2]) == (pd.Timestamp("2024-01-31"), pd.NaT)


def test_levels_can_be_moved_and_ordered():
    frame = after(SetReference("region", "South"), SetEvent("bought", "no"), OrderLevels("zip", ("012", "009", "007")))
    assert (levels(frame.region), levels(frame.bought)) == (["South", "East", "North"], ["yes", "no"])
    assert (frame.zip.cat.ordered, frame.zip.cat.codes.tolist()) == (True, [2, 0, 2, 0])
    assert frame.bought.tolist()[:3] == ["yes", "no", "yes"]


def test_types_can_be_set():
    frame = after(SetType("zip", "number"), SetType("age", "category"), SetType("joined", "number"))
    assert (frame.zip.tolist(), levels(frame.age)) == ([7, 12, 7, 12], ["-99", "30", "50"])
    np.testing.assert_array_equal(frame.joined, [0, 60, NAN, 10])
    assert after(SetType("joined", "category"), SetType("joined", "date")).joined.equals(TABLE.frame.joined)


def test_recoding_merges_levels_and_scores_answers():
    frame = after(
        Recode("region", {"North": "yes", "East": "yes", "South": "no"}, into="cold"),
        Recode("bought", {"yes": "10", "no": "-1"}),
    )
    assert (levels(frame.cold), frame.cold.cat.codes.tolist()) == (["no", "yes"], [1, 0, 1, -1])
    np.testing.assert_array_equal(frame.bought, [10, -1, 10, NAN])


@pytest.mark.parametrize(
    ("condition", "kept"),
    [("<=", [1, 2, 3]), ("<", [1]), (">", [4]), (">=", [2, 3, 4]), ("==", [2, 3]), ("!=", [1, 4])],
)
def test_a_date_with_no_time_is_the_whole_day(condition, kept):
    table = read_table(b"k,t\n1,2024-03-29 23:59\n2,2024-03-30 00:00\n3,2024-03-30 17:45\n4,2024-03-31 00:00\n")
    assert apply_steps(table, [FilterRows(f't {condition} "2024-03-30"')]).frame.k.tolist() == kept
    assert apply_steps(table, [FilterRows('t <= "2024-03-30 12:00"')]).frame.k.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("code", "values", "left"),
    [
        ("-99, -98", "-99 -98 5", "5"),
        ("-99,-98", "-99 -98 5", "5"),
        ("-99 -98", "-99 -98.5 -98", "-98.5"),
        ("98,99", "98 99 5", "5"),
        ("31-33", "30 31 32 33 34", "30 34"),
        ("31 – 33, 40", "30 32 40", "30"),
        ("-9 to -7", "-9 -8 -6", "-6"),
        ("2024-03", "3 50 2024", "3 50 2024"),
        ("7", "007 a b", "007 a b"),
        ("9,999", "9 999 9999", "9 999"),
        ("9,5", "9 5 9.5", "9 5"),
        ("31-33", "31-33 34-36 32", "32 34-36"),
        ("-99, -98", "a -99 b c", "a b c"),
    ],
)
def test_missing_codes_may_be_lists_and_ranges(code, values, left):
    types = {"x": "category"} if re.search(r"[a-z]|\d-", values) else {}
    table = read_table("\n".join(["x", *values.split()]).encode(), options=ReadOptions(types=types))
    column = apply_steps(table, [MissingCodes((), (code,))]).frame.x.dropna()
    assert sorted(str(value).removesuffix(".0") for value in column) == sorted(left.split())


@pytest.mark.parametrize(
    ("step", "remark"),
    [
        (Recode("region", {"West": "W"}), "0 cells changed"),
        (MissingCodes((), ("-98",)), "no cell has '-98'"),
        (SetReference("region", "West"), "no row has 'West' in region"),
        (
            FilterRows('age != 0 or region != "Norht" or region == "West"'),
            "'Norht' in region, though some have 'North'",
        ),
    ],
)
def test_a_step_that_finds_nothing_to_do_says_so_and_changes_nothing(step, remark):
    table = apply_steps(TABLE, [step])
    pd.testing.assert_frame_equal(table.frame, TABLE.frame)
    assert remark in table.receipt.steps[0]


def test_rows_are_typed_as_lists_and_ranges():
    assert row_numbers("31-33, 7 9; 40 - 41") == (7, 9, 31, 32, 33, 40, 41)
    assert (rows_listed((33, 7, 31, 32)), row_numbers(" ")) == ("7, 31-33", ())
    for typed in ("last", "0-2", "2.5", "1-999999999999"):
        with pytest.raises(DataError, match="rows"):
            row_numbers(typed)


def test_a_month_with_no_event_or_an_empty_column_is_no_error():
    steps = [SetEvent("state", "left"), AddColumn("y", "state + 0"), AddColumn("rude", 'note == "rude"')]
    frame = apply_steps(read_table(b"k,state,note\n1,on hold,\n2,on hold,\n"), steps).frame
    assert (frame.y.tolist(), frame.rude.count()) == ([0, 0], 0)


def test_saved_steps_replay_and_are_listed_without_changing_the_original():
    steps = (MissingCodes(("age",), ("-99",)), FilterRows("age >= 30"), AddColumn("decades", "age / 10"))
    saved = msgspec.json.decode(msgspec.json.encode(steps), type=tuple[Step, ...])
    table = apply_steps(TABLE, saved)
    assert table.frame.decades.to_dict() == {0: 3, 1: 5}
    assert levels(table.frame.region) == ["North"]
    assert table.receipt.steps == (
        "Treat -99 as missing in age (1 cell made blank).",
        "Keep the rows where age >= 30 (2 rows left out, 2 of them for a blank).",
        "Add decades = age / 10.",
    )
    pd.testing.assert_frame_equal(TABLE.frame, read_table(SURVEY).frame)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (SetType("agee", "category"), "Did you mean 'age'"),
        (SetType("region", "number"), "cannot be read as numbers"),
        (SetReference("region", "north"), "Did you mean 'North'"),
        (SetEvent("region", "East"), "two levels"),
        (OrderLevels("region", ("North", "South")), "no place for 'East'"),
        (FilterRows('region != "north"'), "Did you mean 'North'"),
        (FilterRows('region > "East"'), "no order"),
        (FilterRows("age > 100"), "No row"),
        (FilterRows("age + 1"), "not a condition"),
        (FilterRows("joined > 2024"), "in quotes"),
        (AddColumn("age", "1"), "already"),
        (AddColumn("new", "region + 1"), "region is text"),
        (AddColumn("new", "lag(age)"), "in the model"),
        (SetKind(("region",), "amount"), "does not hold numbers"),
    ],
)
def test_a_step_that_does_not_fit_is_named(step, message):
    with pytest.raises(StepError, match=rf"Step 2 \(.*{message}") as raised:
        after(AddColumn("one", "1"), step)
    assert raised.value.position == 1
