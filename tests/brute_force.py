"""A random question's answer at one posterior draw, by simulating every equation many times in plain NumPy."""

from itertools import product

import numpy as np

from pathmc_core.engine.values import Formula
from pathmc_core.questions.contrast import Contrast
from pathmc_core.questions.slope import Slope
from tests.random_questions import PERIODS, ROWS, TERMS, adstock, draw_of, lagged, mean_of

# A wide nudge, since simulated events and counts do not answer to a tiny one.
NUDGE = 0.05
READS = {"x_sq": "x", "xt": "xt", "mz": "mz", "log(p)": "p", "square(x)": "x", "square(m)": "m"}


def _parameters(case, name, draw):
    fit, equation = case.model.subject.fit, case.equations[name]
    own = {role: float(fit.params[each][draw, 0]) for role, each in fit.model.nodes[name].extras.items()}
    if equation.family == "ordinal":
        cuts = np.cumsum([0.0, own["gap1"], own["gap2"]])
        own["cuts"] = cuts - cuts[fit.model.nodes[name].family.anchor]
    sizes = [case.model.parameter(f"{name}{i}").draws()[draw] for i in range(len(equation.terms))]
    assert fit.params[f"beta_{name}"].shape[1] == 1 + len(sizes), "The model has added terms of its own."
    return fit.params[f"beta_{name}"][draw, 0], sizes, own


def _reads(term):
    return "p" if "(p" in term else READS.get(term, term.removeprefix("lag(").rstrip(")").replace(":", ""))


def simulated_means(case, parameters, setting, carry, simulations):
    """The outcome's mean in each simulation and row. With `carry`, earlier values are the simulated ones."""
    seen = {name: case.data[name].to_numpy() for name in ("x", "t", "z", "p", *case.equations)}
    values = seen | {name: np.where(case.used, value, seen[name]) for name, value in setting.items()}
    moved = set(setting)

    def column(term):
        if carry or not term.startswith(("lag", "adstock")):
            return TERMS[term](values)
        return TERMS[term](seen) if term.startswith("lag") else values["p"] + 0.5 * lagged(adstock(seen["p"], 0.5))

    for position, (name, equation) in enumerate(case.equations.items()):
        read = "".join(_reads(term) for term in equation.terms if carry or not term.startswith("lag"))
        if name in setting or (name != "y" and moved.isdisjoint(read)):
            continue
        moved.add(name)
        intercept, sizes, extras = parameters[name]
        for _ in range(PERIODS if carry and "lag(y)" in equation.terms else 1):
            eta = intercept + sum(size * column(term) for size, term in zip(sizes, equation.terms, strict=True))
            eta = np.broadcast_to(eta, (simulations, ROWS))
            drawn = draw_of(equation.family, eta, extras, np.random.default_rng(position))
            values[name] = np.where(case.used, drawn, seen[name])
    return mean_of(equation.family, eta, extras)


def brute_force(case, question, draw, simulations=400):
    """Each cell's number, and its Monte Carlo error."""
    data, over = case.data, question.over
    parameters = {name: _parameters(case, name, draw) for name in case.equations}

    def stored(value):
        return data.eval(value.text).to_numpy() if isinstance(value, Formula) else np.full(ROWS, value)

    weights = case.weights * case.used * (stored(over.among) if over.among else 1)
    groups = [data[over.by] == level for level in sorted(set(data[over.by]))] if over.by else [True]
    weights = np.column_stack([weights * group for group in groups])
    weights = weights if over.total else weights / weights.sum(axis=0)

    def averages(setting):
        return simulated_means(case, parameters, setting, over.total or over.in_all, simulations) @ weights

    cells = []
    for point in product(*over.grid.values()):
        held = {name: stored(v) for name, v in (question.set | dict(zip(over.grid, point, strict=True))).items()}
        if isinstance(question, Slope):
            at = data[question.variable].to_numpy()
            step = NUDGE * (at if question.slope == "dyex" else 1)
            low, high = (averages(held | {question.variable: at + side * step}) for side in (-1, 1))
            cells.append((high - low) / (2 * NUDGE))
        elif isinstance(question, Contrast):
            low, high = (averages(held | {question.variable: stored(value)}) for value in question.values)
            ratio = high.mean(axis=0) / low.mean(axis=0)
            cells.append(
                high - low if question.comparison == "diff" else ratio + (high - ratio * low) / low.mean(axis=0)
            )
        else:
            cells.append(averages(held))
    found = np.hstack(cells)
    return found.mean(axis=0), found.std(axis=0) / np.sqrt(simulations)
