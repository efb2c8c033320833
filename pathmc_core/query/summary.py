"""Means and highest-density intervals of draws."""

import numpy as np
import pandas as pd

from pathmc_core.errors import QueryError
from pathmc_core.fit.diagnostics import arviz_arrays
from pathmc_core.query.question import Answer
from pathmc_core.stats.arrays import Floats
from pathmc_core.stats.estimate import LEVEL

HDI_PROB = LEVEL


def hdi(draws: Floats, prob: float = HDI_PROB) -> Floats:
    """(draws, ...) as (..., 2)."""
    if not 0 < prob < 1:
        raise QueryError(f"An interval's probability lies between 0 and 1, such as {HDI_PROB}.")
    return arviz_arrays().hdi(np.ascontiguousarray(np.moveaxis(draws, 0, -1)), prob)


def flat_draws(answer: Answer) -> Floats:
    """(draws, cells)"""
    return answer.draws.reshape(-1, answer.draws.shape[-1])


def summarise(answer: Answer, prob: float = HDI_PROB) -> pd.DataFrame:
    """Each cell's mean, sd, lower and upper, in the order of `answer.cells`."""
    draws = flat_draws(answer)
    lower, upper = hdi(draws, prob).T
    return pd.DataFrame({"mean": draws.mean(axis=0), "sd": draws.std(axis=0), "lower": lower, "upper": upper})
