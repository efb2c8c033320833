"""Which design a table gets, what it says of that, and what is refused."""

import numpy as np
import pandas as pd
import pytest

import pathmc_core as pathmc
from benchmarks import studies
from pathmc_core.designs.assignment import presets
from pathmc_core.model.recipe import Study
from pathmc_core.present.badges import badges
from pathmc_core.present.presentation import present
from pathmc_core.questions.registry import question_from_json, question_to_json

PANEL = {"unit": "region", "time": "year"}
ROUTES = {
    "small_curved": ("Shape-free", "No date, cut-off or nudge decided t"),
    "sites": ("Shape-free", "each site is compared with itself"),
    "staggered": ("Difference-in-differences", "started at 3 different times"),
    "one_region": ("Synthetic control", "the blend of the 34 others"),
    "seasonal": ("Time series", "a season of 12 periods"),
    "two_surveys": ("Group by period", "the change in the first is compared"),
    "wavy": ("Regression discontinuity", "A cut-off at 0 in score decided"),
    "letter": ("Instrumental variable", "t was nudged by letter"),
}


def draw(name):
    return studies.STUDIES[name][-1](np.random.default_rng(5))


def told(result):
    shown = present(result.answer)
    return " ".join([*shown.sentences, *shown.warnings, *shown.remarks])


@pytest.mark.parametrize("name", ROUTES)
def test_every_route_says_why_has_a_figure_and_writes_a_model_that_agrees(name):
    drawn, (estimator, why) = draw(name), ROUTES[name]
    hostile = drawn.data.rename(columns={"y": "<b>y</b> {t}"})
    found = pathmc.find_effect(hostile, "t", "<b>y</b> {t}", **drawn.roles)
    shown = present(found.answer)
    assert why in " ".join(shown.sentences)
    assert estimator in badges(found.verdict)[-1].label
    assert len(found.tests)
    assert shown.figures[0].data
    assert "<b>" not in shown.figures[0].to_json().replace("\\u003c", "<").replace("\\u003e", ">")
    assert question_from_json(question_to_json(found.answer.question)) == found.answer.question

    again = found.model.ate("<b>y</b> {t}", "t")
    assert (again.mean(), *again.hdi(), again.causal) == pytest.approx((found.mean(), *found.hdi(), found.causal))
    assert not found.model.problems
    typed = found.model.ate("<b>y</b> {t}", "t", estimator="structural")
    assert not typed.causal or abs(typed.mean() - drawn.truth) < 3 * typed.draws().std()


def test_the_effect_needs_no_model(monkeypatch):
    monkeypatch.setattr("pathmc_core.api.guided.recipe_for", None)
    drawn = draw("many_weak")
    assert pathmc.find_effect(drawn.data, "t", "y", **drawn.roles).causal


def test_the_ways_of_saying_group_and_period_agree():
    data = draw("two_surveys").data.rename(columns={"wave": "post"})
    words = data.assign(group=np.where(data.group, "treated", "control"), post=np.where(data.post, "after", "before"))
    found = [
        pathmc.find_effect(data, "t", "y", unit="group", time="post"),
        pathmc.find_effect(data, "t", "y", confounders=["group", "post"]),
        pathmc.find_effect(data, "t", "y", confounders="group", time="post"),
        pathmc.find_effect(data, "group", "y", post="post"),
        pathmc.find_effect(words, "group", "y", time="post", decided="date"),
    ]
    assert {each.design for each in found} == {"two_groups"}
    assert [each.mean() for each in found] == pytest.approx([found[0].mean()] * 5)
    assert not found[3].model.ate("y", "group", estimator="structural").causal


def test_a_group_and_a_first_year_make_the_treatment():
    drawn = draw("drifting")
    data = drawn.data.assign(group=drawn.data.groupby("region").t.transform("max"))
    named = pathmc.find_effect(data, "group", "y", post="year", start=1998, **PANEL)
    assert (named.design, named.mean()) == ("did", pytest.approx(pathmc.find_effect(data, "t", "y", **PANEL).mean()))


def test_a_date_or_a_score_alone_makes_the_treatment():
    series, scored = draw("seasonal").data, draw("wavy").data
    dated = pathmc.find_effect(series, "week", "y", post="week", start=series.week[54])
    assert dated.mean() == pytest.approx(pathmc.find_effect(series, "t", "y", time="week").mean())
    assert pathmc.find_effect(series, "t", "y", confounders="week").mean() == pytest.approx(dated.mean())
    reached = pathmc.find_effect(scored, "score", "y", cutoff=0)
    assert pathmc.find_effect(scored, "t", "y", confounders="score").mean() == pytest.approx(reached.mean())
    assert pathmc.find_effect(scored.assign(t=1 - scored.t), "t", "y", score="score").mean() == pytest.approx(
        -reached.mean()
    )
    for result in (dated, reached):
        assert result.model.predictions("y").mean().shape == (len(result.model.built.frame),)


def test_the_arm_that_units_move_to_is_the_treated_one_whatever_its_name():
    data = draw("staggered").data
    found = pathmc.find_effect(data.assign(t=np.where(data.t, "law", "none")), "t", "y", **PANEL)
    assert found.mean() == pytest.approx(pathmc.find_effect(data, "t", "y", **PANEL).mean())
    assert "from none to law" in told(found)


def test_what_the_data_show_is_preset():
    def preset(name, **roles):
        data = draw(name).data
        found = presets(
            Study(treatment="t", outcome="y", **roles), data.assign(dose=data.t * data.y.abs()), [*data, "dose"]
        )
        return found.decided, found.score or found.time, found.cutoff

    assert preset("whole_points") == ("cutoff", "score", 0)
    assert preset("staggered", **PANEL) == ("date", "year", None)
    assert preset("two_surveys") == ("date", "wave", None)
    assert preset("small_curved") == preset("sites", unit="site") == ("choice", None, None)


