"""Counts whose variance equals their mean."""

from typing import Any

import numpy as np
from scipy import special

from pathmc_core.model import ops
from pathmc_core.model.families.base import State, shape_of
from pathmc_core.model.families.counts import Count
from pathmc_core.model.ops import Array
from pathmc_core.stats.arrays import Floats

# NumPy cannot draw counts much past this, which a prior can reach.
LARGEST_RATE = 1e15
# From this mean on, a skewed normal's rounded quantile stands for the Poisson's.
LARGE_MEAN = 30.0


class Poisson(Count):
    name = "poisson"
    title = "Poisson"
    help = "Counts that vary no more than chance"
    menu_place = 4
    notation = (r"\operatorname{Poisson}(\mu)", r"\log \mu")
    link = "log"
    size = "exposure"
    remedies = {"zeros": "negbinomial", "overdispersion": "negbinomial"}

    def logp(self, y: Array, state: State) -> Array:
        return y * state["eta"] - ops.exp(state["eta"]) - ops.gammaln(y + 1)

    def bounds(self, state: State) -> tuple[Array, Array]:
        mean = self.mean(state)
        return np.maximum(mean - 6 * np.sqrt(mean), 0), mean + 6 * np.sqrt(mean) + 6

    def draw(self, state: State, rng: np.random.Generator) -> Floats:
        return np.asarray(rng.poisson(np.minimum(self.mean(state), LARGEST_RATE)), float)

    def coupled_draw(self, state: State, rng: np.random.Generator) -> Floats:
        """By inversion, since NumPy's own counts use more or less of the stream as their mean changes."""
        shares = rng.random(shape_of(state))
        return poisson_quantile(np.broadcast_to(self.mean(state), shares.shape), shares)

    def random_variable(self, pm: Any, name: str, state: State) -> Array:
        return pm.Poisson(name, self.mean(state))


def poisson_quantile(means: Floats, shares: Floats) -> Floats:
    """By sequential search from zero, and for large means by the Cornish-Fisher expansion."""
    found = np.zeros(means.shape)
    small = means < LARGE_MEAN
    z = special.ndtri(shares[~small])
    large = means[~small]
    root = np.sqrt(large)
    found[~small] = np.maximum(np.round(large + root * z + (z * z - 1) / 6 - z * (z * z + 2) / (72 * root)), 0)
    places = np.flatnonzero(small)
    mean = means[small]
    chance = np.exp(-mean)
    left = shares[small] - chance
    for count in range(1, int(4 * LARGE_MEAN)):
        if not (going := np.flatnonzero(left > 0)).size:
            break
        places = places[going]
        mean = mean[going]
        chance = chance[going] * mean / count
        left = left[going] - chance
        found.flat[places] = count
    return found
