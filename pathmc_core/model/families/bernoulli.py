"""Yes or no."""

from typing import Any

import numpy as np
from scipy import special

from pathmc_core.model import ops
from pathmc_core.model.families.base import Family, Scale, State, along, shape_of
from pathmc_core.model.ops import Array
from pathmc_core.stats.arrays import Floats

# On the logit scale, in the sense in which a Gaussian outcome's is its standard deviation.
LOGIT_SPREAD = 1.5


class Bernoulli(Family):
    name = "bernoulli"
    title = "yes-or-no"
    help = "Yes or no: 0 and 1, or any two labels"
    menu_place = 3
    notation = (r"\operatorname{Bernoulli}(p)", r"\operatorname{logit} p")
    link = "logit"
    answer_counts = range(2, 3)
    listed_values = (0.0, 1.0)
    standard_noise = "logistic"
    discrete = True
    needs = "exactly two different values"

    def scale(self, y: Floats) -> Scale:
        return Scale(float(special.logit((y.sum() + 0.5) / (len(y) + 1))), LOGIT_SPREAD)

    def logp(self, y: Array, state: State) -> Array:
        return -ops.softplus((1 - 2 * y) * state["eta"])

    def draw(self, state: State, rng: np.random.Generator) -> Floats:
        return (rng.random(shape_of(state)) < self.mean(state)).astype(float)

    def from_noise(self, state: State, noise: Array) -> Array:
        return (noise < state["eta"]) * np.float64(1)

    def nodes(self, state: State, count: int, ndim: int) -> tuple[Array, Array]:
        values = along(np.array([0.0, 1.0]), ndim)
        return values, ops.sigmoid((2 * values - 1) * state["eta"])

    def random_variable(self, pm: Any, name: str, state: State) -> Array:
        return pm.Bernoulli(name, logit_p=state["eta"])
