"""Rows in groups, each group given as a code from 0."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from pathmc_core.stats.arrays import Floats, Ints, Mask

MOST_SWEEPS = 200
# Beside a column's own spread, what is left of it counts as rounding.
ABSORBED = 1e-7


def membership(cells: Ints, count: int, weights: Floats | None = None) -> sparse.csr_array:
    """(cells, rows), with each row's weight in its cell."""
    entries = np.ones(len(cells)) if weights is None else weights
    return sparse.csc_array((entries, cells, np.arange(len(cells) + 1)), (count, len(cells))).tocsr()


def group_sums(columns: Floats, groups: Ints | None) -> Floats:
    """(groups, columns). With no groups, each row is its own."""
    if groups is None:
        return columns
    return membership(groups, int(groups.max()) + 1) @ columns


def changes_within(groups: Ints, column: Floats | Ints) -> Mask:
    """For each group, whether its rows differ."""
    some = np.zeros(groups.max() + 1)
    some[groups] = column
    return np.bincount(groups, column != some[groups]) > 0


def demeaned(columns: Floats, groupings: Sequence[Ints], weights: Floats) -> Floats:
    """What a level for each group of each grouping leaves unexplained, by alternating projections.

    A column that the levels explain becomes exactly zero.
    """
    averagings = [
        membership(groups, int(groups.max()) + 1, weights / np.bincount(groups, weights)[groups])
        for groups in groupings
    ]
    spreads = columns.std(axis=0)
    rest = columns - weights @ columns / weights.sum()
    for _ in range(MOST_SWEEPS):
        settled = True
        for groups, averaging in zip(groupings, averagings, strict=True):
            means = averaging @ rest
            rest -= means[groups]
            settled &= bool(np.all(np.abs(means) <= ABSORBED / 100 * spreads))
        if settled or len(groupings) == 1:
            break
    return rest * (rest.std(axis=0) > ABSORBED * spreads)