def test_units_that_all_start_together_are_one_series_and_too_few_periods_are_doubted():
    rng = np.random.default_rng(0)
    t = np.broadcast_to(1 * (np.arange(40) >= 25), (30, 40))
    data = studies.panel(t, t + rng.normal(size=(30, 1)) + rng.normal(size=40) + 0.1 * rng.normal(size=t.shape), 1).data
    found = pathmc.find_effect(data, "t", "y", **PANEL)
    assert (found.design, found.draws().std() > 0.3) == ("series", True)
    short = pathmc.find_effect(data[data.year.between(2014, 2015)], "t", "y", **PANEL)
    assert (short.causal, short.tests.grade["no_comparison"]) == (False, "doubt")


def test_stores_of_one_treated_state_count_as_that_state():
    states = draw("one_region").data
    stores = pd.concat([states.assign(store=states.region * 10 + each, y=states.y + each) for each in range(3)])
    found = pathmc.find_effect(stores, "t", "y", unit="store", time="year", cluster="region")
    assert (found.design, found.mean()) == (
        "synthetic",
        pytest.approx(pathmc.find_effect(states, "t", "y", **PANEL).mean()),
    )


def test_a_redundant_confounder_is_set_aside_with_a_word():
    data = draw("small_curved").data.assign(twice=lambda rows: 2 * rows.c0 + 1, flat=7)
    found = pathmc.find_effect(data, "t", "y", confounders=["c0", "c1", "twice", "flat"])
    assert "adding nothing to the other confounders: twice and flat." in told(found)
    assert found.mean() == pytest.approx(pathmc.find_effect(data, "t", "y", confounders=["c0", "c1"]).mean(), abs=0.1)
    assert "twice" not in found.model.dag.order
    assert found.model.ate("y", "t").mean() == pytest.approx(found.mean())


def test_an_experiment_that_is_out_of_balance_says_so():
    data = draw("treated").data
    found = pathmc.find_effect(data, "t", "y", confounders=["c0", "c1"], decided="random")
    assert "The groups differ in c0 by more than chance" in told(found)
    assert "Nothing is named" in told(pathmc.find_effect(data, "t", "y"))
    assert "Nothing is named" not in told(pathmc.find_effect(data, "t", "y", decided="random"))


def test_a_covariate_that_jumps_at_the_cutoff_and_instruments_that_disagree_are_doubted():
    data = draw("whole_points").data.assign(age=lambda rows: rows.age + rows.t)
    assert "age jumps at the cut-off" in told(pathmc.find_effect(data, "t", "y", score="score", confounders="age"))
    a, b, hidden, e = np.random.default_rng(0).normal(size=(4, 2000))
    data = studies.table(t := a + b + hidden, t + hidden + e, a=a, b=b)
    assert pathmc.find_effect(data, "t", "y", instruments=["a", "b"]).causal
    assert not pathmc.find_effect(data.assign(y=data.y + b / 2), "t", "y", instruments=["a", "b"]).causal


def test_rows_that_are_left_out_for_blanks_are_counted():
    data = draw("small_curved").data
    data.loc[:19, "c0"] = np.nan
    found = pathmc.find_effect(data, "t", "y", confounders=["c0", "c1"], missing="drop")
    assert (found.n_used, "20 of the 120 rows are left out" in " ".join(present(found.answer).warnings)) == (100, True)


@pytest.mark.parametrize(
    ("treatment", "outcome", "options", "words"),
    [
        ("t", "colour", {}, "several categories in no order"),
        ("t", "t", {}, "chosen twice"),
        ("t", "y", {"confounders": "c9"}, "no column 'c9'"),
        ("colour", "y", {"unit": "colour"}, "no other role"),
        ("t", "y", {"confounders": "copy"}, "'t' can be worked out exactly from copy"),
        ("t", "total", {"confounders": ["c0", "c1"]}, "'total' can be worked out exactly"),
        ("flat", "y", {}, "same in every row"),
        ("c0", "y", {"rows": "treated"}, "is an amount"),
        ("t", "y", {"rows": "some"}, "not as expected"),
        ("t", "y", {"decided": "nudge"}, "Name the nudge"),
        ("t", "y", {"decided": "date"}, "says when"),
        ("t", "y", {"decided": "cutoff"}, "Name the score"),
        ("c0", "y", {"decided": "cutoff"}, "at which value"),
        ("c0", "y", {"cutoff": 99}, "Each side of 99"),
        ("t", "y", {"score": "colour", "cutoff": 1}, "holds text"),
        ("t", "y", {"decided": "random", "instruments": "c0"}, "decided in one way"),
        ("colour", "y", {"instruments": "c0"}, "amount, or of two values"),
        ("t", "y", {"control": "none"}, "never 'none'"),
        ("c0", "y", {"comparison": "ratio_of_means"}, "no baseline"),
    ],
)
def test_a_question_that_cannot_be_answered_says_why(treatment, outcome, options, words):
    data = draw("small_curved").data
    data = data.assign(colour=["red", "green", "blue"] * 40, copy=data.t, total=data.c0 + data.c1, flat=1)
    with pytest.raises(pathmc.PathError, match=words):
        pathmc.find_effect(data, treatment, outcome, **options)


def test_a_trait_that_divides_a_few_clusters_by_chance_is_no_cutoff():
    rng, site = np.random.default_rng(0), np.repeat(np.arange(12), 30)
    data = studies.table(1 * (site < 4), rng.normal(size=12)[site] + rng.normal(size=360), site=site, height=site**2)
    found = pathmc.find_effect(data, "t", "y", confounders="height", unit="site")
    assert found.design == "comparable"
