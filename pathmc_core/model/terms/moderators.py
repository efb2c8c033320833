"""A variable as centred columns for `moderation`: a line or levels, waves for an effect, and bends for a baseline."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy import linalg

from pathmc_core.model import ops
from pathmc_core.model.ops import Array, Params, Values
from pathmc_core.model.sample import Sample
from pathmc_core.model.terms.base import Basis, Factor, Setting, Wrapping, refusal
from pathmc_core.model.terms.category import Category, categorise
from pathmc_core.spec import nodes
from pathmc_core.spec.inspect import factor_text
from pathmc_core.stats.arrays import Floats

# A number's rank is drawn with this many smooth steps.
RANK_STEPS = 10


@dataclass(frozen=True, eq=False)
class Shape(Wrapping, Basis):
    """Functions of a number, centred on the fitted rows and then mixed by a matrix."""

    text: str
    mixing: Floats
    centre: Floats | float = field(default=0.0, kw_only=True)

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(f"{self.text} {i}" for i in range(1, self.mixing.shape[1] + 1))

    @abstractmethod
    def features(self, x: Array) -> Array:
        """`x` has a last axis of length 1."""

    def value(self, values: Values, params: Params) -> Array:
        return (self.features(self.inner.value(values, params)[..., None]) - self.centre) @ self.mixing

    def centred_on(self, x: Floats, sample: Sample) -> Self:
        return replace(self, centre=np.average(self.features(x[:, None]), axis=0, weights=sample.weights))


class Line(Shape):
    def features(self, x: Array) -> Array:
        return x


@dataclass(frozen=True, eq=False)
class Bends(Shape):
    """Rounded hinges less their straight line, which follow a curve such as a square out into the tails."""

    knots: Floats
    widths: Floats

    def features(self, x: Array) -> Array:
        return ops.join([x, ops.softplus((x - self.knots) / self.widths)])


@dataclass(frozen=True, eq=False)
class Waves(Shape):
    """Cosines of a number's rank. They spend their detail where the rows are, and level off beyond them."""

    knots: Floats
    widths: Floats
    # Of the summed steps, at the least and the greatest fitted value.
    ends: tuple[float, float]

    def features(self, x: Array) -> Array:
        rank = (_steps(x, self.knots, self.widths) - self.ends[0]) / (self.ends[1] - self.ends[0])
        return ops.sin(rank * (np.pi * np.arange(1, len(self.mixing) + 1)) + np.pi / 2)


def _steps(x: Array, knots: Floats, widths: Floats) -> Array:
    return ops.tanh((x - knots) / widths).sum(axis=-1, keepdims=True)


def _knots(distinct: Floats, count: int) -> tuple[Floats, Floats]:
    """Evenly spaced in rank, each with the distance to the nearer edge of its stretch.

    Ranks are among the distinct values: one that many rows share, such as no income, would draw every knot to itself.
    """
    edges = np.quantile(distinct, np.linspace(0.01, 0.99, 2 * count + 1))
    return edges[1::2], np.diff(edges).reshape(-1, 2).min(axis=1)


def straight(node: nodes.Factor, call: nodes.Call, setting: Setting) -> Line | Category:
    """The variable's line, or its levels, with a variance of 1."""
    inner = setting.make(node, setting)
    text = factor_text(node)
    variable = setting.sample.variables.get(node.name) if isinstance(node, nodes.Name) else None
    if variable and variable.is_category and not isinstance(inner, Category):
        inner = categorise(inner, text, nodes.Call("C", (node,), span=node.span), setting)
    if isinstance(inner, Category):
        return _levels(inner, setting.observed(inner.inner, call), setting.sample.weights)
    if isinstance(inner, Basis):
        raise refusal(call, f"moderation() takes plain variables, not {text}. For curves, write smooth=true.")
    x = setting.observed(inner, call)
    if np.ptp(x) == 0:
        raise refusal(call, f"'{text}' is the same in every row used, so no effect can vary with it. Remove it.")
    return Line(inner, f"{text} line", np.array([[1 / x.std()]])).centred_on(x, setting.sample)


def _levels(category: Category, observed: Floats, weights: Floats | None) -> Category:
    """Every level has the same prior, so the choice of a reference level makes no difference."""
    shares = np.bincount(np.searchsorted(category.numbers, observed), weights) / len(observed)
    coding = linalg.helmert(len(shares)).T
    coding -= shares @ coding
    labels = tuple(f"{category.text} contrast {i}" for i in range(1, len(shares)))
    return replace(category, coding=coding / np.sqrt(shares @ (coding**2).sum(axis=1)), column_labels=labels)


def waves(inner: Factor, text: str, count: int, decay: float, sample: Sample) -> list[Basis]:
    """Each faster wave is smaller, by its number to the power `decay`. None for a number with two values."""
    x = inner.value(sample.values, {})
    if len(distinct := np.unique(x)) < 3:
        return []
    knots, reaches = _knots(distinct, RANK_STEPS)
    low, high = _steps(distinct[[0, -1], None], knots, 2 * reaches)[:, 0]
    sizes = np.sqrt(2) * np.arange(1.0, min(count, len(distinct) - 1) + 1) ** -decay
    return [Waves(inner, f"{text} wave", np.diag(sizes), knots, 2 * reaches, (low, high)).centred_on(x, sample)]


def bends(inner: Factor, text: str, count: int, sample: Sample) -> list[Basis]:
    """Uncorrelated with the line and with each other; the tighter, the smaller. None for a number with two values."""
    x = inner.value(sample.values, {})
    if (count := min(count, len(distinct := np.unique(x)) - 2)) < 1:
        return []
    knots, reaches = _knots(distinct, count)
    made = Bends(inner, f"{text} bend", np.eye(count + 1), knots, reaches / 2).centred_on(x, sample)
    covariance = np.cov(made.features(x[:, None]).T)
    apart = np.vstack([-covariance[0, 1:] / covariance[0, 0], np.eye(count)]) / np.sqrt(np.diag(covariance)[1:])
    variances, directions = np.linalg.eigh(apart.T @ covariance @ apart)
    if not len(kept := np.flatnonzero(variances > 1e-10)[::-1]):
        return []
    # An eigenvector's sign is arbitrary, and saved draws must mean the same on every machine.
    directions = directions * np.sign(np.exp(np.arange(count)) @ directions)
    return [
        replace(made, mixing=apart @ directions[:, kept] / np.sqrt(variances[kept]) / (1 + np.arange(len(kept)) / 2))
    ]
