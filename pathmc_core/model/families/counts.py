"""What families of counts share."""

from abc import abstractmethod

import numpy as np
from numpy.typing import NDArray

from pathmc_core.model.families.base import Family, State, along
from pathmc_core.model.ops import Array
from pathmc_core.stats.arrays import Floats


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
