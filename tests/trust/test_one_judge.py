"""Evidence that every kind of answer must heed."""

import numpy as np
import pandas as pd
import pytest

import pathmc_core as pathmc
from benchmarks import studies
from benchmarks.cases import PANEL, greenhouse
from pathmc_core.decisions.policy.assumptions import verdict_over_time
from pathmc_core.decisions.policy.records import Policy, PolicyRuns, Setup
from pathmc_core.engine.values import Over
from pathmc_core.present.badges import causal_badge
from pathmc_core.present.presentation import present
from pathmc_core.present.worded import WordedFlag
from pathmc_core.questions.credibility import Overlap
from pathmc_core.questions.prediction import Prediction
from tests.trust.made_up import normals


def fitted(spec, data, **options):
    model = pathmc.model(spec, pd.DataFrame(data), **options)
    model.fit(draws=300)
    return model


def warnings(result):
    return " ".join(present(result.answer).warnings)


def test_a_curve_that_is_only_read_is_not_causal_because_something_else_is_set():
    z, hidden, price, e = normals(600, 4)
    data = {"z": z, "ads": z + hidden, "price": price, "sales": hidden - price + e}
    model = fitted("ads ~ z; sales ~ ads + price; ads ~~ sales", data)
    curve = Prediction(outcome="sales", set={"price": 0.0}, over=Over(grid={"ads": (-1.0, 1.0)}))
    assert model.ask(curve).verdict.causal.holds is False
    assert model.predictions("sales", set={"price": 0.0}).causal


def test_a_control_is_not_a_treatment():
    income, e1, e2 = normals(900, 3)
    arm = np.digitize(income + e1, [-0.6, 0.6])
    data = studies.table(np.array(["none", "email", "call"])[arm], 2 * arm - 0.3 * income + e2, income=income)
    model = pathmc.find_effect(data, "t", "y", confounders="income").model
    slope = model.slopes("y", "income")
    assert (slope.causal, "only to be held equal" in slope.verdict.causal.reason) == (False, True)
    assert model.ate("y", "t", values=("none", "call"), conditional={"income": 0.0}).causal


def test_values_beyond_the_data_get_no_plain_green():
    rng = np.random.default_rng(0)
    age, dose = rng.uniform(20, 70, 500), rng.uniform(5, 20, 500)
    model = fitted("y ~ dose + age", {"age": age, "dose": dose, "y": age + dose + rng.normal(size=500)})
    now = pathmc.current("dose")
    beyond = [
        model.ate("y", "age", values=(80, 130)),
        model.ate("y", "dose", values=(0, 10)),
        model.ate("y", "dose", values=(now, now * 2)),
        model.ate("y", "dose", values=(6, 10), conditional={"age": 95}),
        model.slopes("y", "dose", conditional={"age": [40, 95]}),
        model.predictions("y", set={"age": 100}),
        model.do(set={"dose": 0}),
    ]
    assert [each.verdict.causal.holds for each in beyond] == [None] * 7
    assert "beyond the data (20" in beyond[0].verdict.causal.reason
    assert model.ate("y", "age", values=(20, 70)).causal
    assert model.ate("y", "dose", values=(now, now * 1.05)).causal


def test_a_contrast_warns_of_a_failed_check_and_of_nothing_held_equal():
    rng = np.random.default_rng(0)
    t = rng.integers(0, 2, 800)
    found = fitted("y ~ t", {"t": t, "y": (rng.random(800) < 0.5) * rng.gamma(1, 10 + t)}).ate("y", "t")
    assert found.causal
    assert "does not reproduce y well" in warnings(found)
    assert "Nothing is named that influences both" in warnings(found)


@pytest.mark.parametrize("confounded", [False, True])
def test_a_panel_that_was_not_allowed_for_is_named_and_doubted_if_it_matters(confounded):
    rng = np.random.default_rng(0)
    level = confounded * rng.normal(size=(40, 1))
    price = level + rng.normal(size=(40, 8))
    data = studies.panel(price, 4 * level - price + rng.normal(size=(40, 8)), -1).data
    found = fitted("y ~ t", data).slopes("y", "t")
    assert found.causal is not confounded
    assert "The rows look like 40 units (region) over 8 periods" in warnings(found)
    assert ("it finds -1" in warnings(found) or "it finds -0.9" in warnings(found)) is confounded
    assert "The rows look like 40 units" in warnings(pathmc.find_effect(data, "t", "y"))


@pytest.mark.parametrize(("spec", "label"), [("", "In doubt"), (" + wet", "Causal? Depends on assumptions")])
def test_a_policy_heeds_a_contradicted_diagram(spec, label):
    rng = np.random.default_rng(0)
    t = rng.integers(0, 2, (80, 10))
    wet = t + rng.normal(size=(80, 10))
    stress = -2 * wet + rng.normal(size=(80, 10))
    y = -0.5 * t - stress + 0.3 * np.roll(t, 1, axis=1) + rng.normal(size=(80, 10))
    data = studies.panel(t, y, 0, stress=stress, wet=wet).data
    spec = f"wet ~ t; stress ~ 1{spec}; y ~ t + stress + lag(t)"
    model = fitted(spec, data, panel={"unit": "region", "time": "year"})
    setup = Setup(treatment="t", outcome="y", initial={"t": 0.0}, simulations=8)
    answer = model.ask(PolicyRuns(setup=setup, policies=(Policy(name="Always", rule="1"),)))
    assert causal_badge(answer.verdict).label == label


