"""Policies against closed forms and plain loops."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from scipy.stats import norm

from pathmc_core import TimeSchedule, TreatmentPolicy, current, previous, where
from pathmc_core.decisions.policy import kernel
from pathmc_core.decisions.policy.scenario import Conditions, policy_scenario
from pathmc_core.decisions.policy.simulate import Runner, tiles_of
from pathmc_core.decisions.policy.step import make_step
from pathmc_core.spec.expression_parser import parse_expression
from tests.decisions.panels import (
    PERIODS,
    RESPONSIVE,
    START,
    UNITS,
    brute_force,
    fit,
    fitted,
    frame,
    posterior,
    run,
    wide,
    with_practice,
)


def stress_path(model, water):
    """The mean stress by draw and period, where `water(time, mean stress)` is linear."""
    beta, heat = posterior(model, "beta_stress"), wide(frame(), "heat").mean(axis=1)
    stress, given, path = 0.0, 0.0, []
    for time in range(PERIODS):
        stress = beta["1"] + beta["lag(stress)"] * stress + beta["lag(water)"] * given + beta["heat"] * heat[time]
        given = water(time, stress)
        path.append(stress)
    return np.transpose(path)


def test_a_linear_rule_matches_its_closed_form_within_the_reported_error():
    result = run(0.2 + 0.5 * current("stress"))
    exact = stress_path(fitted(), lambda _, stress: 0.2 + 0.5 * stress)
    scores = (result.draws("stress") - exact) / result.simulation_mcse("stress").to_numpy().reshape(PERIODS, -1).T
    assert abs(scores.mean()) < 0.1
    assert scores.std() == pytest.approx(1, abs=0.08)


def test_the_noise_averages_out_of_the_posterior_mean():
    exact = stress_path(fitted(), lambda *_: 1.0)
    errors = [(run(1.0, n_simulations=256, random_seed=seed).draws("stress") - exact).mean(axis=0) for seed in range(3)]
    assert np.abs(errors / exact.std(axis=0)).max() < 0.05


def test_the_first_decision_is_a_normal_tail():
    beta, sigma = posterior(fitted(), "beta_stress"), posterior(fitted(), "sigma_stress")
    means = beta[["1"]].to_numpy() + beta[["heat"]].to_numpy() * wide(frame(), "heat")[0]
    watered = run(where(current("stress") > 0.5, 1, 0)).mean("water")[0]
    assert watered == pytest.approx(norm.sf(0.5, means, sigma[:, None]).mean(), abs=0.004)


def test_a_threshold_matches_brute_force_and_not_mean_substitution():
    def decide(draw, before, stress, rng):
        return before > 0.5

    result, looped, substituted = run(RESPONSIVE), brute_force(fitted(), decide), brute_force(fitted(), decide, 1, 0)
    for name, draws in looped.items():
        assert_allclose(result.mean(name), draws.mean(axis=0), atol=0.007)
        assert_allclose(result.draws(name).std(axis=0), draws.std(axis=0), rtol=0.25)
    assert np.abs(result.mean("water") - substituted["water"].mean(axis=0)).max() > 0.05


def test_current_practice_draws_from_the_treatments_own_equation():
    beta = posterior(with_practice(), "beta_water").to_numpy()
    looped = brute_force(
        with_practice(), lambda d, before, _, rng: rng.random(before.shape) < expit(beta[d, 0] + beta[d, 1] * before)
    )
    result = run(TreatmentPolicy.current_practice("water"), with_practice())
    for name, draws in looped.items():
        assert_allclose(result.mean(name), draws.mean(axis=0), atol=0.007)


def test_the_treatments_equation_may_be_of_any_family():
    data = frame().assign(water=np.random.default_rng(1).poisson(2, UNITS * PERIODS))
    model = fit("water ~ 1\nstress ~ lag(stress) + lag(water)", data, families={"water": "poisson"})
    usual = run(TreatmentPolicy.current_practice("water"), model)
    assert usual.mean("water").mean() == pytest.approx(np.exp(posterior(model, "beta_water")["1"]).mean(), abs=0.01)
    assert_allclose(run(3.0, model).draws("water"), 3)


def test_a_schedule_is_followed_and_pairing_cancels_additive_noise():
    schedule = [1, 0, 0, 1, 1, 0, 0, 0, 1, 0]
    difference = run(TimeSchedule(schedule)) - run(0.0)
    exact = stress_path(fitted(), lambda time, _: schedule[time]) - stress_path(fitted(), lambda *_: 0.0)
    assert_allclose(difference.mean("water"), schedule, atol=1e-12)
    assert_allclose(difference.draws("stress"), exact, atol=1e-12)
    assert float(difference.simulation_mcse("stress").max()) < 1e-12


def test_logic_and_deeper_lags_read_the_simulated_history():
    model = fit("stress ~ lag(stress) + lag(stress, 2) + lag(water) + heat")
    rule = where(((previous("stress") > 0.2) & ~(previous("water") == 1)) | (current("time") == 5), 1, 0)
    start = {"water": 0.0, "stress": 1.0, "lag(stress, 2)": -3.0}
    result = run(rule, model, initial=start, keep_trajectories=True, n_simulations=16)
    stress, water = (result.trajectories[name].to_numpy() for name in ("stress", "water"))
    expected = (stress[..., :-1] > 0.2) & (water[..., :-1] != 1) | (np.arange(2, PERIODS + 1) == 5)
    assert (water[..., 1:] == expected).all()
    assert (water[..., 0] == 1).all()
    beta = posterior(model, "beta_stress")
    plain = run(rule, model, initial={"water": 0.0, "stress": 1.0}, n_simulations=16)
    assert_allclose((result.draws("stress") - plain.draws("stress"))[:, 0], -4 * beta["lag(stress, 2)"], atol=1e-12)


def test_units_count_by_their_weights():
    data = frame().assign(share=lambda rows: np.where(rows.plant == 1, 9.0, 1.0))
    start = {"water": 0.0, "stress": {plant: float(plant == 1) for plant in range(1, UNITS + 1)}}
    assert run(RESPONSIVE, fit(data=data, weights="share"), initial=start).mean("water")[0] == pytest.approx(9 / 20)


@pytest.mark.parametrize("intercept", ["partial", "fixed"])
def test_unit_and_period_effects_reproduce_the_fitted_equation(intercept):
    data = frame().assign(growth=lambda rows: rows.growth + 0.3 * rows.plant + np.sin(rows.time))
    pooling = {"intercept": intercept, "periods": True, "within": True}
    model = fit("growth ~ water + lag(water) + heat", data, pooling=pooling)
    result = run(1.0, model, initial={"water": 1.0}, keep_trajectories=True)
    watered = data[data.time > 1].assign(water=1, **{"lag(water)": 1})
    expected = model.predictions("growth", newdata=watered).mean().reshape(UNITS, -1)
    simulated = result.trajectories["growth"].mean(("chain", "draw", "simulation")).to_numpy()
    assert_allclose(simulated[:, 1:], expected, atol=0.015)
    assert any("nearest period" in notice.text for notice in result.notices)


def test_first_outcome_terms_and_unit_slopes_carry_into_a_run():
    data = frame().assign(stress=lambda rows: rows.stress + 0.1 * rows.plant)
    model = fit("stress ~ lag(stress) + water", data, pooling={"intercept": "partial", "slopes": ["water"]})
    start = {"stress": dict.fromkeys(range(1, UNITS + 1), 2.0)}
    result = run(where(previous("stress") > 1, 1, 0), model, initial=start, keep_trajectories=True)
    first = data[data.time == 1].assign(water=1, **{"lag(stress)": 2.0})
    simulated = result.trajectories["stress"].isel(time=0).mean(("chain", "draw", "simulation"))
    assert_allclose(simulated, model.predictions("stress", newdata=first).mean(), atol=0.015)


def step_for(action, simulations=300):
    conditions = Conditions(initial=START, simulations=simulations)
    return make_step(policy_scenario(with_practice().subject.fit, "water", action, conditions))


EVERY_OPERATOR = where(
    (previous("stress") >= 0.3) & ~(current("heat") < 0) | (current("time") != 3) & (previous("water") == 0),
    abs(current("stress") / 2 - 1) ** 2,
    (-current("stress") <= 0) + (current("stress") > 1),
)


@pytest.mark.parametrize("action", [EVERY_OPERATOR, None, [1.0, 0.0] * 5], ids=["rule", "practice", "schedule"])
def test_the_compiled_step_equals_the_numpy_one(action):
    step = step_for(action)
    compiled, draws = Runner(step, kernel.kernel_for(step, compile_now=True)), tiles_of(step.scenario)[-1]
    assert compiled.kernel is not None
    assert_allclose(compiled.averages(draws), Runner(step).averages(draws), atol=1e-10)


def test_other_numbers_need_no_other_kernel():
    def rule(threshold):
        return parse_expression(
            f"where(stress > {threshold}, min(1, sqrt(exp(stress))), max(0, log(mean(2, abs(heat)))))"
        )

    first, other = kernel.kernel_for(step_for(rule(0.5)), compile_now=True), step_for(rule(0.9), simulations=7)
    assert kernel.kernel_for(other, compile_now=False) is first is not None
    assert_allclose(Runner(other, first).averages(slice(0, 5)), Runner(other).averages(slice(0, 5)), atol=1e-10)
