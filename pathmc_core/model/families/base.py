"""What a family must provide. Its one log density, mean and sampler serve fits, queries, checks and simulations."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import special

from pathmc_core.model import ops
from pathmc_core.model.ops import Array
from pathmc_core.model.recipe import Prior
from pathmc_core.model.variables import Variable
from pathmc_core.stats.arrays import Floats, Mask
from pathmc_core.stats.glm import Kind

# The role of the linear predictor that an outcome's own equation gives.
MAIN = "eta"
# By role: each linear predictor, the family's own parameters such as "sigma", and any "trials".
type State = Mapping[str, Array]
type Link = Literal["identity", "log", "logit"]


@dataclass(frozen=True)
class Scale:
    """Where a linear predictor is likely to lie, which is all that the default priors know of the outcome."""

    centre: float
    spread: float


@dataclass(frozen=True)
class Piece:
    """One factor of an outcome's likelihood, with a predictor of its own."""

    role: str
    family: Family
    response: Floats
    rows: NDArray[np.bool_] | None = None


@dataclass(frozen=True)
class Aspect:
    """What can be asked of an outcome: its mean, or a part such as the chance of its being above zero."""

    # {} stands for the outcome. For a chance, these are the words that follow "chance".
    words: str
    expected: Callable[[State], Array]
    # Each row's own value of it, from the outcome and any trials; NaN where the row has none.
    observed: Callable[[Floats, Floats | None], Array]
    is_chance: bool = True
    # The predictors that it reads.
    roles: tuple[str, ...] = (MAIN,)
    # Whether its average weighs the rows by their trials.
    per_trial: bool = False

    def describe(self, outcome: str) -> str:
        return "chance " * self.is_chance + self.words.format(outcome)


