"""Ratings: a cumulative logit with one cut held at zero, so that the predictor keeps its intercept."""

import math
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from pathmc_core.model import ops
from pathmc_core.model.families.base import Aspect, Family, Scale, State, along, shape_of
from pathmc_core.model.families.bernoulli import Bernoulli
from pathmc_core.model.ops import Array
from pathmc_core.model.priors import prior
from pathmc_core.model.recipe import Prior
from pathmc_core.model.variables import Variable, level_text
from pathmc_core.stats.arrays import Floats

MOST_ANSWERS = 20


@dataclass(frozen=True)
class Ordinal(Family):
    name = "ordinal"
    title = "ordinal"
    help = "Ordered answers, such as ratings from 1 to 5"
    menu_place = 9
    notation = (r"\operatorname{OrderedLogistic}(\eta, \text{cutpoints})", r"\eta")
    link = "logit"
    answer_counts = range(3, MOST_ANSWERS + 1)
    is_rating = True
    discrete = True
    needs = f"from 3 to {MOST_ANSWERS} different answers"

    # Each answer's number in the data, in order, and its text.
    scores: tuple[float, ...] = ()
    labels: tuple[str, ...] = ()
    # Which cut is at zero. The one nearest the median keeps a rare answer's uncertainty out of the intercept.
    anchor: int = 0

    @property
    def listed_values(self) -> tuple[float, ...]:
        return self.scores

    def for_data(self, variable: Variable, y: Floats) -> Family:
        scores = variable.numbers
        shares = np.array([np.mean(y <= score) for score in scores[:-1]])
        anchor = int(np.abs(shares - 0.5).argmin()) if len(scores) > 3 else 0
        return Ordinal(scores, tuple(map(level_text, variable.levels)), anchor)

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

    def parts(self) -> dict[str, Aspect]:
        exact = {f"={label}": self._exactly(place) for place, label in enumerate(self.labels)}
        return exact | {f">={label}": self._or_higher(place) for place, label in enumerate(self.labels) if place}

    def part_behind(self, role: str) -> str | None:
        return f">={self.labels[self.anchor + 1]}"

    def _exactly(self, place: int) -> Aspect:
        score = self.scores[place]
        return Aspect(
            self._words(place), lambda state: np.exp(self.logp(score, state)), lambda y, _: (y == score) * 1.0
        )

    def _or_higher(self, place: int) -> Aspect:
        return Aspect(
            f"{self._words(place)} or higher",
            lambda state: ops.sigmoid(state["eta"] - self._cuts(state)[place - 1]),
            lambda y, _: (y >= self.scores[place]) * 1.0,
        )

    def _words(self, place: int) -> str:
        return "that {} is " + self.labels[place].replace("{", "{{").replace("}", "}}")

    def logp(self, y: Array, state: State) -> Array:
        # P(y) = sigmoid(eta - below) * sigmoid(above - eta) * (1 - exp(below - above)), which has no cancellation.
        passed = [(y > (low + high) / 2) * 1.0 for low, high in pairwise(self.scores)]
        below = self._cuts(state)[0]
        width = 0.0
        inside = 0.0
        for i in range(1, len(self.scores) - 1):
            gap = state[f"gap{i}"]
            is_answer = passed[i - 1] - passed[i]
            below = below + gap * passed[i]
            width = width + gap * is_answer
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
