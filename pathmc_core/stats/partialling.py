"""Least squares for a few columns of interest, with everything else partialled out (Frisch, Waugh and Lovell).

Every estimate here is a weighted sum of the outcomes. Its error is the same sum of the residuals, so one sandwich
serves them all: CR2, which is HC2 where each row is its own cluster, with Satterthwaite's degrees of freedom.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.stats.estimate import Estimates
from pathmc_core.stats.groups import demeaned, group_sums, membership
from pathmc_core.stats.regression import TINY, span

# With more clusters, none has much pull on the fit, and each row's own leverage is correction enough.
FEW_CLUSTERS = 200
# A direction that one cluster alone decides says nothing about the scatter.
MOST_LEVERAGE = 0.999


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
        scales = 1 / (self.columns.std(axis=0) * np.sqrt(weights.sum()) + 1e-150)
        gram = self.partialled.T @ (self.partialled * weights[:, None])
        values, vectors = np.linalg.eigh(scales[:, None] * gram * scales)
        return scales[:, None] * vectors[:, values > TINY] / np.sqrt(values[values > TINY])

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
        sizes = group_sums(np.abs(loadings), self.clusters) ** 2
        sizes = sizes / (sizes.sum() + 1e-300)
        # Where a few wild rows make up most of the sandwich, it is no surer than their number.
        seen = group_sums(loadings * self.errors, self.clusters) ** 2
        seen = seen / (seen.sum() + 1e-300)
        by_design, by_residuals = 1 / float(sizes @ sizes + 1e-300) - 1, 3 / float(seen @ seen + 1e-300)
        return max(min(by_design, by_residuals, self.residual_df), 1.0)

    @cached_property
    def errors(self) -> Floats:
        """The residuals, scaled up by what their own cluster's pull on the fit has taken from them."""
        return self.unshrunk(self.residuals)

    def unshrunk(self, residuals: Floats) -> Floats:
        weights, clusters = self.controls.weights, self.clusters
        intercept = np.ones((len(weights), 0 if self.controls.groupings else 1))
        blocks = [self.partialled @ self._inverse_root]
        blocks += [each / np.sqrt(weights.sum()) for each in (intercept, self.controls.basis)]
        if clusters is None or clusters.max() >= FEW_CLUSTERS:
            own = weights * sum(np.einsum("ij,ij->i", block, block) for block in blocks)
            return residuals * _gain(own + self._pull_on_levels())
        roots, scaled = np.sqrt(weights), np.sqrt(weights) * residuals
        members = membership(clusters, int(clusters.max()) + 1)
        for rows in np.split(members.indices, members.indptr[1:-1]):
            own = np.hstack([block[rows] for block in blocks]) * roots[rows, None]
            leverages, directions = np.linalg.eigh(own.T @ own)
            along = own @ (directions / np.sqrt(np.maximum(leverages, TINY)))
            scaled[rows] += along @ ((_gain(leverages) - 1) * (scaled[rows] @ along))
        return scaled / roots * _gain(self._pull_on_levels())

    def _pull_on_levels(self) -> Floats:
        """The share that each row's cluster has in its groups, leaving out groups that lie within a cluster."""
        weights, pull = self.controls.weights, np.zeros(len(self.y))
        for groups in self.controls.groupings:
            own = weights
            if self.clusters is not None:
                cells = pd.factorize(groups * (self.clusters.max() + 1) + self.clusters)[0]
                own = np.bincount(cells, weights)[cells]
            share = own / np.bincount(groups, weights)[groups]
            pull = np.maximum(pull, np.where(share < MOST_LEVERAGE, share, 0))
        return pull


def _gain(leverages: Floats) -> Floats:
    return np.where(leverages < MOST_LEVERAGE, 1 / np.sqrt(np.maximum(1 - leverages, 1 - MOST_LEVERAGE)), 0.0)
