"""Bends one coordinate of a proposal to the shape that the posterior has along it, as a dispersion's is often skewed.

The bend is a quantile map: each normal quantile goes to the same quantile of the posterior, measured along one line.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from pathmc_core.stats.arrays import Floats

# In standard deviations of the unbent proposal: where the posterior is measured, and where the bend is tabulated.
PROBES = 2 * np.sinh(np.linspace(-2.8, 2.8, 57))
KNOTS = np.linspace(-4.5, 4.5, 37)


@dataclass(frozen=True)
class Skew:
    entry: int
    centre: float
    sd: float
    # What each knot is moved to.
    bent: Floats

    @classmethod
    def measured(cls, entry: int, centre: float, sd: float, log_densities: Floats) -> "Skew":
        """From the posterior's log density at the probes. The bend keeps the peak where the proposal has it."""
        fine = np.linspace(PROBES[0], PROBES[-1], 2001)
        heights = np.interp(fine, PROBES, np.maximum(log_densities - log_densities.max(), -100))
        shares = np.cumsum(np.exp(heights))
        bent = np.interp(special.ndtr(KNOTS), shares / shares[-1], fine) - fine[heights.argmax()]
        # Never much narrower than the normal, in case the line measured misses a curved ridge.
        steps = np.maximum(np.diff(bent), 0.4 * np.diff(KNOTS))
        walked = np.append(0, np.cumsum(steps))
        middle = len(KNOTS) // 2
        return cls(entry, centre, sd, walked - walked[middle] + bent[middle])

    def bend(self, positions: Floats) -> Floats:
        """Changes the positions in place, and returns the log of how much each was stretched."""
        at = (positions[:, self.entry] - self.centre) / self.sd
        piece = np.clip(np.searchsorted(KNOTS, at) - 1, 0, len(KNOTS) - 2)
        slopes = (np.diff(self.bent) / np.diff(KNOTS))[piece]
        positions[:, self.entry] = self.centre + self.sd * (self.bent[piece] + slopes * (at - KNOTS[piece]))
        return np.log(slopes)
