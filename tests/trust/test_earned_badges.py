import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from pathmc_core.data.examples.generated import greenhouse
from pathmc_core.present.notes import next_steps
from pathmc_core.present.worded import WordedFlag
from pathmc_core.trust.judge import judge
from tests.trust.made_up import PANEL, TWO_WAY, fitted, normals, rollout


def badge(model, outcome="y", treatment="x", given=()):
    return WordedFlag(judge(model.subject, [outcome], [treatment], given).causal)


def adjusted(model, query="x -> y"):
    regression = model.adjustment_model(query)
    regression.fit(draws=250)
    return regression


def test_a_failed_test_shows_only_on_the_answers_that_it_bears_on():
    x, e1, e2 = normals(500, 3)
    model = fitted("m ~ x\ny ~ m", {"x": x, "m": x + e1, "y": 2 * x + e1 + e2})
    total = model.ate("y", "x")
    assert (total.identifiable, total.causal, total.verdict.causal.holds) == (True, False, None)
    assert "x and y are unrelated among rows that are alike in m" in total.verdict.causal.reason
    assert model.ate("m", "x").causal
    assert [model.test_diagram(outcome, "x").bears[0] for outcome in "ym"] == [True, False]


def test_a_missing_arrow_into_the_treatment_costs_nothing_if_its_source_is_adjusted_for():
    z, w, e1, e2 = normals(500, 4)
    model = fitted("x ~ z\ny ~ x + z + w", {"z": z, "w": w, "x": z + w + e1, "y": z + w + e2})
    assert model.test_diagram().fails.any()
    assert badge(model).holds
    assert badge(adjusted(model)).holds


def test_a_trace_of_an_arrow_in_a_large_table_is_a_hint_until_it_moves_the_number():
    x, e1, e2 = normals(20_000, 3)
    found = badge(fitted("m ~ x\ny ~ m", {"x": x, "m": x + e1, "y": 1.05 * x + e1 + e2}))
    hint, disagreement = (each for each in found.concerns if "Nothing is named" not in each.text)
    assert ("hint at a missing arrow" in hint.text, hint.decisive) == (True, False)
    assert ("it finds 1.05" in disagreement.text, disagreement.decisive) == (True, True)


@pytest.mark.parametrize(("push", "holds"), [(0.05, None), (1.0, True)])
def test_a_weak_instrument_is_doubted(push, holds):
    z, u, e = normals(500, 3)
    found = badge(fitted("x ~ z\ny ~ x\nx ~~ y", {"z": z, "x": push * z + u, "y": push * z + 2 * u + e}))
    assert (found.holds, "weak" in found.reason) == (holds, not holds)


def test_an_instrument_does_not_serve_a_logistic_treatment():
    z, u, e = normals(500, 3)
    data = {"z": z, "x": 1.0 * (z + u > 0), "y": u + e}
    found = badge(fitted("x ~ z\ny ~ x\nx ~~ y", data, families={"x": "bernoulli"}))
    assert found.holds is False
    assert "give x the family gaussian" in found.reason


@pytest.mark.parametrize(("slope", "holds", "words"), [(1, True, ""), (3, True, "thin"), (50, None, "poor")])
def test_overlap_shows_on_the_badge(slope, holds, words):
    z, e = normals(2000, 2)
    x = 1.0 * (np.random.default_rng(1).random(2000) < expit(slope * z))
    found = badge(fitted("y ~ x + z", {"z": z, "x": x, "y": x + z + e}))
    assert found.holds is holds
    assert (f"Overlap is {words}" in found.reason) == bool(words)


def test_a_number_that_its_confounders_all_but_fix_is_doubted():
    z, e1, e2 = normals(2000, 3)
    holds = [badge(fitted("y ~ x + z", {"z": z, "x": z + noise * e1, "y": z + e2})).holds for noise in (0.3, 0.03)]
    assert holds == [True, None]


@pytest.mark.parametrize("family", ["poisson", "bernoulli"])
def test_a_missing_arrow_has_its_partial_correlation_whatever_the_link(family):
    (x, m), rng = normals(3000, 2), np.random.default_rng(1)
    y = rng.poisson(5000 * np.exp(0.01 * x)) if family == "poisson" else rng.binomial(1, expit(0.5 * x))
    model = fitted("m ~ x\ny ~ m", {"x": x, "m": m, "y": y}, families={"y": family})
    assert model.test_diagram().strength[0] == pytest.approx(np.corrcoef(x, y)[0, 1], abs=0.01)
    assert badge(model).holds is None


