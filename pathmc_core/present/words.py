"""Numbers as people read them."""

from collections.abc import Callable
from math import floor, isfinite, log10

import pandas as pd

from pathmc_core.engine.values import Formula, Value
from pathmc_core.model.variables import level_text
from pathmc_core.stats.arrays import Floats
from pathmc_core.stats.estimate import HDI_PROB
from pathmc_core.stats.posterior import hdi

LEVEL = f"{HDI_PROB:.0%}"
MOST_DIGITS = 7


def number(value: float, spread: float | None = None) -> str:
    """Three significant digits; or, given the width of the value's interval, as many as that width supports."""
    if not isfinite(value):
        return "not available"
    if value == 0:
        return "0"
    size = floor(log10(abs(value)))
    decimals = 2 - size
    if spread and isfinite(spread):
        # At least two digits of the value, unless it is lost in its interval.
        supported = 1 - floor(log10(spread))
        decimals = min(max(supported, min(1 - size, supported + 1)), MOST_DIGITS - 1 - size)
    elif size > 2:
        decimals = 0
    if size >= 15 or decimals > 9:
        return f"{value:.3g}"
    return f"{round(value, decimals) + 0.0:,.{max(decimals, 0)}f}"


def percent(share: float, spread: float | None = None) -> str:
    """0.123 as 12.3%."""
    text = number(100 * share, spread and 100 * spread)
    return (text.rstrip("0").removesuffix(".") if spread is None and "." in text and "e" not in text else text) + "%"


def interval(lower: float, upper: float, write: Callable[[float, float | None], str] = number) -> str:
    """'2.6 to 4.4'. Pass `percent` for shares."""
    return f"{write(lower, upper - lower)} to {write(upper, upper - lower)}"


def estimate(draws: Floats, write: Callable[[float, float | None], str] = number, unit: str = "") -> str:
    """'3.5 kg (94% interval 2.6 to 4.4)', from the draws of one number."""
    lower, upper = hdi(draws)
    middle = f"{write(float(draws.mean()), upper - lower)} {unit}".strip()
    return f"{middle} ({LEVEL} interval {interval(lower, upper, write)})"


def chance(probability: float) -> str:
    """A share of draws, which can never show certainty."""
    return "over 99%" if probability > 0.99 else "under 1%" if probability < 0.01 else f"{probability:.0%}"


def value_text(value: Value | pd.Timestamp) -> str:
    """A value that a variable is set to or held at."""
    if isinstance(value, Formula):
        return value.text
    if isinstance(value, str | pd.Timestamp):
        return level_text(value)
    return level_text(float(value) if abs(value) >= 1e6 else float(f"{value:.6g}"))
