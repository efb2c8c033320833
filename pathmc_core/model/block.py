"""A set of equations whose posterior is independent of all the others', as a density on the real line.

A position holds the scalar parameters, then the standard normals behind each predictor's coefficients, then those
behind each unit effect.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from pathmc_core.errors import listed
from pathmc_core.model import ops
from pathmc_core.model.coefficients import Coefficients
from pathmc_core.model.likelihood import Likelihood, Part
from pathmc_core.model.node import Node
from pathmc_core.model.ops import Array, Lift, Params
from pathmc_core.model.predictor import UnitEffect
from pathmc_core.model.priors import Parameter, frozen
from pathmc_core.model.walk import with_latents
from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.stats.tiles import TILE_CELLS, TILE_ROWS, in_parallel, spans


@dataclass(frozen=True, eq=False)
class RowDependence:
    """Which of the model's rows may scatter together. Each may also scatter by an amount of its own."""

    # Each row's cluster; its period, where shocks that all units share have no levels to take them up; and its
    # period in a single series.
    clusters: Ints | None = None
    periods: Ints | None = None
    series: Ints | None = None


@dataclass(frozen=True, eq=False)
class Block:
    # A hash of all that the posterior depends on.
    key: str
    # Scales and transforms' parameters; the families' own; coefficients that have a normal prior of their own.
    hypers: tuple[Parameter, ...]
    extras: tuple[Parameter, ...]
    normals: tuple[Parameter, ...]
    # In causal order.
    coefficients: tuple[Coefficients, ...]
    likelihoods: tuple[Likelihood, ...]
    latents: tuple[Node, ...]
    # None leaves the intervals as the families give them.
    dependence: RowDependence | None

    @property
    def name(self) -> str:
        return listed(part.predictor.text for part in self.parts)

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        return tuple(part for likelihood in self.likelihoods for part in likelihood.parts)

    @cached_property
    def scalars(self) -> tuple[Parameter, ...]:
        return self.hypers + self.extras + self.normals

    @cached_property
    def units(self) -> tuple[UnitEffect, ...]:
        return tuple(effect for part in self.parts for effect in part.predictor.units)

    @cached_property
    def _ends(self) -> list[int]:
        sizes = [*(each.size for each in self.coefficients), *(effect.count for effect in self.units)]
        return list(accumulate(sizes, initial=len(self.scalars)))

    @property
    def size(self) -> int:
        return self._ends[-1]

    @property
    def dense_size(self) -> int:
        """Where the unit effects begin."""
        return self._ends[len(self.coefficients)]

    def places(self) -> Iterator[tuple[Coefficients, slice]]:
        return ((each, slice(*self._ends[i : i + 2])) for i, each in enumerate(self.coefficients))

    @cached_property
    def gaussian(self) -> bool:
        return all(likelihood.gaussian for likelihood in self.likelihoods)

    @cached_property
    def linear(self) -> bool:
        """Whether, given its scales, each predictor is a straight line in parameters that have normal priors."""
        return all(not each.anchor and all(p in self.normals for _, p in each.pinned) for each in self.coefficients)

    @cached_property
    def scale_names(self) -> frozenset[str]:
        """The parameters that only scale standard normals."""
        terms = (term for each in self.coefficients for term in each.predictor.terms)
        scales = [parameter for term in terms for basis in term.bases for parameter in basis.scale_parameters]
        return frozenset(
            p.name for p in (*scales, *(effect.scale for effect in self.units)) if isinstance(p, Parameter)
        )

    def scales(self, scalars: Params, count: int) -> tuple[Floats, Floats]:
        """What multiplies each dense entry of a position, and each unit effect's standard normals."""
        ones = np.ones((count, 1))
        dense = [np.ones((count, len(self.scalars))), *(each.scales(scalars, ones) for each in self.coefficients)]
        return ops.join(dense), ops.join([ones[:, :0], *(ones * effect.spread(scalars) for effect in self.units)])

    def scalar_values(self, position: Array, lift: Lift = ops.as_is) -> dict[str, Array]:
        """The scalar parameters, from as many of the position's first entries."""
        found = {p.name: p.value(position[..., i, None], lift) for i, p in enumerate(self.scalars)}
        return found | self.residual_values(found)

    def residual_values(self, scalars: Params) -> dict[str, Array]:
        groups = (likelihood.residuals for likelihood in self.likelihoods if likelihood.residuals)
        return {name: value for group in groups for name, value in group.complete(scalars).items()}

    def assemble(self, scalars: Params, normals: list[Array], lift: Lift = ops.as_is) -> dict[str, Array]:
        """Every parameter in the user's units, given standard normals for each predictor and each unit effect."""
        params = dict(scalars)
        for each, z in zip(self.coefficients, normals, strict=False):
            coefficients = each.value(z, params, lift)
            if each.anchor:
                rows = {key: lift(column) for key, column in each.anchor.values.items()}
                values = with_latents(self.latents, rows, params)
                coefficients = each.anchor.adjust(coefficients, values, params, lift)
            params[each.predictor.name] = coefficients
        for effect, z in zip(self.units, normals[len(self.coefficients) :], strict=True):
            params[effect.name] = z * effect.spread(params, lift)
        return params

    def parameters(self, position: Array, lift: Lift = ops.as_is) -> dict[str, Array]:
        ends = zip(self._ends, self._ends[1:], strict=False)
        normals = [position[..., lift(np.arange(start, end))] for start, end in ends]
        return self.assemble(self.scalar_values(position, lift), normals, lift)

    def log_prior(self, position: Array, lift: Lift = ops.as_is) -> Array:
        """Up to a constant. The position may stop after the scalars."""
        scalars = (p.log_density(position[..., i], lift) for i, p in enumerate(self.scalars))
        return sum(scalars, -0.5 * (position[..., len(self.scalars) :] ** 2).sum(axis=-1))

    def log_density(self, position: Array, lift: Lift = ops.as_is) -> Array:
        params = self.parameters(position, lift)
        return sum(
            (each.compact.log_density(params, lift) for each in self.likelihoods), self.log_prior(position, lift)
        )

    def log_densities(self, positions: Floats) -> Floats:
        """The same for many positions, in tiles. An impossible position gets minus infinity."""
        with np.errstate(all="ignore"):
            params, total = self.parameters(positions), self.log_prior(positions)
        for likelihood in (each.compact for each in self.likelihoods):
            tiles = [likelihood.take(rows) for rows in spans(len(likelihood.rows), TILE_ROWS)]
            batches = spans(len(positions), TILE_CELLS // len(tiles[0].rows))

            def score(draws: slice, tiles: list[Likelihood] = tiles) -> Array:
                some = {name: value[draws] for name, value in params.items()}
                with np.errstate(all="ignore"):
                    return sum(tile.log_density(some) for tile in tiles)

            total = total + np.concatenate(list(in_parallel(score, batches)))
        return np.where(np.isfinite(total), total, -np.inf)

    def stated_log_prior(self, positions: Floats) -> Floats:
        """The log density, in the user's units, of the priors that are stated and not themselves estimated."""
        total = np.zeros(len(positions))
        for i, parameter in enumerate(self.scalars):
            total += frozen(parameter.prior).logpdf(parameter.value(positions[:, i]))
        for each, at in self.places():
            total -= 0.5 * (positions[:, at][:, : each.plain_size] ** 2).sum(axis=-1)
        return total

    def draw_prior(self, count: int, rng: np.random.Generator) -> dict[str, Floats]:
        scalars = {p.name: frozen(p.prior).rvs((count, 1), random_state=rng) for p in self.scalars}
        normals = [rng.standard_normal((count, size)) for size in np.diff(self._ends)]
        return self.assemble(scalars | self.residual_values(scalars), normals)
