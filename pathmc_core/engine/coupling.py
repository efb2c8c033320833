"""Common random numbers: draws that use the same noise whatever their mean, so that near means give near values.

NumPy's counts use more or less of the stream as their mean changes, so these are drawn by inversion instead.
"""

import numpy as np
from scipy import special, stats

from pathmc_core.model.families.base import Count, Family, State, shape_of
from pathmc_core.stats.arrays import Floats

# From this mean on, a skewed normal's rounded quantile stands for the Poisson's.
LARGE_MEAN = 30.0


def coupled_draw(family: Family, state: State, rng: np.random.Generator) -> Floats:
    if not isinstance(family, Count):
        return family.draw(state, rng)
    shares = rng.random(shape_of(state))
    if "trials" in state:
        return stats.binom.ppf(shares, np.round(state["trials"]), special.expit(state["eta"]))
    mixing = rng.standard_gamma(state["shape"], shares.shape) / state["shape"] if "shape" in state else 1.0
    return poisson_quantile(np.broadcast_to(family.mean(state) * mixing, shares.shape), shares)


def poisson_quantile(means: Floats, shares: Floats) -> Floats:
    """By sequential search from zero, and for large means by the Cornish-Fisher expansion."""
    found, small = np.zeros(means.shape), means < LARGE_MEAN
    z, large = special.ndtri(shares[~small]), means[~small]
    root = np.sqrt(large)
    found[~small] = np.maximum(np.round(large + root * z + (z * z - 1) / 6 - z * (z * z + 2) / (72 * root)), 0)
    places, mean = np.flatnonzero(small), means[small]
    chance = np.exp(-mean)
    left = shares[small] - chance
    for count in range(1, int(4 * LARGE_MEAN)):
        if not (going := np.flatnonzero(left > 0)).size:
            break
        places, mean = places[going], mean[going]
        chance = chance[going] * mean / count
        left = left[going] - chance
        found.flat[places] = count
    return found
