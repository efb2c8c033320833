"""Positive amounts whose logarithm is Gaussian."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pathmc_core.model import ops
from pathmc_core.model.families.base import Piece, State
from pathmc_core.model.families.continuous import Continuous
from pathmc_core.model.families.gaussian import Gaussian
from pathmc_core.model.ops import Array
from pathmc_core.stats.arrays import Floats


class LogNormal(Continuous):
    name = "lognormal"
    title = "lognormal"
    help = "Positive amounts with a very long tail"
    menu_place = 7
    notation = (r"\operatorname{LogNormal}(\mu, \sigma)", r"\mu")
    link = "log"
    standard_noise = "normal"
    needs = "numbers above 0"

    def impossible(self, y: Floats) -> NDArray[np.bool_]:
        return y <= 0

    def pieces(self, y: Floats) -> tuple[Piece, ...]:
        return (Piece("eta", Gaussian(), np.log(y)),)

    def mean(self, state: State) -> Array:
        return ops.exp(state["eta"] + state["sigma"] ** 2 / 2)

    def logp(self, y: Array, state: State) -> Array:
        return Gaussian().logp(ops.log(y), state) - ops.log(y)

    def from_noise(self, state: State, noise: Array) -> Array:
        return np.exp(Gaussian().from_noise(state, noise))

    def cdf(self, y: Array, state: State) -> Array:
        return Gaussian().cdf(np.log(np.maximum(y, 1e-300)), state)

    def random_variable(self, pm: Any, name: str, state: State) -> Array:
        return pm.LogNormal(name, state["eta"], state["sigma"])
