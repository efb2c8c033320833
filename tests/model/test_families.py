import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest

from pathmc_core.model.families import FAMILIES
from pathmc_core.model.families.continuous import Continuous
from pathmc_core.model.families.ordinal import Ordinal
from pathmc_core.model.priors import DISTRIBUTIONS, Parameter, frozen, prior

RATING = Ordinal((1.0, 2.0, 4.0, 5.0), ("1", "2", "4", "5"), anchor=1)
ALL = [*(family for name, family in FAMILIES.items() if name != "ordinal"), RATING]
ETA = np.array([-1.2, 0.1, 0.9, 2.0])
EXTRAS = {"sigma": 0.6, "nu": 7.0, "shape": 2.5, "gate": 0.4, "trials": 9.0, "gap1": 0.7, "gap2": 1.4}
each_family = pytest.mark.parametrize("family", ALL, ids=lambda family: family.name)


def state(eta=ETA):
    return {"eta": eta} | {name: np.array([value]) for name, value in EXTRAS.items()}


@each_family
def test_the_log_density_is_pymcs_on_arrays_and_on_symbols(family):
    eta = np.tile(ETA, 10)
    y = family.draw(state(eta), np.random.default_rng(0))
    with pm.Model():
        variable = family.random_variable(pm, "y", state(eta))
    stored = np.searchsorted(family.scores, y) if family is RATING else y
    wanted = pm.logp(variable, stored).eval(mode="FAST_COMPILE")
    np.testing.assert_allclose(family.logp(y, state(eta)), wanted, rtol=1e-9)
    symbols = {name: pt.as_tensor(value) for name, value in state(eta).items()}
    np.testing.assert_allclose(family.logp(pt.as_tensor(y), symbols).eval(mode="FAST_COMPILE"), wanted, rtol=1e-9)


@each_family
def test_draws_nodes_and_mean_agree(family):
    draws = family.draw(state(np.tile(ETA, (200_000, 1))), np.random.default_rng(0))
    values, weights = family.nodes(state(), 32, 1)
    np.testing.assert_allclose((values * weights).sum(axis=0), family.mean(state()), rtol=2e-3)
    for shape in (np.tanh, lambda y: y):
        error = shape(draws).std(axis=0) / np.sqrt(len(draws))
        assert np.all(np.abs((shape(values) * weights).sum(axis=0) - shape(draws).mean(axis=0)) < 4.5 * error)


@pytest.mark.parametrize("family", [f for f in ALL if isinstance(f, Continuous)], ids=lambda family: family.name)
def test_the_distribution_function_undoes_the_quantile(family):
    np.testing.assert_allclose(family.cdf(family.from_noise(state(), 1.0), state()), 0.841344746, rtol=1e-7)


@pytest.mark.parametrize("name", ["poisson", "negbinomial"])
def test_large_counts_are_summed_on_a_lattice(name):
    family, large = FAMILIES[name], state(np.log([3.0, 400.0, 20_000.0]))
    values, weights = family.nodes(large, 32, 1)
    counts = np.arange(400_000.0)[:, None]
    exact = (np.sqrt(counts) * np.exp(family.logp(counts, large))).sum(axis=0)
    np.testing.assert_allclose((np.sqrt(values) * weights).sum(axis=0), exact, rtol=1e-3)


def test_a_logit_is_stable_far_out():
    found = FAMILIES["bernoulli"].logp(np.array([0.0, 1.0, 1.0]), {"eta": np.array([800.0, 800.0, -37.0])})
    np.testing.assert_allclose(found, [-800, 0, -37], atol=1e-12)


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_a_prior_on_the_real_line_is_its_density_times_the_jacobian(name):
    numbers = {"mu": 0.3, "sigma": 1.7, "nu": 4, "lam": 0.8, "alpha": 2.5, "beta": 1.5, "lower": -1, "upper": 3}
    parameter = Parameter("p", prior(name, **{key: numbers[key] for key in DISTRIBUTIONS[name].arguments}), "")
    at = np.linspace(-2, 2, 9)
    jacobian = (parameter.value(at + 1e-6) - parameter.value(at - 1e-6)) / 2e-6
    wanted = frozen(parameter.prior).logpdf(parameter.value(at))
    assert np.ptp(parameter.log_density(at) - wanted - np.log(jacobian)) < 1e-7
    with pm.Model():
        found = pm.logp(parameter.random_variable(pm, "p"), parameter.value(at)).eval(mode="FAST_COMPILE")
    np.testing.assert_allclose(found, wanted, rtol=1e-6)
