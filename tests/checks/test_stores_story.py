"""The stores example: the checks lead from a straight line to a curved hurdle, which recovers the truth."""

import numpy as np
import pytest

import pathmc_core as pathmc
from pathmc_core.data.examples.generated import stores, stores_mean_budget
from pathmc_core.engine.values import Over
from pathmc_core.present.checks.overlay import curves_presentation, effects_presentation
from pathmc_core.questions.contrast import Contrast
from pathmc_core.questions.prediction import Prediction

OUTCOME = "budget_next"


@pytest.fixture(scope="module")
def models():
    frame, found = stores().frame, {}
    model = pathmc.model(f"{OUTCOME} ~ cohort_age + C(month_of_year) + roas", frame)
    for name in ("line", "hurdle", "curve"):
        model.fit(draws=500)
        found[name] = model
        if remedies := model.predictive_check(OUTCOME).remedies:
            model = pathmc.PathModel(remedies[0](model.recipe), frame)
    return found


def test_each_check_points_to_the_next_model(models):
    kinds = [[finding.kind for finding in each.predictive_check(OUTCOME).findings] for each in models.values()]
    assert kinds == [["negatives", "zeros", "curve"], ["curve"], []]
    assert models["hurdle"].recipe.families == {OUTCOME: "hurdle_gamma"}
    assert "hsgp(roas)" in models["curve"].recipe.spec


def test_loo_ranks_the_curve_then_the_hurdle_then_the_line(models):
    table = pathmc.compare(models, OUTCOME)
    assert list(table.index) == ["curve", "hurdle", "line"]
    assert (table.elpd_diff < -4 * table.dse)[1:].all()


def test_the_band_covers_the_true_curve(models):
    roas, frame = np.linspace(0.3, 7, 15), stores().frame
    truth = [stores_mean_budget(value, frame.cohort_age, frame.month_of_year).mean() for value in roas]
    answer = models["curve"].ask(Prediction(outcome=OUTCOME, over=Over(grid={"roas": tuple(roas)})))
    lower, upper = pathmc.EstimandResult(answer).hdi().T
    assert np.mean((lower <= truth) & (truth <= upper)) >= 0.9


def test_the_slope_turns_negative_past_the_peak(models):
    before, after = models["curve"].slopes(OUTCOME, "roas", conditional={"roas": [2, 5]}).hdi()
    assert before[0] > 0 > after[1]


def test_overlays_show_where_the_models_part(models):
    along = Prediction(outcome=OUTCOME, over=Over(grid={"roas": (1.0, 3.0, 7.0)}), intervene=True)
    curves = curves_presentation({name: each.ask(along) for name, each in models.items()}, "roas")
    assert curves.sentences == ("The models disagree, most of all where roas is 7.",)
    past_peak = Contrast(outcome=OUTCOME, variable="roas", values=(4.0, 6.0))
    effects = effects_presentation({name: each.ask(past_peak) for name, each in models.items()}, past_peak)
    assert effects.sentences[0] == "The answer depends on which model is used."
    assert list(np.sign(effects.table["Estimate"])) == [1, 1, -1]
