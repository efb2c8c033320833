"""Each row's score and curvature, by central differences on the family's one log density."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from pathmc_core.model.block import Block
from pathmc_core.model.families.base import MAIN, State
from pathmc_core.model.families.gaussian import Gaussian
from pathmc_core.model.likelihood import Part
from pathmc_core.model.ops import Array
from pathmc_core.stats.arrays import Floats
from pathmc_core.stats.tiles import TILE_CELLS, spans

STEP = 1e-3


@dataclass(frozen=True)
class RowDerivatives:
    """With respect to the linear predictor, then the position's `entries` for the family's own parameters."""

    entries: list[int]
    # (channels, rows), and minus the second derivatives as (channels, channels, rows).
    gradient: Floats
    curvature: Floats

    def coupling(self, slopes: Floats) -> Floats:
        """Each row's curvature between the predictor and the dense entries."""
        coupling = slopes * self.curvature[0, 0][:, None]
        coupling[:, self.entries] += self.curvature[0, 1:].T
        return coupling

    def information(self, slopes: Floats) -> Floats:
        total = slopes.T @ self.coupling(slopes)
        total[self.entries] += self.curvature[0, 1:] @ slopes
        total[np.ix_(self.entries, self.entries)] += self.curvature[1:, 1:].sum(axis=-1)
        return total


def row_derivatives(
    block: Block, part: Part, state: State, position: Floats, weights: Floats, blur: Floats | None = None
) -> RowDerivatives:
    """`blur` averages over that much uncertainty in each row's predictor."""
    names = [parameter.name for parameter in block.scalars]
    entries = [names.index(part.node.extras[role]) for role in part.extras]
    if isinstance(part.family, Gaussian) and blur is None:
        sigmas = block.scalars[entries[0]].value(position[entries[0]] + STEP * np.array([-1.0, 0.0, 1.0]))
        return RowDerivatives(entries, *_gaussian(part.response - np.ravel(state[MAIN]), sigmas, weights))
    unit = np.eye(1 + len(entries))
    pairs = list(combinations(range(len(unit)), 2))
    diagonals = np.array([unit[i] + unit[j] for i, j in pairs]).reshape(-1, len(unit))
    offsets = np.vstack([unit, diagonals])
    offsets = np.vstack([np.zeros(len(unit)), offsets, -offsets])
    steps = STEP * np.array([np.mean(state.get("sigma", 1.0)), *[1.0] * len(entries)])

    def log_densities(moves: Floats) -> Array:
        moved = dict(state)
        for i, (role, entry) in enumerate(zip(part.extras, entries, strict=True), 1):
            moved[role] = block.scalars[entry].value(position[entry] + moves[:, i : i + 1])
        etas = [state[MAIN]] if blur is None else [state[MAIN] - blur, state[MAIN] + blur]
        return sum(part.family.logp(part.response, moved | {MAIN: eta + moves[:, :1]}) for eta in etas) / len(etas)

    batches = spans(len(offsets), TILE_CELLS // len(weights))
    values = np.vstack([log_densities(offsets[at] * steps) for at in batches]) * weights
    ahead, behind = np.split(values[1:], 2)
    bends = 2 * values[0] - ahead - behind
    curvature = np.zeros((len(unit), len(unit), len(weights)))
    curvature[np.diag_indices(len(unit))] = bends[: len(unit)]
    for (i, j), bend in zip(pairs, bends[len(unit) :], strict=True):
        curvature[i, j] = curvature[j, i] = (bend - bends[i] - bends[j]) / 2
    gradient = (ahead - behind)[: len(unit)] / (2 * steps[:, None])
    return RowDerivatives(entries, gradient, curvature / np.outer(steps, steps)[:, :, None])


def _gaussian(residuals: Floats, sigmas: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """In closed form, since this is a Gaussian fit's only costly pass over the rows. `sigmas` are a step apart."""
    behind, here, ahead = np.log(sigmas)
    slope = (ahead - behind) / (2 * STEP)
    bend = (ahead + behind - 2 * here) / STEP**2
    precision = sigmas[1] ** -2
    gradient, curvature = np.empty((2, len(weights))), np.empty((2, 2, len(weights)))
    curvature[0, 0] = weights * precision
    gradient[0] = curvature[0, 0] * residuals
    squares = gradient[0] * residuals
    gradient[1] = slope * (squares - weights)
    curvature[0, 1] = curvature[1, 0] = 2 * slope * gradient[0]
    curvature[1, 1] = (2 * slope**2 - bend) * squares + bend * weights
    return gradient, curvature
