"""Proposals for any other linear block, from the quadratic that stands in for its likelihood near the mode."""

from itertools import product

import numpy as np

from pathmc_core.fit.derivatives import STEP, row_derivatives
from pathmc_core.fit.linear import empty_unit_sums, linear_form, unit_designs, unit_products
from pathmc_core.fit.mixture import Mixture, adapt, log_t, normalised, t_noise
from pathmc_core.fit.quadratic import Quadratic, Solved
from pathmc_core.fit.skew import PROBES, Skew
from pathmc_core.model.block import Block
from pathmc_core.model.families.base import MAIN
from pathmc_core.model.likelihood import Part
from pathmc_core.stats.arrays import Floats

MOST_STEPS = 60
# With more rows than this for each parameter, the mode and the mean are one.
ROWS_FOR_SYMMETRY = 1000
WIDE_DIRECTIONS = 3
# In standard deviations.
TAIL_START = 1.6
# An error of this sd in the log weights moves no posterior mean by more than so many of its own sds.
NEGLIGIBLE_ERROR = 0.05


class NoSingleMode(Exception):
    """The optimiser found no peak, or different peaks from different starts."""


class Laplace:
    def __init__(self, block: Block, rng: np.random.Generator) -> None:
        self.block, self.outer = block, len(block.hypers)
        self.likelihoods = [each.compact if not each.gaussian else each for each in block.likelihoods]
        self.slopes = {part: linear_form(block, part)[0] for each in self.likelihoods for part in each.parts}
        self.mixture: Mixture | None = None
        self.lesson: tuple[Floats, Floats] | None = None
        self._noises: list[Floats] = []
        # What lifts a normal posterior's log weights to this one's, once the two are seen to agree.
        self._normal_offset: float | None = None
        position = self._climb(np.zeros(block.size))
        if any(part.family.heavy_tails for part in block.parts):
            self._require_one_mode(position, rng)
        self.quadratic = self._expand(position)
        if self.outer:
            self.mixture = adapt(self._log_marginal, position[: self.outer], rng)
            position = self._climb(self._peak(self.quadratic, self.mixture.mean))
            self.quadratic = self._expand(position)
        if sum(len(each.rows) for each in block.likelihoods) < ROWS_FOR_SYMMETRY * block.size:
            self._lean_to_the_mean(position[: self.outer], rng)
        if self.mixture:
            self.mixture = adapt(self._log_marginal, self.mixture.mean, rng)
        self.skews = self._skews(position[: self.outer]) if block.extras else []
        # Heavier tails would waste more proposals, the more dimensions there are.
        self.freedom = 12.0 + 3 * self.quadratic.size

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
        """Positions, the proposal's log density at each up to a constant, and the noise behind their dense entries."""
        hypers = self.mixture.draw(count, rng) if self.mixture else np.zeros((count, 0))
        noise = t_noise(count, self.quadratic.size, self.freedom, rng)
        log_proposal = log_t(noise, self.freedom) + (self.mixture.log_density(hypers) if self.mixture else 0.0)
        dense = noise[:, : self.block.dense_size - self.outer]
        if self.lesson:
            # sinh fattens the tails of the directions that proved widest, which come last.
            wide = dense[:, -WIDE_DIRECTIONS:]
            log_proposal -= np.log(np.cosh(wide / TAIL_START)).sum(axis=1)
            wide[:] = TAIL_START * np.sinh(wide / TAIL_START)
            dense[:] = self.lesson[0] + dense @ self.lesson[1]
        solved = self._solve(self.quadratic, hypers, noise)
        positions = np.hstack([hypers, solved.normals])
        stretch = sum(skew.bend(positions) for skew in self.skews)
        return positions, log_proposal + solved.log_root - stretch, dense.copy()

    def propose(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """On many rows the posterior is normal in the noise. If the first batch shows that, no other reads the rows."""
        positions, log_proposal, noise = self.draw(count, rng)
        self._noises.append(noise)
        if_normal = -(noise**2).sum(axis=1) / 2 - log_t(noise, self.freedom)
        if self._normal_offset is not None:
            return positions, if_normal + self._normal_offset
        log_weights = self.block.log_densities(positions) - log_proposal
        if len(self._noises) == 1 and (errors := log_weights - if_normal).std() < NEGLIGIBLE_ERROR:
            self._normal_offset = float(errors.mean())
        return positions, log_weights

    def learn(self, points: Floats, log_weights: Floats, rng: np.random.Generator) -> None:
        """From its latest proposals: move and stretch the noise to where the weights say that it belongs."""
        noise, weights = np.vstack(self._noises)[-len(points) :], normalised(log_weights)
        change = np.atleast_2d(np.cov(noise.T, aweights=weights) - np.cov(noise.T))
        growth, directions = np.linalg.eigh(change)
        stretch = np.sqrt(1 + np.maximum(growth, 0) * (np.arange(len(growth))[::-1] < WIDE_DIRECTIONS))
        self._normal_offset = None
        self.lesson = (weights - 1 / len(points)) @ noise, (directions * stretch).T
        self.mixture = self.mixture and self.mixture.improved(points[:, : self.outer], log_weights, rng)

    def unit_posterior(self, points: Floats, spread: Floats) -> tuple[Floats, Floats]:
        """Roughly, the mean and sd of each unit's one standard normal given the dense entries, as (draws, units)."""
        precision = 1 + np.maximum(self.quadratic.own[:, 0, 0], 0) * spread**2
        cross = self.quadratic.cross[:, 0, 0]
        return spread * (cross[:, -1] - points[:, self.outer :] @ cross[:, :-1].T) / precision, precision**-0.5

    def complete(self, points: Floats, rng: np.random.Generator) -> Floats:
        return points

    def _padded(self, hypers: Floats) -> Floats:
        return np.pad(hypers, ((0, 0), (0, len(self.block.scalars) - self.outer)))

    def _solve(self, quadratic: Quadratic, hypers: Floats, noise: Floats | None) -> Solved:
        scales, unit_scales = self.block.scales(self.block.scalar_values(self._padded(hypers)), len(hypers))
        return quadratic.solve(np.ones((len(hypers), 1, 1)), scales[:, self.outer :], unit_scales, noise)

    def _log_marginal(self, hypers: Floats) -> Floats:
        held = np.clip(hypers, -15, 6)
        return self._solve(self.quadratic, held, None).log_marginal + self.block.log_prior(self._padded(hypers))

    def _peak(self, quadratic: Quadratic, hypers: Floats) -> Floats:
        return np.append(hypers, self._solve(quadratic, hypers[None], np.zeros((1, quadratic.size))).normals)

    def _climb(self, position: Floats) -> Floats:
        """Newton's method at fixed scales, damped wherever the plain step does not go up."""
        height, damping = self.block.log_densities(position[None])[0], 0.0
        for _ in range(MOST_STEPS):
            try:
                step = self._peak(self._expand(position, damping=damping), position[: self.outer]) - position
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
            position, height = position + step, height + gain
            if gain < 1e-3 and not damping:
                return position
            damping = damping / 4 if damping > 0.05 else 0.0
        raise NoSingleMode

    def _require_one_mode(self, mode: Floats, rng: np.random.Generator) -> None:
        height = self.block.log_densities(mode[None])[0]
        for spread in (0.2, 0.4):
            start = np.zeros(self.block.size)
            start[self.outer : self.block.dense_size] = spread * rng.standard_normal(self.block.dense_size - self.outer)
            # Small scales and heavy tails are what let a fit settle on a part of the data.
            start[self.outer : self.outer + len(self.block.extras)] -= 4 * spread
            if abs(self.block.log_densities(self._climb(start)[None])[0] - height) > 0.1:
                raise NoSingleMode

    def _lean_to_the_mean(self, hypers: Floats, rng: np.random.Generator) -> None:
        """A skewed posterior's mean is not its mode. Averaging each row over its predictor's spread finds the mean."""
        for _ in range(2):
            noise = rng.standard_normal((100, self.quadratic.size))
            around = np.tile(hypers, (len(noise), 1))
            params = self.block.parameters(np.hstack([around, self._solve(self.quadratic, around, noise).normals]))
            states = ((each.parts, each.states(params)) for each in self.likelihoods)
            blurs = {part: state[MAIN].std(axis=0) for pair in states for part, state in zip(*pair, strict=True)}
            self.quadratic = self._expand(self._peak(self.quadratic, hypers), blurs)

    def _skews(self, hypers: Floats) -> list[Skew]:
        """Each of the family's parameters is probed along the line on which the others follow it."""
        peak, dense = self._peak(self.quadratic, hypers), self.block.dense_size - self.outer
        moves = self._solve(self.quadratic, np.tile(hypers, (dense, 1)), np.eye(dense, self.quadratic.size)).normals
        moves, found = np.pad(moves - peak[self.outer :], ((0, 0), (self.outer, 0))), []
        for entry in range(self.outer, self.outer + len(self.block.extras)):
            sd = float(np.linalg.norm(moves[:, entry]))
            line = peak + np.outer(PROBES, moves[:, entry] @ moves / sd)
            found.append(Skew.measured(entry, peak[entry], sd, self.block.log_densities(line)))
        return found

    def _expand(self, position: Floats, blurs: dict[Part, Floats] | None = None, damping: float = 0.0) -> Quadratic:
        block, size = self.block, self.block.dense_size
        params = block.parameters(position[None])
        gradient, information = self._own_priors(position)
        cross, own = empty_unit_sums(block, 1, size + 1)
        for likelihood in self.likelihoods:
            for part, state in zip(likelihood.parts, likelihood.states(params), strict=True):
                slopes, designs = self.slopes[part], unit_designs(block, likelihood, part)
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
        pull = gradient + information @ dense + np.einsum("gad,ga->d", cross[:, :, 0, :-1], units)
        cross[:, :, 0, -1] += cross[:, :, 0, :-1] @ dense + np.einsum("gab,gb->ga", own, units)
        form = np.block([[information, pull[:, None]], [pull, 0.0]])[self.outer :, self.outer :]
        return Quadratic(
            form[None, None], cross[..., self.outer :], own, np.zeros(len(block.units), np.intp), bool(self.outer)
        )

    def _own_priors(self, position: Floats) -> tuple[Floats, Floats]:
        """The family's parameters have priors of their own, less the standard normal that the algebra assumes."""
        gradient, curvature = np.zeros((2, self.block.dense_size))
        for i, parameter in enumerate(self.block.extras, self.outer):
            points = position[i] + STEP * np.array([-1.0, 0.0, 1.0])
            behind, here, ahead = parameter.log_density(points) + points**2 / 2
            gradient[i], curvature[i] = (ahead - behind) / (2 * STEP), (2 * here - ahead - behind) / STEP**2
        return gradient, np.diag(curvature)
