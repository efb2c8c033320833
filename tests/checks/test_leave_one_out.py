from dataclasses import replace

import arviz_stats
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats
from scipy.special import expit, logsumexp

import pathmc_core as pathmc
from pathmc_core.checks.comparison import differing_outcomes
from pathmc_core.checks.loo import leave_one_out
from pathmc_core.model.families import FAMILIES
from pathmc_core.present.checks.comparison import comparison_presentation
from pathmc_core.project.formats import fit_from_bytes, fit_to_bytes
from tests.checks.simulated import correct_case, fitted


def line(model, frame, side="y"):
    """The predictor of `side ~ x + z`, as (draws, rows)."""
    a, b, c = (model.parameter(f"{side} ~ {term}").draws()[:, None] for term in ("1", "x", "z"))
    return a + b * frame.x.to_numpy() + c * frame.z.to_numpy()


def normal_log_likelihood(model, frame):
    return stats.norm.logpdf(frame.y.to_numpy(), line(model, frame), model.parameter("sigma_y").draws()[:, None])


def arviz_loo(log_likelihood):
    values = xr.Dataset({"y": (("chain", "draw", "row"), log_likelihood.reshape(4, -1, log_likelihood.shape[1]))})
    return arviz_stats.loo(xr.DataTree.from_dict({"log_likelihood": values}), pointwise=True, reff=1.0)


def sentences(**models):
    return comparison_presentation({name: each.subject.fit for name, each in models.items()}, "y").sentences


@pytest.mark.parametrize(("family", "rows"), [("gaussian", 40), ("gaussian", 1000), ("poisson", 400)])
def test_scores_are_those_of_arviz(family, rows):
    spec, frame = correct_case(family, rows)
    frame = pd.concat([frame, frame.head(20)], ignore_index=True)
    model = fitted(spec, frame, family, robust=False)
    expected = arviz_loo(
        normal_log_likelihood(model, frame)
        if family == "gaussian"
        else stats.poisson.logpmf(frame.y.to_numpy(), np.exp(line(model, frame)))
    )
    by_row, total = model.loo("y", pointwise=True), model.loo("y")
    assert by_row.elpd.to_numpy() == pytest.approx(expected.elpd_i.to_numpy(), abs=1e-3)
    assert [total.elpd, total.se, total.p_loo] == pytest.approx([expected.elpd, expected.se, expected.p], abs=0.02)
    smoothed = by_row.pareto_k.notna().to_numpy()
    assert 0 < smoothed.sum() < 100
    assert by_row.pareto_k[smoothed].to_numpy() == pytest.approx(expected.pareto_k.to_numpy()[smoothed])


@pytest.mark.parametrize("weights", [None, "w"])
def test_scores_match_exact_refits(weights):
    spec, frame = correct_case("gaussian", 30)
    frame["w"] = np.tile([0.5, 1.5], 15)
    root = np.sqrt(frame.w.to_numpy() if weights else np.ones(30))
    design, y, exact = np.column_stack([np.ones(30), frame.x, frame.z]), frame.y.to_numpy(), []
    # Under weak priors, a refit's predictive distribution is the t of least squares.
    for row in range(30):
        rest, target = np.delete(design * root[:, None], row, 0), np.delete(y * root, row)
        coefficients, [squares], *_ = np.linalg.lstsq(rest, target)
        freedom = 30 - root[row] ** 2 - 3
        variance = squares / freedom * (1 + design[row] @ np.linalg.solve(rest.T @ rest, design[row]))
        exact.append(stats.t.logpdf(y[row], freedom, design[row] @ coefficients, np.sqrt(variance)))
    model = fitted(spec, frame, draws=2000, weights=weights)
    assert model.loo("y", pointwise=True).elpd.to_numpy() == pytest.approx(exact, rel=0.04)
    assert model.loo("y").elpd == pytest.approx(root**2 @ exact, abs=0.25)


def test_an_outlier_is_flagged_by_its_row_and_fools_no_other():
    spec, frame = correct_case("gaussian", 25)
    frame.loc[6, ["x", "y"]] = 12, -30
    table = pathmc.compare({"m": fitted(spec, frame)})
    assert table.unreliable_rows.item() == 1
    assert "row 7" in table.attrs["notices"][0]


def test_a_stuck_chain_is_flagged():
    fit = fitted(*correct_case("gaussian", 100), robust=False).subject.fit
    params = {name: np.vstack([np.full((500, 1), 2) * value[:1], value[500:]]) for name, value in fit.params.items()}
    assert leave_one_out(replace(fit, params=params), "y").unreliable.any()


