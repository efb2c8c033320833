import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

import pathmc_core as pathmc
from pathmc_core.model.build import build_model
from pathmc_core.model.in_step import Aside, in_step
from pathmc_core.model.recipe import Panel, Pooling, Recipe
from pathmc_core.stats.glm import Response, fit_glm

RNG = np.random.default_rng(0)
X, GROUP = RNG.normal(size=(800, 3)), np.arange(800) % 20
OFFSET, WEIGHTS = RNG.normal(0, 0.3, 800), RNG.uniform(0.5, 1.5, 800)
ETA = X @ [0.5, -0.3, 0] + RNG.normal(0, 0.4, 20)[GROUP] + OFFSET
CASES = {
    "gaussian": (ETA + RNG.normal(size=800), sm.families.Gaussian()),
    "logit": (1.0 * (RNG.random(800) < expit(ETA)), sm.families.Binomial()),
    "poisson": (1.0 * RNG.poisson(np.exp(ETA)), sm.families.Poisson()),
    "gamma": (RNG.gamma(0.7, np.exp(ETA)), sm.families.Gamma(sm.families.links.Log())),
}


@pytest.mark.parametrize("kind", CASES)
def test_irls_agrees_with_statsmodels(kind):
    y, family = CASES[kind]
    theirs = sm.GLM(y, np.hstack([X, np.eye(20)[GROUP]]), family, offset=OFFSET, var_weights=WEIGHTS).fit()
    assert fit_glm(X, Response(kind, y, WEIGHTS, OFFSET, [GROUP])).mean == pytest.approx(theirs.mu, rel=2e-3)


def test_a_counts_shape_is_found_as_statsmodels_finds_it():
    y = 1.0 * RNG.poisson(np.exp(1 + X[:, 0] - X[:, 1] ** 2 / 2) * RNG.gamma(0.4, 2.5, 800))
    theirs = sm.NegativeBinomial(y, sm.add_constant(X)).fit(disp=False).predict()
    assert fit_glm(X, Response("negbinomial", y, np.ones(800), np.zeros(800))).mean == pytest.approx(theirs, rel=0.02)


def test_the_score_test_is_near_statsmodels_where_the_model_is_right():
    y, further = 1.0 * RNG.poisson(np.exp(1 + X[:, 0] / 3 + X[:, 1] / 20)), X[:, 1:] - X[:, 1:].mean(axis=0)
    theirs = sm.GLM(y, sm.add_constant(X[:, 0]), sm.families.Poisson()).fit().score_test(exog_extra=further)
    fit = fit_glm(X[:, :1], Response("poisson", y, np.ones(800), np.zeros(800)))
    (statistic, df, *_), (_, repeated, *_) = fit.score_tests([further, 2 * X[:, :1]])
    assert (statistic, df, repeated) == (pytest.approx(theirs[0][0], rel=0.2), 2, 0)


def spending(rows, seed=0):
    rng = np.random.default_rng(seed)
    before = rng.lognormal(3, 1.2, rows)
    return pd.DataFrame({"before": before, "y": before * rng.gamma(4, 0.25, rows), "z": rng.normal(size=rows)})


def suggested(spec, frame, **fields):
    return in_step(Recipe(spec=spec, **fields), Aside(), frame, lambda each: build_model(each, frame))[0].families["y"]


@pytest.mark.parametrize("rows", [80, 2000, 50_000])
def test_a_log_link_is_suggested_only_where_it_predicts_the_mean(rows):
    frame = spending(rows)
    assert [suggested(spec, frame) for spec in ("y ~ before", "y ~ log(before)")] == ["gaussian", "gamma"]
    assert suggested("y ~ before", frame, families={"y": "gamma"}) == "gamma"


@pytest.mark.parametrize("pooling", [None, Pooling(intercept="fixed")])
def test_the_same_holds_within_units(pooling):
    frame, grouped = spending(12_000).assign(unit=np.arange(12_000) % 1000), {"panel": Panel(unit="unit")}
    found = [suggested(spec, frame, pooling=pooling, **grouped) for spec in ("y ~ before", "y ~ log(before)")]
    assert found == ["gaussian", "gamma"]


def test_one_extreme_row_among_many_is_not_missed():
    frame = spending(50_000)
    frame["y"] = np.exp(frame.z) * np.random.default_rng(1).gamma(4, 0.25, len(frame))
    assert suggested("y ~ z", frame) == "gamma"
    frame.loc[41_234, "z"] = 12
    assert suggested("y ~ z", frame) == "gaussian"


def family_remedies(frame):
    model = pathmc.model("y ~ before", frame)
    model.fit(draws=300)
    check = model.predictive_check("y")
    assert "negatives" in [finding.kind for finding in check.findings]
    return [remedy(model.recipe) for remedy in check.remedies if remedy.family]


def test_a_family_remedy_logs_a_long_tail_or_is_withheld():
    frame = spending(1500)
    assert [(each.spec, each.families) for each in family_remedies(frame)] == [("y ~ log(before)", {"y": "gamma"})]
    frame.loc[0, "before"] = 0
    assert family_remedies(frame) == []
