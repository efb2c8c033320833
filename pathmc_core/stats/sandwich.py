"""Variances that allow for uneven scatter and for clusters. With no clusters, each row is its own.

CR1 is the outer product of the clusters' scores, times a factor for small samples. CR2 (Bell and McCaffrey) first
scales each cluster's residuals by (I - H)^-1/2, where H is its block of the hat matrix; for single rows that is HC2.
CR3 scales by (I - H)^-1, and is the jackknife.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.stats.groups import group_sums, membership

# With more clusters, none has much leverage, and CR2 gains nothing for its cost.
MOST_CLUSTERS_FOR_CR2 = 200
# A direction that one cluster alone decides says nothing about the scatter.
MOST_LEVERAGE = 0.999


def cr1_factor(clusters: int, rows: int, spent: int) -> float:
    return clusters / max(clusters - 1, 1) * (rows - 1) / max(rows - spent, 1)


def cr1_covariance(scores: Floats, clusters: Ints | None, spent: int) -> Floats:
    """Of the sum of the rows' scores, in a regression with `spent` coefficients."""
    sums = group_sums(scores, clusters)
    return sums.T @ sums * cr1_factor(len(sums), len(scores), spent)


def leverage_gains(leverages: Floats, most: float = MOST_LEVERAGE) -> Floats:
    """CR2's factor for each; zero from `most` up."""
    return (leverages < most) / np.sqrt(np.maximum(1 - leverages, 1 - most))


def cluster_leverages(basis: Floats, clusters: Ints) -> Iterator[tuple[Ints, Floats, Floats]]:
    """For an orthonormal basis, each cluster's rows, its hat matrix's eigenvalues, and their directions as rows."""
    members = membership(clusters, int(clusters.max()) + 1)
    for rows in np.split(members.indices, members.indptr[1:-1]):
        own = basis[rows] if len(rows) <= basis.shape[1] else np.linalg.qr(basis[rows], mode="r")
        _, sizes, directions = np.linalg.svd(own, full_matrices=False)
        yield rows, sizes**2, directions


def leverage_on_means(groups: Ints, clusters: Ints | None, weights: Floats) -> Floats:
    """For each row, the share that its cluster has in its group's mean."""
    if clusters is None:
        return weights / np.bincount(groups, weights)[groups]
    cells = pd.factorize(groups * (clusters.max() + 1) + clusters)[0]
    return np.bincount(cells, weights)[cells] / np.bincount(groups, weights)[groups]


def effective_count(sizes: Floats) -> Any:
    """How many equal parts of a variance these are worth, along the first axis (Satterthwaite)."""
    shares = sizes / (sizes.sum(axis=0) + 1e-300)
    return 1 / ((shares**2).sum(axis=0) + 1e-300)


def jackknife_chi_squares(columns: Floats, rest: Floats, clusters: Ints | None) -> Floats:
    """Of each column, were it fitted: a CR3 t on as many degrees of freedom as clusters carry it.

    So a column that fits one wild row, or a few odd clusters, gets no credit for it.
    """
    sizes = (columns**2).sum(axis=0)
    scores = rest @ columns
    residuals = rest[:, None] - columns * (scores / sizes)
    leverages = group_sums(columns**2, clusters) / sizes
    variances = ((group_sums(columns * residuals, clusters) / np.maximum(1 - leverages, 1e-9)) ** 2).sum(axis=0)
    df = np.maximum(effective_count(leverages) - 2, 1)
    tails = special.stdtr(df, -np.abs(scores) / np.sqrt(variances + 1e-300))
    return np.where(leverages.max(axis=0) < MOST_LEVERAGE, special.ndtri(tails) ** 2, 0)


def carrying_df(loadings: Floats, clusters: Ints | None) -> Any:
    """The degrees of freedom of the clusters that really carry each estimate, from its (rows, ...) loadings.

    It is as if the rows of a cluster moved as one, which is the worst that they can do.
    """
    return effective_count(group_sums(np.abs(loadings), clusters) ** 2) - 1
