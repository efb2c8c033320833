"""A column as a PyMC variable: weighted in the likelihood, on the user's own scale, and settable to one value."""

from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pathmc_core.model import ops
from pathmc_core.model.families.base import Family, State
from pathmc_core.model.ops import Array
from pathmc_core.model.variables import Variable
from pathmc_core.stats.arrays import Floats


def stored_type(family: Family) -> str:
    is_whole = all(float(score).is_integer() for score in family.listed_values)
    return "int64" if family.discrete and is_whole else "float64"


def random_column(pm: Any, name: str, family: Family, state: State, weights: Floats | None) -> Array:
    """Weights multiply the log density and leave the draws alone. A rating is its score."""
    if weights is None and not family.is_rating:
        return family.random_variable(pm, name, state)
    roles = list(state)
    scores = np.array(family.listed_values, stored_type(family)) if family.is_rating else None

    def dist(*values: Array) -> Array:
        drawn = family.random_variable(_Unregistered(pm), name, dict(zip(roles, values[:-1], strict=True)))
        return drawn if scores is None else ops.look_up(scores, drawn)

    def logp(y: Array, *values: Array) -> Array:
        if scores is None:
            found = pm.logp(dist(*values, None), y)
        else:
            found = family.logp(y, dict(zip(roles, values, strict=True)))
            found = pm.math.where(pm.math.eq(y[..., None], scores).any(axis=-1), found, -np.inf)
        return found if weights is None else weights * found

    return pm.CustomDist(name, *state.values(), dist=dist, logp=logp, dtype=stored_type(family))


@dataclass(frozen=True)
class _Unregistered:
    """Stands in for PyMC, and gives each distribution without adding it to the model."""

    pm: Any

    def __getattr__(self, distribution: str) -> Any:
        def make(_: str, *arguments: Any, **options: Any) -> Array:
            options.pop("compute_p", None)
            return getattr(self.pm, distribution).dist(*arguments, **options)

        return make


def accept_one_value(column: Array, variable: Variable | None, rows: int) -> None:
    """pm.do has a variable's type convert what it is set to, so this one's type learns to fill a column."""
    plain = column.type
    column.type = copy(column.type)
    column.type.filter_variable = partial(_filled, plain, variable, rows)


def _filled(plain: Any, variable: Variable | None, rows: int, value: Any, allow_convert: bool = True) -> Array:
    if not ops.symbolic(value):
        value = np.broadcast_to(value, rows) if np.ndim(value) == 0 else np.asarray(value)
        value = variable.encode(value) if variable and value.dtype.kind in "OU" else value
        if np.array_equal(converted := value.astype(plain.dtype), value):
            value = converted
    return plain.filter_variable(value, allow_convert)
