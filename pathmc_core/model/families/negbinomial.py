"""Counts that vary more than Poisson's."""

from typing import Any

import numpy as np

from pathmc_core.model import ops
from pathmc_core.model.families.base import State, shape_of
from pathmc_core.model.families.counts import Count
from pathmc_core.model.families.gamma import Gamma
from pathmc_core.model.families.poisson import LARGEST_RATE, poisson_quantile
from pathmc_core.model.ops import Array
from pathmc_core.model.priors import prior
from pathmc_core.model.recipe import Prior
from pathmc_core.stats.arrays import Floats


class NegativeBinomial(Count):
    name = "negbinomial"
    title = "negative binomial"
    help = "Counts with extra spread"
    menu_place = 5
    notation = (r"\operatorname{NegativeBinomial}(\mu, \alpha)", r"\log \mu")
    link = "log"
    size = "exposure"
    quick_fit = "negbinomial"
    remedies = {"zeros": "hurdle_gamma"}
    extends = "poisson"

    def parameters(self, y: Floats) -> dict[str, tuple[Prior, str]]:
        return {"shape": (prior("lognormal", mu=1.5, sigma=2), "shape: the larger, the nearer to Poisson")}

    def logp(self, y: Array, state: State) -> Array:
        shape = state["shape"]
        log_odds = state["eta"] - ops.log(shape)
        return y * log_odds - (y + shape) * ops.softplus(log_odds) + _log_ways(y, shape)

    def bounds(self, state: State) -> tuple[Array, Array]:
        mean = self.mean(state)
        shape = state["shape"]
        sd = np.sqrt(mean + mean * mean / shape)
        return np.maximum(mean - 6 * sd, 0), mean + 6 * sd + 8 * (1 + mean / shape)

    def draw(self, state: State, rng: np.random.Generator) -> Floats:
        return rng.poisson(np.minimum(Gamma().draw(state, rng), LARGEST_RATE)).astype(float)

    def coupled_draw(self, state: State, rng: np.random.Generator) -> Floats:
        shares = rng.random(shape_of(state))
        return poisson_quantile(Gamma().draw(state, rng), shares)

    def random_variable(self, pm: Any, name: str, state: State) -> Array:
        return pm.NegativeBinomial(name, mu=self.mean(state), alpha=state["shape"])


def _log_ways(y: Array, shape: Array) -> Array:
    rows: Any = ...
    if not ops.symbolic(y, shape) and np.ndim(y) == 1 and np.shape(shape)[-1:] == (1,):
        # gammaln is the slow part, and counts repeat.
        y, inverse = np.unique(y, return_inverse=True)
        rows = (..., inverse)
    return (ops.gammaln(y + shape) - ops.gammaln(shape) - ops.gammaln(y + 1))[rows]
