"""Small data sets with known answers, and the comparisons that many tests make."""

import numpy as np
import pandas as pd
from scipy.special import expit

import pathmc_core as pathmc

PANEL = {"unit": "unit", "time": "time"}


def noise(rows, count, seed=0):
    return np.random.default_rng(seed).normal(size=(count, rows))


def flips(logit, seed=1):
    return (np.random.default_rng(seed).random(len(logit)) < expit(logit)).astype(float)


def chain(rows=400):
    """z affects all; x reaches y directly (0.5) and through m (0.8 * 1.2). `event` is y's yes-or-no twin."""
    z, a, b, c = noise(rows, 4)
    x = 0.5 * z + a
    m = 0.8 * x + 0.3 * z + b
    eta = 0.5 * x + 1.2 * m - 0.4 * z
    return pd.DataFrame({"z": z, "x": x, "m": m, "y": eta + c, "event": flips(eta)})


def panel_frame(units, periods, seed=0):
    """Columns unit, time, x, e (noise) and level (the same within a unit)."""
    x, e, level = noise(units * periods, 3, seed)
    unit = np.repeat(np.arange(units), periods)
    return pd.DataFrame(
        {"unit": unit, "time": np.tile(np.arange(periods), units), "x": x, "e": e, "level": level[unit]}
    )


def fitted(spec, data, sampler="auto", draws=1000, **options):
    model = pathmc.model(spec, data, **options)
    model.fit(random_seed=1, sampler=sampler, draws=draws)
    return model


def assert_matches(draws, estimate, error, shift=0.2, spread=0.1):
    """The posterior's mean and sd are an estimate and its standard error, within so many errors."""
    assert abs(draws.mean() - estimate) < shift * error, (draws.mean(), estimate, error)
    assert abs(draws.std() / error - 1) < spread, (draws.std(), error)
