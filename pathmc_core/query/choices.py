"""What a form can offer for a model, and where it starts."""

import numpy as np

from pathmc_core.errors import QueryError
from pathmc_core.model.build import Model
from pathmc_core.query.grids import axis_values
from pathmc_core.query.population import variable_of
from pathmc_core.query.question import Formula
from pathmc_core.spec.inspect import quote_name


def outcomes(model: Model) -> list[str]:
    """The measured variables that have an equation, the last in the causal order first."""
    return [name for name in reversed(model.dag.endogenous) if name not in model.dag.latent]


def causes(model: Model, of: list[str], *, direct: bool = False) -> list[str]:
    """The measured variables that lead to any of these outcomes; or only those in their own equations."""
    graph = model.dag.graph
    found = {parent for name in of for parent in graph.predecessors(name)} if direct else model.dag.ancestors(of)
    found -= set(of) if len(of) == 1 else set()
    return [name for name in model.dag.order if name in found and (name, 0) in model.sample.values]


def starting_values(model: Model, name: str) -> tuple[float | str, float | str]:
    """Two values inside the data to compare: the first two levels, or round numbers near the quartiles."""
    variable = variable_of(model, name)
    if variable.levels:
        return variable.levels[0], variable.levels[min(1, len(variable.levels) - 1)]
    if name in model.dag.latent:
        raise QueryError(f"'{name}' is latent, so it has no observed values. Choose a measured variable.")
    quartiles = np.quantile(model.sample.values[name, 0], [0.25, 0.75], method="nearest")
    low, high = (rounded(model, name, value) for value in quartiles)
    if low < high:
        return low, high
    spread = axis_values(model, name, 3)
    return (spread[0], spread[-1]) if len(spread) > 1 else (variable.low, variable.high)


def rounded(model: Model, name: str, value: float) -> float:
    """A value with no more digits than the variable's spread calls for, still inside the data."""
    variable = variable_of(model, name)
    return float(np.clip(round(value, 1 - int(np.floor(np.log10(variable.sd or 1)))), variable.low, variable.high))


def typical_value(model: Model, name: str) -> float | str:
    """The commonest level, or a round number near the mean."""
    variable = variable_of(model, name)
    if variable.levels:
        return variable.levels[int(np.argmin(np.abs(np.array(variable.numbers) - variable.typical)))]
    return rounded(model, name, variable.typical)


def as_it_is(name: str) -> Formula:
    return Formula(quote_name(name))


def plus(name: str, amount: float) -> Formula:
    return Formula(f"{quote_name(name)} {'-' if amount < 0 else '+'} {abs(amount):.12g}")


def plus_percent(name: str, percent: float) -> Formula:
    return Formula(f"{quote_name(name)} * {1 + percent / 100:.12g}")
