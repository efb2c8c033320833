"""Bell-shaped noise round the mean."""

import math
from typing import Any

from scipy import special

from pathmc_core.model import ops
from pathmc_core.model.families.base import State, normal_nodes
from pathmc_core.model.families.continuous import Continuous
from pathmc_core.model.ops import Array
from pathmc_core.model.priors import prior
from pathmc_core.model.recipe import Prior
from pathmc_core.stats.arrays import Floats


class Gaussian(Continuous):
    name = "gaussian"
    title = "Gaussian"
    help = "Any number, with bell-shaped noise"
    menu_place = 1
    notation = (r"\operatorname{Normal}(\mu, \sigma)", r"\mu")
    link = "identity"
    standard_noise = "normal"
    remedies = {"tails": "studentt"}

    def parameters(self, y: Floats) -> dict[str, tuple[Prior, str]]:
        return {"sigma": (prior("exponential", lam=1 / y.std()), "size of the noise")}

    def logp(self, y: Array, state: State) -> Array:
        residual = y - state["eta"]
        sigma = state["sigma"]
        return residual * residual * (-0.5 / sigma**2) - (ops.log(sigma) + 0.5 * math.log(2 * math.pi))

    def from_noise(self, state: State, noise: Array) -> Array:
        return state["eta"] + state["sigma"] * noise

    def cdf(self, y: Array, state: State) -> Array:
        return special.ndtr((y - state["eta"]) / state["sigma"])

    def nodes(self, state: State, count: int, ndim: int) -> tuple[Array, Array]:
        z, weights = normal_nodes(count, ndim)
        return self.from_noise(state, z), weights

    def random_variable(self, pm: Any, name: str, state: State) -> Array:
        return pm.Normal(name, state["eta"], state["sigma"])


GAUSSIAN = Gaussian()
