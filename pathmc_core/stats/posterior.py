"""What we take from ArviZ: highest-density intervals, and Pareto-smoothed importance weights."""

from typing import Any

import numpy as np

from pathmc_core.errors import QueryError
from pathmc_core.stats.arrays import Floats
from pathmc_core.stats.estimate import HDI_PROB


def hdi(draws: Floats, prob: float = HDI_PROB) -> Floats:
    """(draws, ...) as (..., 2)."""
    if not 0 < prob < 1:
        raise QueryError(f"An interval's probability lies between 0 and 1, such as {HDI_PROB}.")
    return arviz_arrays().hdi(np.ascontiguousarray(np.moveaxis(draws, 0, -1)), prob)


def arviz_arrays() -> Any:
    """Imported late, since that takes longer than most fits."""
    from arviz_stats.base import array_stats

    return array_stats


def pareto_smoothed(log_weights: Floats) -> tuple[Floats, Floats]:
    """The smoothed log weights and their Pareto k, along the last axis. ArviZ takes them negated, as for LOO."""
    return arviz_arrays().psislw(np.ascontiguousarray(-log_weights))
