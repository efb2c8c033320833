"""A family that is written in this file alone, with a second predictor of a new kind, works everywhere."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import stats
from scipy.special import expit

import pathmc_core as pathmc
from pathmc_core.model import ops
from pathmc_core.model.families import FAMILIES
from pathmc_core.model.families.base import Aspect, Family, Piece
from pathmc_core.model.families.bernoulli import Bernoulli
from pathmc_core.model.families.gamma import Gamma
from pathmc_core.model.straight_line import worse_than_a_line
from pathmc_core.present.equations import equations_latex
from pathmc_core.present.presentation import present
from pathmc_core.questions.contrast import Contrast
from pathmc_core.questions.credibility import DiagramCheck, Sensitivity
from pathmc_core.questions.effects.coefficients import PathCoefficients
from pathmc_core.questions.effects.qiate import Qiate
from pathmc_core.questions.predictive import PredictiveCheck


class Signed(Family):
    name = "signed"
    title = "signed gamma"
    help = "A gain or a loss, of a skewed size"
    notation = (r"\pm \operatorname{Gamma}(\mu, \text{shape})", r"\log \mu", r"\operatorname{logit} q")
    link = "log"
    other_links = {"sign": "logit"}

    def pieces(self, y):
        return Piece("eta", Gamma(), np.abs(y)), Piece("sign", Bernoulli(), 1.0 * (y > 0))

    def mean(self, state):
        return (2 * ops.sigmoid(state["sign"]) - 1) * ops.exp(state["eta"])

    def parts(self):
        gain = Aspect(
            "that {} is a gain", lambda state: ops.sigmoid(state["sign"]), lambda y, _: y > 0, roles=("sign",)
        )
        return {"gain": gain}

    def logp(self, y, state):
        return Gamma().logp(abs(y), state) + Bernoulli().logp(1.0 * (y > 0), {"eta": state["sign"]})

    def draw(self, state, rng):
        return Gamma().draw(state, rng) * (2 * Bernoulli().draw({"eta": state["sign"]}, rng) - 1)

    def nodes(self, state, count, ndim):
        (sizes, weights), chance = Gamma().nodes(state, count, ndim), ops.sigmoid(state["sign"])
        return np.concatenate([sizes, -sizes]), np.concatenate([weights * chance, weights * (1 - chance)])

    def random_variable(self, pm, name, state):
        roles = list(state)
        return pm.CustomDist(
            name, *state.values(), logp=lambda y, *values: self.logp(y, dict(zip(roles, values, strict=True)))
        )


def outcome(t, m, rng):
    return rng.gamma(4, np.exp(0.3 * m + 0.2 * t) / 4) * np.where(rng.random(len(m)) < expit(0.5 + m), 1, -1)


@pytest.fixture(scope="module")
def model():
    rng = np.random.default_rng(0)
    t, z = rng.integers(0, 2, 3000), rng.normal(size=3000)
    m = t + 0.5 * z + rng.normal(size=3000)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(FAMILIES, "signed", Signed())
        data = pd.DataFrame({"t": t, "z": z, "m": m, "y": outcome(t, m, rng)})
        fitted = pathmc.model("m ~ t + z\ny ~ m + t", data, families={"y": "signed"})
        fitted.fit(draws=200)
        yield fitted


def test_its_effects_through_a_mediator_are_those_of_a_simulation(model):
    rng = np.random.default_rng(1)
    low, high = (outcome(t, t + rng.normal(0, 1.25**0.5, 400_000), rng) for t in (0, 1))
    for part, truth in ((None, high.mean() - low.mean()), ("gain", np.mean(high > 0) - np.mean(low > 0))):
        draws = model.ask(Contrast(outcome="y", variable="t", values=(0, 1), part=part)).draws
        assert abs(draws.mean() - truth) < 3 * draws.std() < 0.4 * truth


def test_its_own_predictor_is_fitted_and_typeset(model):
    assert model.parameter("sign(y) ~ m").mean() == pytest.approx(1, abs=0.15)
    assert r"\operatorname{logit} q &= \gamma_0" in equations_latex(model.built)[1]


def test_it_is_checked_scored_and_worded(model):
    assert not model.ask(PredictiveCheck(outcome="y")).findings
    assert not worse_than_a_line(model.built, ["y"])
    data = model.built.frame
    density = stats.gamma.logpdf(abs(data.y), 4, scale=np.exp(0.3 * data.m + 0.2 * data.t) / 4)
    density += stats.bernoulli.logpmf(data.y > 0, expit(0.5 + data.m))
    assert pathmc.compare({"signed": model}, outcome="y").elpd.item() == pytest.approx(density.sum(), abs=15)
    for question in (
        PathCoefficients(),
        DiagramCheck(),
        Sensitivity(outcome="y", treatment="t"),
        Qiate(outcome="y", variable="t", values=(0, 1)),
    ):
        assert present(model.ask(question)).sentences


def test_it_has_a_pymc_model(model):
    assert isinstance(model.pymc_model, pm.Model)
    assert {"beta_sign_y", "y"} <= model.pymc_model.named_vars.keys()
