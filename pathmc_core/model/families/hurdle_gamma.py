"""Amounts that are often exactly zero: a yes-or-no gate, then a gamma."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pathmc_core.errors import DataError
from pathmc_core.model import ops
from pathmc_core.model.families.base import Aspect, Family, Piece, State, shape_of
from pathmc_core.model.families.bernoulli import Bernoulli
from pathmc_core.model.families.continuous import FLAT, few_draws, in_rows
from pathmc_core.model.families.gamma import Gamma
from pathmc_core.model.ops import Array
from pathmc_core.model.variables import Variable
from pathmc_core.stats.arrays import Floats


class HurdleGamma(Family):
    name = "hurdle_gamma"
    title = "hurdle-gamma"
    help = "Amounts with many exact zeros"
    menu_place = 8
    notation = (r"\operatorname{HurdleGamma}(p, \mu, \text{shape})", r"\log \mu", r"\operatorname{logit} p")
    link = "log"
    other_links = {"gate": "logit"}
    needs = "numbers from 0 up"

    def impossible(self, y: Floats) -> NDArray[np.bool_]:
        return y < 0

    def for_data(self, variable: Variable, y: Floats) -> Family:
        if min(np.sum(y == 0), np.sum(y > 0) - 2) < 1:
            raise DataError(
                f"A hurdle needs both zeros and amounts in '{variable.name}'. Without zeros, the family gamma suits it."
            )
        return self

    def pieces(self, y: Floats) -> tuple[Piece, ...]:
        return Piece("eta", Gamma(), y[y > 0], y > 0), Piece("gate", Bernoulli(), (y > 0).astype(float))

    def mean(self, state: State) -> Array:
        return ops.sigmoid(state["gate"]) * ops.exp(state["eta"])

    def parts(self) -> dict[str, Aspect]:
        return {
            "positive": Aspect(
                "that {} is above zero",
                lambda state: ops.sigmoid(state["gate"]),
                lambda y, _: (y > 0) * 1.0,
                roles=("gate",),
            ),
            "mean_positive": Aspect(
                "{} when it is above zero", Gamma().mean, lambda y, _: np.where(y > 0, y, np.nan), is_chance=False
            ),
        }

    def part_behind(self, role: str) -> str | None:
        return "positive" if role == "gate" else "mean_positive"

    def logp(self, y: Array, state: State) -> Array:
        positive = (y > 0) * 1.0
        return Bernoulli().logp(positive, {"eta": state["gate"]}) + positive * Gamma().logp(y + (1 - positive), state)

    def log_mass(self, y: Floats, state: State, width: float) -> Floats:
        """A recorded zero is a closed gate, or an amount too small to be recorded."""
        positive = y > 0
        found = Bernoulli().logp(positive * 1.0, {"eta": state["gate"]})
        found[:, positive] += Gamma().log_mass(y[positive], in_rows(state, positive), width)
        hidden = ~positive & (_hidden_amounts(few_draws(state), width).max(axis=0) > FLAT)
        found[:, hidden] += _hidden_amounts(in_rows(state, hidden), width)
        return found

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


def _hidden_amounts(state: State, width: float) -> Floats:
    """What amounts that round to zero add to the log chance of a closed gate."""
    with np.errstate(divide="ignore"):
        return ops.softplus(state["gate"] + np.log(Gamma().cdf(width / 2, state)))
