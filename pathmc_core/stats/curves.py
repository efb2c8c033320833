"""A line in one amount that may bend, and how far to believe each bend."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import special

from pathmc_core.stats.arrays import Floats
from pathmc_core.stats.estimate import Estimates
from pathmc_core.thresholds import CURVE_COLUMN_PRICE, CURVE_VARIANCE_PRICE

# A long tail is taken in logarithms from this quantile up.
KNEE = 0.05
LONG_TAIL = 2.0


def spline(values: Floats, most: int) -> Callable[[Floats], Floats]:
    """At most `most` columns that let a line in these values bend, the broadest first. A long tail is pulled in."""
    low, middle, high = np.quantile(values, [0.02, 0.5, 0.98])
    knee = float(np.quantile(values[values > 0], KNEE)) if values.min() >= 0 else 0.0
    tamed = bool(most > 1 and knee > 0 and high - middle > LONG_TAIL * (middle - low))

    def axis(at: Floats) -> Floats:
        return np.arcsinh(at / knee) if tamed else at

    places = axis(values)
    knots = np.unique(np.quantile(places, np.linspace(0.05, 0.95, 2 + min(most - tamed, 3)), method="nearest"))
    width = np.ptp(knots) or 1.0
    middle_knot = (len(knots) - 1) // 2

    def columns(at: Floats) -> Floats:
        if len(knots) < 3:
            return axis(at)[:, None][:, :tamed]
        cubes = (np.maximum(axis(at)[:, None] - knots, 0) / width) ** 3
        # These differences of truncated cubes are straight beyond the outer knots.
        ramps = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1]) * width
        return np.hstack([axis(at)[:, None][:, :tamed], np.delete(ramps, middle_knot, 1) - ramps[:, middle_knot, None]])

    return columns


def curve_shares(
    fits: Sequence[Estimates], chi_squares: Sequence[float], added: Sequence[int], slope: Floats
) -> Floats:
    """Of the line, which comes first, and of each curve, from its chi-square and the columns that it adds.

    `slope` takes the coefficients to the average slope.
    """
    variances = np.array([slope @ fit.covariance @ slope for fit in fits])
    inflations = np.maximum(variances / (variances[0] + 1e-300), 1.0)
    profits = np.array(chi_squares) - CURVE_COLUMN_PRICE * np.array(added) - CURVE_VARIANCE_PRICE * np.log(inflations)
    return special.softmax(profits / 2)
