"""What a design finds: the effect, the results of its own tests, and the numbers behind its figure."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from pathmc_core.model.notice import Note, Notice
from pathmc_core.stats.arrays import Floats
from pathmc_core.stats.estimate import Estimate, Estimates

type Design = Literal["comparable", "within", "did", "synthetic", "series", "two_groups", "cutoff", "instrument"]
# Whose effect it is: that of all rows, the treated, those with a counterpart, those at a cut-off, or those nudged.
type Whose = Literal["all", "treated", "comparable", "cutoff", "moved"]
type TestKind = Literal[
    "overlap",
    "explained",
    "balance",
    "unchanging",
    "lone_cluster",
    "no_comparison",
    "lead",
    "pre_trend",
    "on_and_off",
    "fit_before",
    "placebo_dates",
    "heaping",
    "covariate_jump",
    "first_stage",
    "overidentified",
]
type PlotKind = Literal["overlap", "balance", "curve", "events", "course", "cutoff", "instrument"]


# The step over which a slope is taken, in standard deviations of the amount.
STEP = 1e-4


@dataclass(frozen=True)
class Test:
    """`value` is a p-value, a share or an F, as the kind says; None where the data allow no test."""

    kind: TestKind
    value: float | None = None
    # The columns that it is about.
    names: tuple[str, ...] = ()
    # For overlap: rules that describe most of the rows with no counterpart.
    who: tuple[Note, ...] = ()


@dataclass(frozen=True, eq=False)
class Plot:
    kind: PlotKind
    # The columns series, x and y; and lower and upper where there is an interval.
    points: pd.DataFrame
    # Where on the x axis the treatment begins.
    start: Any = None


@dataclass(frozen=True, eq=False)
class Response:
    """How the mean outcome depends on the treatment."""

    coefficients: Estimates
    # From a stored value of the treatment, for all rows or for each, to the weights of the coefficients.
    loadings: Callable[[Floats], Floats]
    # Whether those give the mean outcome itself, and not only its changes.
    has_level: bool = False

    @classmethod
    def line(cls, slope: Estimate, weights: Floats) -> "Response":
        return cls(Estimates.of(slope), lambda values: np.array([row_average(values, weights)]))

    @classmethod
    def of_arms(cls, means: Estimates, has_level: bool = True) -> "Response":
        return cls(means, lambda values: np.eye(len(means.values))[int(values[0])], has_level)

    @classmethod
    def on_treated(cls, effect: Estimate, seen: float, treated_arm: int) -> "Response":
        """The treated rows' mean is `seen`. Only what it would have been without the treatment is uncertain."""
        untreated = np.eye(2)[1 - treated_arm]
        return cls.of_arms(Estimates(seen - effect.value * untreated, np.diag(untreated) * effect.se**2, effect.df))

    def change(self, low: Floats, high: Floats) -> Floats:
        return self.loadings(high) - self.loadings(low)


@dataclass(frozen=True, eq=False, kw_only=True)
class Found:
    design: Design
    response: Response
    whose: Whose
    tests: tuple[Test, ...]
    plot: Plot | None
    # The rows that inform it, and the column whose rows its interval allows to be alike.
    n_used: int
    cluster: str | None = None
    # The columns each of whose values is compared only with itself.
    within: tuple[str, ...] = ()
    # Confounders that never change within a unit, and were given a course over time of their own.
    own_courses: tuple[str, ...] = ()
    # The stored value that means untreated, where the design shows which that is.
    untreated: float | None = None
    # Numbers that describe it, such as "treated_units" or "bandwidth".
    facts: dict[str, float] = field(default_factory=dict)
    notices: tuple[Notice, ...] = ()


def row_average(values: Floats, weights: Floats) -> float:
    """Of a value for each row, or of one for all."""
    return float(values[0] if len(values) == 1 else weights @ values / weights.sum())


def points(series: str, x: Any, y: Any, **more: Any) -> pd.DataFrame:
    return pd.DataFrame({"series": series, "x": x, "y": y, **more})


def binned(series: str, x: Floats, y: Floats, weights: Floats, count: int) -> pd.DataFrame:
    """Weighted means in bins of about equally many rows."""
    distinct = np.unique(x[:10_000])
    edges = distinct[1:] if len(distinct) <= count else np.quantile(x, np.arange(1, count) / count)
    bins = np.unique(np.searchsorted(edges, x, side="right"), return_inverse=True)[1]
    totals = np.bincount(bins, weights)
    return points(series, np.bincount(bins, weights * x) / totals, np.bincount(bins, weights * y) / totals)