def test_subgroups():
    z, g, e1, e2, e3 = normals(400, 5)
    data = pd.DataFrame({"z": z, "x": z + e1, "g": g, "y": z + e2, "after": z + e1 + g + e3, "other": g > 0})
    model = fitted("x ~ z\ny ~ x + z\nafter ~ x + g", data)
    assert [badge(model, given=[name]).holds for name in ("z", "g", "after", "y")] == [True, True, False, False]
    assert "does not contain other" in badge(model, given=["other"]).reason


def test_an_adjustment_model_cannot_speak_for_a_subgroup_that_it_leaves_out():
    data = pd.DataFrame(normals(300, 4).T, columns=["x", "g", "w", "y"])
    assert badge(adjusted(fitted("x ~ g\ny ~ x + w", data)), given=["g"]).holds
    found = badge(adjusted(fitted("g ~ w\ny ~ x + w\ng ~~ y", data)), given=["g"])
    assert (found.holds, "leaves out g" in found.reason) == (False, True)


def test_a_formula_of_outcomes_needs_their_link_to_be_fitted():
    x, u, e = normals(500, 3)
    model = fitted(
        "a ~ x\nb ~ x\na ~~ b", {"x": x, "a": 1.0 * (x + u > 0), "b": x + u + e}, families={"a": "bernoulli"}
    )
    assert [model.ate(outcome, "x").causal for outcome in ("a", "b", "a * b")] == [True, True, False]


def test_fixed_effects_say_what_they_remove():
    data = rollout().assign(x=normals(720, 1)[0])
    found = badge(fitted("sales ~ x", data, **TWO_WAY), "sales")
    assert found.holds
    assert "but not causes that change along with x" in found.reason


@pytest.mark.parametrize(("treated", "holds", "words"), [(30, True, "never changes within"), (1, None, "One store")])
def test_a_treatment_that_is_constant_within_units(treated, holds, words):
    data = rollout().assign(x=lambda d: d.store < treated)
    found = badge(fitted("sales ~ x", data, panel=PANEL), "sales")
    assert (found.holds, words in found.reason) == (holds, True)


@pytest.mark.parametrize(
    ("spec", "options"),
    [
        ("sales ~ loyalty", TWO_WAY),
        ("sales ~ loyalty", {"panel": PANEL}),
        ("sales ~ loyalty + C(year)", {"panel": PANEL, "pooling": "fixed"}),
        ("sales ~ loyalty + C(year)", {"panel": PANEL}),
        ("sales ~ loyalty + C(year) + C(store)", {"cluster": "store"}),
    ],
)
def test_staggered_adoption_under_two_way_effects_is_doubted(spec, options):
    found = badge(fitted(spec, rollout(), **options), "sales", "loyalty")
    assert (found.holds, next_steps(found.note)) == (None, ["design"])


def test_one_start_or_a_treatment_that_comes_and_goes_is_not_staggered():
    at_once = badge(fitted("sales ~ loyalty", rollout((6, np.inf)), **TWO_WAY), "sales", "loyalty")
    assert (at_once.holds, "Parallel trends" in at_once.reason) == (True, True)
    assert badge(fitted("sales ~ x", rollout().assign(x=normals(720, 1)[0] > 0), **TWO_WAY), "sales").holds


def test_setting_the_unit_is_no_intervention():
    model = fitted("sales ~ loyalty + store", rollout(), panel=PANEL, pooling="fixed")
    assert not model.predictions("sales", set={"store": 3}).causal


def test_a_policy_variable_may_follow_the_current_state():
    spec = "stress ~ lag(stress) + lag(water)\ngrowth ~ stress + water + stress:water"
    data = greenhouse().frame.assign(water=lambda d: 1 * (d.stress + 0.2 * normals(len(d), 1)[0] > 0.4))
    model = fitted(spec, data, panel={"unit": "plant", "time": "time"})
    assert model.test_diagram().corrected_p[0] < 0.001
    assert model.ate("growth", "water").causal