@dataclass(frozen=True)
class Family(ABC):
    """The noise round a node's predictors. A subclass with a `name`, in this package, is offered everywhere."""

    # In `families=`; in a sentence; on the Model page's menu; and its place there.
    name: ClassVar[str]
    title: ClassVar[str]
    help: ClassVar[str]
    menu_place: ClassVar[int] = 100
    # In LaTeX: the distribution, then the left side of each predictor.
    notation: ClassVar[tuple[str, ...]]

    # Of the main predictor, then of any others by role. Those have the main one's terms unless they are written.
    link: ClassVar[Link]
    other_links: ClassVar[Mapping[str, Link]] = {}
    # The column that says how much each row stands for: "trials" are needed, and an "exposure" is offered.
    size: ClassVar[Literal["trials", "exposure"] | None] = None

    # What its values must be, to finish the sentence "... needs".
    needs: ClassVar[str] = "numbers"
    discrete: ClassVar[bool] = False
    # For one of a few answers, which may be labels: how many there can be, and whether they have scores.
    answer_counts: ClassVar[range | None] = None
    is_rating: ClassVar[bool] = False

    has_noise: ClassVar[bool] = True
    # Tails that expect outliers can give the likelihood several peaks.
    heavy_tails: ClassVar[bool] = False
    # The noise of `from_noise`, where a draw is plain arithmetic on it. Only then can a policy be compiled.
    standard_noise: ClassVar[Literal["normal", "logistic"] | None] = None
    # By the kind of a predictive check's finding: the family to try next, or None if there is none.
    remedies: ClassVar[Mapping[str, str | None]] = {}
    # The family that this one only adds a parameter to, so that priors keep their meaning.
    extends: ClassVar[str | None] = None

    @property
    def links(self) -> dict[str, Link]:
        return {MAIN: self.link, **self.other_links}

    @property
    def quick_fit(self) -> Kind:
        """The nearest generalised linear model, by which terms and families are tried before a fit."""
        return "gaussian" if self.link == "identity" else "logit" if self.link == "logit" else "poisson"

    @property
    def listed_values(self) -> tuple[float, ...]:
        """All that it can be, if those are few."""
        return ()

    @property
    def is_positive(self) -> bool:
        return bool(self.impossible(np.array([-1.0, 0.0])).all())

    def impossible(self, y: Floats) -> Mask:
        """Which values the family cannot produce."""
        return np.zeros(len(y), bool)

    def for_data(self, variable: Variable, y: Floats) -> Family:
        """With whatever it takes from the outcome's values. Raises DataError if they will not do."""
        return self

    def pieces(self, y: Floats) -> tuple[Piece, ...]:
        """One for each predictor."""
        return (Piece(MAIN, self, y),)

    def scale(self, y: Floats) -> Scale:
        if self.link == "identity":
            return Scale(float(y.mean()), float(y.std()))
        return Scale(math.log(y.mean()), 1.0)

    def parameters(self, y: Floats) -> dict[str, tuple[Prior, str]]:
        """The default prior and the meaning of each parameter beside the linear predictor."""
        return {}

    def mean(self, state: State) -> Array:
        return {"identity": ops.as_is, "log": ops.exp, "logit": ops.sigmoid}[self.link](state[MAIN])

    def parts(self) -> dict[str, Aspect]:
        """What can be asked for beside the mean."""
        return {}

    def aspect(self, part: str | None) -> Aspect:
        """One of `parts`, or for None the mean."""
        return self.parts()[part] if part else Aspect("{}", self.mean, lambda y, _: y, False, tuple(self.links))

    def part_behind(self, role: str) -> str | None:
        """The part that a predictor is the link of; None for the mean."""
        return None

    @abstractmethod
    def logp(self, y: Array, state: State) -> Array: ...

    def log_mass(self, y: Floats, state: State, width: float) -> Floats:
        """The log chance of the bin round each value, as (draws, rows), by which densities meet point masses."""
        return self.logp(y, state)

    @abstractmethod
    def draw(self, state: State, rng: np.random.Generator) -> Floats: ...

    def coupled_draw(self, state: State, rng: np.random.Generator) -> Floats:
        """A draw that uses the same noise whatever the mean, so that near means give near values."""
        return self.draw(state, rng)

    def from_noise(self, state: State, noise: Array) -> Array:
        """The draw for this `standard_noise`."""
        raise NotImplementedError

    @abstractmethod
    def nodes(self, state: State, count: int, ndim: int) -> tuple[Array, Array]:
        """Values and weights that integrate over the family, along a new axis in front of `ndim` others."""

    @abstractmethod
    def random_variable(self, pm: Any, name: str, state: State) -> Array: ...


class Noiseless(Family):
    """A variable that equals its predictor."""

    name = "noiseless"
    link = "identity"
    has_noise = False

    def logp(self, y: Array, state: State) -> Array:
        return np.where(y == state[MAIN], 0.0, -np.inf)

    def draw(self, state: State, rng: np.random.Generator) -> Floats:
        return state[MAIN]

    def nodes(self, state: State, count: int, ndim: int) -> tuple[Array, Array]:
        return state[MAIN], along(np.ones(1), ndim)

    def random_variable(self, pm: Any, name: str, state: State) -> Array:
        return pm.Deterministic(name, state[MAIN].copy())


NOISELESS = Noiseless()


def shape_of(state: State) -> tuple[int, ...]:
    return np.broadcast_shapes(*(np.shape(value) for value in state.values()))


def along(values: Floats, ndim: int) -> Floats:
    """The values on an axis in front of `ndim` others."""
    return values.reshape(-1, *[1] * ndim)


@cache
def _hermite(count: int) -> tuple[Floats, Floats]:
    z, weights = special.roots_hermitenorm(count)
    kept = weights > 1e-14
    return z[kept], weights[kept] / weights[kept].sum()


def normal_nodes(count: int, ndim: int) -> tuple[Floats, Floats]:
    z, weights = _hermite(count)
    return along(z, ndim), along(weights, ndim)
