"""Proposals for a linear block that is not Gaussian, from Laplace's approximation to its posterior.

Near the mode the log-likelihood is nearly quadratic, so the coefficients are nearly normal given the scales. Scales
come from a mixture fitted to their approximate marginal, and coefficients from that normal with a t's tails. Every
proposal is then weighed against the true density, so the approximation decides only how many are accepted.

Three things raise that share: the quadratic is moved from the mode towards the mean, each dispersion parameter is bent
to its own skew, and a run that fails the gate corrects the noise by its importance weights.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pathmc_core.fit.mixture import TMixture, adapt, log_t, normalised, t_noise
from pathmc_core.fit.mode import Surface
from pathmc_core.fit.proposals import Proposals, Proposer
from pathmc_core.fit.quadratic import Quadratic
from pathmc_core.fit.skew import PROBES, Skew
from pathmc_core.model.block import Block
from pathmc_core.model.families.base import MAIN
from pathmc_core.stats.arrays import Floats

# With more rows than this for each parameter, the mode and the mean are one.
ROWS_FOR_SYMMETRY = 1000
WIDE_DIRECTIONS = 3
# In standard deviations.
TAIL_START = 1.6
# An error of this sd in the log weights moves no posterior mean by more than so many of its own sds.
NEGLIGIBLE_ERROR = 0.05


@dataclass(frozen=True, eq=False)
class Correction:
    """Moves and stretches standard noise to where a run's weights say that it belongs (moment matching)."""

    shift: Floats
    # The directions that proved widest come last.
    stretch: Floats

    @classmethod
    def learnt(cls, proposals: Proposals) -> "Correction":
        noise = proposals.noise
        weights = normalised(proposals.log_weights)
        growth, directions = np.linalg.eigh(np.atleast_2d(np.cov(noise.T, aweights=weights) - np.cov(noise.T)))
        factors = np.sqrt(1 + np.maximum(growth, 0) * (np.arange(len(growth))[::-1] < WIDE_DIRECTIONS))
        return cls((weights - 1 / len(noise)) @ noise, (directions * factors).T)

    def apply(self, noise: Floats) -> Floats:
        """Changes the noise in place, and returns the log of how much each draw was stretched, up to a constant."""
        # sinh fattens the tails of the widest directions.
        wide = noise[:, -WIDE_DIRECTIONS:]
        log_stretch = np.log(np.cosh(wide / TAIL_START)).sum(axis=1)
        wide[:] = TAIL_START * np.sinh(wide / TAIL_START)
        noise[:] = self.shift + noise @ self.stretch
        return log_stretch


