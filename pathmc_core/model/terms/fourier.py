"""A smooth pattern that repeats, such as a season."""

from dataclasses import dataclass

import numpy as np

from pathmc_core.model import ops
from pathmc_core.model.ops import Array, Params, Values
from pathmc_core.model.terms.base import Basis, Factor, Setting, Wrapping, option, refusal
from pathmc_core.spec.nodes import Call


@dataclass(frozen=True, eq=False)
class Fourier(Wrapping, Basis):
    waves: int
    period: float

    @property
    def _count(self) -> int:
        # With two points to a wave its sine is always zero, so that column is left out.
        return 2 * self.waves - (2 * self.waves == self.period)

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(f"{('cos', 'sin')[i % 2]} {i // 2 + 1}" for i in range(self._count))

    def value(self, values: Values, params: Params) -> Array:
        column = np.arange(self._count)
        frequency = 2 * np.pi * (column // 2 + 1) / self.period
        phase = np.pi / 2 * (column % 2 == 0)
        return ops.sin(self.inner.value(values, params)[..., None] * frequency + phase)


def make_fourier(call: Call, setting: Setting) -> Factor:
    if (period := option(call, "period")) is None:
        raise refusal(call, "fourier() needs the length of one cycle, as in fourier(month, n=2, period=12).")
    return Fourier(setting.argument(call), int(option(call, "n", 2)), float(period))
