"""Positive amounts whose spread grows in step with their mean."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from pathmc_core.model import ops
from pathmc_core.model.families.base import State, shape_of
from pathmc_core.model.families.continuous import Continuous
from pathmc_core.model.ops import Array
from pathmc_core.model.priors import prior
from pathmc_core.model.recipe import Prior
from pathmc_core.stats.arrays import Floats


class Gamma(Continuous):
    name = "gamma"
    title = "gamma"
    help = "Positive amounts, skewed to the right"
    menu_place = 6
    notation = (r"\operatorname{Gamma}(\text{mean } \mu, \text{shape})", r"\log \mu")
    link = "log"
    quick_fit = "gamma"
    remedies = {"tails": "lognormal"}
    needs = "numbers above 0"

    def impossible(self, y: Floats) -> NDArray[np.bool_]:
        return y <= 0

    def parameters(self, y: Floats) -> dict[str, tuple[Prior, str]]:
        return {"shape": (prior("lognormal", mu=1, sigma=2), "shape: the larger, the less noise")}

    def logp(self, y: Array, state: State) -> Array:
        shape = state["shape"]
        log_y = ops.log(y)
        log_ratio = log_y - state["eta"]
        return shape * (log_ratio - ops.exp(log_ratio)) + (shape * ops.log(shape) - ops.gammaln(shape)) - log_y

    def from_noise(self, state: State, noise: Array) -> Array:
        return self.mean(state) * (special.gammaincinv(state["shape"], special.ndtr(noise)) / state["shape"])

    def cdf(self, y: Array, state: State) -> Array:
        return special.gammainc(state["shape"], np.maximum(y, 0) * state["shape"] / self.mean(state))

    def draw(self, state: State, rng: np.random.Generator) -> Floats:
        return self.mean(state) * rng.standard_gamma(state["shape"], shape_of(state)) / state["shape"]

    def random_variable(self, pm: Any, name: str, state: State) -> Array:
        return pm.Gamma(name, alpha=state["shape"], beta=state["shape"] / self.mean(state))
