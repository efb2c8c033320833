"""A regression over time whose errors are AR(1), or a slow AR(1) drift under independent noise.

How the errors linger is integrated out on a grid. At each point a linear transform makes them independent, so least
squares is exact there, and the restricted likelihood (REML), which integrates out the coefficients and the size of the
errors, weighs the points. The grid reaches 0.999, where the errors are as good as a random walk.

The drift has points of its own because noise hides it from the first autocorrelation. With the correlations
sR + (1 - s)I, the Prais-Winsten transform W leaves sI + (1 - s)WW', which has three diagonals and so a quick root.
Everywhere here, `periods` ascend and may have gaps.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, special

from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.stats.estimate import Mixture

RIDGE = 1e-12
# Small, since a short series can never rule out a faint drift, and would always pay for it.
PRIOR_OF_DRIFT = 0.08
# A random walk is at the edge of the grid, where without a share of its own it would be taken for something milder.
PRIOR_OF_WALK = 0.06


@dataclass(frozen=True)
class Lingering:
    autocorrelation: float
    # Of the variance, what is autocorrelated.
    share: float = 1.0

    def whitened(self, columns: Floats, periods: Ints) -> Floats:
        """Errors like these come out independent."""
        return self.transformed(columns, periods)[0]

    def transformed(self, columns: Floats, periods: Ints) -> tuple[Floats, float]:
        """The whitened columns, and the log determinant of that transform."""
        kept = np.r_[0.0, self.autocorrelation ** np.diff(periods)]
        scales = 1 / np.sqrt(1 - kept**2)
        white = (columns - kept[:, None] * np.roll(columns, 1, axis=0)) * scales[:, None]
        diagonal = self.share + (1 - self.share) * scales**2 * (1 + kept**2)
        beside = np.r_[(self.share - 1) * kept[1:] * scales[1:] * scales[:-1], 0.0]
        root = linalg.lapack.dpbtrf(np.vstack([diagonal, beside]), lower=1)[0]
        return linalg.lapack.dtbtrs(root, white, uplo="L")[0], float(np.log(scales / root[0]).sum())

    def gram(self, columns: Floats, periods: Ints) -> Floats:
        """X'CX for the errors' correlations C, in one recursive pass."""
        # A row's share of itself and of the rows before it solves a system with two diagonals.
        bands = np.vstack([np.ones(len(periods)), np.r_[-(self.autocorrelation ** np.diff(periods)), 0.0]])
        half = columns.T @ linalg.lapack.dtbtrs(bands, columns, uplo="L")[0]
        return self.share * (half + half.T) + (1 - 2 * self.share) * columns.T @ columns


# Even steps in the arcsine, which is Jeffreys' prior for an autocorrelation.
_PLAIN = np.sin(np.linspace(np.arcsin(-0.9), np.arcsin(0.999), 56))
# The noise's variance is given as a multiple of that of the drift's steps.
_DRIFTS = [
    Lingering(rho, 1 / (1 + noise * (1 - rho**2)))
    for rho in (0.7, 0.85, 0.93, 0.98, 0.999)
    for noise in (0.3, 1, 3, 10, 30, 100)
]
GRID = (*map(Lingering, _PLAIN.tolist()), *_DRIFTS)
PRIOR = np.r_[
    (1 - PRIOR_OF_DRIFT - PRIOR_OF_WALK) / len(_PLAIN) + PRIOR_OF_WALK * (_PLAIN[-1] == _PLAIN),
    np.full(len(_DRIFTS), PRIOR_OF_DRIFT / len(_DRIFTS)),
]


@dataclass(frozen=True, eq=False)
class SeriesFit:
    # Its models are the points of `GRID`.
    coefficients: Mixture
    # At each point, of the errors themselves and not of their steps.
    variances: Floats

    @property
    def likeliest(self) -> Lingering:
        """The point whose first coefficient has the median variance."""
        found = self.coefficients
        order = np.argsort(found.each_covariance[:, 0, 0])
        weighty = found.shares >= 0.1 * found.shares.max()
        order = order[weighty[order]]
        shares = found.shares[order].cumsum()
        return GRID[order[np.searchsorted(shares, shares[-1] / 2)]]


def fit_series(design: Floats, y: Floats, periods: Ints) -> SeriesFit:
    """The design has full rank and fewer columns than rows."""
    columns = np.column_stack([design, y])
    width = design.shape[1]
    sizes = np.linalg.norm(columns, axis=0) + 1e-300
    grams, log_determinants = _plain_grams(columns / sizes, periods)
    drifting = (each.transformed(columns / sizes, periods) for each in _DRIFTS)
    more_grams, more_determinants = zip(*((white.T @ white, log) for white, log in drifting), strict=True)
    grams = np.concatenate([grams, more_grams])
    log_determinants = np.r_[log_determinants, more_determinants]

    information = grams[:, :width, :width] + RIDGE * np.eye(width)
    df = len(y) - width
    inverses = np.linalg.inv(information)
    coefficients = np.einsum("gij,gj->gi", inverses, grams[:, :width, -1])
    squares = np.maximum(grams[:, -1, -1] - np.einsum("gi,gi->g", coefficients, grams[:, :width, -1]), RIDGE**2)
    evidence = log_determinants - np.linalg.slogdet(information)[1] / 2 - df / 2 * np.log(squares)
    units = sizes[-1] / sizes[:-1]
    covariances = inverses * np.outer(units, units) * (squares / df)[:, None, None]
    found = Mixture.over(special.softmax(evidence + np.log(PRIOR)), coefficients * units, covariances, df)
    return SeriesFit(found, squares / df * sizes[-1] ** 2)


def _plain_grams(columns: Floats, periods: Ints) -> tuple[Floats, Floats]:
    """For every plain AR(1) point at once, from one pass over the rows for each length of step between them."""
    grams = np.tile(np.outer(columns[0], columns[0]), (len(_PLAIN), 1, 1))
    log_determinants = np.zeros(len(_PLAIN))
    steps = np.diff(periods)
    for step in np.unique(steps):
        before = columns[:-1][steps == step]
        change = columns[1:][steps == step] - before
        # A whitened row is change + (1 - kept) * before, which loses no digits near a random walk.
        kept = (_PLAIN**step)[:, None, None]
        cross = change.T @ before
        whole = change.T @ change + (1 - kept) * (cross + cross.T) + (1 - kept) ** 2 * (before.T @ before)
        grams += whole / (1 - kept**2)
        log_determinants -= len(before) / 2 * np.log(1 - kept[:, 0, 0] ** 2)
    return grams, log_determinants
