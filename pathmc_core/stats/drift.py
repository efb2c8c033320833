"""The posterior of a regression's errors over time: AR(1), or a slow AR(1) drift under independent noise.

Noise hides a drift from the first autocorrelation, so an AR(1) alone takes such a series for nearly independent.
With the correlations sR + (1 - s)I, the Prais-Winsten transform W leaves sI + (1 - s)WW', which has three diagonals.
So each point of a grid over the autocorrelation and the drift's share s gets its restricted likelihood in one pass.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import linalg, special

from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.stats.autocorrelation import GRID, RIDGE, correlated_gram, fit_ar1, whitened

AUTOCORRELATIONS = (0.6, 0.75, 0.85, 0.92, 0.96, 0.98)
SHARES = (0.1, 0.25, 0.5, 0.75, 0.92)
# Small, since a short series can never rule out a faint drift, and would always pay for it.
PRIOR_OF_DRIFT = 0.04
# A random walk is at the edge of the grid, where without a share of its own it would be taken for something milder.
PRIOR_OF_WALK = 0.06


@dataclass(frozen=True)
class Errors:
    autocorrelation: float
    # Of the variance, what is autocorrelated.
    share: float
    variance: float

    def covariance(self, columns: Floats, periods: Ints) -> Floats:
        """Of the columns' products with the errors."""
        drifting = correlated_gram(columns, periods, self.autocorrelation)
        return self.variance * (self.share * drifting + (1 - self.share) * columns.T @ columns)


def fit_errors(design: Floats, y: Floats, periods: Ints) -> tuple[list[Errors], Floats]:
    """Each point of the grid, and their probabilities. The arguments are as for `fit_ar1`."""
    plain, columns = fit_ar1(design, y, periods), np.column_stack([design, y])
    points = [Errors(rho, 1.0, variance) for rho, variance in zip(GRID, plain.variances, strict=True)]
    prior = (1 - PRIOR_OF_DRIFT - PRIOR_OF_WALK) / len(GRID) + PRIOR_OF_WALK * (GRID[-1] == GRID)
    evidence = list(plain.log_likelihoods + np.log(prior))
    for rho, share in product(AUTOCORRELATIONS, SHARES):
        log_likelihood, variance = _restricted(columns, periods, rho, share)
        points.append(Errors(rho, share, variance))
        evidence.append(log_likelihood + np.log(PRIOR_OF_DRIFT / len(AUTOCORRELATIONS) / len(SHARES)))
    return points, special.softmax(evidence)


def _restricted(columns: Floats, periods: Ints, autocorrelation: float, share: float) -> tuple[float, float]:
    """The restricted log likelihood and the errors' variance, for the last column on the others."""
    kept = np.r_[0.0, autocorrelation ** np.diff(periods)]
    scales, white = 1 / np.sqrt(1 - kept**2), whitened(columns, periods, autocorrelation)
    diagonal = share + (1 - share) * scales**2 * (1 + kept**2)
    beside = (share - 1) * kept[1:] * scales[1:] * scales[:-1]
    pivots, _, solved, _ = linalg.lapack.dptsv(diagonal, beside, white)
    gram, df = white.T @ solved, len(columns) - columns.shape[1] + 1
    information, pull = gram[:-1, :-1], gram[:-1, -1]
    squares = max(gram[-1, -1] - pull @ np.linalg.solve(information, pull), RIDGE * gram[-1, -1], 1e-300)
    log_sizes = np.log(pivots / scales**2).sum() + np.linalg.slogdet(information)[1]
    return -(log_sizes + df * np.log(squares)) / 2, squares / df
