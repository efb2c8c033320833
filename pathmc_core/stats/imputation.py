"""Effects as the gap between treated rows and what a fit to untreated rows alone expects of them.

This is the imputation estimator of Borusyak, Jaravel and Spiess. Each estimate is a weighted sum of the outcomes, so
its variance is the scatter of the clusters' weighted residuals.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from pathmc_core.errors import QueryError
from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.stats.estimate import Estimate
from pathmc_core.stats.groups import group_means, membership
from pathmc_core.stats.least_squares import inverse_root
from pathmc_core.stats.sandwich import effective_count, leverage_gains, leverage_on_means

LEAST_CLUSTERS = 2


@dataclass(frozen=True, eq=False)
class Observations:
    y: Floats
    controls: Floats
    weights: Floats
    units: Ints
    periods: Ints
    clusters: Ints

    def take(self, rows: np.ndarray) -> "Observations":
        columns = (self.y, self.controls, self.weights, self.units, self.periods, self.clusters)
        return Observations(*(column[rows] for column in columns))

    def clusters_in(self, groups: Ints, rows: np.ndarray) -> Ints:
        """For every row: in how many clusters its group has one of these rows."""
        count = self.clusters.max() + 1
        present = pd.unique(groups[rows] * count + self.clusters[rows]) // count
        return np.bincount(present, minlength=groups.max() + 1)[groups]


class Imputation:
    """Unit effects, period effects and controls, fitted to the rows that are not `treated`.

    `stages` groups the treated rows that are expected to have a like effect. Each needs two clusters or more.
    """

    def __init__(self, rows: Observations, treated: np.ndarray, stages: Ints) -> None:
        self._rows = rows
        self._units = pd.factorize(rows.units)[0]
        periods = pd.factorize(rows.periods)[0]
        self._fitting = rows.weights * ~treated
        self._unit_weights = np.bincount(self._units, self._fitting)
        controls = (rows.controls - rows.controls.mean(axis=0)) / (rows.controls.std(axis=0) + 1e-300)
        self._design = sparse.hstack(
            [membership(periods, periods.max() + 1).T, sparse.csr_array(controls)], format="csr"
        )
        weighted = sparse.diags_array(self._fitting) @ self._design
        totals = membership(self._units, len(self._unit_weights)) @ weighted
        information = self._design.T @ weighted - totals.T @ sparse.diags_array(1 / self._unit_weights) @ totals
        self._information = information.toarray()
        root = inverse_root(self._information, np.full(len(self._information), np.sqrt(self._fitting.sum())))
        self._inverse = root @ root.T
        coefficients = self._inverse @ (weighted.T @ self._less_unit_means(rows.y))
        self._gaps = self._less_unit_means(rows.y - self._design @ coefficients)
        self._residuals = self._noise(np.where(treated, periods.max() + 1 + stages, periods))

    def average(self, among: np.ndarray) -> Estimate:
        """The weighted mean effect on these treated rows."""
        shares = self._rows.weights * among / (self._rows.weights @ among)
        direct = shares - self._fitting * (np.bincount(self._units, shares) / self._unit_weights)[self._units]
        wanted = self._design.T @ direct
        if np.abs(self._information @ (self._inverse @ wanted) - wanted).max() > 1e-6:
            raise QueryError(
                "The untreated rows cannot say what would have happened to the treated ones: a control changes only "
                "under treatment, or the units share no periods. Remove that control, or add untreated rows."
            )
        loadings = direct - self._fitting * self._less_unit_means(self._design @ (self._inverse @ wanted))
        scores = np.bincount(self._rows.clusters, loadings * self._residuals)
        df = max(effective_count(np.bincount(self._rows.clusters, loadings**2)) - 1, 1.0)
        return Estimate(float(shares @ self._gaps), float(np.linalg.norm(scores)), float(df))

    def _less_unit_means(self, column: Floats) -> Floats:
        return column - group_means(column, self._units, self._fitting)[self._units]

    def _noise(self, groups: Ints) -> Floats:
        """Gaps less their period's or stage's mean, scaled up by their own cluster's leverage on that mean."""
        weights = self._rows.weights
        gains = leverage_gains(leverage_on_means(groups, self._rows.clusters, weights))
        return (self._gaps - group_means(self._gaps, groups, weights)[groups]) * gains
