"""Counts whose variance equals their mean."""

from typing import Any

import numpy as np

from pathmc_core.model import ops
from pathmc_core.model.families.base import Count, State
from pathmc_core.model.ops import Array
from pathmc_core.stats.arrays import Floats

# NumPy cannot draw counts much past this, which a prior can reach.
LARGEST_RATE = 1e15


class Poisson(Count):
    name = "poisson"
    help = "Counts that vary no more than chance"
    link = "log"

    def logp(self, y: Array, state: State) -> Array:
        return y * state["eta"] - ops.exp(state["eta"]) - ops.gammaln(y + 1)

    def bounds(self, state: State) -> tuple[Array, Array]:
        mean = self.mean(state)
        return np.maximum(mean - 6 * np.sqrt(mean), 0), mean + 6 * np.sqrt(mean) + 6

    def draw(self, state: State, rng: np.random.Generator) -> Floats:
        return np.asarray(rng.poisson(np.minimum(self.mean(state), LARGEST_RATE)), float)

    def random_variable(self, pm: Any, name: str, state: State) -> Array:
        return pm.Poisson(name, self.mean(state))
