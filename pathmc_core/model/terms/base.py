"""Factors, and the terms that multiply them. One definition serves fits, queries, simulations and PyMC."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product
from math import prod
from typing import Any, ClassVar, Literal

import numpy as np

from pathmc_core.errors import Problem, SpecError
from pathmc_core.model import ops
from pathmc_core.model.families.base import Scale
from pathmc_core.model.ops import Array, Key, Lift, Params, Values
from pathmc_core.model.parameters import Register
from pathmc_core.model.priors import Parameter
from pathmc_core.model.sample import Sample
from pathmc_core.spec import nodes
from pathmc_core.spec.inspect import factor_text
from pathmc_core.stats.arrays import Floats

type Added = Literal["unit_averages", "period_averages", "period_levels", "first_outcome"]


class Factor(ABC):
    """A function of variables: one column, or with `Basis` several."""

    # Whether it is a straight line in what it reads, so that its mean is its value at the mean.
    @property
    def affine(self) -> bool:
        return False

    @property
    def inputs(self) -> tuple[Factor, ...]:
        return ()

    @property
    def keys(self) -> frozenset[Key]:
        return frozenset().union(*(factor.keys for factor in self.inputs))

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """The estimated numbers that its value depends on."""
        return tuple(parameter for factor in self.inputs for parameter in factor.parameters)

    @abstractmethod
    def value(self, values: Values, params: Params) -> Array: ...


@dataclass(frozen=True, eq=False)
class Wrapping(Factor):
    """A factor that is a function of one other."""

    inner: Factor

    @property
    def inputs(self) -> tuple[Factor, ...]:
        return (self.inner,)


class Basis(Factor):
    """A factor with several columns, on a last axis."""

    # Whether its coefficients share an estimated scale, given by `scales`.
    shrunk: ClassVar[bool] = False

    @property
    @abstractmethod
    def labels(self) -> tuple[str, ...]: ...

    @property
    def scale_parameters(self) -> tuple[Parameter, ...]:
        return ()

    def scales(self, params: Params, lift: Lift) -> Array:
        """The prior standard deviation of each column's coefficient, where `shrunk`."""
        return lift(np.ones(len(self.labels)))


@dataclass(frozen=True, eq=False)
class Term:
    text: str
    factors: tuple[Factor, ...] = ()
    label: str | None = None
    fixed: float | None = None
    # Whether it only tells groups of rows apart, as the intercept and categories do.
    indicator: bool = False
    # What it stands for if the model added it, so that it is no path of the user's.
    added: Added | None = None
    # The function of the language that it starts with, such as "log" or "exposure".
    function: str | None = None

    @cached_property
    def bases(self) -> tuple[Basis, ...]:
        return tuple(factor for factor in self.factors if isinstance(factor, Basis))

    @cached_property
    def keys(self) -> frozenset[Key]:
        return frozenset().union(*(factor.keys for factor in self.factors))

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        return tuple(parameter for factor in self.factors for parameter in factor.parameters)

    @property
    def column(self) -> str | None:
        """The variable's name, if the term is one variable as it is."""
        lone = len(self.factors) == len(self.keys) == 1 and not self.factors[0].inputs
        return next(iter(self.keys))[0] if lone else None

    @cached_property
    def width(self) -> int:
        return prod(len(basis.labels) for basis in self.bases)

    @cached_property
    def shrunk(self) -> bool:
        return any(basis.shrunk for basis in self.bases)

    @cached_property
    def names(self) -> tuple[str, ...]:
        combinations = product(*(basis.labels for basis in self.bases))
        return tuple(f"{self.text}[{', '.join(labels)}]" if labels else self.text for labels in combinations)

    def _singles(self, values: Values, params: Params) -> list[Array]:
        return [factor.value(values, params) for factor in self.factors if not isinstance(factor, Basis)]

    def columns(self, values: Values, params: Params) -> Array:
        """(..., rows, width); the intercept's broadcasts to any number of rows."""
        parts = [single[..., None] for single in self._singles(values, params)]
        parts += [reduce(_outer, (basis.value(values, params) for basis in self.bases))] if self.bases else []
        return reduce(lambda a, b: a * b, parts) if parts else np.ones((1, 1))

    def contribution(self, values: Values, params: Params, coefficients: Array) -> Array:
        """Its share of the linear predictor, as (..., draws, rows)."""
        if self.bases:
            columns = reduce(_outer, (basis.value(values, params) for basis in self.bases))
            coefficients = ops.combine(columns, coefficients)
        return reduce(lambda a, b: a * b, self._singles(values, params), coefficients)

    def scales(self, params: Params, lift: Lift) -> Array:
        """The prior standard deviation of each coefficient of a shrunk term."""
        positions = np.indices([len(basis.labels) for basis in self.bases]).reshape(len(self.bases), -1)
        scales = (basis.scales(params, lift)[..., lift(at)] for basis, at in zip(self.bases, positions, strict=True))
        return reduce(lambda a, b: a * b, scales)


def _outer(left: Array, right: Array) -> Array:
    both = left[..., :, None] * right[..., None, :]
    return both.reshape((*(both.shape[axis] for axis in range(both.ndim - 2)), -1))


@dataclass(frozen=True)
class Setting:
    """What a function of the language may consult while it makes its factor."""

    sample: Sample
    register: Register
    # The predictor's name in parameter names ("y", "gate_y"), its scale, and the text of the term being made.
    owner: str
    scale: Scale
    term: str
    make: Callable[[nodes.Factor, Setting], Factor]
    lag: int = 0
    # Whether a category leaves out a level, because the rest of the equation already stands for it.
    contrasts: bool = True

    def argument(self, call: nodes.Call) -> Factor:
        """The call's first argument, which must be a number."""
        inner = self.make(call.arguments[0], self)
        if isinstance(inner, Basis):
            raise refusal(call, f"{factor_text(call)} needs numbers, but {factor_text(call.arguments[0])} is not.")
        return inner

    def observed(self, inner: Factor, call: nodes.Call) -> Floats:
        """A factor's values in the fitted rows, for freezing a basis."""
        if inner.parameters or not inner.keys <= self.sample.values.keys():
            raise refusal(call, f"{call.function}() needs a measured variable, not a latent or estimated one.")
        return inner.value(self.sample.values, {})

    def typical(self, inner: Factor | Term) -> Floats:
        """A factor's values, or a term's columns, with its parameters at typical values; ±1 for a latent."""
        if not inner.keys <= self.sample.values.keys():
            return np.array([-1.0, 1.0])
        evaluate = inner.columns if isinstance(inner, Term) else inner.value
        return evaluate(self.sample.values, self.register.typical() if inner.parameters else {})


def option(call: nodes.Call, name: str, default: Any = None) -> Any:
    return dict(call.options).get(name, default)


def refusal(node: nodes.Factor | nodes.Term, message: str) -> SpecError:
    return SpecError([Problem(message, node.span)])
