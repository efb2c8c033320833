"""What a policy accepts, what its result keeps, and which results can be paired."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pathmc_core as pathmc
from pathmc_core import PathError, TimeSchedule, TreatmentPolicy, current, previous, where
from pathmc_core.decisions.policy.contract import obstacle
from pathmc_core.decisions.policy.timeline import timeline_of
from tests.decisions.panels import PANEL, PERIODS, RESPONSIVE, START, UNITS, fit, fitted, frame, run

EVERY_UNIT = dict.fromkeys(range(1, UNITS + 1), 0.0)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: fitted().do(policy=RESPONSIVE, simulate_over="time", horizon=PERIODS), "TreatmentPolicy"),
        (lambda: TreatmentPolicy("p", "water", lambda history: 1), "expression"),
        (lambda: TreatmentPolicy("p", "water", float("nan")), "finite"),
        (lambda: TreatmentPolicy("p", "water", [0, 1]), "TimeSchedule"),
        (lambda: TimeSchedule([0, float("inf")]), "finite"),
        (lambda: 1 if current("stress") > 0 else 0, "where"),
        (lambda: (current("stress") > 0) and (current("heat") > 0), "&"),
        (lambda: (current("stress") > 0) or (current("heat") > 0), "&"),
        (lambda: not current("stress"), "~"),
        (lambda: run(TimeSchedule([1, 0])), "2 values.*horizon is 10"),
        (lambda: run(current("growth")), "growth is affected"),
        (lambda: run(current("water")), "action itself"),
        (lambda: run(previous("strss")), "Did you mean 'stress'"),
        (lambda: run(previous("plant")), "not in the model"),
        (lambda: run(where(current("heat") == "high", 1, 0)), "text 'high'"),
        (lambda: run(1 / previous("water")), "no finite value at time 1"),
        (lambda: run(TreatmentPolicy("p", "watr", 1)), "Did you mean 'water'"),
        (lambda: run(TreatmentPolicy.current_practice("water")), "has none"),
    ],
)
def test_a_bad_policy_is_refused_by_its_cause(make, cause):
    with pytest.raises(PathError, match=cause):
        make()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"horizon": None}, "horizon must be given as 10"),
        ({"horizon": PERIODS - 1}, "the first included"),
        ({"simulate_over": None}, "simulate_over"),
        ({"n_simulations": 1}, "n_simulations"),
        ({"n_simulations": 2.5}, "n_simulations"),
        ({"kind": "predictive"}, "predictive"),
        ({"random_seed": -1}, "random_seed"),
        ({"set": {"water": 1.0}}, "cannot also be set"),
        ({"initial": None}, "lacks stress and water"),
        ({"initial": {"water": 0.0}}, "lacks stress"),
        ({"initial": START | {"growth": 0.0}}, "has growth"),
        ({"initial": START | {"stress": float("nan")}}, "initial stress"),
        ({"initial": START | {"stress": [0.0] * UNITS}}, "mapping"),
        ({"initial": START | {"stress": {1: 0.0}}}, "exactly the fitted units.*lacks 2"),
        ({"initial": START | {"stress": EVERY_UNIT | {99: 0.0}}}, "exactly the fitted units.*has 99"),
    ],
)
def test_a_bad_option_is_refused_by_its_cause(changes, cause):
    with pytest.raises(PathError, match=cause):
        run(1.0, **changes)


@pytest.mark.parametrize(
    ("spec", "options", "cause"),
    [
        ("growth ~ water", {"panel": None}, "needs a panel"),
        ("growth ~ water", {}, "do not add a lag"),
        ("wilted ~ lag(water)", {"families": {"wilted": "bernoulli"}}, "Gaussian.*wilted is bernoulli"),
        ("growth ~ adstock(water, decay=0.5)", {}, "transform .adstock"),
        ("growth ~ lag(water) + square(heat)", {}, "transform .square"),
        ("growth ~ lag(water) + bed", {}, "categorical.*bed"),
        ("stress ~ lag(water)\ngrowth ~ water\nstress ~~ growth", {}, "residual covariance"),
    ],
)
def test_only_a_gaussian_lag_panel_runs_a_policy(spec, options, cause):
    data = frame().assign(
        wilted=lambda rows: (rows.stress > 0.4) * 1, bed=lambda rows: np.array(["N", "S", "W"])[rows.plant % 3]
    )
    with pytest.raises(PathError, match=cause):
        run(1.0, fit(spec, data, **options))


def test_a_latent_variable_rules_a_policy_out_before_any_fit():
    model = pathmc.model("damp ~ 1*lag(water)\ngrowth ~ damp", frame(), panel=PANEL, latent=["damp"])
    assert "latent variable (damp)" in obstacle(timeline_of(model.built), "water")


def test_previous_at_the_first_time_is_each_units_initial_state():
    rule, start = 1.0 * previous("heat"), START | {"heat": {str(plant): 100.0 * plant for plant in range(UNITS, 0, -1)}}
    water = run(rule, initial=start, keep_trajectories=True, n_simulations=2).trajectories["water"][0, 0, 0]
    assert_allclose(water.sel(time=1), 100.0 * np.arange(1, UNITS + 1))
    assert_allclose(water.sel(time=2), frame().query("time == 1").heat)
    with pytest.raises(PathError, match="lacks heat"):
        run(rule)
    assert_allclose(
        run(RESPONSIVE, initial=START | {"stress": EVERY_UNIT}).draws("growth"), run(RESPONSIVE).draws("growth")
    )


def test_the_defaults_and_the_recorded_seed():
    options = {"simulate_over": "time", "horizon": PERIODS, "initial": START}
    first = fitted().do(policy=TreatmentPolicy("p", "water", RESPONSIVE), **options)
    again = run(RESPONSIVE, n_simulations=256, random_seed=first.random_seed)
    assert first.n_simulations == 256
    assert first.dataset.attrs["random_seed"] == first.random_seed != run(1.0, random_seed=None).random_seed
    assert (first.draws("growth") == again.draws("growth")).all()


def test_the_result_summarises_its_trajectories():
    result = run(RESPONSIVE, keep_trajectories=True)
    paths = result.trajectories["growth"]
    assert isinstance(result, pathmc.PolicyRun)
    assert not isinstance(result, pathmc.DoResult)
    assert paths.dims == ("chain", "draw", "simulation", "unit", "time")
    assert {name: each.dims for name, each in result.dataset.items()} == dict.fromkeys(
        ("stress", "water", "growth"), ("time", "chain", "draw")
    )
    assert_allclose(result.dataset["growth"], paths.mean(("unit", "simulation")).transpose("time", ...))
    error = paths.mean("unit").std("simulation", ddof=1) / 8
    assert_allclose(result.simulation_mcse("growth"), error.transpose("time", ...))
    with pytest.raises(PathError, match="keep_trajectories=True"):
        _ = run(1.0).trajectories


@pytest.mark.parametrize("reduction", ["sum", "mean", "last"])
def test_a_contrast_takes_its_error_from_the_paired_differences(reduction):
    ours, theirs = (run(rule, keep_trajectories=True) for rule in (RESPONSIVE, 1.0))
    paths = (ours.trajectories - theirs.trajectories)["growth"].mean("unit").sel(time=slice(3, 8))
    reduced = paths.isel(time=-1) if reduction == "last" else getattr(paths, reduction)("time")
    totals = [each.aggregate_time("growth", reduction, window=(3, 8)) for each in (ours, theirs, ours - theirs)]
    for contrast in (totals[0] - totals[1], totals[2]):
        assert isinstance(contrast, pathmc.EstimandResult)
        assert contrast.simulation_mcse("growth").dims == contrast.dataset["growth"].dims == ("chain", "draw")
        assert_allclose(contrast.dataset["growth"], reduced.mean("simulation"))
        assert_allclose(contrast.simulation_mcse("growth"), reduced.std("simulation", ddof=1) / 8)
    assert_allclose((ours - theirs).trajectories["growth"], (ours.trajectories - theirs.trajectories)["growth"])


def test_trajectories_that_cannot_fit_are_refused_with_their_size():
    model = fit(
        data=pd.concat(frame().assign(plant=lambda rows, k=k: rows.plant + 100 * k) for k in range(200)), draws=500
    )
    with pytest.raises(PathError, match=r"keep_trajectories would take 5,760\.0 GB"):
        run(1.0, model, keep_trajectories=True, n_simulations=10_000)


def with_other_first_heat():
    return fit(data=frame().assign(heat=lambda rows: rows.heat + (rows.time == 1)))


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (lambda: run(0.0, fit(seed=1)), "posterior"),
        (lambda: run(0.0, fit(data=frame().query("plant > 1"))), "population"),
        (lambda: run(0.0, with_other_first_heat()), "exogenous inputs .heat"),
        (lambda: run(0.0, set={"heat": 0.0}), "fixed interventions .heat"),
        (lambda: run(0.0, random_seed=8), "seed"),
        (lambda: run(0.0, fit(data=frame().query("time < 10")), horizon=9), "horizon"),
        (lambda: run(0.0, n_simulations=32), "simulation count"),
        (lambda: run(0.0, initial=START | {"stress": 1.0}), "initial value of stress"),
    ],
)
def test_runs_that_do_not_share_their_conditions_cannot_be_paired(other, cause):
    ours, theirs = run(1.0), other()
    with pytest.raises(PathError, match=cause):
        ours - theirs
    with pytest.raises(PathError, match=cause):
        ours.aggregate_time("growth") - theirs.aggregate_time("growth")


def test_fixed_interventions_apply_and_must_agree_in_value():
    hot, cold = (run(1.0, set={"heat": value}) for value in (1.0, 0.0))
    assert hot.mean("stress")[0] - cold.mean("stress")[0] == pytest.approx(fitted().parameter("stress ~ heat").mean())
    with pytest.raises(PathError, match="fixed interventions"):
        hot - cold


def test_a_contrast_remembers_the_initial_values_of_both_sides():
    cool, warm = (run(where(previous("heat") > 0, 1, 0), initial=START | {"heat": value}) for value in (0.0, 1.0))
    schedule = run(TimeSchedule([1, 0] * 5))
    contrast = schedule - cool
    assert_allclose((contrast - (schedule - cool)).draws("growth"), 0)
    for later in (
        lambda: contrast - (schedule - warm),
        lambda: contrast.aggregate_time("growth") - warm.aggregate_time("growth"),
    ):
        with pytest.raises(PathError, match="initial value of heat"):
            later()


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (lambda result: result.aggregate_time("growth", "mean"), "reductions differ"),
        (lambda result: result.aggregate_time("growth", window=(2, 10)), "windows differ"),
        (lambda result: result.aggregate_time("water"), "growth cannot be paired with water"),
        (lambda result: result, "same time reduction"),
        (lambda result: result.aggregate_time("growth", "median"), "no reduction"),
        (lambda result: result.aggregate_time("growth", window=(0, 10)), "runs from 1 to 10"),
        (lambda result: result.aggregate_time("growth", window=(5, 4)), "ends before"),
    ],
)
def test_totals_pair_only_with_their_like(other, cause):
    with pytest.raises(PathError, match=cause):
        run(1.0).aggregate_time("growth") - other(run(0.0))


def test_a_unit_that_lacks_an_input_is_named_with_the_ways_out():
    model = fit(data=frame().query("not (plant == 3 and time == 4)").sample(frac=1, random_state=0))
    with pytest.raises(PathError, match=r"heat, but plant 3 has none at time 4.*set heat.*only the complete units"):
        run(1.0, model)
    assert run(1.0, model, set={"heat": 0.0}).horizon == PERIODS
    complete = run(1.0, model, units="complete", keep_trajectories=True, n_simulations=2)
    assert list(complete.trajectories["unit"]) == [plant for plant in range(1, UNITS + 1) if plant != 3]
    assert any("11 of the 12" in notice.text for notice in complete.notices)


def test_a_single_series_of_dates_runs_and_takes_a_window_of_dates():
    data = frame().assign(time=pd.date_range("2020-01-31", periods=UNITS * PERIODS, freq="ME"))
    result = run(1.0, fit(data=data, panel={"time": "time"}), horizon=UNITS * PERIODS)
    assert result.aggregate_time("water", window=("2020-02-29", pd.Timestamp("2020-06-30"))).mean() == pytest.approx(5)
    assert result.dataset["time"][1] == np.datetime64("2020-02-29")


def test_a_policy_is_never_plainly_causal_and_states_its_assumptions():
    result = run(RESPONSIVE) - run(1.0)
    assert fitted().ate("growth", "water").causal
    assert (result.interventional, result.identifiable, result.causal) == (True, None, False)
    assert result.verdict.causal.holds is None
    for word in ("Sequential exchangeability", "Consistency", "support", "Model adequacy", "interference"):
        assert word in " ".join(result.aggregate_time("growth").verdict.assumptions)


def test_progress_is_reported_to_the_end():
    shares = []
    run(1.0, n_simulations=512, progress=lambda share, words: shares.append(share))
    assert len(shares) > 1
    assert shares == sorted(shares)
    assert shares[-1] == 1
