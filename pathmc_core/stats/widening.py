"""Noise that widens draws to a larger covariance, in directions where their own covariance is the identity."""

from collections.abc import Callable

import numpy as np

from pathmc_core.stats.arrays import Floats

LEAST_DF = 3
# Well outside any interval that is shown.
TAIL = 0.01


def excess_noise(
    covariance: Floats, df: float | Callable[[Floats], Floats | int], count: int, rng: np.random.Generator
) -> Floats:
    """Draws that bring standard normals up to an estimated covariance, in each direction where that is larger.

    The estimate is itself uncertain, which makes the sum a t. `df` may be a function of the directions, as columns.
    """
    ratios, directions = np.linalg.eigh(covariance)
    own = np.maximum(df(directions) if callable(df) else df, LEAST_DF)
    distinct, which = np.unique(own, return_inverse=True)
    # Nested sums, so that directions with about as many degrees of freedom share their luck, as in a multivariate t.
    chi_squares = rng.chisquare(np.diff(distinct, prepend=0), (count, len(distinct))).cumsum(axis=1)
    excess = np.maximum(ratios * (distinct / chi_squares)[:, np.ravel(which)] - 1, 0)
    return (np.sqrt(excess) * rng.standard_normal(excess.shape)) @ directions.T


def winsorised(noise: Floats) -> Floats:
    """With the farthest draws drawn in. Behind a log link a t has no mean, and a few draws would decide the average."""
    radii = np.sqrt((noise**2 / (np.mean(noise**2, axis=0) + 1e-300)).sum(axis=1)) + 1e-300
    return noise * np.minimum(np.quantile(radii, 1 - TAIL) / radii, 1)[:, None]
