"""Quantiles over weighted rows, taken within each draw."""

from collections.abc import Callable

import numpy as np

from pathmc_core.stats.arrays import Floats

MOST_QUANTILES = 999
# The Epanechnikov kernel's usual half-width on ranks, before n ** -0.2.
USUAL_BANDWIDTH = 0.676
# Smoothing averages over at most this many evenly spaced ranks.
SMOOTHED_RANKS = 2000


def quantile_levels(count: int) -> Floats:
    return (np.arange(count) + 0.5) / count


def quantile_finder(levels: Floats, weights: Floats, bandwidth: float | None = None) -> Callable[[Floats], Floats]:
    """Maps (draws, rows) to (draws, levels). With a bandwidth, each is a kernel average over the nearby ranks."""
    if bandwidth is None:
        return lambda values: weighted_quantiles(values, levels, weights)
    count = float(weights.sum() ** 2 / (weights @ weights))
    ranks = quantile_levels(min(len(weights), SMOOTHED_RANKS) if np.ptp(weights) == 0 else SMOOTHED_RANKS)
    # However narrow, the kernel reaches the nearest rank.
    half_width = max(USUAL_BANDWIDTH * count**-0.2 * bandwidth, 0.51 / len(ranks))
    kernel = np.maximum(1 - ((ranks[:, None] - levels) / half_width) ** 2, 0)
    kernel /= kernel.sum(axis=0)
    return lambda values: weighted_quantiles(values, ranks, weights) @ kernel


def weighted_quantiles(values: Floats, levels: Floats, weights: Floats) -> Floats:
    """For each draw and level, the least value at or below which that share of the weight lies."""
    # A share that is met exactly must not be missed by rounding.
    wanted = levels * weights.sum() * (1 - 1e-12)
    if np.ptp(weights) == 0:
        return np.sort(values, axis=1)[:, np.ceil(wanted / weights[0]).astype(np.intp) - 1]
    # Several times faster than np.quantile with weights.
    orders = np.argsort(values, axis=1)
    picked = [order[np.searchsorted(np.cumsum(weights[order]), wanted)] for order in orders]
    return np.take_along_axis(values, np.array(picked), axis=1)
