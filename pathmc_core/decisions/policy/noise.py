"""Process noise that runs share: a pool of quantiles, entered at a new place for each draw, period and unit.

The places are independent, so the draws' Monte Carlo errors are too, and they average out of a posterior mean. The
pool holds evenly spaced quantiles in a random order, so its own error is negligible, and it fits the processor's cache.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy import special

from pathmc_core.model.families.base import Family
from pathmc_core.stats.arrays import Floats

POOL = 1 << 16
MOST_SIMULATIONS = 10_000
_QUANTILES: dict[str, Callable[[Floats], Floats]] = {"normal": special.ndtri, "logistic": special.logit}


@lru_cache(4)
def pools(seed: int) -> Floats:
    """A row of normal noise and a row of logistic noise. Each wraps round, so that any window is one slice."""
    shares = (np.random.default_rng(seed).permutation(POOL) + 0.5) / POOL
    return np.stack([quantile(np.append(shares, shares[:MOST_SIMULATIONS])) for quantile in _QUANTILES.values()])


def pool_of(family: Family) -> int | None:
    """The row that serves the family; None if it has to draw its own noise."""
    return list(_QUANTILES).index(family.standard_noise) if family.standard_noise else None


def places(seed: int, variable: int, first_draw: int, shape: tuple[int, int, int]) -> np.ndarray:
    """Where each (draw, period, unit) enters the pool. No policy has a say in it."""
    return np.random.default_rng([seed, 1 + variable, first_draw]).integers(POOL, size=shape, dtype=np.uint16)
