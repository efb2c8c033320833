"""Collapsed sampling of a linear Gaussian block: only its few scales are proposed, and the coefficients follow exactly.

Given the scales (the noise's sd, correlations, the spreads of curves and of unit effects), the posterior of the
coefficients is normal. So they integrate out in closed form, from sums of squares that are taken once. That leaves a
mild density in a few dimensions, where sampling everything together would face a funnel.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from scipy import sparse

from pathmc_core.fit.linear import empty_unit_sums, linear_form, unit_designs, unit_products
from pathmc_core.fit.mixture import adapt
from pathmc_core.fit.proposals import Marginal
from pathmc_core.fit.quadratic import Quadratic, Solved
from pathmc_core.model.block import Block
from pathmc_core.model.ops import Params
from pathmc_core.stats.arrays import Floats

# No prior has weight this far out on the real line, and the algebra would overflow there.
FARTHEST = 18.0


def collapsed_proposer(block: Block, rng: np.random.Generator) -> Marginal:
    collapsed = Collapsed(block)
    mixture = adapt(collapsed.log_marginal, np.zeros(collapsed.outer), rng)
    return Marginal(mixture, collapsed.log_marginal, collapsed.draw_coefficients)


@dataclass(frozen=True, eq=False)
class Collapsed:
    """A point holds the first `outer` entries of a position."""

    block: Block

    @property
    def outer(self) -> int:
        return len(self.block.hypers) + len(self.block.extras)

    @cached_property
    def counts(self) -> Floats:
        """Each equation's rows, by weight."""
        return np.array([each.weights.sum() for each in self.block.likelihoods for _ in each.parts])

    def draw_coefficients(self, points: Floats, rng: np.random.Generator) -> Floats:
        return self._solve(points, rng.standard_normal((len(points), self.quadratic.size)))[0].normals

    def log_marginal(self, points: Floats) -> Floats:
        inside = np.abs(points).max(axis=1) < FARTHEST
        found = np.full(len(points), -np.inf)
        solved, log_density = self._solve(points[inside], None)
        found[inside] = np.nan_to_num(solved.log_marginal + log_density, nan=-np.inf, neginf=-np.inf)
        return found

    def _solve(self, points: Floats, noise: Floats | None) -> tuple[Solved, Floats]:
        """The algebra at these scales, and the rest of their log density."""
        block = self.block
        padded = np.pad(points, ((0, 0), (0, len(self.block.normals))))
        scalars = block.scalar_values(padded)
        whiten = self._inverse_roots(scalars, len(points))
        scales, unit_scales = block.scales(scalars, len(points))
        precision = np.einsum("ski,skj->sij", whiten, whiten)
        solved = self.quadratic.solve(precision, scales[:, self.outer :], unit_scales, noise)
        return solved, block.log_prior(padded) + np.log(np.diagonal(whiten, axis1=1, axis2=2)) @ self.counts

    def _inverse_roots(self, scalars: Params, count: int) -> Floats:
        """The inverse Cholesky factor of the residuals' covariance."""
        found = np.zeros((count, len(self.counts), len(self.counts)))
        start = 0
        for likelihood in self.block.likelihoods:
            at = slice(start, start := start + len(likelihood.parts))
            if likelihood.residuals:
                found[:, at, at] = np.linalg.inv(likelihood.residuals.root_matrices(scalars))
            else:
                found[:, at, at] = 1 / scalars[likelihood.parts[0].node.extras["sigma"]][:, None]
        return found

    @cached_property
    def quadratic(self) -> Quadratic:
        """The sums of squares and products of the designs and the responses."""
        block = self.block
        equations = len(self.block.parts)
        width = self.block.dense_size - self.outer + 1
        dense = np.zeros((equations, equations, width, width))
        cross, own = empty_unit_sums(block, equations, width)
        for likelihood in block.likelihoods:
            columns = {}
            weights = likelihood.weights
            designs: dict[int, sparse.csr_array] = {}
            for part in likelihood.parts:
                slopes, offset = linear_form(block, part)
                columns[block.parts.index(part)] = np.column_stack([slopes[:, self.outer :], part.response - offset])
                designs |= unit_designs(block, likelihood, part)
            for j, right in columns.items():
                weighted = right * weights[:, None]
                for i, left in columns.items():
                    dense[i, j] = left.T @ weighted
                for a, design in designs.items():
                    cross[:, a, j] = design @ weighted
            for a, b in product(designs, repeat=2):
                own[:, a, b] = unit_products(designs[a], designs[b], weights)
        owner = np.array([i for i, part in enumerate(block.parts) for _ in part.predictor.units], np.intp)
        return Quadratic(dense, cross, own, owner, scaled=bool(block.scale_names))
