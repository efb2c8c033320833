"""Data that each family truly produces, and data with one planted fault."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

import pathmc_core as pathmc

DRAWS = {
    "gaussian": lambda rng, eta: eta + rng.normal(size=len(eta)),
    "studentt": lambda rng, eta: eta + rng.standard_t(3, len(eta)),
    "bernoulli": lambda rng, eta: (rng.random(len(eta)) < expit(eta - 1)) * 1,
    "poisson": lambda rng, eta: rng.poisson(np.exp(eta)),
    "negbinomial": lambda rng, eta: rng.poisson(rng.gamma(1.5, np.exp(eta) / 1.5)),
    "gamma": lambda rng, eta: rng.gamma(3, np.exp(eta) / 3),
    "lognormal": lambda rng, eta: rng.lognormal(eta, 0.8),
    "hurdle_gamma": lambda rng, eta: (rng.random(len(eta)) < expit(eta)) * rng.gamma(3, np.exp(eta) / 3),
    "ordinal": lambda rng, eta: 1 + np.digitize(eta + rng.logistic(size=len(eta)), [-1, 0, 1, 2]),
    "binomial": lambda rng, eta: rng.binomial(12, expit(eta - 1)),
}


def correct_case(family, rows, seed=0):
    """A spec, and a table that it describes."""
    rng = np.random.default_rng([rows, seed])
    x, z = rng.normal(size=rows), rng.integers(0, 6, rows)
    frame = pd.DataFrame({"x": x, "z": z, "n": 12, "y": DRAWS[family](rng, 0.3 + 0.5 * x + 0.1 * z)})
    return "y ~ x + z" + " + trials(n)" * (family == "binomial"), frame


def fitted(spec, frame, family=None, draws=500, **options):
    model = pathmc.model(spec, frame, families=family and {"y": family}, **options)
    model.fit(draws=draws)
    return model


@dataclass(frozen=True)
class Fault:
    family: str
    kind: str
    # The family, or the spec, that the first remedy leads to.
    cure: str
    draw: Callable

    def frame(self, rows, seed=0):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=rows)
        return pd.DataFrame({"x": x, "y": self.draw(rng, x)})


FAULTS = {
    "negative amounts": Fault("gaussian", "negatives", "gamma", lambda rng, x: DRAWS["gamma"](rng, 0.5 * x)),
    "zeros": Fault("gaussian", "zeros", "hurdle_gamma", lambda rng, x: DRAWS["hurdle_gamma"](rng, 1 + 0.5 * x)),
    "overdispersion": Fault(
        "poisson", "overdispersion", "negbinomial", lambda rng, x: DRAWS["negbinomial"](rng, 1 + 0.5 * x)
    ),
    "skew": Fault("gaussian", "skew", "gamma", lambda rng, x: rng.gamma(5, np.exp(0.1 * x))),
    "heavy tails": Fault("gaussian", "tails", "studentt", DRAWS["studentt"]),
    "curved line": Fault("gaussian", "curve", "y ~ hsgp(x)", lambda rng, x: DRAWS["gaussian"](rng, x + 0.3 * x**2)),
    "curved logit": Fault("bernoulli", "curve", "y ~ hsgp(x)", lambda rng, x: DRAWS["bernoulli"](rng, x**2)),
}
