import numpy as np
import pandas as pd
import pyreadstat
import pytest

import pathmc_core as pathmc
from pathmc_core.data.drift import with_kinds_held
from pathmc_core.data.kinds import column_kind, is_code, kind_lines
from pathmc_core.data.options import ReadOptions
from pathmc_core.data.profile import profile_column
from pathmc_core.data.read import read_table
from pathmc_core.data.steps import AddColumn, FilterRows, MissingCodes, Recode, SetKind, StepError, apply_steps
from pathmc_core.data.structure import suggest_panel
from pathmc_core.data.table import Table
from pathmc_core.designs.cases import read_cases
from pathmc_core.model.recipe import Study


@pytest.mark.parametrize("name", ["id", "store_id", "CustomerID", "state", "zip", "area code", "sid", "month_of_year"])
def test_named_whole_numbers_are_codes(name):
    assert is_code(pd.Series([1, 2, 5], name=name))
    assert not is_code(pd.Series([1, 2.5, 5], name=name))
    assert not is_code(pd.Series([0, 1, 1], name=name))


@pytest.mark.parametrize("name", ["paid", "stores", "year", "school", "lines_of_code", "store_size", "age", "x"])
def test_amounts_are_not_codes(name):
    assert not is_code(pd.Series([1, 2, 5], name=name))


def test_a_bare_name_is_no_code_over_values_that_count_or_measure():
    rng = np.random.default_rng(0)
    stays = pd.Series(rng.geometric(0.55, 4000) - 1, name="hospital")
    assert not is_code(stays)
    assert suggest_panel(stays.to_frame()) is None
    assert not is_code(pd.Series(rng.integers(4, 120, 65), name="branch"))
    assert is_code(stays.rename("hospital_id"))
    assert is_code(pd.Series(rng.integers(1, 30, 400), name="hospital"))
    assert is_code(pd.Series(rng.integers(1, 81, 4000), name="school"))
    assert not is_code(pd.Series([0, 1, *rng.binomial(17, 0.7, 4000)], name="school"))


@pytest.mark.parametrize("name", ["team", "team_size"])
@pytest.mark.parametrize(("kind", "columns"), [("code", 3), ("amount", 1)])
def test_the_page_the_model_and_the_design_follow_what_was_declared(name, kind, columns):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: np.arange(200) % 4 + 1, "t": rng.integers(0, 2, 200), "y": rng.normal(size=200)})
    frame = apply_steps(Table(frame), [SetKind((name,), kind), FilterRows("y < 9"), AddColumn("z", "y")]).frame
    assert profile_column(frame[name]).kind == kind
    assert len(pathmc.model(f"y ~ {name}", frame).built.nodes["y"].main.coefficient_names) == columns + 1
    assert read_cases(Study(treatment="t", outcome="y", confounders=(name,)), frame).covariates.shape[1] == columns
    assert pathmc.find_effect(frame, name, "y").model.built.sample.variables[name].is_category == (kind == "code")


def survey(*rows, **options):
    names = ",".join(f"q{i + 1}" for i in range(rows[0].count(",") + 1))
    lines = [f"n,{names}", *(f"{n},{row}" for n, row in enumerate(rows))]
    return read_table("\n".join(lines).encode(), options=ReadOptions(**options))


def scores(table, *steps, formula="q1 + 0"):
    return apply_steps(table, [*steps, AddColumn("score", formula)]).frame.score.fillna(0).tolist()


JANUARY = ("Agree,Agree,Agree", "Disagree,Neutral,Strongly agree", "Neutral,Agree,Agree")


def test_a_score_does_not_depend_on_what_others_answered():
    february = (*JANUARY, "Strongly disagree,Don't know,Agree")
    assert scores(survey(*JANUARY), formula="mean(q1, q2, q3)")[0] == 4
    assert scores(survey(*february), formula="mean(q1, q2, q3)") == [4, 10 / 3, 11 / 3, 0]
    assert 'q2: "Don\'t know" read as blank, being no rating (1 cell).' in survey(*february).receipt.lines()
    assert kind_lines(survey(*JANUARY).frame) == [
        "Scores of q1, q2 and q3: Strongly disagree = 1, Disagree = 2, Neutral = 3, Agree = 4 and Strongly agree = 5."
    ]
    assert scores(survey(*JANUARY, earlier_rules=True), formula="mean(q1, q2)")[0] == 3


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ("Agree; Strongly agree", [4, 5]),
        ("agree; Agree; NA; no opinion; Disagree; Neutral; Not sure", [4, 4, 0, 0, 2, 3, 0]),
        ("Not sure; Agree; Disagree", [3, 4, 2]),
        ("Somewhat agree; Strongly agree; Neither agree nor disagree", [4, 5, 3]),
        ("Somewhat disagree; Agree; Strongly agree", [3, 6, 7]),
        ("Sometimes; Often; Always", [3, 4, 5]),
        ("Good; Fair; Excellent", [3, 2, 5]),
        ("Fair; Average; Good; Poor", [3, 2, 4, 1]),
        ("Low; High; Medium", [1, 3, 2]),
        ("None; Mild; Severe", [1, 2, 4]),
        ("Low; High", [0, 1]),
        ("before; after; during", [1, 3, 2]),
    ],
)
def test_answers_score_their_place_on_the_customary_scale(answers, expected):
    assert scores(survey(*answers.split("; "))) == expected


