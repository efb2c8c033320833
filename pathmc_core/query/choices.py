"""What a form can offer for a model, and where it starts."""

from collections.abc import Callable
from functools import wraps
from weakref import WeakKeyDictionary

import numpy as np

from pathmc_core.errors import QueryError
from pathmc_core.model.build import Model
from pathmc_core.query.grids import axis_values
from pathmc_core.query.population import variable_of
from pathmc_core.query.question import Formula
from pathmc_core.spec.expression import Apply, Constant, Reference
from pathmc_core.spec.inspect import quote_name

MOST_GROUPS = 60
CURVE_POINTS = 40


def _once_per_model[T](find: Callable[[Model, str], T]) -> Callable[[Model, str], T]:
    """A form asks again on every run, and these read a whole column."""
    kept: WeakKeyDictionary[Model, dict[str, T]] = WeakKeyDictionary()

    @wraps(find)
    def remembered(model: Model, name: str) -> T:
        found = kept.setdefault(model, {})
        return found[name] if name in found else found.setdefault(name, find(model, name))

    return remembered


def outcomes(model: Model) -> list[str]:
    """The measured variables that have an equation, the last in the causal order first."""
    return [name for name in reversed(model.dag.endogenous) if name not in model.dag.latent]


def causes(model: Model, of: list[str], *, direct: bool = False) -> list[str]:
    """The measured variables that lead to any of these outcomes; or only those in their own equations."""
    parents = [parent for name in of for parent in model.dag.parents(name)]
    upstream = set() if direct else model.dag.ancestors(parents)
    found = dict.fromkeys([*parents, *(name for name in model.dag.order if name in upstream)])
    return [name for name in found if (name, 0) in model.sample.values]


@_once_per_model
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
    spread = few_values(model, name)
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


def parts_of(model: Model, outcome: str) -> dict[str, str]:
    """What can be asked of an outcome beside its mean, each with its words."""
    family = model.outcomes[outcome].family if outcome in model.outcomes else None
    return {part: words.format(outcome) for part, words in family.parts().items()} if family else {}


def numbers(model: Model) -> list[str]:
    """The measured variables that arithmetic can use."""
    variables = model.sample.variables
    return [name for name in model.dag.order if (name, 0) in model.sample.values and variables[name].kind == "number"]


def own_effect_units(model: Model) -> tuple[float | str, ...]:
    """The units, if each has an effect of its own."""
    return model.sample.variables[model.unit].levels if model.unit in model.sample.variables else ()


def groupings(model: Model) -> list[str]:
    """Columns to split the rows by: the model's own first, and none with too many categories to draw."""
    source = model.sample.source
    own = [name for name in model.dag.exogenous if name in source.columns]

    def suits(name: str) -> bool:
        dtype = source[name].dtype
        return len(dtype.categories) <= MOST_GROUPS if dtype == "category" else dtype.kind in "iufb"

    return [name for name in dict.fromkeys([*own, *source.columns]) if suits(name)]


def span(model: Model, name: str, low: float, high: float) -> tuple[float, ...]:
    """Round steps between two values, and the ends of the data where they fall between them."""
    if not low < high:
        raise QueryError(f"The range of {name} must run from a smaller number to a larger one.")
    variable = variable_of(model, name)
    ends = [end for end in (variable.low, variable.high) if low < end < high]
    digits = -int(np.floor(np.log10(high / CURVE_POINTS - low / CURVE_POINTS)))
    steps = (round(value, digits) for value in np.linspace(low, high, CURVE_POINTS)[1:-1].tolist())
    return tuple(sorted({float(low), float(high), *ends, *steps}))


@_once_per_model
def few_values(model: Model, name: str) -> tuple[float | str, ...]:
    """For colours and panels: a variable's levels, or a low, a middle and a high value."""
    return axis_values(model, name, 3)


@_once_per_model
def curve_values(model: Model, name: str) -> tuple[float | str, ...]:
    """A variable's levels, its few values, or round steps over its range."""
    values, variable = axis_values(model, name, CURVE_POINTS), variable_of(model, name)
    return values if variable.levels or len(values) < CURVE_POINTS else span(model, name, variable.low, variable.high)


def combined(left: str, operator: str, right: str) -> str:
    """A derived outcome, such as fare * passengers."""
    return str(Apply(operator, (Reference(left), Reference(right))))


def condition(name: str, operator: str, value: float | str) -> Formula:
    return Formula(str(Apply(operator, (Reference(name), Constant(value)))))
