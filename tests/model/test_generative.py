"""The fast path against the slow one: the same model, conditioned and intervened on by PyMC itself."""

import numpy as np
import pymc as pm
import pytest
from pytensor import function
from pytensor.compile import Mode
from pytensor.graph.replace import graph_replace

import pathmc_core as pathmc
from tests.simulated import PANEL, assert_matches, chain, fitted, noise, panel_frame


def test_the_fast_posterior_is_that_of_observe_and_sample():
    model = fitted("x ~ 1; m ~ z; event ~ m + x; x ~~ m", chain(40), families={"event": "bernoulli"}, robust=False)
    assert {report.sampler for report in model.subject.fit.reports} == {"bulk"}
    with pm.observe(model.pymc_model, model.observed):
        slow = pm.sample(
            1500, tune=500, chains=2, cores=1, random_seed=1, nuts_sampler="nutpie", progressbar=False
        ).posterior
    for name in ("beta_x", "beta_m", "beta_event", "sigma_x", "sigma_m", "x ~~ m"):
        theirs, ours = (draws[name].to_numpy() for draws in (slow, model.idata.posterior))
        for a, b in zip(ours.reshape(4000, -1).T, theirs.reshape(3000, -1).T, strict=True):
            assert_matches(a, b.mean(), b.std(), shift=0.15)


def test_the_log_density_is_pymcs_with_smooths_units_lags_latents_and_priors():
    data = panel_frame(6, 10).assign(kind=lambda d: np.where(d.e > 0, "a", "b"), w=noise(60, 1, seed=2)[0])
    data = data.assign(y=np.exp(data.w) * (data.x > -1), rating=np.arange(60) % 4 * 2 + 1)
    spec = """
        reach ~ adstock(x)
        rating ~ b*reach + kind + lag(w)
        y ~ hsgp(w, m=5) + rating + b*x
        gate(y) ~ 1
    """
    model = pathmc.model(
        spec,
        data,
        families={"y": "hurdle_gamma", "rating": "ordinal"},
        latent=["reach"],
        priors={"b": {"distribution": "studentt", "nu": 3, "mu": 0.2, "sigma": 2}},
        panel=PANEL,
        pooling={"intercept": True, "slopes": ["x"]},
    )
    observed = pm.observe(model.pymc_model, model.observed)
    log_density = observed.compile_logp(mode=Mode("py", None))
    rng, gaps = np.random.default_rng(0), []
    for _ in range(3):
        point, ours = {}, 0.0
        for block in model.built.blocks:
            position = 0.3 * rng.standard_normal(block.size)
            ours += block.log_densities(position[None])[0]
            for parameter, at in zip(block.scalars, position, strict=False):
                variable = observed[parameter.name]
                value, transform = parameter.value(np.array([at]))[0], observed.rvs_to_transforms[variable]
                value = (
                    transform.forward(value, *variable.owner.inputs).eval(mode="FAST_COMPILE") if transform else value
                )
                point[observed.rvs_to_values[variable].name] = np.array(value)
            point |= {f"z_{each.predictor.name}": position[at] for each, at in block.places()}
            units = position[block.dense_size :].reshape(len(block.units), -1)
            point |= {f"z_{effect.name}": z for effect, z in zip(block.units, units, strict=True)}
        gaps.append(log_density(point) - ours)
    assert np.ptp(gaps) < 1e-6


def under_do(model, outcome, setting, draw, simulations=4000):
    """The outcome's mean under pm.do, with the parameters at one posterior draw."""
    params = {name: value[draw] for name, value in model.subject.fit.params.items()}
    fixed = {name: value for name, value in params.items() if name.startswith("beta_")}
    fixed |= {name: value[0] for name, value in params.items() if name.startswith(("sigma_", "shape_"))}
    done = pm.do(model.pymc_model, fixed | {name: np.full(model.n_used, value) for name, value in setting.items()})
    found = pm.draw(done[outcome], simulations, random_seed=1, mode="FAST_COMPILE").mean(axis=1)
    return found.mean(), found.std() / np.sqrt(simulations)


@pytest.mark.parametrize(
    ("spec", "families"),
    [
        ("m ~ x + z; event ~ m + x + z", {"event": "bernoulli"}),
        ("m ~ x; y ~ m + z; event ~ m + y + m:y", {"event": "bernoulli"}),
        ("event ~ x; m ~ event + z; y ~ square(m) + event:m", {"event": "bernoulli"}),
        ("count ~ x; event ~ count + z", {"count": "negbinomial", "event": "bernoulli"}),
        ("spend ~ x; event ~ spend", {"spend": "hurdle_gamma", "event": "bernoulli"}),
        ("m ~ x; spend ~ m + z", {"spend": "hurdle_gamma"}),
        ("m ~ x; y ~ m; count ~ y + m", {"count": "poisson"}),
    ],
)
def test_an_intervention_gives_what_pm_do_simulates(spec, families):
    data = chain(150).assign(count=lambda d: np.round(np.exp(0.5 + 0.3 * d.y)), spend=lambda d: np.maximum(d.y, 0))
    model = fitted(spec, data, families=families, draws=100)
    outcome = model.dag.order[-1]
    wanted, error = under_do(model, outcome, {"x": 0.7}, draw=5, simulations=1500)
    assert model.do(set={"x": 0.7}).draws(outcome)[5] == pytest.approx(wanted, abs=4 * error)


