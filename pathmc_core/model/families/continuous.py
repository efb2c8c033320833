"""What families with a density share: their quantiles give draws, quadrature nodes and the chances of bins."""

from abc import abstractmethod

import numpy as np

from pathmc_core.model.families.base import Family, State, normal_nodes, shape_of
from pathmc_core.model.ops import Array
from pathmc_core.stats.arrays import Floats, Mask

# Below this, a difference of two cumulative probabilities is mostly rounding error.
LEAST_MASS = 1e-12
# A bin counts as flat in a row where density times width is this near, in logs, under each of a few draws.
FLAT = 1e-4
PROBES = 8


class Continuous(Family):
    @abstractmethod
    def from_noise(self, state: State, noise: Array) -> Array:
        """The quantile at the probability that a standard normal lies below `noise`."""

    @abstractmethod
    def cdf(self, y: Array, state: State) -> Array: ...

    def draw(self, state: State, rng: np.random.Generator) -> Floats:
        return self.from_noise(state, rng.standard_normal(shape_of(state)))

    def nodes(self, state: State, count: int, ndim: int) -> tuple[Array, Array]:
        z, weights = normal_nodes(count, ndim)
        # A heavy tail fed to a log link has no mean, so the last millionth of each tail is held in.
        return self.from_noise(state, np.clip(z, -4.75, 4.75)), weights

    def log_mass(self, y: Floats, state: State, width: float) -> Floats:
        """Cumulative probabilities are slow, so they serve only in the rows where they make a difference."""
        found = self.logp(y, state) + np.log(width)
        few = few_draws(state)
        flat = self.logp(y, few) + np.log(width)
        bent = np.abs(self._exact_log_mass(y, few, width, flat) - flat).max(axis=0) > FLAT
        found[:, bent] = self._exact_log_mass(y[bent], in_rows(state, bent), width, found[:, bent])
        return found

    def _exact_log_mass(self, y: Floats, state: State, width: float, flat: Floats) -> Floats:
        mass = self.cdf(y + width / 2, state) - self.cdf(y - width / 2, state)
        return np.where(mass > LEAST_MASS, np.log(np.maximum(mass, LEAST_MASS)), flat)


def few_draws(state: State) -> State:
    return {role: value[:: max(1, len(value) // PROBES)] for role, value in state.items()}


def in_rows(state: State, chosen: Mask) -> State:
    return {role: value[:, chosen] if value.shape[1] == len(chosen) else value for role, value in state.items()}
