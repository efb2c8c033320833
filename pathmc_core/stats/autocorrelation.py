"""A regression whose errors follow an AR(1) process, with the autocorrelation integrated out on a grid.

At each autocorrelation the Prais-Winsten transform makes the errors independent, so least squares is exact there.
The restricted likelihood (REML), which integrates out the coefficients and the size of the noise, weighs the grid.
The grid reaches 0.999, where the errors are as good as a random walk.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, special

from pathmc_core.stats.arrays import Floats, Ints

# Even steps in the arcsine, which is Jeffreys' prior for an autocorrelation.
GRID = np.sin(np.linspace(np.arcsin(-0.9), np.arcsin(0.999), 56))
RIDGE = 1e-12


@dataclass(frozen=True, eq=False)
class Ar1Fit:
    """Arrays are by point of `GRID` first."""

    probabilities: Floats
    coefficients: Floats
    covariances: Floats
    # The variance of the errors themselves, not of their innovations.
    variances: Floats
    df: int
    # Restricted, and up to a constant that depends only on `df`.
    log_likelihoods: Floats

    @property
    def autocorrelation(self) -> float:
        return float(self.probabilities @ GRID)


def whitened(columns: Floats, periods: Ints, autocorrelation: float) -> Floats:
    """Each row less what the one before predicts of it, rescaled. `periods` ascend, and may have gaps."""
    kept = np.r_[0.0, autocorrelation ** np.diff(periods)][:, None]
    return (columns - kept * np.roll(columns, 1, axis=0)) / np.sqrt(1 - kept**2)


def correlated_gram(columns: Floats, periods: Ints, autocorrelation: float) -> Floats:
    """X'RX for the AR(1) correlations R, in one recursive pass. `periods` ascend, and may have gaps."""
    # A row's share of itself and of the rows before it solves a system with two diagonals.
    bands = np.vstack([np.ones(len(periods)), np.r_[-(autocorrelation ** np.diff(periods)), 0.0]])
    half = columns.T @ linalg.lapack.dtbtrs(bands, columns, uplo="L")[0]
    return half + half.T - columns.T @ columns


def fit_ar1(design: Floats, y: Floats, periods: Ints) -> Ar1Fit:
    """The design has full rank and fewer columns than rows. `periods` ascend, and may have gaps."""
    columns, width = np.column_stack([design, y]), design.shape[1]
    sizes = np.linalg.norm(columns, axis=0) + 1e-300
    grams, log_jacobians = _whitened_grams(columns / sizes, periods)
    information = grams[:, :width, :width] + RIDGE * np.eye(width)
    inverses = np.linalg.inv(information)
    coefficients = np.einsum("gij,gj->gi", inverses, grams[:, :width, -1])
    squares = np.maximum(grams[:, -1, -1] - np.einsum("gi,gi->g", coefficients, grams[:, :width, -1]), RIDGE**2)
    df = len(y) - width
    evidence = log_jacobians - np.linalg.slogdet(information)[1] / 2 - df / 2 * np.log(squares)
    units = sizes[-1] / sizes[:-1]
    return Ar1Fit(
        special.softmax(evidence),
        coefficients * units,
        inverses * np.outer(units, units) * (squares / df)[:, None, None],
        squares / df * sizes[-1] ** 2,
        df,
        evidence - np.log(sizes[:-1]).sum() - df * np.log(sizes[-1]),
    )


def _whitened_grams(columns: Floats, periods: Ints) -> tuple[Floats, Floats]:
    """For every point of the grid, from one pass over the rows for each length of step between them."""
    grams, log_jacobians = np.tile(np.outer(columns[0], columns[0]), (len(GRID), 1, 1)), np.zeros(len(GRID))
    steps = np.diff(periods)
    for step in np.unique(steps):
        before = columns[:-1][steps == step]
        change = columns[1:][steps == step] - before
        # A whitened row is change + (1 - kept) * before, which loses no digits near a random walk.
        kept, cross = (GRID**step)[:, None, None], change.T @ before
        whole = change.T @ change + (1 - kept) * (cross + cross.T) + (1 - kept) ** 2 * (before.T @ before)
        grams += whole / (1 - kept**2)
        log_jacobians -= len(before) / 2 * np.log(1 - kept[:, 0, 0] ** 2)
    return grams, log_jacobians