def test_a_widened_fit_is_scored_on_its_plain_draws_without_a_refit_also_once_saved():
    spec, frame = correct_case("gaussian", 100)
    frame = frame.assign(y=frame.y * frame.x)
    fit, refits = fitted(spec, frame).subject.fit, []
    a, b, c = fit.plain["beta_y"].T[:, :, None]
    wanted = arviz_loo(stats.norm.logpdf(frame.y, a + b * frame.x.values + c * frame.z.values, fit.plain["sigma_y"]))
    for each in (fit, fit_from_bytes(fit.model, fit_to_bytes(fit))):
        found = leave_one_out(each, "y", progress=lambda _, words: refits.append(words.startswith("Starting")))
        assert found.left_out == pytest.approx(wanted.elpd_i.to_numpy(), abs=1e-3)
    assert not any(refits)
    assert leave_one_out(replace(fit, plain={}), "y").left_out.sum() == pytest.approx(wanted.elpd, abs=1)


def test_clustering_leaves_the_score_and_widens_its_error():
    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(30), 20)
    x, level = rng.normal(size=(2, 30))[:, group]
    frame = pd.DataFrame({"g": group, "x": x, "y": x + level + rng.normal(0, 0.5, 600)})
    plain, clustered = (fitted("y ~ x", frame, cluster=cluster).loo("y") for cluster in (None, "g"))
    assert [clustered.elpd, clustered.p_loo] == pytest.approx([plain.elpd, plain.p_loo], abs=0.3)
    assert clustered.se > 2 * plain.se


def test_the_error_of_a_difference_is_that_of_its_rows():
    spec, frame = correct_case("gaussian", 300)
    models = {"short": fitted("y ~ z", frame), "full": fitted(spec, frame)}
    table, (short, full) = pathmc.compare(models, "y"), (each.loo("y", pointwise=True).elpd for each in models.values())
    assert list(table.index) == ["full", "short"]
    assert table.loc["short", "elpd_diff"] == pytest.approx((short - full).sum())
    assert table.loc["short", "dse"] == pytest.approx(np.sqrt(300 * np.var(short - full, ddof=1)))
    assert sentences(**models)[0] == "'full' predicts best."


def test_a_small_difference_is_not_called():
    spec, frame = correct_case("gaussian", 300)
    frame["noise"] = np.cos(frame.index)
    assert "cannot tell" in sentences(a=fitted(spec, frame), b=fitted(f"{spec} + noise", frame))[0]


def test_only_outcomes_that_are_fitted_differently_count_as_differing():
    spec, frame = correct_case("gaussian", 100)
    a, b = (fitted(f"{spec}\nx ~ {cause}", frame) for cause in ("z", "1"))
    assert differing_outcomes([a.built, b.built]) == ["x"]
    assert "exactly the same way" in sentences(a=a, b=b)[0]


@pytest.mark.parametrize("width", [1e-9, 0.01, 1.0])
def test_bins_have_the_chance_that_scipy_gives(width):
    rng = np.random.default_rng(0)
    eta, gate = rng.normal(0.5, 0.2, (2, 40, 4))
    y, shape = np.array([0.0, 1, 2, 9]), np.full((40, 1), 1.5)

    def mass(law):
        return law.sf(y - width / 2) - law.sf(y + width / 2)

    amounts = expit(gate) * mass(stats.gamma(shape, scale=np.exp(eta) / shape)) + expit(-gate) * (y == 0)
    found = FAMILIES["hurdle_gamma"].log_mass(y, {"eta": eta, "gate": gate, "shape": shape}, width)
    assert found == pytest.approx(np.log(amounts), abs=5e-4)
    found = FAMILIES["gaussian"].log_mass(y, {"eta": eta, "sigma": shape}, width)
    assert found == pytest.approx(np.log(mass(stats.norm(eta, shape))), abs=5e-4)


def test_point_masses_against_densities_ignore_units():
    spec, frame = correct_case("hurdle_gamma", 300)
    tables = []
    for unit in (1e-3, 1e3):
        scaled = frame.assign(y=frame.y.round(2) * unit)
        tables.append(pathmc.compare({name: fitted(spec, scaled, name) for name in ("gaussian", "hurdle_gamma")}))
    assert tables[0].index[0] == "hurdle_gamma"
    assert tables[0].elpd.to_numpy() == pytest.approx(tables[1].elpd.to_numpy(), abs=0.5)
    assert (tables[0].elpd_zero + tables[0].elpd_positive).to_numpy() == pytest.approx(tables[0].elpd.to_numpy())


