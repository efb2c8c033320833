"""A variable as it is, lagged, logged or squared."""

from dataclasses import dataclass, replace

import numpy as np

from pathmc_core.errors import QueryError
from pathmc_core.model import ops
from pathmc_core.model.ops import Array, Key, Params, Values
from pathmc_core.model.terms.base import Factor, Setting, Wrapping, option, refusal
from pathmc_core.model.variables import rows_text
from pathmc_core.spec.inspect import factor_text
from pathmc_core.spec.nodes import Call


@dataclass(frozen=True, eq=False)
class Column(Factor):
    name: str
    lag: int = 0

    @property
    def affine(self) -> bool:
        return True

    @property
    def keys(self) -> frozenset[Key]:
        return frozenset({(self.name, self.lag)})

    def value(self, values: Values, params: Params) -> Array:
        return values[self.name, self.lag]


@dataclass(frozen=True, eq=False)
class Log(Wrapping):
    text: str

    def value(self, values: Values, params: Params) -> Array:
        inner = self.inner.value(values, params)
        # A mediator's far tail may dip below zero; whoever integrates over it knows how much weight that has.
        if not ops.symbolic(inner) and inner.ndim <= 2 and np.min(inner) <= 0:
            raise QueryError(
                f"This question takes {self.text} to zero or below, where it has no logarithm. Set values above zero."
            )
        return ops.log(inner)


class Square(Wrapping):
    def value(self, values: Values, params: Params) -> Array:
        return self.inner.value(values, params) ** 2


def make_log(call: Call, setting: Setting) -> Factor:
    inner = setting.argument(call)
    text = factor_text(call.arguments[0])
    if (impossible := setting.observed(inner, call) <= 0).any():
        where = rows_text(setting.sample.frame.index[impossible])
        fix = "Leave those rows out, or use the variable without log (hsgp() lets it curve)."
        raise refusal(call, f"{factor_text(call)} needs numbers above 0, but {text} is not in {where}. {fix}")
    return Log(inner, text)


def make_square(call: Call, setting: Setting) -> Factor:
    return Square(setting.argument(call))


def make_lag(call: Call, setting: Setting) -> Factor:
    return setting.make(call.arguments[0], replace(setting, lag=setting.lag + int(option(call, "k", 1))))
