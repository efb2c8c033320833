"""Proposals for a block with one effect for each unit and an outcome that is not Gaussian, by adaptive quadrature.

Each unit's posterior is a little skewed, and over many units that defeats a joint proposal. So the effects are
integrated out, unit by unit, and only the other parameters are proposed. Each integral is a trapezoid rule on a short
even grid, centred and scaled by Laplace's approximation for that unit.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import optimize, sparse

from pathmc_core.fit.laplace import Laplace
from pathmc_core.fit.mixture import TMixture
from pathmc_core.fit.proposals import Marginal, NoSingleMode
from pathmc_core.model.block import Block
from pathmc_core.model.families.base import MAIN
from pathmc_core.model.likelihood import Likelihood
from pathmc_core.stats.arrays import Floats
from pathmc_core.stats.groups import membership
from pathmc_core.stats.tiles import TILE_CELLS, in_parallel, spans

# Points and their spacing, in standard deviations of a unit's effect. Each grid is checked against the next.
GRIDS = ((11, 1.1), (23, 0.65), (47, 0.4), (95, 0.22))
# How much the log density may wobble between two grids.
TOLERANCE = 0.02
STEP = 0.2


def suits(block: Block) -> bool:
    only_the_units_scale = len(block.hypers) == len(block.scale_names) <= 1
    return len(block.parts) == len(block.units) == 1 and only_the_units_scale and not block.gaussian


def quadrature_proposer(laplace: Laplace, rng: np.random.Generator) -> Marginal:
    dense = laplace.surface.block.dense_size
    rough = laplace.draw(50 + 10 * dense, rng)[0][:, :dense]
    root = np.linalg.cholesky(np.atleast_2d(np.cov(rough.T)))
    mixture = _around_the_mode(_coarsest(laplace, rough[:20]).log_marginal, rough.mean(axis=0), root)
    quadrature = _coarsest(laplace, mixture.draw(20, rng))
    return Marginal(mixture, quadrature.log_marginal, quadrature.draw_effects)


@dataclass(frozen=True, eq=False)
class Quadrature:
    """A point holds the dense entries of a position."""

    laplace: Laplace
    grid: tuple[int, float]

    @property
    def block(self) -> Block:
        return self.laplace.surface.block

    @property
    def likelihood(self) -> Likelihood:
        return self.laplace.surface.likelihoods[0]

    @cached_property
    def members(self) -> sparse.csr_array:
        """(units, rows), with the rows' weights."""
        effect = self.block.units[0]
        return membership(self.likelihood.values[effect.unit].astype(np.intp), effect.count, self.likelihood.weights)

    def draw_effects(self, points: Floats, rng: np.random.Generator) -> Floats:
        """Each effect is one point of a grid shifted at random, which makes it a draw from the whole curve."""
        shifts, picks = rng.random((2, len(points), self.members.shape[0]))

        def pick(at: slice) -> Floats:
            nodes, log_heights = self._heights(points[at], shifts[at] - 0.5)
            running = np.cumsum(np.exp(log_heights - log_heights.max(axis=0)), axis=0)
            return np.take_along_axis(nodes, (running < picks[at] * running[-1]).sum(axis=0)[None], axis=0)[0]

        return np.vstack(list(in_parallel(pick, self._batches(len(points)))))

    def _batches(self, count: int) -> list[slice]:
        return spans(count, TILE_CELLS // len(self.likelihood.rows))

    def _heights(self, points: Floats, shift: Floats | float) -> tuple[Floats, Floats]:
        """Each unit's grid, and the log of each node's share of the integral, as (nodes, draws, units)."""
        block = self.block
        part = self.likelihood.parts[0]
        effect = self.block.units[0]
        params = block.parameters(np.pad(points, ((0, 0), (0, effect.count))))
        state = self.likelihood.states(params)[0]
        spread = effect.spread(params)
        centre, width = self.laplace.unit_posterior(points, spread)
        count, spacing = self.grid
        nodes = centre + width * spacing * (np.arange(count)[:, None, None] - (count - 1) / 2 + shift)
        log_heights = np.log(width * spacing) - 0.5 * nodes * nodes
        with np.errstate(all="ignore"):
            for i, node in enumerate(nodes):
                eta = state[MAIN] + effect.contribution(self.likelihood.values, {effect.name: node * spread})
                log_heights[i] += part.family.logp(part.response, {**state, MAIN: eta}) @ self.members.T
        return nodes, np.nan_to_num(log_heights, nan=-np.inf, neginf=-np.inf)

    def log_marginal(self, points: Floats) -> Floats:
        def integrate(at: slice) -> Floats:
            log_heights = self._heights(points[at], 0.0)[1]
            top = log_heights.max(axis=0)
            with np.errstate(invalid="ignore"):
                return (top + np.log(np.exp(log_heights - top).sum(axis=0))).sum(axis=1)

        found = np.concatenate(list(in_parallel(integrate, self._batches(len(points))))) + self.block.log_prior(points)
        return np.where(np.isfinite(found), found, -np.inf)


def _coarsest(laplace: Laplace, points: Floats) -> Quadrature:
    """On the first grid that agrees with the next at these points."""
    before = Quadrature(laplace, GRIDS[0]).log_marginal(points)
    for grid, finer in pairwise(GRIDS):
        if np.std(before - (before := Quadrature(laplace, finer).log_marginal(points))) < TOLERANCE:
            return Quadrature(laplace, grid)
    raise NoSingleMode


def _around_the_mode(log_density: Callable[[Floats], Floats], start: Floats, root: Floats) -> TMixture:
    """A t at the mode, with the curvature there. Both are found in the rough posterior's standard units."""
    size = len(start)
    axes = STEP * np.eye(size)

    def depths(moves: Floats) -> Floats:
        return -log_density(start + moves @ root.T)

    def slope(at: Floats) -> tuple[float, Floats]:
        found = depths(at + np.vstack([np.zeros(size), axes, -axes]))
        return found[0], (found[1 : size + 1] - found[size + 1 :]) / (2 * STEP)

    mode = optimize.minimize(slope, np.zeros(size), jac=True, method="L-BFGS-B", options={"gtol": 0.05, "maxfun": 40}).x
    rows, columns = np.tril_indices(size)
    found = depths(mode + np.vstack([np.zeros(size), axes, axes[rows] + axes[columns]]))
    curvature = np.zeros((size, size))
    curvature[rows, columns] = (found[size + 1 :] - found[1 + rows] - found[1 + columns] + found[0]) / STEP**2
    curvature[columns, rows] = curvature[rows, columns]
    spread = np.linalg.cholesky(root @ np.linalg.inv(curvature) @ root.T)
    return TMixture(np.ones(1), (start + root @ mode)[None], spread[None], df=6.0 + 2 * size)
