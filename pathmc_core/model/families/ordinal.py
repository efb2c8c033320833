"""Ratings: a cumulative logit with one cut held at zero, so that the predictor keeps its intercept."""

import math
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from pathmc_core.model import ops
from pathmc_core.model.families.base import Family, Scale, State, along, shape_of
from pathmc_core.model.families.bernoulli import Bernoulli
from pathmc_core.model.ops import Array
from pathmc_core.model.priors import prior
from pathmc_core.model.recipe import Prior
from pathmc_core.stats.arrays import Floats

MOST_ANSWERS = 20


@dataclass(frozen=True)
class Ordinal(Family):
    name = "ordinal"
    help = "Ordered answers, such as ratings from 1 to 5"
    link = "logit"
    discrete = True
    needs = f"from 3 to {MOST_ANSWERS} different answers"

    # Each answer's number in the data, in order, and its text.
    scores: tuple[float, ...] = ()
    labels: tuple[str, ...] = ()
    # Which cut is at zero. The one nearest the median keeps a rare answer's uncertainty out of the intercept.
    anchor: int = 0

    @classmethod
    def of(cls, y: Floats, scores: tuple[float, ...], labels: tuple[str, ...]) -> "Ordinal":
        shares = np.array([np.mean(y <= score) for score in scores[:-1]])
        return cls(scores, labels, int(np.abs(shares - 0.5).argmin()) if len(scores) > 3 else 0)

    def scale(self, y: Floats) -> Scale:
        return Bernoulli().scale((y > self.scores[self.anchor]).astype(float))

    def parameters(self, y: Floats) -> dict[str, tuple[Prior, str]]:
        typical = prior("lognormal", mu=math.log(5 / len(self.scores)), sigma=1.25)
        inner = self.labels[1:-1]
        return {f"gap{i}": (typical, f"width of the answer '{label}'") for i, label in enumerate(inner, 1)}

    def _cuts(self, state: State) -> list[Array]:
        cuts = list(accumulate((state[f"gap{i}"] for i in range(1, len(self.scores) - 1)), initial=0.0))
        return [cut - cuts[self.anchor] for cut in cuts]

    def _at_least(self, state: State) -> list[Array]:
        """The chance of each answer or a higher one, from the second answer on."""
        return [ops.sigmoid(state["eta"] - cut) for cut in self._cuts(state)]

    def mean(self, state: State) -> Array:
        steps = zip(np.diff(self.scores), self._at_least(state), strict=True)
        return self.scores[0] + sum(step * chance for step, chance in steps)

    def parts(self) -> dict[str, str]:
        literal = {label: label.replace("{", "{{").replace("}", "}}") for label in self.labels}
        exact = {f"={label}": f"chance that {{}} is {literal[label]}" for label in self.labels}
        return exact | {f">={label}": f"chance that {{}} is {literal[label]} or higher" for label in self.labels[1:]}

    def response(self, state: State, part: str | None) -> Array:
        if part is None:
            return self.mean(state)
        if part.startswith(">="):
            return ops.sigmoid(state["eta"] - self._cuts(state)[self.labels.index(part[2:]) - 1])
        return np.exp(self.logp(self.scores[self.labels.index(part[1:])], state))

    def logp(self, y: Array, state: State) -> Array:
        # P(y) = sigmoid(eta - below) * sigmoid(above - eta) * (1 - exp(below - above)), which has no cancellation.
        passed = [(y > (low + high) / 2) * 1.0 for low, high in pairwise(self.scores)]
        below, width, inside = self._cuts(state)[0], 0.0, 0.0
        for i in range(1, len(self.scores) - 1):
            gap, is_answer = state[f"gap{i}"], passed[i - 1] - passed[i]
            below, width = below + gap * passed[i], width + gap * is_answer
            inside = inside + ops.log(-ops.expm1(-gap)) * is_answer
        distance = state["eta"] - below
        return inside - passed[0] * ops.softplus(-distance) - (1 - passed[-1]) * ops.softplus(distance - width)

    def draw(self, state: State, rng: np.random.Generator) -> Floats:
        uniform = rng.random(shape_of(state))
        return np.array(self.scores)[sum(uniform < chance for chance in self._at_least(state))]

    def nodes(self, state: State, count: int, ndim: int) -> tuple[Array, Array]:
        values = along(np.array(self.scores), ndim)
        return values, np.exp(self.logp(values, state))

    def random_variable(self, pm: Any, name: str, state: State) -> Array:
        """The position of the answer among `scores`."""
        cuts = ops.join([cut + 0 * state["gap1"] for cut in self._cuts(state)])
        return pm.OrderedLogistic(name, eta=state["eta"], cutpoints=cuts, compute_p=False)
