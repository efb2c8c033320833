"""The mode of a linear block that is not Gaussian, and the quadratic that stands in for its likelihood near a point.

This is Newton's method, as in a GLM's reweighted least squares. Each row's score and curvature come from
`derivatives.py`, and their sums make a `Quadratic`, whose peak under the priors is the next step. The first `outer`
entries of a position are scales, such as the spread of unit effects, and are held still.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from pathmc_core.fit.derivatives import STEP, row_derivatives
from pathmc_core.fit.linear import empty_unit_sums, linear_form, unit_designs, unit_products
from pathmc_core.fit.proposals import NoSingleMode
from pathmc_core.fit.quadratic import Quadratic, Solved
from pathmc_core.model.block import Block
from pathmc_core.model.likelihood import Likelihood, Part
from pathmc_core.stats.arrays import Floats

MOST_STEPS = 60


@dataclass(frozen=True, eq=False)
class Surface:
    block: Block

    @property
    def outer(self) -> int:
        return len(self.block.hypers)

    @cached_property
    def likelihoods(self) -> list[Likelihood]:
        return [each if each.gaussian else each.compact for each in self.block.likelihoods]

    @cached_property
    def slopes(self) -> dict[Part, Floats]:
        """Each predictor's design over the dense entries."""
        return {part: linear_form(self.block, part)[0] for each in self.likelihoods for part in each.parts}

    def log_marginal(self, quadratic: Quadratic, hypers: Floats) -> Floats:
        """Of the scales, by Laplace's approximation."""
        held = np.clip(hypers, -15, 6)
        return self.solve(quadratic, held, None).log_marginal + self.block.log_prior(self._padded(hypers))

    def _padded(self, hypers: Floats) -> Floats:
        return np.pad(hypers, ((0, 0), (0, len(self.block.scalars) - self.outer)))

    def solve(self, quadratic: Quadratic, hypers: Floats, noise: Floats | None) -> Solved:
        scales, unit_scales = self.block.scales(self.block.scalar_values(self._padded(hypers)), len(hypers))
        return quadratic.solve(np.ones((len(hypers), 1, 1)), scales[:, self.outer :], unit_scales, noise)

    def peak(self, quadratic: Quadratic, hypers: Floats) -> Floats:
        return np.append(hypers, self.solve(quadratic, hypers[None], np.zeros((1, quadratic.size))).normals)

    def climb(self, position: Floats) -> Floats:
        """Newton's method at fixed scales, damped wherever the plain step does not go up."""
        height = self.block.log_densities(position[None])[0]
        damping = 0.0
        for _ in range(MOST_STEPS):
            try:
                step = self.peak(self.expand(position, damping=damping), position[: self.outer]) - position
            except np.linalg.LinAlgError:
                damping = max(0.03, 4 * damping)
                continue
            for _ in range(20):
                gain = self.block.log_densities((position + step)[None])[0] - height
                if gain > -1e-6:
                    break
                step /= 2
            else:
                raise NoSingleMode
            position = position + step
            height = height + gain
            if gain < 1e-3 and not damping:
                return position
            damping = damping / 4 if damping > 0.05 else 0.0
        raise NoSingleMode

    def require_one_mode(self, mode: Floats, rng: np.random.Generator) -> None:
        height = self.block.log_densities(mode[None])[0]
        for spread in (0.2, 0.4):
            start = np.zeros(self.block.size)
            start[self.outer : self.block.dense_size] = spread * rng.standard_normal(self.block.dense_size - self.outer)
            # Small scales and heavy tails are what let a fit settle on a part of the data.
            start[self.outer : self.outer + len(self.block.extras)] -= 4 * spread
            if abs(self.block.log_densities(self.climb(start)[None])[0] - height) > 0.1:
                raise NoSingleMode

    def expand(self, position: Floats, blurs: dict[Part, Floats] | None = None, damping: float = 0.0) -> Quadratic:
        """To second order. `blurs` averages each row over so much spread in its predictor; `damping` is Marquardt's."""
        block = self.block
        size = self.block.dense_size
        params = block.parameters(position[None])
        gradient, information = self._own_priors(position)
        cross, own = empty_unit_sums(block, 1, size + 1)
        for likelihood in self.likelihoods:
            for part, state in zip(likelihood.parts, likelihood.states(params), strict=True):
                slopes = self.slopes[part]
                designs = unit_designs(block, likelihood, part)
                rows = row_derivatives(block, part, state, position, likelihood.weights, (blurs or {}).get(part))
                gradient += rows.gradient[0] @ slopes
                gradient[rows.entries] += rows.gradient[1:].sum(axis=1)
                information += rows.information(slopes)
                for a, design in designs.items():
                    cross[:, a, 0] = design @ np.column_stack([rows.coupling(slopes), rows.gradient[0]])
                for a, b in product(designs, repeat=2):
                    own[:, a, b] = unit_products(designs[a], designs[b], rows.curvature[0, 0])
        information += damping * np.diag(np.abs(np.diag(information)) + 1)
        own += damping * np.abs(own) * np.eye(own.shape[-1])
        if not (np.isfinite(information).all() and np.isfinite(gradient).all()):
            raise NoSingleMode

        # From steps away from this position to the coefficients themselves.
        dense = position[:size] * block.scales(params, 1)[0][0]
        units = np.array([params[effect.name][0] for effect in block.units]).T.reshape(own.shape[:2])
        score = gradient + information @ dense + np.einsum("gad,ga->d", cross[:, :, 0, :-1], units)
        cross[:, :, 0, -1] += cross[:, :, 0, :-1] @ dense + np.einsum("gab,gb->ga", own, units)
        form = np.block([[information, score[:, None]], [score, 0.0]])[self.outer :, self.outer :]
        return Quadratic(
            form[None, None], cross[..., self.outer :], own, np.zeros(len(block.units), np.intp), bool(self.outer)
        )

    def _own_priors(self, position: Floats) -> tuple[Floats, Floats]:
        """The family's parameters have priors of their own, less the standard normal that the algebra assumes."""
        gradient, curvature = np.zeros((2, self.block.dense_size))
        for i, parameter in enumerate(self.block.extras, self.outer):
            points = position[i] + STEP * np.array([-1.0, 0.0, 1.0])
            behind, here, ahead = parameter.log_density(points) + points**2 / 2
            gradient[i] = (ahead - behind) / (2 * STEP)
            curvature[i] = (2 * here - ahead - behind) / STEP**2
        return gradient, np.diag(curvature)
