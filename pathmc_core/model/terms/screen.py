"""The few moderators that stand out beyond doubt, found by least squares before the fit.

One scale for all would shrink a strong moderator as hard as the idle ones beside it. The test is strict, so that it
almost never picks noise, and it only groups the moderators: how much each group matters is still estimated.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from pathmc_core.model.ops import Array, Params, Values
from pathmc_core.model.terms.base import Basis, Factor, Setting
from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.stats.groups import membership
from pathmc_core.stats.least_squares import basis_of, chi_square, unexplained
from pathmc_core.thresholds import LEADING_LEVEL

MOST_LEADING = 5
MOST_ROWS = 20_000
LEAST_DF = 10
LEAST_RIDGE = 1e-6


@dataclass(frozen=True, eq=False)
class Index(Factor):
    """A weighted sum of some bases' columns."""

    bases: tuple[Basis, ...]
    weights: tuple[Floats, ...]

    @property
    def inputs(self) -> tuple[Factor, ...]:
        return self.bases

    def value(self, values: Values, params: Params) -> Array:
        return sum(basis.value(values, params) @ w for basis, w in zip(self.bases, self.weights, strict=True))


@dataclass(frozen=True, eq=False)
class Screen:
    """Each moderator comes as its bases: the line or the levels, then any waves."""

    y: Floats
    arms: Floats
    moderators: Sequence[Sequence[Basis]]
    columns: Sequence[Floats]
    baseline: Floats
    clusters: Ints

    def leading(self) -> list[int]:
        everyone = range(len(self.moderators))
        design = self._design(everyone)
        if (df := len(self.y) - design.shape[1]) < LEAST_DF:
            return []
        inverse = np.linalg.inv(_gram(design))
        slopes = inverse @ (design.T @ self.y)
        noise = np.sum((self.y - design @ slopes) ** 2) / df + 1e-300
        p_values = []
        start = 0
        scores = self._scores(design)
        for i in everyone:
            at = slice(start, start := start + self.columns[i].shape[1] * self.arms.shape[1])
            information = np.linalg.inv(inverse[at, at]) / noise
            # The first test holds the other moderators still; the second allows for clusters and uneven scatter.
            tests = (
                (information @ slopes[at], information),
                (scores[:, at].sum(axis=0), scores[:, at].T @ scores[:, at]),
            )
            # A straight line is tested alone as well, since the waves would water it down.
            widths = (len(self.moderators[i][0].labels) * self.arms.shape[1], len(information))
            p_values.append(max(min(_p_value(score, covariance, k, df) for k in widths) for score, covariance in tests))
        best = sorted(everyone, key=p_values.__getitem__)[:MOST_LEADING]
        return sorted(i for i in best if 2 * len(p_values) * p_values[i] < LEADING_LEVEL)

    def _scores(self, design: Floats) -> Floats:
        """Each cluster's interactions times its residuals, both less what the rest of the design explains."""
        rest = self._design([])
        both = np.column_stack([self.y, design[:, : -rest.shape[1]]])
        ones = np.ones(len(both))
        both = unexplained(both, basis_of(rest, ones), ones)
        return membership(self.clusters, int(self.clusters.max()) + 1, both[:, 0]) @ both[:, 1:]

    def index(self, leaders: Sequence[int]) -> Index:
        """The leaders' rough effect, added up. With several arms, the pattern that they share most."""
        design = self._design(leaders)
        bases = tuple(basis for i in leaders for basis in self.moderators[i])
        ends = np.cumsum([len(basis.labels) for basis in bases])
        crossed = ends[-1] * self.arms.shape[1]
        # A ridge worth some dozens of rows keeps the faster waves from following noise.
        ridge = np.where(np.arange(design.shape[1]) < crossed, 50.0, LEAST_RIDGE)
        slopes = np.linalg.solve(_gram(design, ridge), design.T @ self.y)
        pattern = np.linalg.svd(slopes[:crossed].reshape(ends[-1], -1), full_matrices=False)[0][:, 0]
        return Index(bases, tuple(np.split(pattern * np.sign(pattern[np.abs(pattern).argmax()]), ends[:-1])))

    def _design(self, chosen: Sequence[int]) -> Floats:
        crossed = ((self.columns[i][:, :, None] * self.arms[:, None, :]).reshape(len(self.y), -1) for i in chosen)
        return np.column_stack([*crossed, np.ones(len(self.y)), self.arms, *self.columns, self.baseline])


def _gram(design: Floats, ridge: Floats | float = LEAST_RIDGE) -> Floats:
    return design.T @ design + ridge * np.eye(design.shape[1])


def _p_value(scores: Floats, covariance: Floats, width: int, df: int) -> float:
    """Of the F test that the first `width` scores are noise."""
    return float(special.fdtrc(width, df, chi_square(scores[:width], covariance[:width, :width]) / width))


def make_screen(
    treatment: Basis, moderators: Sequence[Sequence[Basis]], baseline: Sequence[Basis], setting: Setting
) -> Screen | None:
    """None for a gate or a latent variable, which has no measured values of its own."""
    sample = setting.sample
    if (setting.owner, 0) not in sample.values:
        return None
    rows = np.random.default_rng(0).permutation(len(sample.rows))[:MOST_ROWS]
    values = {key: column[rows] for key, column in sample.values.items()}

    def joined(bases: Sequence[Basis]) -> Floats:
        return np.hstack([np.zeros((len(rows), 0)), *(basis.value(values, {}) for basis in bases)])

    y = values[setting.owner, 0]
    clusters = pd.factorize(rows if sample.clusters is None else sample.clusters[rows])[0]
    return Screen(
        y - y.mean(), joined([treatment]), moderators, list(map(joined, moderators)), joined(baseline), clusters
    )
