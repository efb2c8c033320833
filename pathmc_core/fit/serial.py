"""What autocorrelation adds to the sandwich of a single series.

Near the fit, any family is a least-squares regression of its working residuals on an orthonormal basis U. If those
errors have variance v and correlations R, its coefficients have covariance v U'RU, where independent errors
give the residual variance times the identity. Each draw takes its own R from the REML posterior, so a
series too short to rule out a random walk gets some draws as wide as a random walk's.
"""

import numpy as np

from pathmc_core.fit.scores import RowScores
from pathmc_core.model.likelihood import Part
from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.stats.autocorrelation import GRID, fit_series
from pathmc_core.stats.widening import LEAST_DF, excess_noise

# Where the rows give less than this share of the information, a direction is the prior's.
LEAST_SHARE = 0.01


def serial_noise(
    part: Part, rows: list[RowScores], whiten: Floats, periods: Ints, count: int, rng: np.random.Generator
) -> Floats:
    """For the part's own rows, in the directions of `whiten`."""
    when = np.concatenate([periods[each.places] for each in rows])
    order = np.argsort(when)
    weights = np.concatenate([each.curvature for each in rows])
    if not part.family.discrete:
        # These families expect the same information of every row; the observed one depends on the residual.
        weights = np.full(len(weights), weights.mean())
    when = when[order]
    roots = np.sqrt(weights[order] + 1e-12 * weights.mean())
    residuals = np.concatenate([each.gradient[0] for each in rows])[order] / roots
    slopes = np.vstack([each.along(whiten) for each in rows])[order] * roots[:, None]
    shares, directions = np.linalg.eigh(slopes.T @ slopes)
    sizes = np.sqrt(shares[shares > LEAST_SHARE])
    directions = directions[:, shares > LEAST_SHARE]
    basis = slopes @ (directions / sizes)
    noise = np.zeros((count, len(sizes)))
    level = np.full(len(when), len(when) ** -0.5)
    # An outcome's own lag and its errors' autocorrelation can stand in for each other, so the lag is left as fitted.
    has_own_lag = any(name == part.node.name for name, _ in part.predictor.keys)
    design = level[:, None] if has_own_lag else basis
    df = len(when) - design.shape[1]
    if not len(sizes) or df < LEAST_DF:
        return noise @ directions.T
    fit = fit_series(design, residuals, when)
    variance = np.sum((residuals - design @ (design.T @ residuals)) ** 2) / df
    on_level = level @ basis
    columns = np.column_stack([basis - np.outer(level, on_level), level])
    points = rng.choice(len(GRID), count, p=fit.coefficients.shares)
    for point in np.unique(points):
        covariance = GRID[point].gram(columns, when) * fit.variances[point] / variance
        # A random walk has no long-run level, so the level is held to be no less certain than one row makes it.
        loadings = np.vstack([np.eye(len(sizes)), on_level * min(1, np.sqrt(len(when) / covariance[-1, -1]))])
        chosen = points == point
        noise[chosen] = excess_noise(loadings.T @ covariance @ loadings, df, int(chosen.sum()), rng)
    return (noise * np.sqrt(variance) * sizes) @ directions.T
