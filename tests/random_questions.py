"""Seeded random models with their data, and random questions to put to them.

`random_case(seed)` gives a fitted model. `random_question(case, rng)` gives a Prediction, a Contrast or a Slope that it
can answer. Each equation is also kept as plain arithmetic, so that `brute_force.py` needs nothing from the engine.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

import pathmc_core as pathmc
from pathmc_core.engine.values import Formula, Over
from pathmc_core.questions.contrast import Contrast
from pathmc_core.questions.prediction import Prediction
from pathmc_core.questions.slope import Slope
from tests.simulated import PANEL

UNITS, PERIODS = 20, 8
ROWS = UNITS * PERIODS
SCORES = np.array([1.0, 2.0, 3.0, 4.0])


def lagged(values):
    """Rows run through each unit's periods in order. A unit's first row has no earlier value."""
    by_unit = values.reshape(*values.shape[:-1], UNITS, PERIODS)
    return np.concatenate([0 * by_unit[..., :1], by_unit[..., :-1]], axis=-1).reshape(values.shape)


def adstock(values, decay):
    total = values
    for _ in range(PERIODS):
        total = values + decay * lagged(total)
    return total


# Each term's column, from the variables' values. x_sq, xt and mz are columns of the table, made beforehand.
TERMS: dict[str, Callable] = {
    **{name: lambda v, name=name: v[name] for name in ("x", "t", "z", "p", "m", "k")},
    "x:t": lambda v: v["x"] * v["t"],
    "x:z": lambda v: v["x"] * v["z"],
    "m:t": lambda v: v["m"] * v["t"],
    "m:k": lambda v: v["m"] * v["k"],
    "square(x)": lambda v: v["x"] ** 2,
    "square(m)": lambda v: v["m"] ** 2,
    "log(p)": lambda v: np.log(v["p"]),
    "logistic_saturation(p, lam=0.8)": lambda v: np.tanh(0.4 * v["p"]),
    "x_sq": lambda v: (v["x"] - 0.5) ** 2,
    "xt": lambda v: v["x"] * v["t"],
    "mz": lambda v: v["m"] * v["z"],
    "lag(x)": lambda v: lagged(v["x"]),
    "lag(m)": lambda v: lagged(v["m"]),
    "lag(y)": lambda v: lagged(v["y"]),
    "adstock(p, decay=0.5)": lambda v: adstock(v["p"], 0.5),
}
READY_MADE = ("x_sq", "xt", "mz")


@dataclass(frozen=True)
class Equation:
    family: str
    terms: tuple[str, ...]


@dataclass(frozen=True)
class Case:
    model: pathmc.PathModel
    data: pd.DataFrame
    # In causal order.
    equations: dict[str, Equation]
    # The rows that the model uses, and their weights.
    used: np.ndarray
    weights: np.ndarray

    @property
    def over_time(self):
        return any(term.startswith(("lag", "adstock")) for each in self.equations.values() for term in each.terms)


def mean_of(family, eta, extras):
    if family == "ordinal":
        return SCORES[0] + sum(expit(eta - cut) for cut in extras["cuts"])
    if family == "lognormal":
        return np.exp(eta + extras["sigma"] ** 2 / 2)
    return eta if family == "gaussian" else expit(eta) if family == "bernoulli" else np.exp(eta)


def draw_of(family, eta, extras, rng):
    mean = mean_of(family, eta, extras)
    if family in ("gaussian", "lognormal"):
        noisy = eta + extras["sigma"] * rng.standard_normal(eta.shape)
        return noisy if family == "gaussian" else np.exp(noisy)
    if family == "gamma":
        return mean * rng.standard_gamma(extras["shape"], eta.shape) / extras["shape"]
    if family == "poisson":
        return rng.poisson(mean).astype(float)
    noisy = eta + rng.logistic(size=eta.shape)
    return (noisy > 0) * 1.0 if family == "bernoulli" else SCORES[np.searchsorted(extras["cuts"], noisy)]


def _random_equations(rng, over_time):
    def some(options, most):
        return [str(each) for each in rng.choice(options, rng.integers(most + 1), replace=False)]

    mediator = str(rng.choice(["gaussian", "gaussian", "bernoulli", "poisson", "gamma"]))
    outcome = str(rng.choice(["gaussian", "gaussian", "bernoulli", "poisson", "lognormal", "gamma", "ordinal"]))
    equations = {"m": Equation(mediator, ("x", "t", *some(["z", "x:t", "log(p)"], 2)))}
    # A log link has no stable mean over a square or a long tail, and the product refuses to give one.
    is_log = outcome in ("poisson", "lognormal", "gamma")
    if is_log and mediator in ("poisson", "gamma"):
        equations["m"] = Equation("gaussian", equations["m"].terms)
    shapes = [rng.choice(["square(x)", "x_sq"]), rng.choice(["x:t", "xt"]), "x:z", "m:t", "mz"]
    shapes += ["square(m)"] * (not is_log and mediator != "bernoulli")
    terms = ["x", "t", "z", "m", str(rng.choice(["p", "log(p)", "logistic_saturation(p, lam=0.8)"])), *some(shapes, 3)]
    if rng.random() < 0.4:
        equations["k"] = Equation(str(rng.choice(["gaussian", "bernoulli"])), ("m", "x"))
        terms += ["k", *some(["m:k"], int(not is_log))]
    if over_time:
        earlier = ["lag(x)", "lag(m)", "adstock(p, decay=0.5)", *["lag(y)"] * (not is_log)]
        terms += [str(each) for each in rng.choice(earlier, 2, replace=False)]
    return equations | {"y": Equation(outcome, tuple(terms))}


def random_case(seed, draws=100):
    """z and t affect x; all reach y, directly and through m and perhaps k. Every third case runs over time."""
    rng = np.random.default_rng(seed)
    equations = _random_equations(rng, over_time=seed % 3 == 2)
    z, t = rng.normal(size=ROWS), rng.integers(0, 2, ROWS).astype(float)
    values = {"z": z, "t": t, "x": 0.4 * z + 0.3 * t + rng.normal(0, 0.8, ROWS), "p": rng.gamma(4, 0.4, ROWS) + 0.2}
    extras = {"sigma": 0.6, "shape": 4.0, "cuts": np.array([-1.0, 0.0, 1.0])}
    for name, equation in equations.items():
        sizes = [rng.choice([-1, 1]) * (0.35 if len(term) == 1 or "(y)" in term else 0.15) for term in equation.terms]
        values[name], noise = np.zeros(ROWS), rng.integers(1 << 30)
        # Each pass settles one more period of an outcome that follows its own past.
        for _ in range(PERIODS if "lag(y)" in equation.terms else 1):
            eta = sum(size * TERMS[term](values) for size, term in zip(sizes, equation.terms, strict=True))
            values[name] = draw_of(equation.family, eta - eta.mean(), extras, np.random.default_rng(noise))
    data = pd.DataFrame(values | {name: TERMS[name](values) for name in READY_MADE}).assign(
        unit=np.repeat(np.arange(UNITS), PERIODS),
        time=np.tile(np.arange(PERIODS), UNITS),
        group=rng.choice(["a", "b", "c"], ROWS),
        w=rng.uniform(50, 150, ROWS),
    )
    options = {"weights": "w"} if rng.random() < 0.3 else {}
    options |= {"panel": PANEL, "pooling": {"intercept": False, "within": False}} if seed % 3 == 2 else {}
    # A label keeps a term of few values a number, and names its draws.
    spec = "\n".join(
        f"{name} ~ " + " + ".join(f"{name}{i}*{term}" for i, term in enumerate(each.terms))
        for name, each in equations.items()
    )
    model = pathmc.model(spec, data, families={name: each.family for name, each in equations.items()}, **options)
    model.fit(random_seed=seed, draws=draws, chains=2)
    used = (data.time > 0).to_numpy() if "lag(" in spec else np.ones(ROWS, bool)
    return Case(model, data, equations, used, data.w.to_numpy() if "weights" in options else np.ones(ROWS))


def _random_value(case, name, rng):
    if case.data[name].nunique() == 2:
        return float(rng.integers(2))
    if rng.random() < 0.4:
        return Formula(f"{name} * 1.2" if rng.random() < 0.5 else f"{name} + 0.5")
    return float(case.data[name].quantile(rng.uniform(0.1, 0.9), "nearest"))


def random_question(case, rng):
    kind = rng.choice(["prediction", "contrast", "slope"])
    variable = str(rng.choice(["x", "p"] if kind == "slope" else ["x", "x", "t", "p", "m"]))
    others = [str(name) for name in rng.permutation(["x", "t", "z", "m"]) if name != variable]
    held = {others[0]: _random_value(case, others[0], rng)} if rng.random() < 0.4 else {}
    along = variable if kind == "prediction" else others[1]
    grid = {along: tuple(case.data[along].quantile([0.1, 0.9], "nearest"))} if rng.random() < 0.4 else {}
    total = bool(rng.random() < (0.5 if case.over_time else 0.25))
    over = Over(
        grid=grid,
        by="group" if rng.random() < 0.3 else None,
        among=Formula("z > -0.3") if rng.random() < 0.3 else None,
        total=total,
        in_all=bool(case.over_time and not total and rng.random() < 0.5),
    )
    if kind == "prediction":
        held |= {} if grid else {variable: _random_value(case, variable, rng)}
        return Prediction(outcome="y", set=held, over=over, intervene=True)
    if kind == "slope":
        return Slope(outcome="y", variable=variable, slope=str(rng.choice(["dydx", "dyex"])), set=held, over=over)
    values = (0.0, 1.0) if variable == "t" else (Formula(variable), _random_value(case, variable, rng))
    is_positive = case.equations["y"].family != "gaussian"
    comparison = "ratio_of_means" if is_positive and rng.random() < 0.3 else "diff"
    return Contrast(outcome="y", variable=variable, values=values, comparison=comparison, set=held, over=over)
