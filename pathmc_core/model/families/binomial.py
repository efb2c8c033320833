"""Successes out of a known number of trials."""

from typing import Any

import numpy as np

from pathmc_core.model import ops
from pathmc_core.model.families.base import Count, Scale, State, shape_of
from pathmc_core.model.families.bernoulli import LOGIT_SPREAD
from pathmc_core.model.ops import Array
from pathmc_core.stats.arrays import Floats


class Binomial(Count):
    name = "binomial"
    help = "Successes out of a number of trials"
    link = "logit"

    def scale(self, y: Floats) -> Scale:
        return Scale(0.0, 1.5 * LOGIT_SPREAD)

    def mean(self, state: State) -> Array:
        return state["trials"] * ops.sigmoid(state["eta"])

    def parts(self) -> dict[str, str]:
        return {"rate": "chance of {} in one trial"}

    def response(self, state: State, part: str | None) -> Array:
        return self.mean(state) if part is None else ops.sigmoid(state["eta"])

    def logp(self, y: Array, state: State) -> Array:
        trials, eta = state["trials"], state["eta"]
        ways = ops.gammaln(trials + 1) - ops.gammaln(y + 1) - ops.gammaln(trials - y + 1)
        return y * eta - trials * ops.softplus(eta) + ways

    def bounds(self, state: State) -> tuple[Array, Array]:
        mean = self.mean(state)
        reach = 6 * np.sqrt(mean * ops.sigmoid(-state["eta"])) + 6
        return np.maximum(mean - reach, 0), np.minimum(mean + reach, state["trials"])

    def draw(self, state: State, rng: np.random.Generator) -> Floats:
        trials = np.round(state["trials"]).astype(np.int64)
        return rng.binomial(trials, ops.sigmoid(state["eta"]), shape_of(state)).astype(float)

    def random_variable(self, pm: Any, name: str, state: State) -> Array:
        return pm.Binomial(name, n=state["trials"], logit_p=state["eta"])
