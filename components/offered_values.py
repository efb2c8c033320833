"""What a form can offer for a model, and where it starts."""

import numpy as np

from pathmc_core.engine.population import variable_of
from pathmc_core.engine.round_values import rounded
from pathmc_core.engine.values import Formula
from pathmc_core.model.build import Model
from pathmc_core.spec.expression import Apply, Constant, Reference

MOST_GROUPS = 60


def typical_value(model: Model, name: str) -> float | str:
    """The commonest level, or a round number near the mean."""
    variable = variable_of(model, name)
    if variable.levels:
        return variable.levels[int(np.argmin(np.abs(np.array(variable.numbers) - variable.typical)))]
    return rounded(model, name, variable.typical)


def numeric_variables(model: Model) -> list[str]:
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


def combined(left: str, operator: str, right: str) -> str:
    """A derived outcome, such as fare * passengers."""
    return str(Apply(operator, (Reference(left), Reference(right))))


def condition(name: str, operator: str, value: float | str) -> Formula:
    return Formula(str(Apply(operator, (Reference(name), Constant(value)))))
