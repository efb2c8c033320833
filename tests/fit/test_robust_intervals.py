import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import special

import pathmc_core as pathmc
from benchmarks import defaults
from pathmc_core.fit.derivatives import row_derivatives
from pathmc_core.present.methods import methods_paragraph
from pathmc_core.stats.autocorrelation import GRID, PRIOR, fit_series
from pathmc_core.stats.groups import crossed_effects
from tests.simulated import PANEL, assert_matches, chain, fitted, noise, panel_frame

SERIES = {"time": "time"}
GAPPED = np.sort(np.random.default_rng(0).choice(90, 60, replace=False))


@pytest.mark.parametrize(
    "case",
    [
        defaults.small_noisy_arm,
        defaults.scatter_grows_with_x,
        defaults.overdispersed_binomial,
        defaults.twelve_unequal_clusters,
        defaults.series_step,
        defaults.series_random_walks,
        defaults.series_of_counts,
        defaults.series_drift_under_noise,
        defaults.panel_mild_unit_differences,
        defaults.panel_same_cause_for_all,
    ],
)
def test_the_default_interval_covers(case):
    # Three standard errors under 94%. The family's own intervals cover 21% to 74% of these.
    assert defaults.coverage(case, 60)[0] > 0.84


@pytest.mark.parametrize(
    ("case", "most"),
    [(defaults.even_scatter, 1.08), (defaults.right_logit, 1.08), (defaults.series_with_its_own_lag, 1.2)],
)
def test_a_right_model_is_hardly_widened(case, most):
    assert defaults.coverage(case, 20)[1] < most * defaults.coverage(case, 20, robust=False)[1]


@pytest.mark.parametrize("rows", [200, 20_000])
def test_rows_get_hc2_and_without_robust_the_familys_own(rows):
    data = chain(rows).assign(y=lambda d: d.x + d.x * noise(rows, 1, seed=2)[0])
    for robust, kind in ((True, "HC2"), (False, "nonrobust")):
        wanted, model = smf.ols("y ~ x + z", data).fit(cov_type=kind), fitted("y ~ b*x + z", data, robust=robust)
        assert_matches(model.parameter("b").draws(), wanted.params["x"], wanted.bse["x"], spread=0.05)
        assert ("uneven scatter" in model.parameter("b").notices[-1].text) == robust
        assert ("uneven scatter" in methods_paragraph(model.subject.fit)) == robust


def test_unit_effects_count_in_a_rows_leverage():
    data = panel_frame(300, 3).assign(y=lambda d: d.x + d.level + d.e * d.x**2)
    wanted = smf.ols("y ~ x + C(unit)", data).fit(cov_type="HC2")
    found = fitted("y ~ b*x", data, panel=PANEL, pooling="fixed", cluster=False).parameter("b").draws()
    assert_matches(found, wanted.params["x"], wanted.bse["x"], spread=0.05)


def test_an_instrument_gets_the_robust_error_of_two_stage_least_squares():
    z, hidden, a, b = noise(3000, 4)
    data = pd.DataFrame({"z": z, "x": z + hidden + a}).assign(y=lambda d: 0.5 * d.x + hidden + 2 * b * z)
    z = z - z.mean()
    estimate = z @ data.y / (z @ data.x)
    residuals = data.y - estimate * data.x
    error = np.linalg.norm(z * (residuals - residuals.mean())) / (z @ data.x)
    assert_matches(fitted("x ~ z; y ~ b*x; x ~~ y", data).parameter("b").draws(), estimate, error)


def correlations(periods, rho):
    return rho ** np.abs(periods[:, None] - periods)


def restricted_likelihood(design, y, covariance):
    fit = sm.GLS(y, design, covariance).fit()
    sizes = np.linalg.slogdet(covariance)[1] - np.linalg.slogdet(fit.normalized_cov_params)[1]
    return -(sizes + fit.df_resid * np.log(fit.ssr)) / 2, fit


def gapped_regression():
    rng = np.random.default_rng(1)
    return np.column_stack([np.ones(60), 50 * rng.normal(size=60)]), 7 * defaults.wandering(rng, 90, 0.8)[GAPPED]


