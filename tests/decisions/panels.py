"""Fitted panels, and plain loops over their posterior draws to compare with."""

from functools import cache

import numpy as np
import pandas as pd

import pathmc_core as pathmc
from pathmc_core.data.examples.generated import greenhouse

UNITS, PERIODS = 12, 10
PANEL = {"unit": "plant", "time": "time"}
SPEC = "stress ~ lag(stress) + lag(water) + heat\ngrowth ~ stress + water + stress:water"
NOTHING_ADDED = {"intercept": "none", "within": False}
START = {"water": 0.0, "stress": 0.0}
RESPONSIVE = pathmc.where(pathmc.previous("stress") > 0.5, 1.0, 0.0)


def frame():
    return greenhouse(UNITS, PERIODS).frame


def fit(spec=SPEC, data=None, draws=100, seed=0, **options):
    model = pathmc.model(spec, frame() if data is None else data, **{"panel": PANEL} | options)
    model.fit(draws=draws, chains=2, random_seed=seed)
    return model


@cache
def fitted():
    return fit()


@cache
def with_practice():
    return fit(SPEC + "\nwater ~ lag(stress)", families={"water": "bernoulli"})


def run(rule, model=None, **changes):
    policy = rule if isinstance(rule, pathmc.TreatmentPolicy) else pathmc.TreatmentPolicy("rule", "water", rule)
    options = {"simulate_over": "time", "horizon": PERIODS, "initial": START, "random_seed": 7, "n_simulations": 64}
    return (model or fitted()).do(policy=policy, **options | changes)


def posterior(model, name):
    """(draws,) for one number, and a frame with a column for each entry of a vector."""
    found = model.idata["posterior"][name]
    if found.ndim == 2:
        return found.to_numpy().ravel()
    return pd.DataFrame(found.to_numpy().reshape(-1, found.shape[2]), columns=found[found.dims[2]].to_numpy())


def wide(data, name):
    """(periods, units)"""
    return data.pivot_table(name, "time", "plant").to_numpy()


def brute_force(model, decide, simulations=64, noise=1.0):
    """Each variable's mean by draw and period. `decide(draw, previous stress, stress, rng)` gives the water."""
    rng, heat, found = np.random.default_rng(0), wide(frame(), "heat"), []
    betas = (posterior(model, f"beta_{name}").to_dict("records") for name in ("stress", "growth"))
    sigmas = (noise * posterior(model, f"sigma_{name}") for name in ("stress", "growth"))
    for draw, (s, g, stress_sd, growth_sd) in enumerate(zip(*betas, *sigmas, strict=True)):
        stress = water = np.zeros((simulations, UNITS))
        for time in range(PERIODS):
            before = stress
            stress = s["1"] + s["lag(stress)"] * before + s["lag(water)"] * water + s["heat"] * heat[time]
            stress = stress + stress_sd * rng.standard_normal(stress.shape)
            water = decide(draw, before, stress, rng) * 1.0
            growth = g["1"] + g["stress"] * stress + g["water"] * water + g["stress:water"] * stress * water
            growth = growth + growth_sd * rng.standard_normal(stress.shape)
            found.append([stress.mean(), water.mean(), growth.mean()])
    return dict(zip(("stress", "water", "growth"), np.transpose(found).reshape(3, -1, PERIODS), strict=True))
