"""Rows in groups, each group given as a code from 0."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse import linalg as sparse_linalg

from pathmc_core.stats.arrays import Floats, Ints, Mask

MOST_SWEEPS = 200
# Beside a column's own spread, what is left of it counts as rounding.
ABSORBED = 1e-7
RIDGE = 1e-10


def membership(cells: Ints, count: int, weights: Floats | None = None) -> sparse.csr_array:
    """(cells, rows), with each row's weight in its cell."""
    entries = np.ones(len(cells)) if weights is None else weights
    return sparse.csc_array((entries, cells, np.arange(len(cells) + 1)), (count, len(cells))).tocsr()


def group_sums(columns: Floats, groups: Ints | None) -> Floats:
    """(groups, columns). With no groups, each row is its own."""
    if groups is None:
        return columns
    return membership(groups, int(groups.max()) + 1) @ columns


def group_means(columns: Floats, groups: Ints, weights: Floats | None = None, count: int = 0) -> Floats:
    """(groups, columns), for at least `count` groups. One with no rows gets the mean of all."""
    sizes = np.bincount(groups, weights, count)
    means = (membership(groups, len(sizes), weights) @ columns).T / np.where(sizes > 0, sizes, 1)
    return means.T if sizes.all() else np.where(sizes > 0, means, np.average(columns, 0, weights)[..., None]).T


def averaging(groups: Ints, weights: Floats) -> sparse.csr_array:
    """(groups, rows): what multiplies the rows to give each group's weighted mean."""
    return membership(groups, int(groups.max()) + 1, weights / np.bincount(groups, weights)[groups])


def changes_within(groups: Ints, column: Floats | Ints) -> Mask:
    """For each group, whether its rows differ."""
    some = np.zeros(groups.max() + 1)
    some[groups] = column
    return np.bincount(groups, column != some[groups]) > 0


def demeaned(columns: Floats, groupings: Sequence[Ints], weights: Floats) -> Floats:
    """What a level for each group of each grouping leaves unexplained, by alternating projections.

    A column that the levels explain becomes exactly zero.
    """
    averagings = [averaging(groups, weights) for groups in groupings]
    spreads = columns.std(axis=0)
    rest = columns - weights @ columns / weights.sum()
    for _ in range(MOST_SWEEPS):
        settled = True
        for groups, matrix in zip(groupings, averagings, strict=True):
            means = matrix @ rest
            rest -= means[groups]
            settled &= bool(np.all(np.abs(means) <= ABSORBED / 100 * spreads))
        if settled or len(groupings) == 1:
            break
    return rest * (rest.std(axis=0) > ABSORBED * spreads)


def crossed_effects(columns: Floats, groups: Ints, count: int, others: Ints) -> Floats:
    """(groups, columns): each group's least-squares level beside a level for each of the `others`, up to a constant."""
    cells = membership(groups, count) @ membership(others, int(others.max()) + 1).T
    sizes = cells.sum(axis=1)
    shares = cells / np.maximum(cells.sum(axis=0), 1)
    totals = membership(groups, count) @ demeaned(columns, [others], np.ones(len(columns)))
    # The normal equations once the others' levels are taken out. The ridge settles what they leave open.
    normal = sparse_linalg.LinearOperator(
        (count, count), lambda level: (sizes + RIDGE) * level - shares @ (cells.T @ level), dtype=float
    )
    return np.column_stack(
        [
            sparse_linalg.cg(normal, total, rtol=1e-10, atol=1e-11 * size)[0]
            for total, size in zip(totals.T, columns.std(axis=0), strict=True)
        ]
    )
