"""An estimate outside its own interval, or far outside anything the outcome can be, is no answer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from pathmc_core.errors import QueryError, listed
from pathmc_core.stats.arrays import Floats
from pathmc_core.stats.posterior import arviz_arrays
from pathmc_core.thresholds import OUTSIDE_ITS_INTERVAL, RUNAWAY

type Fault = Literal["far", "outside"]


@dataclass(frozen=True)
class Yardstick:
    """The outcome's standard deviation and its largest size, in the answer's units."""

    spread: float = 1.0
    # Infinite where the data set no bound: for a ratio, and for a model with no exponential to run away with.
    largest: float = np.inf


@dataclass(frozen=True)
class Suspects:
    """What may have sent an answer astray."""

    # Outcomes with a log link; the long-tailed causes, and the earlier values, that those read as they are.
    exponentials: tuple[str, ...] = ()
    long_tailed: tuple[str, ...] = ()
    fed_back: tuple[str, ...] = ()
    # Variables that the question takes far outside the data.
    stretched: tuple[str, ...] = ()


def fault_of(draws: Floats, yardstick: Yardstick, prob: float) -> Fault | None:
    """For draws along the first axis, whose estimate is their mean and whose interval holds `prob` of them."""
    draws = draws.reshape(len(draws), -1)
    with np.errstate(over="ignore", invalid="ignore"):
        means = draws.mean(axis=0)
    if not (np.abs(means) < RUNAWAY * yardstick.largest).all():
        return "far"
    # Only a mean with a whole interval's draws on one side can lie outside it, so the rest need no sorting.
    above = np.count_nonzero(draws > means, axis=0) / len(draws)
    if not (lopsided := np.maximum(above, 1 - above) >= prob).any():
        return None
    lower, upper = arviz_arrays().hdi(np.ascontiguousarray(draws[:, lopsided].T), prob).T
    gaps = np.maximum(lower - means[lopsided], means[lopsided] - upper)
    return (
        "outside"
        if gaps.max() > OUTSIDE_ITS_INTERVAL * yardstick.spread + 1e-9 * np.abs(means[lopsided]).max()
        else None
    )


def require_plausible(
    draws: Floats, yardstick: Yardstick, prob: float, quantity: str, suspects: Callable[[], Suspects]
) -> None:
    if fault := fault_of(draws, yardstick, prob):
        what = {
            "far": f"its estimate lies far beyond anything that {quantity} is in the data",
            "outside": "a few wild draws drag its estimate outside its own interval",
        }[fault]
        raise QueryError(f"The model has no sensible answer for {quantity}: {what}. {_advice(suspects())}")


def _advice(suspects: Suspects) -> str:
    family = f"The family of {listed(suspects.exponentials)} multiplies where a straight line adds (a log link)"
    line = f"give {listed(suspects.exponentials)} the family gaussian"
    if suspects.fed_back:
        return (
            f"{family}, and reads the earlier {listed(suspects.fed_back)}, so each rise feeds a larger one. "
            f"Use the log of the earlier value, or {line}."
        )
    if suspects.stretched:
        return f"The question takes {listed(suspects.stretched)} far outside the data. Ask about values nearer to it."
    if suspects.long_tailed:
        return (
            f"{family}, so the few very large values of {listed(suspects.long_tailed)} blow it up. "
            f"Use log() of {listed(suspects.long_tailed)}, or hsgp() if there are zeros, or {line}."
        )
    if suspects.exponentials:
        return f"{family}, which magnifies whatever the data leave open. Remove terms that few rows inform, or {line}."
    return "The data say too little about it. Ask about more rows at once, or for a difference in place of a ratio."
