"""Noise with heavy tails, so that outliers do not drag the fit."""

import math
from typing import Any

import numpy as np
from scipy import special

from pathmc_core.model import ops
from pathmc_core.model.families.base import State, shape_of
from pathmc_core.model.families.continuous import Continuous
from pathmc_core.model.ops import Array
from pathmc_core.model.priors import prior
from pathmc_core.model.recipe import Prior
from pathmc_core.stats.arrays import Floats


class StudentT(Continuous):
    name = "studentt"
    title = "Student-t"
    help = "Any number, with outliers"
    menu_place = 2
    notation = (r"\operatorname{StudentT}(\nu, \mu, \sigma)", r"\mu")
    link = "identity"
    quick_fit = "studentt"
    extends = "gaussian"
    heavy_tails = True

    def parameters(self, y: Floats) -> dict[str, tuple[Prior, str]]:
        return {
            "sigma": (prior("exponential", lam=1 / y.std()), "size of the noise"),
            "nu": (prior("gamma", alpha=2, beta=0.1), "degrees of freedom: the fewer, the more outliers"),
        }

    def logp(self, y: Array, state: State) -> Array:
        residual = y - state["eta"]
        nu = state["nu"]
        width = nu * state["sigma"] ** 2
        constant = ops.gammaln((nu + 1) / 2) - ops.gammaln(nu / 2) - 0.5 * ops.log(math.pi * width)
        return constant - (nu + 1) / 2 * ops.log1p(residual * residual * (1 / width))

    def from_noise(self, state: State, noise: Array) -> Array:
        return state["eta"] + state["sigma"] * special.stdtrit(state["nu"], special.ndtr(noise))

    def cdf(self, y: Array, state: State) -> Array:
        return special.stdtr(state["nu"], (y - state["eta"]) / state["sigma"])

    def draw(self, state: State, rng: np.random.Generator) -> Floats:
        return state["eta"] + state["sigma"] * rng.standard_t(state["nu"], shape_of(state))

    def random_variable(self, pm: Any, name: str, state: State) -> Array:
        return pm.StudentT(name, nu=state["nu"], mu=state["eta"], sigma=state["sigma"])
