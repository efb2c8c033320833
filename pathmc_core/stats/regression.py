"""Least squares, and logistic and Poisson regression. Weights average 1."""

from typing import Literal

import numpy as np
from scipy import special

from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.stats.groups import group_sums

type Curve = Literal["log", "logit"]

NEWTON_STEPS = 25
TINY = 1e-10


def span(columns: Floats, weights: Floats, sizes: Floats | None = None) -> Floats:
    """Uncorrelated columns of mean square 1 with the same span. What is tiny beside `sizes` is rounding, and goes."""
    gram = columns.T @ (columns * weights[:, None]) / weights.sum()
    sizes = np.sqrt(np.diag(gram)) if sizes is None else sizes
    scales = np.divide(1, sizes, out=np.zeros(len(sizes)), where=sizes > 0)
    values, vectors = np.linalg.eigh(gram * np.outer(scales, scales))
    kept = values > TINY
    return columns @ (scales[:, None] * vectors[:, kept] / np.sqrt(values[kept]))


def basis_of(columns: Floats, weights: Floats) -> Floats:
    """An intercept, then the span of the columns."""
    shifted = columns - columns[:1]
    return np.column_stack([np.ones(len(columns)), span(shifted - weights @ shifted / weights.sum(), weights)])


def unexplained(columns: Floats, basis: Floats, weights: Floats) -> Floats:
    """The residuals of weighted least squares."""
    weighted = basis.T * weights
    return columns - basis @ np.linalg.solve(weighted @ basis + TINY * np.eye(basis.shape[1]), weighted @ columns)


def mean_and_variance(eta: Floats, curve: Curve) -> tuple[Floats, Floats]:
    mean = special.expit(eta) if curve == "logit" else np.exp(eta)
    return mean, mean * (1 - mean) if curve == "logit" else mean


def fit_curve(basis: Floats, y: Floats, weights: Floats, curve: Curve, ridge: float = 1e-3) -> Floats:
    """The linear predictor of a logistic or Poisson regression, which needs only the mean's shape to be right."""
    return basis @ curve_coefficients(basis, y, weights, curve, ridge)


def curve_coefficients(basis: Floats, y: Floats, weights: Floats, curve: Curve, ridge: float) -> Floats:
    """By Newton's method. The first column is the intercept, which the ridge leaves alone."""
    penalty = np.r_[TINY, np.full(basis.shape[1] - 1, ridge)]
    start = np.average(y, weights=weights)
    coefficients = np.r_[special.logit(start) if curve == "logit" else np.log(start), np.zeros(len(penalty) - 1)]
    for _ in range(NEWTON_STEPS):
        mean, variance = mean_and_variance(basis @ coefficients, curve)
        information = (basis.T * (weights * variance)) @ basis + np.diag(penalty)
        gradient = basis.T @ (weights * (y - mean)) - penalty * coefficients
        step = np.linalg.solve(information, gradient)
        # An exponential overshoots, so no row's mean may grow by more than e^3 in a step.
        coefficients = coefficients + step / (max(1.0, (basis @ step).max() / 3) if curve == "log" else 1.0)
        if step @ gradient < 1e-4:
            break
    return coefficients


def chi_square(total: Floats, covariance: Floats) -> float:
    if len(total) == 1:
        return float(total[0] ** 2 / max(covariance[0, 0], 1e-300))
    return float(total @ np.linalg.pinv(covariance, rcond=TINY, hermitian=True) @ total)


def robust_covariance(scores: Floats, clusters: Ints | None, spent: int) -> Floats:
    """Of the scores' sum, with the usual small-sample factor for `spent` coefficients."""
    sums, rows = group_sums(scores, clusters), len(scores)
    return sums.T @ sums * len(sums) / max(len(sums) - 1, 1) * (rows - 1) / max(rows - spent, 1)
