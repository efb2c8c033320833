"""Successes out of a known number of trials."""

from typing import Any

import numpy as np

from pathmc_core.model import ops
from pathmc_core.model.families.base import Aspect, Scale, State, shape_of
from pathmc_core.model.families.bernoulli import LOGIT_SPREAD
from pathmc_core.model.families.counts import Count
from pathmc_core.model.ops import Array
from pathmc_core.stats.arrays import Floats


class Binomial(Count):
    name = "binomial"
    title = "binomial"
    help = "Successes out of a number of trials"
    menu_place = 10
    notation = (r"\operatorname{Binomial}(n, p)", r"\operatorname{logit} p")
    link = "logit"
    size = "trials"
    remedies = {"zeros": None, "overdispersion": None}

    def scale(self, y: Floats) -> Scale:
        return Scale(0.0, 1.5 * LOGIT_SPREAD)

    def mean(self, state: State) -> Array:
        return state["trials"] * ops.sigmoid(state["eta"])

    def parts(self) -> dict[str, Aspect]:
        return {"rate": Aspect("of {} in one trial", lambda state: ops.sigmoid(state["eta"]), _rate, per_trial=True)}

    def part_behind(self, role: str) -> str | None:
        return "rate"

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

    def coupled_draw(self, state: State, rng: np.random.Generator) -> Floats:
        from scipy import stats

        return stats.binom.ppf(rng.random(shape_of(state)), np.round(state["trials"]), ops.sigmoid(state["eta"]))

    def random_variable(self, pm: Any, name: str, state: State) -> Array:
        return pm.Binomial(name, n=state["trials"], logit_p=state["eta"])


def _rate(y: Floats, trials: Floats | None) -> Floats:
    assert trials is not None
    return y / np.where(trials > 0, trials, np.nan)
