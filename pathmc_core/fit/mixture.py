"""A proposal for a few parameters whose posterior may be skewed or curved: a mixture of multivariate t's.

It is found by adaptive importance sampling (population Monte Carlo). Each round draws from the proposal, weighs the
draws against the target, and refits the proposal to them: first one t by its moments, then several by EM. It starts as
wide as the prior, with tempered weights, so it looks everywhere for modes.

Axes:  s  draws     i, j  parameters; a mixture's own arrays have the component first.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from pathmc_core.stats.arrays import Floats

DF = 7.0
MOST_ROUNDS = 60
# In more dimensions than this, a run has too few draws to place several components.
MOST_CLUSTERED = 8


@dataclass(frozen=True)
class TMixture:
    shares: Floats
    # For each component: a vector, and the Cholesky factor of its spread.
    centres: Floats
    roots: Floats
    df: float = DF

    @property
    def mean(self) -> Floats:
        return self.shares @ self.centres

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        chosen = rng.choice(len(self.shares), count, p=self.shares)
        noise = t_noise(count, self.centres.shape[1], self.df, rng)
        return self.centres[chosen] + np.einsum("sij,sj->si", self.roots[chosen], noise)

    def _log_parts(self, points: Floats) -> Floats:
        white = (points - self.centres[:, None]) @ np.linalg.inv(self.roots).transpose(0, 2, 1)
        log_sizes = np.log(np.diagonal(self.roots, axis1=1, axis2=2)).sum(axis=1)
        return log_t(white, self.df) + (np.log(self.shares) - log_sizes)[:, None]

    def log_density(self, points: Floats) -> Floats:
        """Up to a constant."""
        return np.logaddexp.reduce(self._log_parts(points), axis=0)

    def improved(self, points: Floats, log_weights: Floats, rng: np.random.Generator) -> "TMixture":
        """Refitted to its own weighted draws, with heavier tails."""
        weights = normalised(log_weights)
        few = points.shape[1] <= MOST_CLUSTERED
        better = _clustered(points, weights, self, rng) if few else _matched(points, weights[None])
        return replace(better, df=max(3.5, self.df / 2))


def t_noise(count: int, size: int, df: float, rng: np.random.Generator) -> Floats:
    return rng.standard_normal((count, size)) * np.sqrt(df / rng.chisquare(df, (count, 1)))


def log_t(noise: Floats, df: float) -> Floats:
    return -0.5 * (df + noise.shape[-1]) * np.log1p(np.einsum("...i,...i->...", noise, noise) / df)


def normalised(log_weights: Floats) -> Floats:
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum()


def efficiency(log_weights: Floats) -> float:
    """The effective share of importance draws."""
    if not np.isfinite(log_weights.max()):
        return 0.0
    return float(1 / np.sum(normalised(log_weights) ** 2) / len(log_weights))


def adapt(log_target: Callable[[Floats], Floats], start: Floats, rng: np.random.Generator) -> TMixture:
    """Raises LinAlgError if the target is nowhere to be found."""
    size = len(start)
    mixture = TMixture(np.ones(1), start[None], np.eye(size)[None])
    count = 100 + 100 * size
    settled = 0
    for _ in range(MOST_ROUNDS):
        points, log_weights = _weigh(mixture, log_target, count, rng)
        # Flattened weights move the proposal only as far as these points can be trusted.
        power = next((p for p in 0.6 ** np.arange(60) if efficiency(p * log_weights) > 0.15), None)
        if power is None:
            raise np.linalg.LinAlgError
        mixture = _matched(points, normalised(power * log_weights)[None])
        settled = settled + 1 if power == 1 else 0
        if efficiency(log_weights) > 0.8:
            return mixture
        if settled == 2:
            break
    for _ in range(3):
        points, log_weights = _weigh(mixture, log_target, 4 * count, rng)
        if efficiency(log_weights) > 0.8:
            break
        mixture = _clustered(points, normalised(log_weights), mixture, rng)
    return mixture


def _weigh(
    mixture: TMixture, log_target: Callable[[Floats], Floats], count: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    points = mixture.draw(count, rng)
    return points, log_target(points) - mixture.log_density(points)


def _matched(points: Floats, weights: Floats) -> TMixture:
    """One component for each row of weights, a little narrower than its points to allow for the t's tails."""
    shares = weights.sum(axis=1) + 1e-300
    centres = weights @ points / shares[:, None]
    gaps = points - centres[:, None]
    spreads = (gaps * weights[:, :, None]).transpose(0, 2, 1) @ gaps / shares[:, None, None]
    # A thin component leans on the others, so that none collapses onto a few points.
    trust = (shares**2 / ((weights**2).sum(axis=1) + 1e-300))[:, None, None]
    spreads = (trust * spreads + 5 * np.tensordot(shares, spreads, 1)) / (trust + 5)
    return TMixture(shares / shares.sum(), centres, np.linalg.cholesky(0.85 * spreads))


def _clustered(points: Floats, weights: Floats, before: TMixture, rng: np.random.Generator) -> TMixture:
    """Weighted EM for several components, beside one wide one that guards the tails."""
    whole = _matched(points, weights[None])
    mixture = TMixture(before.shares[1:], before.centres[1:], before.roots[1:])
    if not len(mixture.shares):
        seeds = points[rng.choice(len(points), 2 + min(points.shape[1], 4), p=weights)]
        mixture = TMixture(np.ones(len(seeds)), seeds, np.repeat(0.7 * whole.roots, len(seeds), axis=0))
    for _ in range(8):
        mixture = _matched(points, special.softmax(mixture._log_parts(points), axis=0) * weights)
    return TMixture(
        np.concatenate([[0.1], 0.9 * mixture.shares]),
        np.concatenate([whole.centres, mixture.centres]),
        np.concatenate([1.5 * whole.roots, mixture.roots]),
    )
