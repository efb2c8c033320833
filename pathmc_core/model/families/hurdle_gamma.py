"""Amounts that are often exactly zero: a yes-or-no gate, then a gamma."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pathmc_core.model import ops
from pathmc_core.model.families.base import Family, Piece, State, shape_of
from pathmc_core.model.families.bernoulli import Bernoulli
from pathmc_core.model.families.gamma import Gamma
from pathmc_core.model.ops import Array
from pathmc_core.stats.arrays import Floats


class HurdleGamma(Family):
    name = "hurdle_gamma"
    help = "Amounts with many exact zeros"
    link = "log"
    needs = "numbers from 0 up"
    roles = ("eta", "gate")

    def impossible(self, y: Floats) -> NDArray[np.bool_]:
        return y < 0

    def pieces(self, y: Floats) -> tuple[Piece, ...]:
        return Piece("eta", Gamma(), y[y > 0], y > 0), Piece("gate", Bernoulli(), (y > 0).astype(float))

    def mean(self, state: State) -> Array:
        return ops.sigmoid(state["gate"]) * ops.exp(state["eta"])

    def parts(self) -> dict[str, str]:
        return {"positive": "chance that {} is above zero", "mean_positive": "{} when it is above zero"}

    def response(self, state: State, part: str | None) -> Array:
        if part is None:
            return self.mean(state)
        return ops.sigmoid(state["gate"]) if part == "positive" else ops.exp(state["eta"])

    def logp(self, y: Array, state: State) -> Array:
        positive = (y > 0) * 1.0
        return Bernoulli().logp(positive, {"eta": state["gate"]}) + positive * Gamma().logp(y + (1 - positive), state)

    def draw(self, state: State, rng: np.random.Generator) -> Floats:
        return Gamma().draw(state, rng) * (rng.random(shape_of(state)) < ops.sigmoid(state["gate"]))

    def nodes(self, state: State, count: int, ndim: int) -> tuple[Array, Array]:
        values, weights = Gamma().nodes(state, count, ndim)
        chance = ops.sigmoid(state["gate"])
        weights = weights * chance
        zero_weight = np.broadcast_to(1 - chance, weights[:1].shape)
        return np.concatenate([np.zeros_like(values[:1]), values]), np.concatenate([zero_weight, weights])

    def random_variable(self, pm: Any, name: str, state: State) -> Array:
        shape = state["shape"]
        return pm.HurdleGamma(name, psi=ops.sigmoid(state["gate"]), alpha=shape, beta=shape / ops.exp(state["eta"]))