def test_reasons_are_in_a_laypersons_words():
    x, e = normals(300, 2)
    verdict = fitted("y ~ x; x ~~ y", {"x": x, "y": x + e}).ate("y", "x").verdict
    assert "something unmeasured drives both x and y" in verdict.identifiable.reason
    assert not [word for word in ("~~", "adjustment") if word in verdict.identifiable.reason + verdict.causal.reason]


@pytest.mark.parametrize(("column", "words"), [("age", "where age is 60"), ("area", "where area is West")])
def test_overlap_finds_all_who_have_no_counterpart_says_who_and_can_leave_them_out(column, words):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"age": rng.integers(20, 80, 3000), "area": rng.choice(["East", "North", "West"], 3000)})
    lacking = data.age >= 60 if column == "age" else data.area == "West"
    data["t"] = 1 * (~lacking & (rng.random(3000) < 0.5))
    data["y"] = data.t + 2 * lacking + data.age / 20 + rng.normal(size=3000)
    model = fitted("y ~ t + age + area", data)
    assert model.overlap("y", "t").share == pytest.approx(lacking.mean(), abs=0.02)
    assert words in " ".join(present(model.ask(Overlap(outcome="y", treatment="t"))).sentences)

    everyone, some = (
        pathmc.find_effect(data, "t", "y", confounders=["age", "area"], rows=r) for r in ("all", "comparable")
    )
    assert (everyone.causal, words in warnings(everyone)) == (False, True)
    assert (some.causal, some.mean()) == (True, pytest.approx(1, abs=0.15))
    assert "the rows that can be compared" in present(some.answer).sentences[0]


def test_a_worked_out_column_is_neither_held_equal_nor_changed_alone():
    x, w, e = normals(600, 3)
    data = pd.DataFrame({"x": x + 1, "w": w, "x_sq": (x + 1) ** 2, "y": w - (x + 1) ** 2 + e})
    model = fitted("y ~ x + x_sq + w", data)
    assert (model.slopes("y", "x").causal, model.slopes("y", "x_sq").causal) == (True, False)
    with pytest.raises(pathmc.ModelError, match="x_sq is worked out from x"):
        pathmc.find_effect(data, "x", "y", confounders=["w", "x_sq"])


def test_a_total_that_is_all_carry_over_is_not_said_to_be_nothing():
    x, e = normals(200, 2)
    data = pd.DataFrame({"shop": np.arange(200) // 20, "week": np.arange(200) % 20, "x": x, "y": np.roll(x, 1) + e})
    model = fitted("y ~ lag(x)", data, panel={"unit": "shop", "time": "week"})
    found = model.ate("y", "x", values=(0, 1), in_all=True)
    assert (found.mean() > 0.5, found.verdict.causal.holds) == (True, None)


@pytest.mark.parametrize("pooling", [None, "partial"])
def test_a_missing_lag_puts_a_run_through_time_in_doubt(pooling):
    data = greenhouse(np.random.default_rng(0), 40)

    def badge(lags):
        model = fitted(
            f"stress ~ heat{lags}; growth ~ stress + water + stress:water", data, panel=PANEL, pooling=pooling
        )
        return WordedFlag(verdict_over_time(model.subject, ["water"]).causal)

    assert not badge(" + lag(stress) + lag(water)").concerns
    for lags in ("", " + lag(stress)"):
        assert "Give stress an arrow from the last period's water" in badge(lags).reason


def test_a_column_that_follows_the_treatment_is_not_held_equal_by_any_check():
    x, w, e = normals(1500, 3)
    data = {"x": x, "w": w + 2, "xw": x * (w + 2), "y": x * (w + 3) + e}
    whole, lacking = (fitted(spec, data) for spec in ("y ~ x + w + xw", "y ~ x + xw"))
    assert not whole.ate("y", "x", (0, 1)).verdict.causal.concerns
    assert whole.overlap("y", "x").share < 0.02
    assert whole.sensitivity("y", "x", values=(0, 1)).estimate == pytest.approx(3, abs=0.15)
    verdict = lacking.ate("y", "x", (0, 1)).verdict
    assert (verdict.causal.holds, "Put w in the model" in verdict.causal.reason) == (None, True)


def test_a_variable_with_no_equation_says_what_it_is_taken_not_to_change():
    income, age, e = normals(300, 3)
    found = fitted("y ~ income + age", {"income": income, "age": age, "y": income + e}).slopes("y", "age")
    assert "age does not change income. If it does" in " ".join(found.verdict.assumptions)


def test_overlap_names_dates_as_dates():
    rng, days = np.random.default_rng(0), pd.date_range("2021-01-01", periods=600)
    t = np.maximum(days >= "2022-04-01", rng.random(600) < 0.5) * 1
    model = fitted("y ~ t + day", {"day": days, "t": t, "y": t + rng.normal(size=600)})
    assert "where day is 2022-0" in " ".join(present(model.ask(Overlap(outcome="y", treatment="t"))).sentences)
