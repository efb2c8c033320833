"""Means and highest-density intervals of draws."""

import pandas as pd

from pathmc_core.questions.question import Answer
from pathmc_core.stats.arrays import Floats
from pathmc_core.stats.estimate import HDI_PROB
from pathmc_core.stats.posterior import hdi


def flat_draws(answer: Answer) -> Floats:
    """(draws, cells)"""
    return answer.draws.reshape(-1, answer.draws.shape[-1])


def summarise(answer: Answer, prob: float = HDI_PROB) -> pd.DataFrame:
    """Each cell's mean, sd, lower and upper, in the order of `answer.cells`."""
    draws = flat_draws(answer)
    lower, upper = hdi(draws, prob).T
    return pd.DataFrame({"mean": draws.mean(axis=0), "sd": draws.std(axis=0), "lower": lower, "upper": upper})
