import arviz_stats
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import pathmc_core as pathmc
from pathmc_core.checks.prior_sensitivity import prior_notices, prior_sensitivity


def fitted(rows, family="gaussian", prior=None):
    x, z, noise = np.random.default_rng(rows).normal(size=(3, rows))
    y = 0.7 * x + noise
    frame = pd.DataFrame({"x": x, "z": z, "y": y if family == "gaussian" else (y > 0) * 1})
    model = pathmc.model("y ~ b*x + z", frame, families={"y": family}, priors=prior and {"b": prior})
    model.fit()
    return model.subject.fit


def notices_for_b(fit, step=1):
    return prior_notices(fit, fit.by_chain(fit.parameter("b"))[:, ::step, None])


@pytest.mark.parametrize(("rows", "family"), [(20, "gaussian"), (500, "gaussian"), (200, "bernoulli")])
def test_default_priors_pass_in_silence(rows, family):
    assert notices_for_b(fitted(rows, family)) == []


@pytest.mark.parametrize("step", [1, 3, 7])
def test_a_prior_against_the_data_is_a_warning(step):
    [notice] = notices_for_b(fitted(100, prior={"mu": 0, "sigma": 0.1}), step)
    assert notice.level == "warning"


def test_a_firm_prior_that_agrees_is_noted():
    [notice] = notices_for_b(fitted(20, prior={"mu": 0.7, "sigma": 0.02}))
    assert notice.level == "info"


def test_constant_and_blank_answers_have_no_notice():
    fit = fitted(100, prior={"mu": 0, "sigma": 0.1})
    assert prior_notices(fit, np.ones((4, 1000, 2)) * [1, np.nan]) == []
    assert prior_notices(fit, np.empty((4, 1000, 0))) == []


def test_sensitivity_is_that_of_arviz():
    fit = fitted(100, prior={"mu": 0, "sigma": 0.1})
    draws, log_prior, dims = fit.by_chain(fit.parameter("b")), fit.by_chain(fit.log_prior), ("chain", "draw")
    groups = {"posterior": xr.Dataset({"b": (dims, draws)}), "log_prior": xr.Dataset({"b": (dims, log_prior)})}
    expected = float(arviz_stats.psense(xr.DataTree.from_dict(groups), group="prior")["b"])
    assert prior_sensitivity(draws, log_prior) == pytest.approx(expected, rel=0.02)
