"""Least squares for a few columns of interest, with everything else partialled out (Frisch, Waugh and Lovell).

Every estimate here is a weighted sum of the outcomes. Its error is the same sum of the residuals, so one sandwich
serves them all: CR2, which is HC2 where each row is its own cluster, with Satterthwaite's degrees of freedom.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.stats.estimate import Estimates
from pathmc_core.stats.groups import demeaned, group_sums
from pathmc_core.stats.least_squares import ROUNDING, inverse_root, span
from pathmc_core.stats.sandwich import (
    MOST_CLUSTERS_FOR_CR2,
    MOST_LEVERAGE,
    carrying_df,
    cluster_leverages,
    effective_count,
    leverage_gains,
    leverage_on_means,
)


@dataclass(frozen=True, eq=False)
class Controls:
    """What is held equal: an intercept, a level for each group of each grouping, and the span of some columns."""

    weights: Floats
    groupings: tuple[Ints, ...]
    # Uncorrelated, of mean square 1, and with the levels taken out.
    basis: Floats

    @classmethod
    def of(cls, columns: Floats, weights: Floats, groupings: Sequence[Ints] = ()) -> "Controls":
        return cls(weights, tuple(groupings), np.zeros((len(weights), 0))).adding(columns)

    def adding(self, columns: Floats) -> "Controls":
        added = span(self.residuals(columns), self.weights, columns.std(axis=0))
        return Controls(self.weights, self.groupings, np.hstack([self.basis, added]))

    def residuals(self, columns: Floats) -> Floats:
        rest = demeaned(columns, self.groupings, self.weights)
        if self.basis.size:
            rest -= self.basis @ (self.basis.T @ (rest.T * self.weights).T / self.weights.sum())
        return rest

    @property
    def spent(self) -> int:
        """The degrees of freedom that they take."""
        return 1 + self.basis.shape[1] + sum(int(groups.max()) for groups in self.groupings)


@dataclass(frozen=True, eq=False)
class Regression:
    """Of `y` on `columns`, holding `controls` equal. A column that adds nothing gets a coefficient of zero."""

    controls: Controls
    columns: Floats
    y: Floats
    clusters: Ints | None

    @cached_property
    def partialled(self) -> Floats:
        return self.controls.residuals(self.columns)

    @cached_property
    def _inverse_root(self) -> Floats:
        """Takes the partialled columns to orthonormal ones."""
        weights = self.controls.weights
        gram = self.partialled.T @ (self.partialled * weights[:, None])
        return inverse_root(gram, self.columns.std(axis=0) * np.sqrt(weights.sum()))

    @property
    def rank(self) -> int:
        return self._inverse_root.shape[1]

    @cached_property
    def loadings(self) -> Floats:
        """(rows, columns): each coefficient as a weighted sum of the outcomes."""
        return self.partialled @ (self._inverse_root @ self._inverse_root.T) * self.controls.weights[:, None]

    @cached_property
    def coefficients(self) -> Floats:
        return self.controls.residuals(self.y) @ self.loadings

    @cached_property
    def residuals(self) -> Floats:
        return self.controls.residuals(self.y) - self.partialled @ self.coefficients

    @property
    def residual_df(self) -> int:
        return len(self.y) - self.controls.spent - self.rank

    def estimates(self) -> Estimates:
        scores = group_sums(self.loadings * self.errors[:, None], self.clusters)
        return Estimates(self.coefficients, scores.T @ scores, self.df(self.loadings[:, 0]))

    def df(self, loadings: Floats) -> float:
        """Satterthwaite's count of the clusters that really carry an estimate."""
        # As if the rows of a cluster moved as one, which is the worst that they can do.
        by_design = carrying_df(loadings, self.clusters)
        # Where a few wild rows make up most of the sandwich, it is no surer than their number.
        by_residuals = 3 * effective_count(group_sums(loadings * self.errors, self.clusters) ** 2)
        return float(max(min(by_design, by_residuals, self.residual_df), 1.0))

    @cached_property
    def errors(self) -> Floats:
        """The residuals, scaled up by what their own cluster's leverage has taken from them."""
        return self.unshrunk(self.residuals)

    def unshrunk(self, residuals: Floats) -> Floats:
        weights = self.controls.weights
        clusters = self.clusters
        intercept = np.ones((len(weights), 0 if self.controls.groupings else 1))
        blocks = [self.partialled @ self._inverse_root]
        blocks += [each / np.sqrt(weights.sum()) for each in (intercept, self.controls.basis)]
        if clusters is None or clusters.max() >= MOST_CLUSTERS_FOR_CR2:
            own = weights * sum(np.einsum("ij,ij->i", block, block) for block in blocks)
            return residuals * leverage_gains(own + self._leverage_on_levels())
        roots = np.sqrt(weights)
        basis = np.hstack(blocks) * roots[:, None]
        scaled = roots * residuals
        for rows, leverages, directions in cluster_leverages(basis, clusters):
            along = basis[rows] @ (directions.T / np.sqrt(np.maximum(leverages, ROUNDING)))
            scaled[rows] += along @ ((leverage_gains(leverages) - 1) * (scaled[rows] @ along))
        return scaled / roots * leverage_gains(self._leverage_on_levels())

    def _leverage_on_levels(self) -> Floats:
        """The largest over the groupings, leaving out groups that lie within a cluster."""
        largest = np.zeros(len(self.y))
        for groups in self.controls.groupings:
            own = leverage_on_means(groups, self.clusters, self.controls.weights)
            largest = np.maximum(largest, np.where(own < MOST_LEVERAGE, own, 0))
        return largest
