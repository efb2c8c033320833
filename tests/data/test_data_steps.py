import msgspec
import numpy as np
import pandas as pd
import pytest

from pathmc_core.data.read import read_table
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
    StepError,
    apply_steps,
)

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


def test_a_scale_is_ordered_once_dont_know_is_missing():
    table = read_table(b"k,q\n1,Agree\n2,Don't know\n3,Disagree\n4,Neutral\n")
    answers = apply_steps(table, [MissingCodes((), ("Don't know",))]).frame.q
    assert (answers.cat.ordered, answers.cat.codes.tolist()) == (True, [2, -1, 0, 1])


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
        (SetReference("region", "West"), "no region level 'West'"),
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
        (Recode("region", {"West": "W"}), "no region level"),
    ],
)
def test_a_step_that_does_not_fit_is_named(step, message):
    with pytest.raises(StepError, match=rf"Step 2 \(.*{message}") as raised:
        after(AddColumn("one", "1"), step)
    assert raised.value.position == 1
