"""Weighted least squares, by the normal equations on whitened columns.

Columns may be collinear. `inverse_root` alone decides which directions are only rounding, and drops them.
"""

import numpy as np

from pathmc_core.stats.arrays import Floats

# The share of a column's sum of squares below which what is left of it is rounding. Squaring the columns costs half
# the digits, so much less could not be resolved.
ROUNDING = 1e-10
# The same as a share of a column's length, where a QR or an SVD keeps all the digits. A model's own terms are held to
# this, since the square of a year is sound though a line leaves only a millionth of it.
EXACTLY_COLLINEAR = 1e-9


def inverse_root(gram: Floats, sizes: Floats | None = None) -> Floats:
    """R with R'GR = I, and a column for each direction that is more than rounding beside the columns' `sizes`."""
    sizes = np.sqrt(np.maximum(np.diag(gram), 0)) if sizes is None else sizes
    scales = np.divide(1, sizes, out=np.zeros(len(sizes)), where=sizes > 1e-150)
    values, vectors = np.linalg.eigh(gram * np.outer(scales, scales))
    kept = values > ROUNDING
    return scales[:, None] * vectors[:, kept] / np.sqrt(values[kept])


def span(columns: Floats, weights: Floats, sizes: Floats | None = None) -> Floats:
    """Uncorrelated columns of mean square 1 with the same span."""
    return columns @ inverse_root(columns.T @ (columns * weights[:, None]) / weights.sum(), sizes)


def basis_of(columns: Floats, weights: Floats) -> Floats:
    """An intercept, then the span of the columns."""
    shifted = columns - columns[:1]
    return np.column_stack([np.ones(len(columns)), span(shifted - weights @ shifted / weights.sum(), weights)])


def unexplained(columns: Floats, basis: Floats, weights: Floats) -> Floats:
    """The residuals of a regression on a `basis` that is well conditioned, as those of `span` and `basis_of` are."""
    weighted = basis.T * weights
    return columns - basis @ np.linalg.solve(weighted @ basis + ROUNDING * np.eye(basis.shape[1]), weighted @ columns)


def slopes_of(y: Floats, columns: Floats, sizes: Floats | None = None) -> Floats:
    """Unweighted, and with no intercept. Collinear columns share a slope."""
    root = inverse_root(columns.T @ columns / len(columns), sizes)
    return root @ (root.T @ (columns.T @ y)) / len(columns)


def independent(columns: Floats, lengths: Floats) -> list[int]:
    """The columns, from the first on, that those before them do not already span (Gram-Schmidt)."""
    kept = []
    basis = np.zeros((len(columns), 0))
    for j, column in enumerate(columns.T):
        rest = column - basis @ (basis.T @ column)
        if rest @ rest > ROUNDING * lengths[j] ** 2:
            kept.append(j)
            basis = np.column_stack([basis, rest / np.linalg.norm(rest)])
    return kept


def chi_square(values: Floats, covariance: Floats) -> float:
    """The statistic for estimates or scores all being zero."""
    if len(values) == 1:
        return float(values[0] ** 2 / max(covariance[0, 0], 1e-300))
    return float(np.sum((values @ inverse_root(covariance)) ** 2))
