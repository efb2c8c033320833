"""Generated data with known answers."""

import numpy as np
import pandas as pd

import pathmc_core as pathmc

PANEL = {"unit": "store", "time": "year"}
TWO_WAY = {"panel": PANEL, "pooling": {"intercept": "fixed", "periods": True}}


def normals(rows, count, seed=0):
    return np.random.default_rng(seed).normal(size=(count, rows))


def fitted(spec, data, **options):
    model = pathmc.model(spec, data=pd.DataFrame(data), **options)
    model.fit(draws=250, random_seed=1)
    return model


def rollout(starts=(3, 6, 9, np.inf), each=15, years=12, growth=1.0, drift=0.0, noise=0.5, seed=0):
    """Stores that start in waves. The effect is 1 at first and grows each year; noise lingers within a store."""
    rng, start = np.random.default_rng(seed), np.repeat(np.array(starts, float), each)
    errors = rng.normal(0, noise, (len(start), years))
    for year in range(1, years):
        errors[:, year] = 0.6 * errors[:, year - 1] + 0.8 * errors[:, year]
    store, year = np.indices(errors.shape).reshape(2, -1)
    since, adopts = year - start[store], np.isfinite(start)[store]
    effect = (since >= 0) * (1 + growth * np.maximum(since, 0))
    level = rng.normal(size=len(start))[store] + 2 * adopts + np.sin(year) + drift * year * adopts
    columns = {"store": store, "year": 2000 + year, "loyalty": (since >= 0).astype(int), "effect": effect}
    return pd.DataFrame(columns | {"sales": level + effect + errors.ravel()})
