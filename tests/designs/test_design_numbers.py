"""Each design against statsmodels, a closed form or brute force."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from scipy.special import expit

import pathmc_core as pathmc
from benchmarks import studies
from pathmc_core.stats.estimate import Estimates, Mixture
from pathmc_core.stats.groups import demeaned
from pathmc_core.stats.partialling import Controls, Regression


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def find(drawn, **options):
    return pathmc.find_effect(drawn.data, "t", "y", **drawn.roles | options)


def half_width(result):
    return float(np.ptp(result.hdi())) / 2


def test_two_way_demeaning_is_the_residual_of_dummies(rng):
    a, b, w = rng.integers(0, 12, 200), rng.integers(0, 5, 200), rng.uniform(0.5, 2, 200)
    columns = np.column_stack([rng.normal(size=200), 3.0 * a - b])
    peer = sm.WLS(columns[:, 0], np.hstack([np.eye(12)[a], np.eye(5)[b][:, 1:]]), w).fit()
    found = demeaned(columns, [a, b], w)
    np.testing.assert_allclose(found[:, 0], peer.resid, atol=1e-7)
    assert not found[:, 1].any()


def test_the_sandwich_of_single_rows_is_hc2(rng):
    x, w = rng.normal(size=(80, 4)) * [1, 1e6, 1e-4, 1], rng.uniform(0.5, 2, 80)
    y = x[:, 0] + rng.normal(size=80) * np.abs(x[:, 0])
    found = Regression(Controls.of(x[:, 2:], w), x[:, :2], y, None).estimates()
    peer = sm.WLS(y, np.column_stack([x, np.ones(80)]), w).fit(cov_type="HC2")
    np.testing.assert_allclose(found.values, peer.params[:2], rtol=1e-7)
    np.testing.assert_allclose(found.covariance, peer.cov_params()[:2, :2], rtol=1e-6)


def test_the_sandwich_of_clusters_is_cr2(rng):
    clusters, x = np.repeat(np.arange(9), np.arange(3, 12)), rng.normal(size=(63, 3))
    y, design = rng.normal(size=63) + rng.normal(size=9)[clusters], np.column_stack([x, np.ones(63)])
    solver = np.linalg.pinv(design)
    annihilator, scores = np.eye(63) - design @ solver, []
    for own in (clusters == each for each in range(9)):
        values, vectors = np.linalg.eigh(annihilator[np.ix_(own, own)])
        scores.append(solver[0, own] @ (vectors / np.sqrt(values)) @ vectors.T @ (annihilator @ y)[own])
    found = Regression(Controls.of(x[:, 1:], np.ones(63)), x[:, :1], y, clusters).estimates()[0]
    assert (found.value, found.se) == pytest.approx((solver[0] @ y, np.linalg.norm(scores)))


def test_draws_have_the_estimates_intervals_and_their_correlation():
    draws = Estimates(np.array([1.0, 5.0]), np.array([[4.0, -1.2], [-1.2, 1.0]]), 30).draws(4000)
    np.testing.assert_allclose(draws.mean(axis=0), [1, 5], atol=1e-12)
    np.testing.assert_allclose(np.quantile(draws, 0.97, axis=0), stats.t.ppf(0.97, 30, [1, 5], [2, 1]), rtol=2e-3)
    assert np.corrcoef(draws.T)[0, 1] == pytest.approx(-0.6, abs=0.03)


def test_a_mixtures_interval_holds_its_share_of_the_mixture():
    shares, values, sds = np.array([0.9, 0.07, 0.03]), np.array([0.0, 2.0, -1.0]), np.array([1.0, 2.0, 60.0])
    low, high = Mixture.over(shares, values[:, None], sds[:, None, None] ** 2, 25)[0].interval()
    assert shares @ (stats.t.cdf(high, 25, values, sds) - stats.t.cdf(low, 25, values, sds)) == pytest.approx(0.94)


def test_two_arms_alone_give_welchs_interval(rng):
    t = np.arange(400) < 60
    y = t + rng.normal(size=400) * (1 + 2 * t)
    peer = stats.ttest_ind(y[t], y[~t], equal_var=False).confidence_interval(0.94)
    assert pathmc.find_effect(studies.table(t, y), "t", "y").hdi() == pytest.approx(peer, abs=0.02)


def test_a_small_trial_is_a_regression_with_hc2(rng):
    data = studies.table(np.arange(60) % 2, 0, before=rng.normal(size=60))
    data["y"] = data.t + data.before + rng.normal(size=60)
    found, peer = (
        pathmc.find_effect(data, "t", "y", confounders="before"),
        smf.ols("y ~ t + before", data).fit("pinv", "HC2"),
    )
    assert found.mean() == pytest.approx(peer.params["t"])
    assert found.draws().std() == pytest.approx(peer.bse["t"], rel=0.05)


@pytest.mark.parametrize("rows", ["all", "treated"])
def test_on_a_category_it_is_the_weighted_average_of_each_categorys_gap(rng, rows):
    kind, w = rng.integers(0, 3, 3000), rng.uniform(0.5, 3, 3000)
    t = rng.random(3000) < np.array([0.15, 0.5, 0.7])[kind]
    data = studies.table(t, kind + t * (1 + 2 * kind) + rng.normal(size=3000), kind=np.array(list("abc"))[kind], w=w)
    means = (data.y * w).groupby([kind, t]).sum() / data.w.groupby([kind, t]).sum()
    want = np.average((means[:, True] - means[:, False]).to_numpy()[kind], weights=w * (t | (rows == "all")))
    found = pathmc.find_effect(data, "t", "y", confounders="kind", weights="w", rows=rows)
    assert found.mean() == pytest.approx(want, abs=0.2 * found.draws().std())


def test_arms_are_compared_with_the_control_and_keep_their_shared_error(rng):
    arm = np.arange(900) % 3
    data = studies.table(np.array(["email", "none", "phone"])[arm], np.array([3, 0, 1])[arm] + rng.normal(size=900))
    found, means = pathmc.find_effect(data, "t", "y", control="none"), data.groupby("t").y.mean()
    assert found.summary()["t"].tolist() == ["email", "phone"]
    assert found.mean() == pytest.approx([means.email - means.none, means.phone - means.none])
    assert np.diff(found.draws()).std() == pytest.approx(np.sqrt(2 / 300), rel=0.08)


def test_a_ratio_of_chances_has_the_log_risk_ratios_error(rng):
    t = np.arange(6000) % 2
    y = rng.random(6000) < 0.2 + 0.1 * t
    found = pathmc.find_effect(studies.table(t, np.where(y, "yes", "no")), "t", "y", comparison="ratio_of_means")
    low, high = y[t == 0].mean(), y[t == 1].mean()
    assert np.median(found.draws()) == pytest.approx(high / low, rel=0.005)
    error = np.sqrt((1 - low) / (3000 * low) + (1 - high) / (3000 * high))
    assert np.log(found.draws()).std() == pytest.approx(error, rel=0.05)


def test_a_contrast_in_an_amount_follows_its_curve(rng):
    z = rng.normal(size=3000)
    data = studies.table(t := z + rng.normal(size=3000), t - t**2 + z**2 + rng.normal(size=3000), z=z)
    now, ask = pathmc.current("t"), {"confounders": "z"}
    assert pathmc.find_effect(data, "t", "y", values=(0, 2), **ask).mean() == pytest.approx(-2, abs=0.3)
    assert pathmc.find_effect(data, "t", "y", values=(now, now + 1), **ask).mean() == pytest.approx(
        -2 * t.mean(), abs=0.15
    )
    assert not pathmc.find_effect(data, "t", "y", values=(0, 20), **ask).causal


def test_an_amount_in_a_panel_is_two_way_fixed_effects(rng):
    compared = 0
    for _ in range(8):
        level = rng.normal(size=(60, 1)) + 0.4 * np.arange(8)
        t = level + rng.normal(size=(60, 8))
        drawn = studies.panel(t, 3 * level - t + rng.normal(size=(60, 8)), -1)
        found = find(drawn)
        assert found.design == "within"
        # One panel in ten seems by chance to carry over, and then holds the last period's treatment equal too.
        if not found.answer.found.facts["carries_over"]:
            peer = smf.ols("y ~ t + C(region) + C(year)", drawn.data).fit(
                cov_type="cluster", cov_kwds={"groups": drawn.data.region}
            )
            assert found.mean() == pytest.approx(peer.params["t"], abs=0.15 * peer.bse["t"])
            assert found.draws().std() == pytest.approx(peer.bse["t"], rel=0.15)
            compared += 1
    assert compared >= 4


def test_two_groups_are_the_interaction_of_group_and_period(rng):
    data = studies.two_surveys(rng).data
    found = pathmc.find_effect(data, "t", "y", unit="group", time="wave")
    peer = smf.ols("y ~ group * wave", data).fit(cov_type="HC2")
    assert (found.mean(), found.draws().std()) == pytest.approx((peer.params.iloc[-1], peer.bse.iloc[-1]), rel=0.01)


def test_an_instrument_is_two_stage_least_squares(rng):
    z, age, hidden, e = rng.normal(size=(4, 150))
    data = studies.table(t := z + age + hidden, t + age + hidden + e, z=z, age=age)
    pushes, causes = (np.column_stack([first, age, np.ones(150)]) for first in (z, t))
    solver = np.linalg.solve(pushes.T @ causes, pushes.T)
    found = pathmc.find_effect(data, "t", "y", instruments="z", confounders="age")
    assert found.mean() == pytest.approx(solver[0] @ data.y)
    assert found.draws().std() == pytest.approx(
        np.linalg.norm(solver[0] * (data.y - causes @ solver @ data.y)), rel=0.08
    )


def test_a_cutoff_is_a_local_line_on_each_side_with_room_for_its_bias(rng):
    drawn = studies.wavy(rng)
    found = find(drawn)
    width = found.answer.found.facts["bandwidth"]
    near = drawn.data[drawn.data.score.abs() < width]
    peer = smf.wls("y ~ t * score", near, weights=1 - near.score.abs() / width).fit(cov_type="HC2")
    assert (found.mean(), found.n_used) == pytest.approx((peer.params["t"], len(near)))
    assert 1.02 < half_width(found) / (1.881 * peer.bse["t"]) < 1.35


def test_a_synthetic_control_finds_the_blend_that_made_the_unit(rng):
    others = rng.normal(size=(25, 3)) @ rng.normal(size=(3, 30)).cumsum(axis=1) + rng.normal(0, 0.01, (25, 30))
    t = np.zeros((26, 30), int)
    t[0, 20:] = 1
    drawn = studies.panel(t, np.vstack([7 + others[:3].mean(axis=0), others]) + 2 * t, 2)
    gappy = studies.Drawn(drawn.data.drop(index=[45, 200, 333]), 2, drawn.roles)
    assert (find(drawn).mean(), find(gappy).mean()) == pytest.approx((2, 2), abs=0.05)


def test_a_long_series_is_generalised_least_squares(rng):
    t = 1 * (np.arange(1500) >= 900)
    drawn = studies.series(t, 0.01 * np.arange(1500) + t + studies.ar1(rng, 1500, 0.6), 1, "D")
    lags = np.abs(np.subtract.outer(np.arange(1500), np.arange(1500)))
    peer = sm.GLS(drawn.data.y, np.column_stack([t, np.ones(1500), np.arange(1500)]), 0.6**lags).fit()
    found = find(drawn)
    assert found.mean() == pytest.approx(peer.params.iloc[0], abs=0.3 * peer.bse.iloc[0])
    assert found.draws().std() == pytest.approx(peer.bse.iloc[0], rel=0.2)


@pytest.mark.parametrize("name", ["rugged", "prices", "one_region", "seasonal", "whole_points", "letter"])
def test_neither_the_order_of_the_rows_nor_the_units_matter(rng, name):
    drawn = studies.STUDIES[name][-1](rng)
    other = drawn.data.sample(frac=1, random_state=1).assign(y=lambda rows: 1e6 * rows.y + 5e8)
    roles = drawn.roles | {"confounders": drawn.roles.get("confounders", [])[::-1]}
    found, again = find(drawn), find(studies.Drawn(other, 0, roles))
    assert np.r_[again.mean(), again.hdi()] / 1e6 == pytest.approx(
        np.r_[found.mean(), found.hdi()], abs=half_width(found) / 200
    )


def test_a_long_table_is_searched_on_a_sample_and_answered_on_every_row(rng):
    z = rng.normal(size=50_000)
    t = rng.random(50_000) < expit(0.7 - 0.7 * z**2)
    found = pathmc.find_effect(studies.table(t, t - z**2 + rng.normal(size=50_000), z=z), "t", "y", confounders="z")
    assert found.mean() == pytest.approx(1, abs=0.04)
    assert found.draws().std() < 0.012


def test_dates_and_text_serve_as_periods(rng):
    data = studies.staggered(rng).data
    roles, quarters = {"unit": "region", "time": "year"}, pd.period_range("2001Q1", periods=12, freq="Q")
    want = pathmc.find_effect(data, "t", "y", **roles).mean()
    for labels in (quarters.to_timestamp(), quarters.astype(str)):
        assert pathmc.find_effect(
            data.assign(year=labels[data.year - 1990]), "t", "y", **roles
        ).mean() == pytest.approx(want)
