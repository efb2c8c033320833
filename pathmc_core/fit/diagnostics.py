"""How far a block's draws can be trusted. R-hat and effective sizes come from ArviZ."""

from typing import Any, Literal

import numpy as np
from msgspec import Struct
from scipy import special

from pathmc_core.model.ops import Params
from pathmc_core.stats.arrays import Floats

LARGEST_RHAT = 1.01
LEAST_ESS = 400


class Mixing(Struct, frozen=True):
    """The worst over the parameters."""

    ess_bulk: float
    ess_tail: float
    rhat: float


class BlockReport(Struct, frozen=True, kw_only=True):
    name: str
    sampler: Literal["bulk", "nuts"]
    mixing: Mixing
    divergences: int = 0
    # Of the bulk sampler's proposals.
    acceptance: float | None = None
    pareto_k: float | None = None
    # Why NUTS ran, if it was not asked for.
    handed_over: str | None = None
    # Whether the draws were widened to the sandwich. The mixing is that of the draws before.
    widened: bool = False

    @property
    def problems(self) -> list[str]:
        """Each with its next step; none for sound draws."""
        found = []
        if not self.mixing.rhat <= LARGEST_RHAT:
            found.append(
                f"The chains for {self.name} disagree (R-hat {self.mixing.rhat:.3f}). Fit again with more draws; "
                "if that does not help, simplify the equation."
            )
        if not (ess := min(self.mixing.ess_bulk, self.mixing.ess_tail)) >= LEAST_ESS:
            found.append(f"The draws for {self.name} are worth only {ess:.0f} independent ones. Fit with more draws.")
        if self.divergences:
            found.append(
                f"The sampler lost its way {self.divergences} times for {self.name} (divergences), so it may have "
                "missed part of the answer. Simplify the equation, or set tighter priors."
            )
        return found


def arviz_arrays() -> Any:
    from arviz_stats.base import array_stats

    return array_stats


def mixing_of(draws: Floats) -> tuple[Floats, Floats, Floats]:
    """Bulk and tail effective sizes and R-hat of (parameters, chain, draw)."""
    stats = arviz_arrays()
    if draws.shape[1] == 1:
        draws = draws[..., : draws.shape[-1] // 2 * 2].reshape(len(draws), 2, -1)
    # ArviZ's defaults, but ranked once for all parameters: its own ranking would be a third of a small fit's time.
    scores, folded = _normal_scores(draws), _normal_scores(abs(draws - np.median(draws, (1, 2), keepdims=True)))
    rhat = np.maximum(stats.rhat(scores, method="split"), stats.rhat(folded, method="split"))
    return stats.ess(scores, method="mean"), stats.ess(draws, method="tail", prob=(0.05, 0.95)), rhat


def _normal_scores(draws: Floats) -> Floats:
    """Ties, which Metropolis makes, share their mean rank."""
    scores, count = np.empty((len(draws), draws[0].size)), draws[0].size
    for row, values in zip(scores, draws, strict=True):
        _, which, ties = np.unique(values.ravel(), return_inverse=True, return_counts=True)
        row[:] = special.ndtri((np.cumsum(ties) - (ties - 1) / 2 - 3 / 8) / (count + 1 / 4))[which]
    return scores.reshape(draws.shape)


def worst_mixing(params: Params, chains: int, most: int) -> Mixing:
    """Over every scalar parameter, and up to `most` evenly spread entries of each vector."""
    picked = [value[:, :: -(-value.shape[1] // most)] for value in params.values()]
    columns = np.hstack(picked).T
    columns = columns[np.ptp(columns, axis=1) > 0]
    if not len(columns):
        return Mixing(columns.shape[1], columns.shape[1], 1.0)
    bulk, tail, rhat = mixing_of(columns.reshape(len(columns), chains, -1))
    return Mixing(float(bulk.min()), float(tail.min()), float(rhat.max()))
