"""What a family must provide. Its one log density, mean and sampler serve fits, queries, checks and simulations."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import special

from pathmc_core.model import ops
from pathmc_core.model.ops import Array
from pathmc_core.model.recipe import Prior
from pathmc_core.stats.arrays import Floats

# The linear predictor "eta", and whatever else the family has: "gate", "sigma", "trials".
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
class Family(ABC):
    name: ClassVar[str]
    help: ClassVar[str]
    link: ClassVar[Link]
    discrete: ClassVar[bool] = False
    # Whether the likelihood has a single peak, so that one optimiser start is enough.
    single_peak: ClassVar[bool] = True
    # What its values must be, to finish the sentence "... needs".
    needs: ClassVar[str] = "numbers"
    roles: ClassVar[tuple[str, ...]] = ("eta",)

    def impossible(self, y: Floats) -> NDArray[np.bool_]:
        """Which values the family cannot produce."""
        return np.zeros(len(y), bool)

    def pieces(self, y: Floats) -> tuple[Piece, ...]:
        return (Piece("eta", self, y),)

    def scale(self, y: Floats) -> Scale:
        if self.link == "identity":
            return Scale(float(y.mean()), float(y.std()))
        return Scale(math.log(y.mean()), 1.0)

    def parameters(self, y: Floats) -> dict[str, tuple[Prior, str]]:
        """The default prior and the meaning of each parameter beside the linear predictor."""
        return {}

    def mean(self, state: State) -> Array:
        eta = state["eta"]
        return {"identity": ops.as_is, "log": ops.exp, "logit": ops.sigmoid}[self.link](eta)

    def parts(self) -> dict[str, str]:
        """What can be asked for beside the mean, each with its words; {} stands for the outcome."""
        return {}

    def response(self, state: State, part: str | None) -> Array:
        """The mean, or one of `parts`."""
        return self.mean(state)

    @abstractmethod
    def logp(self, y: Array, state: State) -> Array: ...

    @abstractmethod
    def draw(self, state: State, rng: np.random.Generator) -> Floats: ...

    @abstractmethod
    def nodes(self, state: State, count: int, ndim: int) -> tuple[Array, Array]:
        """Values and weights that integrate over the family, along a new axis in front of `ndim` others."""

    @abstractmethod
    def random_variable(self, pm: Any, name: str, state: State) -> Array: ...


class Continuous(Family):
    @abstractmethod
    def from_normal(self, state: State, z: Array) -> Array:
        """The quantile at the probability that a standard normal lies below z."""

    @abstractmethod
    def cdf(self, y: Array, state: State) -> Array: ...

    def draw(self, state: State, rng: np.random.Generator) -> Floats:
        return self.from_normal(state, rng.standard_normal(shape_of(state)))

    def nodes(self, state: State, count: int, ndim: int) -> tuple[Array, Array]:
        z, weights = normal_nodes(count, ndim)
        # A heavy tail fed to a log link has no mean, so the last millionth of each tail is held in.
        return self.from_normal(state, np.clip(z, -4.75, 4.75)), weights


class Count(Family):
    discrete = True
    needs = "whole numbers from 0 up"

    def impossible(self, y: Floats) -> NDArray[np.bool_]:
        return (y < 0) | (y != np.round(y))

    @abstractmethod
    def bounds(self, state: State) -> tuple[Array, Array]:
        """Counts between which all but a negligible chance lies."""

    def nodes(self, state: State, count: int, ndim: int) -> tuple[Array, Array]:
        low, high = self.bounds(state)
        most = max(2 * count, 48)
        if (top := int(np.max(high))) < most:
            values = along(np.arange(top + 1.0), ndim)
            return values, np.exp(self.logp(values, state))
        # Too many counts to list: sum on a lattice that starts with every count and then widens smoothly.
        steps = along(np.arange(float(most)), ndim)
        values = np.floor(low) + steps + np.round(np.maximum(high - low - most, 0) * (steps / (most - 1)) ** 3)
        widths = np.gradient(values, axis=0)
        weights = widths * np.exp(self.logp(values, state))
        return values, weights / weights.sum(axis=0)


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