def test_a_correlated_sibling_does_not_help_the_score():
    spec, frame = correct_case("gaussian", 400)
    frame["m"] = frame.y + np.random.default_rng(1).normal(0, 0.3, 400)
    tied = fitted(f"m ~ x + z\n{spec}\nm ~~ y", frame)
    assert tied.loo("y").elpd == pytest.approx(fitted(spec, frame).loo("y").elpd, abs=1)


def test_a_confounded_cause_is_predicted_from_as_a_regression_would():
    z, hidden, a, b = np.random.default_rng(0).normal(size=(4, 500))
    x = z + hidden + 0.5 * a
    frame = pd.DataFrame({"z": z, "x": x, "y": x + 2 * hidden + 0.5 * b})
    instrumented = fitted("x ~ z\ny ~ x\nx ~~ y", frame)
    assert instrumented.loo("y").elpd == pytest.approx(fitted("y ~ x + z", frame).loo("y").elpd, abs=1)


def test_a_latent_chain_scores_as_its_reduced_form():
    spec, frame = correct_case("gaussian", 200)
    latent = fitted("m ~ x\ny ~ 1*m + z", frame, latent=["m"], draws=250)
    assert latent.loo("y").elpd == pytest.approx(fitted(spec, frame).loo("y").elpd, abs=1)


def test_different_rows_are_refused_and_then_refitted():
    spec, frame = correct_case("gaussian", 200)
    frame.loc[:49, "z"] = np.nan
    frame.loc[:49, "y"] += 20
    models = {"short": fitted("y ~ x", frame), "full": fitted(spec, frame)}
    with pytest.raises(pathmc.QueryError, match=r"150 rows that they have in common.*common_rows=True"):
        pathmc.compare(models, "y")
    table = pathmc.compare(models, "y", common_rows=True)
    by_hand = fitted("y ~ x", frame.dropna())
    assert table.loc["short", "elpd"] == pytest.approx(by_hand.loo("y").elpd, abs=0.5)
    assert models["short"].n_used == 200


def test_common_rows_keep_their_earlier_periods():
    spec, frame = correct_case("gaussian", 240)
    frame["unit"], frame["time"] = np.divmod(frame.index, 8)
    panel = {"panel": {"unit": "unit", "time": "time"}}
    models = {lag: fitted(f"y ~ x + lag(y, {lag})", frame, **panel) for lag in (1, 2)}
    by_hand = frame.assign(z=frame.groupby("unit").y.shift()).query("time >= 2")
    expected = fitted(spec, by_hand).loo("y").elpd
    assert pathmc.compare(models, "y", common_rows=True).loc[1, "elpd"] == pytest.approx(expected, abs=0.5)


def test_rows_are_matched_whatever_their_order():
    spec, frame = correct_case("gaussian", 200)
    table = pathmc.compare({"a": fitted(spec, frame), "b": fitted(spec, frame.sample(frac=1, random_state=0))})
    assert table.dse.max() < 0.2


def test_what_cannot_be_compared_is_refused():
    spec, frame = correct_case("gaussian", 100)
    model = fitted(spec, frame)
    others = {
        "values of y": fitted(spec, frame.assign(y=frame.y * 2)),
        "same weights": fitted(spec, frame.assign(w=frame.z + 1), weights="w"),
        "no measured outcome of 'b'": fitted("x ~ z", frame),
        "not fitted": pathmc.model(spec, frame),
        "at least 100 draws": fitted(spec, frame, draws=20),
    }
    for words, other in others.items():
        with pytest.raises(pathmc.QueryError, match=words):
            pathmc.compare({"a": model, "b": other}, "y")


def test_one_refit_by_the_sampler_itself_agrees():
    spec, frame = correct_case("poisson", 60)
    found = fitted(spec, frame, "poisson", 2000).loo("y", pointwise=True).elpd
    row = found.idxmin()
    refit = fitted(spec, frame.drop(index=row), "poisson", 2000)
    exact = logsumexp(stats.poisson.logpmf(frame.y[row], np.exp(line(refit, frame.loc[[row]])))) - np.log(8000)
    assert found[row] == pytest.approx(exact, abs=0.08)