@dataclass(frozen=True, eq=False)
class Laplace(Proposer):
    surface: Surface
    quadratic: Quadratic
    # For the scales, if the block has any.
    mixture: TMixture | None
    skews: tuple[Skew, ...]
    correction: Correction | None = None
    # Set once the posterior is seen to be normal in the noise: what lifts a normal's log weights to its own.
    normal_offset: float | None = None

    @classmethod
    def of(cls, block: Block, rng: np.random.Generator) -> "Laplace":
        surface = Surface(block)
        outer = surface.outer
        position = surface.climb(np.zeros(block.size))
        if any(part.family.heavy_tails for part in block.parts):
            surface.require_one_mode(position, rng)
        quadratic = surface.expand(position)
        mixture = None
        if outer:
            mixture = adapt(partial(surface.log_marginal, quadratic), position[:outer], rng)
            position = surface.climb(surface.peak(quadratic, mixture.mean))
            quadratic = surface.expand(position)
        if sum(len(each.rows) for each in block.likelihoods) < ROWS_FOR_SYMMETRY * block.size:
            quadratic = towards_the_mean(surface, quadratic, position[:outer], rng)
        if mixture:
            mixture = adapt(partial(surface.log_marginal, quadratic), mixture.mean, rng)
        return cls(surface, quadratic, mixture, measure_skews(surface, quadratic, position[:outer]))

    @property
    def df(self) -> float:
        """Heavier tails would waste more proposals, the more dimensions there are."""
        return 12.0 + 3 * self.quadratic.size

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
        """Positions, the proposal's log density at each up to a constant, and the noise behind their dense entries."""
        hypers = self.mixture.draw(count, rng) if self.mixture else np.zeros((count, 0))
        noise = t_noise(count, self.quadratic.size, self.df, rng)
        log_proposal = log_t(noise, self.df) + (self.mixture.log_density(hypers) if self.mixture else 0.0)
        dense = noise[:, : self.surface.block.dense_size - self.surface.outer]
        if self.correction:
            log_proposal -= self.correction.apply(dense)
        solved = self.surface.solve(self.quadratic, hypers, noise)
        positions = np.hstack([hypers, solved.normals])
        stretch = sum(skew.bend(positions) for skew in self.skews)
        return positions, log_proposal + solved.log_root - stretch, dense.copy()

    def propose(self, count: int, rng: np.random.Generator) -> Proposals:
        positions, log_proposal, noise = self.draw(count, rng)
        if self.normal_offset is not None:
            return Proposals(positions, self._log_weights_if_normal(noise) + self.normal_offset, noise)
        return Proposals(positions, self.surface.block.log_densities(positions) - log_proposal, noise)

    def after_pilot(self, pilot: Proposals) -> Proposer:
        """On many rows the posterior is normal in the noise. If the pilot shows that, no other batch reads the rows."""
        errors = pilot.log_weights - self._log_weights_if_normal(pilot.noise)
        is_normal = self.correction is None and errors.std() < NEGLIGIBLE_ERROR
        return replace(self, normal_offset=float(errors.mean())) if is_normal else self

    def adapted(self, proposals: Proposals, rng: np.random.Generator) -> Proposer:
        hypers = proposals.points[:, : self.surface.outer]
        mixture = self.mixture and self.mixture.improved(hypers, proposals.log_weights, rng)
        return replace(self, mixture=mixture, correction=Correction.learnt(proposals))

    def unit_posterior(self, points: Floats, spread: Floats) -> tuple[Floats, Floats]:
        """Roughly, the mean and sd of each unit's one standard normal given the dense entries, as (draws, units)."""
        precision = 1 + np.maximum(self.quadratic.own[:, 0, 0], 0) * spread**2
        cross = self.quadratic.cross[:, 0, 0]
        return spread * (cross[:, -1] - points[:, self.surface.outer :] @ cross[:, :-1].T) / precision, precision**-0.5

    def _log_weights_if_normal(self, noise: Floats) -> Floats:
        return -(noise**2).sum(axis=1) / 2 - log_t(noise, self.df)


def towards_the_mean(surface: Surface, quadratic: Quadratic, hypers: Floats, rng: np.random.Generator) -> Quadratic:
    """A skewed posterior's mean is not its mode. Averaging each row over its predictor's spread finds the mean.

    These are two steps towards the Gaussian variational approximation.
    """
    for _ in range(2):
        noise = rng.standard_normal((100, quadratic.size))
        around = np.tile(hypers, (len(noise), 1))
        params = surface.block.parameters(np.hstack([around, surface.solve(quadratic, around, noise).normals]))
        states = ((each.parts, each.states(params)) for each in surface.likelihoods)
        blurs = {part: state[MAIN].std(axis=0) for pair in states for part, state in zip(*pair, strict=True)}
        quadratic = surface.expand(surface.peak(quadratic, hypers), blurs)
    return quadratic


def measure_skews(surface: Surface, quadratic: Quadratic, hypers: Floats) -> tuple[Skew, ...]:
    """Each of the family's parameters is probed along the line on which the others follow it."""
    block, outer = surface.block, surface.outer
    if not block.extras:
        return ()
    peak = surface.peak(quadratic, hypers)
    dense = block.dense_size - outer
    moves = surface.solve(quadratic, np.tile(hypers, (dense, 1)), np.eye(dense, quadratic.size)).normals
    moves = np.pad(moves - peak[outer:], ((0, 0), (outer, 0)))
    found = []
    for entry in range(outer, outer + len(block.extras)):
        sd = float(np.linalg.norm(moves[:, entry]))
        line = peak + np.outer(PROBES, moves[:, entry] @ moves / sd)
        found.append(Skew.measured(entry, peak[entry], sd, block.log_densities(line)))
    return tuple(found)
