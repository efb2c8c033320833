"""`do(set=...)` through time, and the free-running check."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pathmc_core as pathmc
from pathmc_core.decisions.policy.free_run import FreeRun
from pathmc_core.present.presentation import present
from tests.decisions.panels import (
    NOTHING_ADDED,
    PERIODS,
    START,
    UNITS,
    brute_force,
    fit,
    fitted,
    frame,
    posterior,
    wide,
)


def path(model, **options):
    return model.do(simulate_over="time", **options)


def test_a_constant_gives_the_noise_free_path():
    result = path(fitted(), set={"water": 1.0}, initial=START)
    exact = brute_force(fitted(), lambda draw, before, *_: np.ones_like(before), simulations=1, noise=0)
    assert isinstance(result, pathmc.DoResult)
    assert result.dataset["growth"].dims == ("time", "chain", "draw")
    assert result.verdict.causal.holds is None
    for name, draws in exact.items():
        assert_allclose(result.draws(name), draws, atol=1e-12)
    assert_allclose(result.aggregate_time("growth").draws(), exact["growth"].sum(axis=1))


def test_without_an_initial_state_each_unit_starts_at_its_first_measurement():
    first = frame().query("time == 1").set_index("plant")
    result = path(fitted(), set={"water": 1.0})
    assert_allclose(
        result.draws(), path(fitted(), set={"water": 1.0}, initial=dict(first[list(START)].items())).draws()
    )
    assert any("first measurement" in notice.text for notice in result.notices)


def test_predictive_paths_keep_each_unit_and_its_noise():
    noisy, mean = (path(fitted(), set={"water": 1.0}, initial=START, kind=kind) for kind in ("predictive", "mean"))
    assert noisy.dataset["stress"].dims == ("chain", "draw", "unit", "time")
    gaps = (noisy.by_time("stress") - mean.by_time("stress"))[:, 0] / posterior(fitted(), "sigma_stress")
    assert gaps.std() == pytest.approx(UNITS**-0.5, rel=0.15)


def marketing(weeks=60):
    rng = np.random.default_rng(2)
    spend = rng.gamma(2, 1, weeks)
    stock = np.convolve(spend, 0.6 ** np.arange(weeks))[:weeks]
    return pd.DataFrame(
        {"week": range(weeks), "spend": spend, "sales": 5 + 4 * np.tanh(stock / 6) + rng.normal(0, 0.1, weeks)}
    )


def test_a_burst_of_spending_carries_over_and_saturates():
    model = fit("sales ~ b*logistic_saturation(adstock(spend, decay=d), lam=k)", marketing(), panel={"time": "week"})
    burst = np.where(np.arange(60) == 20, 5.0, 0.0)
    lift = path(model, set={"spend": burst}) - path(model, set={"spend": 0.0})
    b, d, k = (model.parameter(name).draws()[:, None] for name in "bdk")
    assert_allclose(lift.draws("sales")[:, :20], 0, atol=1e-12)
    assert_allclose(lift.draws("sales")[:, 20:], b * np.tanh(k * 5 * d ** np.arange(40) / 2), atol=1e-9)
    as_observed = path(model, set={"spend": pathmc.current("spend")})
    assert_allclose(as_observed.draws("sales"), model.predictions("sales").draws(), atol=1e-9)


def test_an_adstock_of_a_simulated_variable_remembers_the_simulation():
    model = fit("stress ~ a*water\ngrowth ~ b*adstock(stress, decay=0.5)")
    lift = path(model, set={"water": 1.0}) - path(model, set={"water": 0.0})
    both = model.parameter("a").draws() * model.parameter("b").draws()
    assert_allclose(lift.draws("growth"), np.outer(both, np.cumsum(0.5 ** np.arange(PERIODS))), atol=1e-12)


def test_noise_that_passes_through_a_link_is_integrated():
    data = frame().assign(pests=lambda rows: np.random.default_rng(0).poisson(np.exp(2 * rows.stress)))
    model = fit("stress ~ lag(water)\npests ~ stress", data, families={"pests": "poisson"}, pooling=NOTHING_ADDED)
    s, p, sigma = posterior(model, "beta_stress"), posterior(model, "beta_pests"), posterior(model, "sigma_stress")
    plugged = np.exp(p["1"] + p["stress"] * (s["1"] + s["lag(water)"]))
    exact = (plugged * np.exp((p["stress"] * sigma) ** 2 / 2)).mean()
    assert path(model, set={"water": 1.0}, initial={"water": 1.0}).mean("pests") == pytest.approx(exact, rel=0.005)
    assert plugged.mean() < 0.9 * exact


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "Say what to simulate"),
        ({"set": {"water": [1, 0]}}, "2 values"),
        ({"set": {"water": pathmc.previous("stress")}}, "Use a policy"),
        ({"set": {"water": 1}, "initial": {"growth": 0}}, "has growth"),
        ({"set": {"water": 1}, "horizon": 3}, "horizon"),
    ],
)
def test_a_bad_path_is_refused(options, cause):
    with pytest.raises(pathmc.PathError, match=cause):
        path(fitted(), **options)


def test_a_hidden_cause_of_the_treatment_takes_the_badge_away():
    model = fit("water ~ 1\ngrowth ~ water + lag(growth)\nwater ~~ growth", families={"water": "bernoulli"})
    assert path(model, set={"water": 1.0}).verdict.causal.holds is False


def test_correlated_residuals_give_a_mean_path_but_no_unit_paths():
    model = fit("stress ~ a*lag(water)\ngrowth ~ water\nstress ~~ growth")
    lift = path(model, set={"water": 1.0}) - path(model, set={"water": 0.0})
    assert_allclose(lift.draws("stress")[:, 1], model.parameter("a").draws())
    with pytest.raises(pathmc.PathError, match="residual covariance"):
        path(model, set={"water": 1.0}, kind="predictive")


def test_the_free_run_feeds_on_its_own_past_and_restarts_after_a_gap():
    model = fit("stress ~ lag(stress) + heat", frame().query("time != 6"), draws=250)
    answer, beta = model.ask(FreeRun(outcome="stress")), posterior(model, "beta_stress")
    stress, heat, expected = wide(frame(), "stress").mean(axis=1), wide(frame(), "heat").mean(axis=1), []
    for start, end in ((0, 5), (6, 10)):
        level = stress[start]
        for time in range(start + 1, end):
            level = beta["1"] + beta["lag(stress)"] * level + beta["heat"] * heat[time]
            expected.append(level.mean())
    assert list(answer.cells["time"]) == [2, 3, 4, 5, 8, 9, 10]
    assert_allclose(answer.draws.mean(axis=(0, 1)), expected, atol=0.02)
    assert_allclose(answer.observed, stress[[1, 2, 3, 4, 7, 8, 9]])


def test_the_free_run_shows_a_missing_trend():
    trending = fit(data=frame().assign(growth=lambda rows: rows.growth + (rows.time > 5) * 3))
    sound, unsound = (present(model.ask(FreeRun(outcome="growth"))) for model in (fitted(), trending))
    assert "follows the data" in sound.sentences[0]
    assert "drifts away" in unsound.sentences[0]


def test_the_free_run_keeps_correlated_residuals_together():
    rng = np.random.default_rng(5)
    shared = rng.normal(size=UNITS * PERIODS)
    data = frame().assign(a=shared + rng.normal(0, 0.2, len(shared)), b=-shared + rng.normal(0, 0.2, len(shared)))
    model = fit(
        "a ~ lag(a)\nb ~ 1\nboth ~ a + b\na ~~ b", data.assign(both=data.a + data.b + rng.normal(0, 0.05, len(data)))
    )
    spread = model.ask(FreeRun(outcome="both")).draws.std(axis=(0, 1)).mean()
    assert spread == pytest.approx((data.a + data.b).std() / UNITS**0.5, rel=0.35)


def test_a_rule_reads_the_time_as_written_where_periods_have_levels_by_default():
    model = fit("growth ~ water + lag(water)", frame().assign(time=lambda rows: 2000 + 2 * rows.time))
    assert any(name.startswith("time effect") for name in model.built.nodes["growth"].main.coefficient_names)
    late = pathmc.TreatmentPolicy("late", "water", pathmc.where(pathmc.current("time") >= 2008, 1.0, 0.0))
    ruled = path(model, policy=late, initial={"water": 0.0}, horizon=PERIODS, n_simulations=4, random_seed=0)
    assert_allclose(ruled.mean("water"), 1.0 * (np.unique(frame().time) >= 4))