def test_the_posterior_over_lingering_errors_is_that_of_dense_algebra():
    design, y = gapped_regression()
    found = fit_series(design, y, GAPPED)
    matrices = [
        each.share * correlations(GAPPED, each.autocorrelation) + (1 - each.share) * np.eye(60) for each in GRID
    ]
    logs, fits = zip(*(restricted_likelihood(design, y, matrix) for matrix in matrices), strict=True)
    np.testing.assert_allclose(found.coefficients.shares, special.softmax(logs + np.log(PRIOR)), atol=1e-8)
    np.testing.assert_allclose(found.coefficients.each_values, [fit.params for fit in fits], rtol=1e-6)
    np.testing.assert_allclose(found.coefficients.each_covariance, [fit.cov_params() for fit in fits], rtol=1e-6)
    np.testing.assert_allclose(found.variances, [fit.scale for fit in fits], rtol=1e-6)
    for point, matrix in zip(GRID, matrices, strict=True):
        np.testing.assert_allclose(point.gram(design, GAPPED), design.T @ matrix @ design, rtol=1e-6)
        white = point.whitened(np.eye(60), GAPPED)
        np.testing.assert_allclose(white @ matrix @ white.T, np.eye(60), atol=1e-8)


@pytest.mark.parametrize("panel", [SERIES, PANEL])
def test_a_long_series_in_any_order_gets_the_error_that_its_autocorrelation_implies(panel):
    rng, time = np.random.default_rng(0), np.arange(3000)
    data = pd.DataFrame({"unit": "a", "time": time, "x": np.sin(time / 40), "y": defaults.wandering(rng, 3000, 0.7)})
    loadings = np.linalg.pinv(sm.add_constant(data.x))[1]
    found = fitted("y ~ b*x", data.sample(frac=1, random_state=0), panel=panel).parameter("b")
    assert found.draws().std() == pytest.approx(np.sqrt(loadings @ correlations(time, 0.7) @ loadings), rel=0.1)
    assert "neighbouring periods" in found.notices[-1].text


def test_the_level_of_a_wandering_count_stays_near_the_data():
    rng = np.random.default_rng(0)
    y = rng.poisson(np.exp(4 + rng.normal(0, 0.1, 150).cumsum()))
    data = pd.DataFrame({"time": np.arange(150), "x": rng.normal(size=150), "y": y})
    model = fitted("y ~ x", data, panel=SERIES, families={"y": "poisson"})
    assert model.predictions("y").mean("unit").mean() == pytest.approx(y.mean(), rel=0.25)


def test_a_trend_in_a_short_wandering_count_has_its_mean_inside_its_interval():
    for seed in range(15):
        rng, time = np.random.default_rng(seed), np.arange(30)
        y = rng.poisson(np.exp(2 + 0.3 * rng.normal(size=30) + 0.2 * rng.normal(size=30).cumsum()))
        data = pd.DataFrame({"time": time, "x": time / 30, "y": y})
        draws = fitted("y ~ x", data, panel=SERIES, families={"y": "poisson"}).ate("y", "x", values=(0, 1)).draws()
        assert np.quantile(draws, 0.03) < draws.mean() < np.quantile(draws, 0.97)


def test_crossed_effects_are_those_of_least_squares():
    data = panel_frame(12, 9).sample(frac=0.6, random_state=0)
    found = crossed_effects(data[["x"]].to_numpy(), data.time.to_numpy(), 9, data.unit.to_numpy())[:, 0]
    wanted = smf.ols("x ~ C(time) + C(unit)", data).fit().params.filter(like="time")
    np.testing.assert_allclose(found[1:] - found[0], wanted, atol=1e-7)


def test_the_gaussians_closed_derivatives_are_those_of_its_log_density():
    [block] = pathmc.model("y ~ x", chain(50)).built.blocks
    [likelihood], position, weights = block.likelihoods, np.full(block.size, 0.1), np.linspace(0.5, 2, 50)
    [part], [state] = likelihood.parts, likelihood.states(block.parameters(position[None]))
    closed, differenced = (
        row_derivatives(block, part, state, position, weights, blur) for blur in (None, np.zeros(50))
    )
    np.testing.assert_allclose(closed.gradient, differenced.gradient, rtol=1e-4, atol=1e-5)
    np.testing.assert_allclose(closed.curvature, differenced.curvature, rtol=1e-4, atol=1e-5)
