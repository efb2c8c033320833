"""The work on which PathMC Workbench is timed beside its peers. Needs only NumPy and pandas, so both sides import it.

Every run draws its data, and sizes within a fifth of the nominal ones, from a fresh seed.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

FOUR = "a ~ x + z\nb ~ a + x\nc ~ a + b + z\ny ~ b + c + x"
PANEL = {"unit": "unit", "time": "time"}


@dataclass(frozen=True)
class Case:
    title: str
    target: float
    make: object
    size: int
    spec: str
    options: dict = field(default_factory=dict)
    # "fit", "refit", "first", or a question: "ate" or "slope".
    work: str = "fit"
    # The formula and family of the one equation that Bambi fits, if it takes part.
    bambi: tuple | None = None
    pathmc: bool = True
    slow: bool = False

    def data(self, seed):
        rng = np.random.default_rng(seed)
        return pd.DataFrame(self.make(rng, round(self.size * rng.uniform(0.8, 1.2))))


def coin(rng, logit):
    return (rng.logistic(size=len(logit)) < logit).astype(float)


def ad_spend(rng, rows):
    z = rng.normal(size=rows)
    x = 0.5 * z + rng.normal(0, 0.5, rows)
    return {"z": z, "x": x, "y": (0.4 * x + 0.6 * z + rng.normal(0, 0.5, rows) > 0).astype(float)}


def chain(rng, rows):
    x, z = rng.normal(size=(2, rows))
    found = {"x": x, "z": z}
    for name in "abcy":
        found[name] = rng.uniform(-0.6, 0.6, len(found)) @ np.array(list(found.values())) + rng.normal(size=rows)
    return found


def logit(rng, rows):
    columns = dict(zip("xzuv", rng.normal(size=(4, rows)), strict=True))
    return columns | {"y": coin(rng, rng.uniform(-0.8, 0.8, 4) @ np.array(list(columns.values())))}


def greenhouse(rng, units):
    stress, water, periods = np.zeros(units), np.zeros(units), []
    for time in range(30):
        heat = rng.normal(size=units)
        stress = 0.3 + 0.5 * stress - 0.4 * water + 0.2 * heat + rng.normal(0, 0.3, units)
        water = coin(rng, 2 * (stress - 0.4))
        growth = 1 - stress + 0.5 * stress * water + rng.normal(0, 0.2, units)
        columns = {"heat": heat, "stress": stress, "water": water, "growth": growth}
        periods.append(pd.DataFrame({"unit": range(units), "time": time} | columns))
    return pd.concat(periods, ignore_index=True)


def sleep_study(rng, units):
    """Of the size and the estimates of lme4's sleepstudy."""
    unit, time = np.repeat(np.arange(units), 10), np.tile(np.arange(10), units)
    y = 251 + 10.5 * time + rng.normal(0, 37, units)[unit] + rng.normal(0, 31, len(unit))
    return {"unit": unit, "time": time, "y": y}


def stores(rng, rows):
    roas, age, month = rng.gamma(4, 0.7, rows), rng.integers(0, 36, rows), rng.integers(1, 13, rows)
    mean = np.exp(0.3 + np.exp(-((roas - 3.7) ** 2) / 4) - 0.01 * age + 0.2 * np.sin(month / 2))
    return {"roas": roas, "age": age, "month": month, "y": (rng.random(rows) < 0.8) * rng.gamma(6, mean / 6)}


BINARY = {"families": {"y": "bernoulli"}}
LOGIT = "y ~ x + z + u + v"
SMOOTH = "y ~ age + C(month) + hsgp(roas, m=20, c=1.5, cov='Matern52')"
CASES = {
    "ads": Case(
        "Fit the ad-spend example", 20, ad_spend, 300, "x ~ z\ny ~ x + z", BINARY, bambi=("y ~ x + z", "bernoulli")
    ),
    "four": Case("Fit four Gaussian equations", 20, chain, 1000, FOUR),
    "logit": Case("Fit a logit", 10, logit, 20_000, LOGIT, BINARY, bambi=(LOGIT, "bernoulli")),
    "panel": Case(
        "Fit the greenhouse panel",
        50,
        greenhouse,
        40,
        "stress ~ lag(stress) + lag(water) + heat\ngrowth ~ stress + water + stress:water",
        {"panel": PANEL},
    ),
    "groups": Case(
        "Fit random intercepts",
        10,
        sleep_study,
        18,
        "y ~ time",
        {"panel": PANEL, "pooling": "partial"},
        bambi=("y ~ time + (1|unit)", "gaussian"),
        pathmc=False,
    ),
    "hurdle": Case(
        "Fit the smooth hurdle",
        200,
        stores,
        2400,
        f"{SMOOTH}\ngate(y) ~ 1",
        {"families": {"y": "hurdle_gamma"}},
        bambi=(SMOOTH, "hurdle_gamma"),
        pathmc=False,
        slow=True,
    ),
    "refit": Case("Refit after editing one of four equations", 50, chain, 1000, FOUR, work="refit"),
    "ate": Case("ATE of a logit", 4, logit, 20_000, LOGIT, BINARY, work="ate"),
    "slope": Case("Average slope of a logit", 4, logit, 20_000, LOGIT, BINARY, work="slope"),
    "mediators": Case(
        "ATE through two Gaussian mediators", 50, chain, 1000, "a ~ x + z\nb ~ a + x\ny ~ a + b + x + z", work="ate"
    ),
    "first": Case(
        "First fit on a new machine, with imports", 3, ad_spend, 300, "x ~ z\ny ~ x + z", BINARY, work="first"
    ),
}
