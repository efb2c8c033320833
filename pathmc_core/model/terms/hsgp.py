"""A smooth curve: a Gaussian process, approximated by sine waves on an interval that is frozen at fit time."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pathmc_core.errors import QueryError
from pathmc_core.model import ops
from pathmc_core.model.ops import Array, Lift, Params, Values
from pathmc_core.model.priors import Parameter, prior
from pathmc_core.model.terms.base import Basis, Factor, Setting, Wrapping, option, refusal
from pathmc_core.spec.inspect import factor_text
from pathmc_core.spec.nodes import Call
from pathmc_core.stats.arrays import Floats

DEFAULT_WAVES = 30
DEFAULT_MARGIN = 1.5
# The share of the range below which the middle half of the rows counts as squeezed.
SQUEEZED = 0.08

# The log spectral density of each kernel with unit length and variance, at a squared frequency.
SPECTRA: dict[str, Callable[[Array], Array]] = {
    "Matern52": lambda squared: math.log(16 / 3 * 5**2.5) - 3 * ops.log(5 + squared),
    "Matern32": lambda squared: math.log(4 * 3**1.5) - 2 * ops.log(3 + squared),
    "ExpQuad": lambda squared: 0.5 * math.log(2 * math.pi) - squared / 2,
}


@dataclass(frozen=True)
class Axis:
    """What the waves lie along: the variable, or with a `knee`, a scale that turns logarithmic that far out."""

    origin: float = 0.0
    knee: float | None = None

    def place(self, values: Array) -> Array:
        return values if self.knee is None else ops.arcsinh((values - self.origin) / self.knee)

    def value_at(self, place: float) -> float:
        return place if self.knee is None else self.origin + self.knee * math.sinh(place)


@dataclass(frozen=True, eq=False)
class Smooth(Wrapping, Basis):
    """The waves, then a straight line, which lets the waves die down where the data need no bend."""

    shrunk = True

    text: str
    axis: Axis
    low: float
    high: float
    waves: int
    kernel: str
    amplitude: Parameter
    length: Parameter
    # The prior sd of the line's rise over the whole interval.
    rise: float

    @property
    def labels(self) -> tuple[str, ...]:
        return (*(f"wave {i}" for i in range(1, self.waves + 1)), "line")

    @property
    def _frequencies(self) -> Floats:
        return np.pi * np.arange(1, self.waves + 1) / (self.high - self.low)

    @property
    def scale_parameters(self) -> tuple[Parameter, ...]:
        return self.amplitude, self.length

    def value(self, values: Values, params: Params) -> Array:
        inner = self.axis.place(self.inner.value(values, params))
        # A mediator's noise reaches past the interval with tiny weights; a value that was asked for may not.
        if not ops.symbolic(inner) and inner.ndim == 1 and (inner.min() < self.low or inner.max() > self.high):
            low, high = self.axis.value_at(self.low), self.axis.value_at(self.high)
            raise QueryError(
                f"The curve in {self.text} only exists from {low:.4g} to {high:.4g}, and this question goes "
                "outside that. Ask about values nearer the data, or widen the curve's margin with c=."
            )
        along = inner.clip(self.low, self.high)[..., None] - self.low
        return ops.join([ops.sin(along * self._frequencies), along / (self.high - self.low) - 0.5])

    def scales(self, params: Params, lift: Lift) -> Array:
        length = params[self.length.name]
        frequencies = lift(self._frequencies)
        log_variance = SPECTRA[self.kernel]((length * frequencies) ** 2) + ops.log(length * frequencies[0] * 2 / np.pi)
        # The floor keeps the fastest waves' scales from underflowing to zero.
        waves = params[self.amplitude.name] * (ops.exp(log_variance / 2) + 1e-9)
        return ops.join([waves, 0 * length + lift(np.array([self.rise]))])


def make_smooth(call: Call, setting: Setting) -> Factor:
    inner = setting.argument(call)
    text = factor_text(call.arguments[0])
    observed = setting.observed(inner, call)
    axis = Axis() if option(call, "m") or option(call, "c") else _axis_for(observed)
    observed = axis.place(observed)
    centre = (observed.max() + observed.min()) / 2
    half = np.ptp(observed) / 2
    if len(np.unique(observed[:10_000])) < 3 and len(np.unique(observed)) < 3:
        raise refusal(call, f"{text} has too few different values for a curve. Use it without hsgp().")
    reach = half * option(call, "c", DEFAULT_MARGIN)
    suffix = f"{setting.owner}_{setting.term}"
    height = prior("halfnormal", sigma=1.5 * setting.scale.spread)
    width = prior("lognormal", mu=math.log(0.5 * half), sigma=0.75)
    return Smooth(
        inner,
        text,
        axis,
        float(centre - reach),
        float(centre + reach),
        int(option(call, "m", DEFAULT_WAVES)),
        option(call, "cov", "Matern52"),
        setting.register.add(Parameter(f"amplitude_{suffix}", height, f"how far the curve in {text} swings")),
        setting.register.add(Parameter(f"length_{suffix}", width, f"over what distance the curve in {text} bends")),
        6 * setting.scale.spread * reach / half,
    )


def _axis_for(observed: Floats) -> Axis:
    """Evenly spaced waves cannot follow a variable whose bulk is squeezed into a corner by a long tail."""
    lower, middle, upper = np.quantile(observed, [0.25, 0.5, 0.75])
    if not 0 < upper - lower < SQUEEZED * np.ptp(observed):
        return Axis()
    if observed.min() >= 0 and lower < upper / 2:
        return Axis(0.0, float(np.quantile(observed[observed > 0], 0.05)))
    return Axis(float(middle), float(upper - lower))