def test_pm_do_does_not_leak_through_a_correlated_residual():
    built = pathmc.model("m ~ x; y ~ z; m ~~ y", chain(50)).pymc_model
    outcomes = []
    for value in (0.0, 100.0):
        done = pm.do(built, {"m": np.full(50, value)})
        same = {rv: np.full(rv.shape.eval(), 0.7) for rv in done.free_RVs if rv.name != "y"}
        eta = graph_replace(done["eta_y"], {rv: rv.type.filter_variable(v) for rv, v in same.items()}, strict=False)
        outcomes.append(function([], eta, mode="FAST_COMPILE")())
    np.testing.assert_array_equal(*outcomes)


def under(model, setting, name):
    """A deterministic variable under pm.do, with the coefficients at the first posterior draw."""
    fixed = {key: value[0] for key, value in model.subject.fit.params.items() if key.startswith("beta_")}
    return pm.draw(pm.do(model.pymc_model, fixed | setting)[name], mode="FAST_COMPILE")


def test_pm_do_takes_one_value_and_a_rating_by_its_score():
    data = chain(200).assign(rating=lambda d: np.array([2, 4, 10])[np.digitize(d.m, [-0.5, 0.5])])
    data["arm"] = np.where(data.z > 0, "new", "old")
    model = fitted("rating ~ x; y ~ rating + arm", data, families={"rating": "ordinal"}, draws=100)
    assert set(pm.draw(model.pymc_model["rating"], random_seed=0, mode="FAST_COMPILE")) == {2, 4, 10}
    np.testing.assert_array_equal(model.observed["rating"], data.rating)
    for setting in ({"rating": 2, "arm": "old"}, {"rating": 10.0, "arm": "new"}):
        np.testing.assert_allclose(under(model, setting, "eta_y"), model.do(set=setting).draws("y")[0])


def test_pm_do_moves_lags_adstock_and_derived_columns():
    data = panel_frame(3, 20).assign(x_sq=lambda d: d.x**2, y=lambda d: d.x + d.e).sample(frac=1, random_state=0)
    model = fitted("y ~ adstock(x, decay=0.6) + lag(x) + x_sq", data, panel=PANEL, pooling="none", draws=100)
    stock, lagged, square = (model.parameter(name).draws()[0] for name in model.summary().index[1:4])
    time = model.built.frame.time.to_numpy()
    # The first period is no row of the model, so it keeps its values.
    wanted = stock * 2 * (1 - 0.6**time) / 0.4 + lagged * 2 * (time > 1) + square * 4
    np.testing.assert_allclose(under(model, {"x": 2}, "eta_y") - under(model, {"x": 0}, "eta_y"), wanted)


@pytest.mark.parametrize("family", ["gaussian", "poisson", "ordinal", "hurdle_gamma"])
def test_a_weight_counts_as_that_many_copies_of_its_row(family):
    data = chain(60).assign(y=lambda d: np.digitize(d.y, [-1, 0, 1]), w=np.tile([1, 5], 30))
    model = pathmc.model("y ~ x", data, families={"y": family}, weights="w")
    observed = pm.observe(model.pymc_model, model.observed)
    point = observed.initial_point()
    by_row = observed.compile_fn(
        observed.logp([observed["y"]], sum=False)[0],
        mode="FAST_COMPILE",
        on_unused_input="ignore",
        inputs=observed.value_vars,
    )(point)
    # At the starting point x has no effect, so rows with the same outcome differ by their weights alone.
    plain = (by_row / (data.w / data.w.mean())).groupby(data.y)
    np.testing.assert_allclose(plain.min(), plain.max())
    assert (by_row < 0).all()


def test_the_weighted_posterior_peaks_at_weighted_least_squares_with_correlated_residuals():
    data = chain(80).assign(w=lambda d: np.where(d.x * d.y > 0.5, 6.0, 1.0))
    model = pathmc.model("m ~ x; y ~ x; m ~~ y", data, weights="w")
    observed = pm.observe(model.pymc_model, model.observed)
    point, free = observed.initial_point(), ["z_beta_m", "z_beta_y", "hidden_m_y"]
    point = {name: value if name in free else value + 0.3 for name, value in point.items()}
    slope = observed.compile_dlogp([observed[name] for name in free], mode="FAST_COMPILE")
    ends = np.cumsum([point[name].size for name in free])

    def at(flat):
        parts = zip(free, np.split(flat, ends[:-1]), strict=True)
        return point | {name: part.reshape(point[name].shape) for name, part in parts}

    # Given the scales the density is normal in all the rest, so one Newton step finds its peak.
    start = slope(at(np.zeros(ends[-1])))
    peak = at(np.linalg.solve([start - slope(at(step)) for step in np.eye(ends[-1])], start))
    (beta,) = observed.replace_rvs_by_values([observed["beta_y"]])
    found = observed.compile_fn(beta, inputs=observed.value_vars, on_unused_input="ignore", mode="FAST_COMPILE")(peak)
    weighted, unweighted = (np.polyfit(data.x, data.y, 1, w=w)[0] for w in (np.sqrt(data.w), None))
    assert abs(weighted - unweighted) > 0.15
    assert found[1] == pytest.approx(weighted, abs=0.03)