def test_dont_know_stays_where_there_is_no_rating_or_the_analyst_keeps_it():
    assert survey("Yes", "No", "Don't know").frame.q1.count() == 3
    assert survey("Agree", "Neutral", "Disagree", "Don't know", types={"q1": "category"}).frame.q1.count() == 4


def test_steps_give_a_new_rating_its_scale_and_leave_no_trace_of_an_old_one():
    assert scores(survey("Agree", "Agreee", "Neutral", "Disagree"), Recode("q1", {"Agreee": "Agree"})) == [4, 4, 3, 2]
    assert scores(survey("Agree", "x", "Strongly agree"), MissingCodes((), ("x",))) == [4, 0, 5]
    assert scores(survey(*JANUARY), Recode("q1", {"Agree": "yes", "Neutral": "no", "Disagree": "no"})) == [1, 0, 0]
    assert scores(survey(*JANUARY), Recode("q1", {"Neutral": "Middle"})) == [4, 2, 3]
    often = {"Agree": "Often", "Neutral": "Sometimes", "Disagree": "Rarely"}
    assert scores(survey(*JANUARY), Recode("q1", often)) == [4, 2, 3]


@pytest.mark.parametrize("measure", ["ordinal", "nominal"])
def test_a_file_declares_its_own_scale_without_dont_know(tmp_path, measure):
    labels = {1: "Strongly disagree", 2: "Disagree", 3: "Agree", 4: "Strongly agree", 8: "Don't know"}
    options = {"variable_value_labels": {"q1": labels}, "variable_measure": {"q1": measure}}
    pyreadstat.write_sav(pd.DataFrame({"q1": [2.0, 3, 8, 4]}), tmp_path / "a.sav", **options)
    assert scores(read_table(tmp_path / "a.sav")) == [2, 3, 0, 4]


def test_parquet_declares_a_scale_only_by_an_ordered_category():
    answers = ["Disagree", "Neutral", "Agree"]
    table = read_table(pd.DataFrame({"q1": pd.Categorical(answers, answers, True), "q2": answers}).to_parquet())
    assert (scores(table), scores(table, formula="q2 + 0")) == ([1, 2, 3], [2, 3, 4])


def test_a_newer_file_cannot_shift_scores_or_kinds_unseen():
    def held(old, new, *steps):
        return apply_steps(new, with_kinds_held(steps, old.frame, new.frame))

    seven, five = survey("Agree", "Somewhat agree", "Neutral"), survey("Agree", "Disagree", "Neutral")
    assert scores(held(seven, five)) == [6, 2, 4]
    with pytest.raises(StepError, match="no place for 'Somewhat agree'"):
        held(five, seven)
    with pytest.raises(StepError, match="no place for 'Neutral'"):
        held(survey("Agree", "Disagree"), five, AddColumn("score", "q1 + 0"))
    assert held(five, survey("Agree", "Strongly agree", "Neither agree nor disagree")).receipt.steps == ()
    many, few = (Table(pd.DataFrame({"school": values})) for values in (np.arange(90) % 30, [1] * 9 + [2, 3]))
    assert (column_kind(few.frame.school), column_kind(held(many, few).frame.school)) == ("amount", "code")


@pytest.mark.parametrize(
    ("labels", "codes", "expected"),
    [
        ({1: "nigdy", 2: "rzadko", 3: "często", 9: "trudno powiedzieć"}, [1, 3, 9], [1, 3, 0]),
        ({1: "nie", 2: "selten", 3: "oft", 4: "Weiß nicht"}, [1, 3, 4], [1, 3, 0]),
        ({-1: "mal", 0: "regular", 1: "bien", 2: "excelente"}, [-1, 0, 2], [1, 2, 4]),
        ({1: "nie", 2: "selten", 3: "oft", 4: "immer"}, [2, 3, 4], [2, 3, 4]),
        ({1: "left", 7: "right", 8: "No opinion"}, [1, 4, 8], [1, 4, 0]),
    ],
)
def test_a_code_beside_the_scale_is_not_its_top(tmp_path, labels, codes, expected):
    options = {"variable_value_labels": {"q1": labels}, "variable_measure": {"q1": "ordinal"}}
    pyreadstat.write_sav(pd.DataFrame({"q1": codes}, dtype=float), tmp_path / "a.sav", **options)
    assert scores(read_table(tmp_path / "a.sav")) == expected


def test_a_rating_with_words_at_its_ends_is_its_numbers():
    assert scores(survey("1 - Not at all", "2", "4", "Very much (5)", "9 - I don't know")) == [1, 2, 4, 5, 0]


def test_dont_know_is_not_the_other_end_of_a_single_answer():
    with pytest.raises(StepError, match="q1 is text"):
        scores(survey("Agree", "Don't know"))


def test_answers_that_nobody_gave_are_worded_like_the_others():
    assert survey("Very satisfied", "Dissatisfied").frame.q1.cat.categories[0] == "Very dissatisfied"


def test_a_clipped_name_is_a_code_over_numbered_groups():
    groups = np.arange(400) % 80 + 1
    codes = [name for name in ("schidkn", "hhid", "humidity", "kids") if is_code(pd.Series(groups, name=name))]
    assert codes == ["schidkn", "hhid"]


def test_missing_codes_are_listed_with_words_or_dots():
    assert scores(
        apply_steps(survey("-99", "-98", "31", "33", "5"), [MissingCodes((), ("-99 and -98", "31..33"))])
    ) == [0, 0, 0, 0, 5]
