"""A block near one position, row by row: the scores and the information that a sandwich is made of.

Unit effects are profiled out. As a dense entry rises each unit's effects fall to make up for it, so the slopes become
those within units, and each effect's prior counts as one more row (Henderson's augmented regression).

Axes:  i  rows     a, b  a unit's effects
"""

from dataclasses import dataclass

import numpy as np

from pathmc_core.fit.derivatives import row_derivatives
from pathmc_core.fit.linear import linear_map, unit_designs, unit_products
from pathmc_core.model.block import Block
from pathmc_core.model.families.base import MAIN
from pathmc_core.model.likelihood import Likelihood, Part
from pathmc_core.model.ops import Params
from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.stats.tiles import TILE_ROWS, in_parallel, spans

STEP = 1e-6


@dataclass(frozen=True, eq=False)
class RowScores:
    """One part on a tile of rows, or the priors of its unit effects as one more row for each."""

    # None for priors.
    part: Part | None
    # Among the model's rows. A prior stands at one of its unit's.
    places: Ints
    # Of the predictor over the dense entries, once unit effects have followed them.
    slopes: Floats
    entries: list[int]
    # As in `RowDerivatives`; and the curvature in the predictor alone, never negative.
    gradient: Floats
    curvature: Floats
    # The leverage that a row has through its unit's own effects.
    unit_leverage: Floats

    def along(self, directions: Floats) -> Floats:
        """The slopes in these directions. Column by column in memory, which makes scaling the rows much quicker."""
        return (directions.T @ self.slopes.T).T

    def scores(self, directions: Floats, slopes: Floats, gains: Floats | float = 1.0) -> Floats:
        """Given the slopes `along` the directions. Each row's is multiplied by its gain."""
        gradient = self.gradient * gains
        scores = slopes.T * gradient[0]
        for entry, own in zip(self.entries, gradient[1:], strict=True):
            scores += directions[entry, :, None] * own
        return scores.T


@dataclass(frozen=True, eq=False)
class Linearised:
    information: Floats
    # For each stretch of the model's rows, its parts.
    tiles: list[list[RowScores]]
    # (unit effects, dense entries): how far each falls as an entry rises.
    following: Floats


def all_scales(block: Block, positions: Floats) -> Floats:
    dense, units = block.scales(block.scalar_values(positions), len(positions))
    return np.hstack([dense, np.repeat(units, [effect.count for effect in block.units], axis=1)])


def linearise(block: Block, centre: Floats) -> Linearised:
    params = block.parameters(centre[None])
    size = block.dense_size
    scales = all_scales(block, centre[None])[0, :size]
    is_linear = block.linear and not any(each.residuals for each in block.likelihoods)
    moved = None if is_linear else block.parameters(centre + STEP * np.eye(size + 1, block.size, k=-1))

    def slopes_of(likelihood: Likelihood) -> list[Floats]:
        if moved is None:
            return [((linear_map(block, part)[0] * scales).T @ part.bound.design.T).T for part in likelihood.parts]
        return [(state[MAIN][1:] - state[MAIN][0]).T / STEP for state in likelihood.states(moved)]

    def on_tile(tile: slice) -> tuple[Floats, list[RowScores]]:
        information = np.zeros((size, size))
        rows = []
        for whole in block.likelihoods:
            likelihood = whole.take(slice(*np.searchsorted(whole.rows, [tile.start, tile.stop])))
            if not len(likelihood.rows):
                continue
            each = zip(whole.parts, likelihood.parts, likelihood.states(params), slopes_of(likelihood), strict=True)
            for named, part, state, own_slopes in each:
                found = row_derivatives(block, part, state, centre, likelihood.weights)
                curvature = np.maximum(found.curvature[0, 0], 0)
                slopes = own_slopes
                leverage = np.zeros(1)
                if part.predictor.units:
                    slopes, leverage, priors = _absorb_units(block, likelihood, part, params, curvature, slopes)
                    information += priors.slopes.T @ priors.slopes
                    rows.append(priors)
                information += found.information(slopes)
                rows.append(
                    RowScores(named, likelihood.rows, slopes, found.entries, found.gradient, curvature, leverage)
                )
        return information, rows

    count = max(int(each.rows[-1]) for each in block.likelihoods) + 1
    # A unit's effects depend on all of its rows at once.
    found = list(in_parallel(on_tile, spans(count, count if block.units else 2 * TILE_ROWS)))
    following = [np.zeros((0, size)), *(each.slopes for each in found[0][1] if each.part is None)]
    return Linearised(
        np.sum([each for each, _ in found], axis=0), [rows for _, rows in found if rows], np.vstack(following)
    )


def _absorb_units(
    block: Block, likelihood: Likelihood, part: Part, params: Params, curvature: Floats, slopes: Floats
) -> tuple[Floats, Floats, RowScores]:
    """The slopes less what the unit effects take up, each row's leverage through those, and their priors."""
    effects = part.predictor.units
    spreads = [float(effect.spread(params).item()) for effect in effects]
    designs = [d * spread for d, spread in zip(unit_designs(block, likelihood, part).values(), spreads, strict=True)]
    own = np.array([[unit_products(a, b, curvature) for a in designs] for b in designs]).T + np.eye(len(effects))
    covariance = np.linalg.inv(own)
    cross = np.stack([design @ (slopes * curvature[:, None]) for design in designs], axis=1)
    following = (covariance @ cross).transpose(1, 0, 2)
    absorbed = slopes - sum(design.T @ share for design, share in zip(designs, following, strict=True))

    units = likelihood.values[effects[0].unit].astype(np.intp)
    loadings = np.column_stack([design.sum(axis=0) for design in designs])
    leverage = curvature * np.einsum("ia,iab,ib->i", loadings, covariance[units], loadings)
    normals = np.concatenate([params[e.name][0] / spread for e, spread in zip(effects, spreads, strict=True)])
    homes = np.zeros(effects[0].count, np.intp)
    homes[units] = likelihood.rows
    priors = RowScores(
        None,
        np.tile(homes, len(effects)),
        following.reshape(len(normals), -1),
        [],
        normals[None],
        np.ones(len(normals)),
        np.diagonal(covariance, axis1=1, axis2=2).T.ravel(),
    )
    return absorbed, leverage, priors
