import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import pathmc_core as pathmc
from pathmc_core.model.families import FAMILIES
from pathmc_core.present.checks.predictive import prior_predictive_presentation
from pathmc_core.present.presentation import present
from pathmc_core.project.reporting import project_report
from pathmc_core.project.store import Store
from pathmc_core.project.workspace import Workspace
from pathmc_core.questions.convergence import Convergence
from pathmc_core.questions.predictive import PredictiveCheck
from tests.checks.simulated import FAULTS, correct_case, fitted
from tests.project.seeding import seed_project

VIEWS = {
    "bernoulli": ["shares", "calibration"],
    "ordinal": ["shares", "calibration"],
    "binomial": ["rootogram", "calibration"],
    "poisson": ["rootogram"],
    "negbinomial": ["rootogram"],
}


def kinds(model):
    return [finding.kind for finding in model.predictive_check("y").findings]


@pytest.mark.parametrize("family", FAMILIES)
def test_a_correct_model_passes_in_views_that_suit_it(family):
    model = fitted(*correct_case(family, 600), family)
    check = model.predictive_check("y")
    assert check.findings == ()
    assert [view.kind for view in check.views] == [*VIEWS.get(family, ["density"]), "averages"]
    assert len(present(check).figures) == len(check.views)
    assert "leave room" in prior_predictive_presentation(model.built, "y").sentences[0]


@pytest.mark.parametrize("family", ["gaussian", "poisson", "lognormal"])
def test_a_correct_model_passes_on_a_long_table(family):
    assert kinds(fitted(*correct_case(family, 30_000), family, draws=250)) == []


def test_a_flaw_too_small_to_matter_passes_on_a_long_table():
    x, noise = np.random.default_rng(0).normal(size=(2, 200_000))
    assert kinds(fitted("y ~ x", pd.DataFrame({"x": x, "y": x + 0.02 * x**2 + noise}))) == []


def test_rounded_values_round_zero_are_no_spike():
    x, noise = np.random.default_rng(0).normal(size=(2, 5000))
    assert kinds(fitted("y ~ x", pd.DataFrame({"x": x, "y": (x + noise).round()}))) == []


@pytest.mark.parametrize("pooling", [None, "partial"])
def test_units_that_differ_are_no_curve_and_no_miscalibration(pooling):
    rng = np.random.default_rng(1)
    unit = np.repeat(np.arange(80), 12)
    x, level = rng.normal(size=(2, 80))[:, unit]
    frame = pd.DataFrame({"unit": unit, "x": x, "y": (rng.random(len(x)) < expit(x / 2 + level)) * 1})
    assert kinds(fitted("y ~ x", frame, "bernoulli", 250, panel={"unit": "unit"}, pooling=pooling)) == []


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_is_named_and_its_remedy_cures_it(name):
    fault = FAULTS[name]
    frame = fault.frame(2500)
    model = fitted("y ~ x", frame, fault.family)
    assert fault.kind in kinds(model)
    cured = pathmc.PathModel(model.predictive_check("y").remedies[0](model.recipe), frame)
    assert fault.cure in (cured.recipe.families["y"], cured.recipe.spec)
    cured.fit(draws=500)
    assert kinds(cured) == []


def test_remedies_drop_only_the_priors_that_lose_their_meaning():
    frame = FAULTS["zeros"].frame(800).assign(m=lambda rows: rows.x + np.sin(rows.index))
    bent = frame.assign(y=frame.y * np.exp(-(frame.x**2)))
    wide = {"mu": 0, "sigma": 10}
    priors = {"a": wide, "b": wide, "y ~ m": wide, "sigma_y": {"distribution": "halfnormal", "sigma": 5}}
    models = (fitted("m ~ a*x\ny ~ b*x + m\nc := a*b", each, priors=priors) for each in (frame, bent))
    # Across the hump, a hurdle would predict the mean worse than the line, so the curve comes first.
    family, curve = (model.predictive_check("y").remedies[0](model.recipe) for model in models)
    assert set(pathmc.PathModel(family, frame).recipe.priors) == {"a"}
    assert set(pathmc.PathModel(curve, frame).recipe.priors) == {"a", "y ~ m", "sigma_y"}


def test_weights_decide_what_is_observed():
    spec, frame = correct_case("gaussian", 400)
    frame["w"] = np.exp(frame.x)
    observed = fitted(spec, frame, weights="w").predictive_check("y").cells.set_index("statistic")["observed"]
    assert observed["average"] == pytest.approx(np.average(frame.y, weights=frame.w))


def test_posterior_simulations_match_least_squares():
    spec, frame = correct_case("gaussian", 300)
    simulated = fitted(spec, frame).sample_posterior_predictive(2000)["y"].to_numpy()[0]
    design = np.column_stack([np.ones(300), frame.x, frame.z])
    line = design @ np.linalg.lstsq(design, frame.y)[0]
    assert simulated.mean(axis=0) == pytest.approx(line, abs=0.1)
    assert simulated.std(axis=0).mean() == pytest.approx(np.std(frame.y - line, ddof=3), rel=0.02)


def test_prior_simulations_follow_the_stated_priors_without_a_fit():
    frame = pd.DataFrame({"x": [1.0, 2, 3, 4], "y": [0.3, 0.1, 0.9, 0.2]})
    priors = {"b": {"mu": 50, "sigma": 2}, "sigma_y": {"distribution": "uniform", "lower": 0.99, "upper": 1.01}}
    model = pathmc.model("y ~ 0 + b*x", frame, priors=priors)
    simulated = model.sample_prior_predictive(4000)["y"].to_numpy()[0]
    assert simulated.mean(axis=0) == pytest.approx(50 * frame.x, rel=0.01)
    assert simulated.std(axis=0) == pytest.approx(np.hypot(2 * frame.x, 1), rel=0.05)
    assert "rule out" in prior_predictive_presentation(model.built, "y").sentences[0]


def test_labels_come_back_as_labels():
    spec, frame = correct_case("bernoulli", 200)
    model = fitted(spec, frame.assign(y=frame.y.map({0: "no", 1: "yes"})))
    assert set(model.sample_posterior_predictive(5)["y"].to_numpy().ravel()) == {"no", "yes"}
    assert model.predictive_check("y").views[0].x == ["no", "yes"]


def test_bad_requests_are_refused():
    model = fitted(*correct_case("gaussian", 100))
    with pytest.raises(pathmc.QueryError, match="no measured outcome 'x'"):
        model.predictive_check("x")
    with pytest.raises(pathmc.QueryError, match="from 1 to"):
        model.sample_posterior_predictive(10**9)


def test_pinned_checks_reach_the_report(tmp_path):
    workspace, pins = Workspace(Store(tmp_path)), [PredictiveCheck(outcome="y"), Convergence()]
    project = seed_project(workspace, FAULTS["zeros"].frame(300), "y ~ x", fit=True, pins=pins)
    report = project_report(workspace, project)
    assert "The model misses the zeros" in report
    assert "The fit worked" in report


def test_no_long_tailed_family_is_offered_for_a_mediator_under_a_log_link():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=400), "m": rng.negative_binomial(1, 0.2, 400), "y": rng.poisson(3, 400)})
    offered = []
    for family in ("gaussian", "poisson"):
        model = pathmc.model("m ~ x; y ~ m", data, families={"y": family})
        model.fit(draws=200)
        offered.append(bool(model.predictive_check("m").remedies))
    assert offered == [True, False]
