"""Estimates whose errors follow a t distribution, and draws that stand for them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize, special

from pathmc_core.stats.arrays import Floats
from pathmc_core.stats.least_squares import chi_square

# The probability of every interval that is shown.
HDI_PROB = 0.94
# Below this a t distribution's tails are so long that no set of draws has a steady mean.
LEAST_DF = 1.0


@dataclass(frozen=True)
class Estimate:
    """Its error is `se` times a t with `df` degrees of freedom."""

    value: float
    se: float
    df: float

    def quantiles(self, levels: Floats) -> Floats:
        return self.value + self.se * special.stdtrit(max(self.df, LEAST_DF), levels)

    def interval(self, probability: float = HDI_PROB) -> Floats:
        return self.quantiles(np.array([1 - probability, 1 + probability]) / 2)

    @property
    def p_value(self) -> float:
        return float(2 * special.stdtr(max(self.df, LEAST_DF), -abs(self.value) / max(self.se, 1e-300)))


@dataclass(frozen=True, eq=False)
class Estimates:
    """Several, whose errors are correlated."""

    values: Floats
    covariance: Floats
    df: float

    @classmethod
    def of(cls, estimate: Estimate) -> "Estimates":
        return cls(np.array([estimate.value]), np.array([[estimate.se**2]]), estimate.df)

    def __getitem__(self, index: int) -> Estimate:
        return Estimate(float(self.values[index]), float(np.sqrt(max(self.covariance[index, index], 0))), self.df)

    def mapped(self, loadings: Floats) -> "Estimates":
        """A weighted sum of them for each row of `loadings`."""
        return Estimates(loadings @ self.values, loadings @ self.covariance @ loadings.T, self.df)

    def wald(self, tested: slice) -> float:
        """The chi-square statistic for some of them all being zero."""
        return chi_square(self.values[tested], self.covariance[tested, tested])

    def draws(self, count: int) -> Floats:
        """(count, estimates). Each column is its t's evenly spaced quantiles, so it has no Monte Carlo error.

        They are put in the order of correlated normals (a Gaussian copula), so that columns can be compared.
        """
        sizes = np.sqrt(np.maximum(np.diag(self.covariance), 0))
        spreads, directions = np.linalg.eigh(self.covariance / (np.outer(sizes, sizes) + 1e-300))
        normals = np.random.default_rng(0).standard_normal((count, len(sizes)))
        ranks = (normals * np.sqrt(np.maximum(spreads, 0)) @ directions.T).argsort(axis=0).argsort(axis=0)
        standard = Estimate(0.0, 1.0, self.df).quantiles((np.arange(count) + 0.5) / count)
        return self.values + np.array([self[at].se for at in range(len(sizes))]) * standard[ranks]


@dataclass(frozen=True, eq=False)
class Mixture(Estimates):
    """An average over models, whose disagreement adds to their own errors.

    One unlikely model with a huge error would swamp the variance, so each standard error is the one whose interval
    holds as much of the mixture as it should.
    """

    # By model first.
    shares: Floats
    each_values: Floats
    each_covariance: Floats

    @classmethod
    def over(cls, shares: Floats, values: Floats, covariances: Floats, df: float) -> "Mixture":
        gaps = values - shares @ values
        covariance = np.einsum("m,mij->ij", shares, covariances) + gaps.T @ (gaps * shares[:, None])
        return cls(shares @ values, covariance, df, shares, values, covariances)

    def mapped(self, loadings: Floats) -> "Mixture":
        return self.over(
            self.shares, self.each_values @ loadings.T, loadings @ self.each_covariance @ loadings.T, self.df
        )

    @classmethod
    def of_mixtures(cls, parts: Sequence["Mixture"], shares: Iterable[float]) -> "Mixture":
        return cls.over(
            np.concatenate([share * part.shares for part, share in zip(parts, shares, strict=True)]),
            np.concatenate([part.each_values for part in parts]),
            np.concatenate([part.each_covariance for part in parts]),
            min(part.df for part in parts),
        )

    def __getitem__(self, index: int) -> Estimate:
        whole = super().__getitem__(index)
        df = max(self.df, LEAST_DF)
        if not whole.se > 0:
            return whole
        gaps = (self.each_values[:, index] - whole.value) / whole.se
        sizes = np.sqrt(np.maximum(self.each_covariance[:, index, index], 0)) / whole.se + 1e-12
        usual = special.stdtrit(df, (1 + HDI_PROB) / 2)

        def excess(reach: float) -> float:
            held = special.stdtr(df, (reach - gaps) / sizes) - special.stdtr(df, (-reach - gaps) / sizes)
            return float(self.shares @ held - HDI_PROB)

        return Estimate(
            whole.value, float(whole.se * optimize.brentq(excess, 0, 10 * usual, rtol=1e-8) / usual), self.df
        )


@dataclass(frozen=True, eq=False)
class Pooled(Estimates):
    """Those of a table's several fillings, end to end. A weighted sum has weights for each, and is pooled over them."""

    parts: Sequence[Estimates]

    @classmethod
    def over(cls, parts: Sequence[Estimates]) -> "Pooled":
        covariance = linalg.block_diag(*(part.covariance for part in parts))
        df = float(np.median([part.df for part in parts]))
        return cls(np.concatenate([part.values for part in parts]), covariance, df, parts)

    def mapped(self, loadings: Floats) -> Estimates:
        """By Rubin's rules, with the degrees of freedom of Barnard and Rubin."""
        blocks = np.hsplit(loadings, np.cumsum([len(part.values) for part in self.parts])[:-1])
        found = [part.mapped(block) for part, block in zip(self.parts, blocks, strict=True)]
        count = len(found)
        values = np.array([each.values for each in found])
        between = (1 + 1 / count) * np.atleast_2d(np.cov(values, rowvar=False))
        total = between + np.mean([_as_shown(each) for each in found], axis=0)
        missing = min(float(np.max(np.diag(between) / (np.diag(total) + 1e-300))), 0.999)
        seen_df = (1 - missing) * self.df * (self.df + 1) / (self.df + 3)
        return Estimates(values.mean(axis=0), total, 1 / (missing**2 / (count - 1) + 1 / max(seen_df, LEAST_DF)))


def _as_shown(estimates: Estimates) -> Floats:
    """The covariance, scaled to the standard errors that their intervals use."""
    sizes = np.sqrt(np.maximum(np.diag(estimates.covariance), 1e-300))
    factors = np.array([estimates[at].se for at in range(len(sizes))]) / sizes
    return estimates.covariance * np.outer(factors, factors)
