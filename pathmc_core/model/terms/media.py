"""Carry-over and diminishing returns, whose parameters are estimated with the rest."""

import math
from dataclasses import dataclass, replace

import numpy as np

from pathmc_core.model import ops
from pathmc_core.model.ops import HISTORY, Array, Key, Params, Values
from pathmc_core.model.priors import Parameter, prior
from pathmc_core.model.terms.base import Factor, Setting, Wrapping, option, refusal
from pathmc_core.model.terms.column import Column, Square
from pathmc_core.spec.inspect import variables
from pathmc_core.spec.nodes import Call


@dataclass(frozen=True, eq=False)
class Tuned(Wrapping):
    """A transform with one number that is fixed or estimated."""

    knob: Parameter | float

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return (*self.inner.parameters, *([self.knob] if isinstance(self.knob, Parameter) else []))

    def _knob(self, params: Params) -> Array:
        return params[self.knob.name] if isinstance(self.knob, Parameter) else self.knob


class Saturation(Tuned):
    def value(self, values: Values, params: Params) -> Array:
        return ops.tanh(self.inner.value(values, params) * (self._knob(params) / 2))


@dataclass(frozen=True, eq=False)
class Adstock(Tuned):
    """This period's value, plus `decay` times the last, plus `decay` squared times the one before, and so on."""

    source: Key
    # How many earlier periods count.
    depth: int

    @property
    def affine(self) -> bool:
        return self.inner.affine

    @property
    def keys(self) -> frozenset[Key]:
        return frozenset({self.source, (self.source[0], HISTORY)})

    def value(self, values: Values, params: Params) -> Array:
        name, lag = self.source
        history = values[name, HISTORY][..., lag : lag + self.depth]
        inner_params = {parameter.name: params[parameter.name][..., None] for parameter in self.inner.parameters}
        past = self.inner.value({self.source: history}, inner_params)
        return self.inner.value(values, params) + ops.combine(past, self._knob(params) ** np.arange(1, self.depth + 1))


def _knob(call: Call, name: str, default: Parameter, setting: Setting) -> Parameter | float:
    given = option(call, name)
    if isinstance(given, float):
        return given
    return setting.register.add(replace(default, name=given, label=given) if given else default)


def make_adstock(call: Call, setting: Setting) -> Factor:
    inner = base = setting.argument(call)
    while isinstance(base, Saturation | Square):
        base = base.inner
    if not isinstance(base, Column) or (base.name, HISTORY) not in setting.sample.values:
        raise refusal(call, "adstock() takes a measured variable, or its logistic_saturation() or square().")
    meaning = f"share of {base.name}'s effect that is left a period later"
    default = Parameter(f"decay_{setting.owner}_{base.name}", prior("beta", alpha=1.5, beta=2), meaning, "unit")
    available = setting.sample.values[base.name, HISTORY].shape[1] - base.lag
    depth = max(0, min(available, int(option(call, "l_max", available + 1)) - 1))
    return Adstock(inner, _knob(call, "decay", default, setting), (base.name, base.lag), depth)


def make_saturation(call: Call, setting: Setting) -> Factor:
    inner = setting.argument(call)
    name = variables(call)[0][0]
    size = float(np.abs(setting.typical(inner)).mean()) or 1.0
    speed = prior("lognormal", mu=-math.log(size), sigma=1)
    default = Parameter(f"lam_{setting.owner}_{name}", speed, f"how soon {name}'s effect levels off")
    return Saturation(inner, _knob(call, "lam", default, setting))
