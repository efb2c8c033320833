"""Summaries of the data beside the same summaries of each simulation, in the form that suits the family."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from pathmc_core.checks.observed_rows import smallest_gap
from pathmc_core.checks.replicates import Replicates
from pathmc_core.model.variables import Variable, level_text
from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.stats.groups import averaging

BINS = 36
GROUPS = 10
LEAST_IN_GROUP = 12
# From this share on, zeros at the bottom of the range are a spike of their own.
SPIKE = 0.03


@dataclass(frozen=True, eq=False)
class View:
    kind: Literal["density", "rootogram", "shares", "cumulative", "calibration", "averages"]
    # What lies along the x axis, and where each point does.
    along: str
    x: Floats | list[str]
    observed: Floats
    # By draw and point.
    simulated: Floats
    # The share of exact zeros in the data, then in each simulation, where the points leave them out.
    zeros: Floats | None = None
    # The variable along the x axis, if it is one of the outcome's causes.
    cause: Variable | None = None


def has_spike(data: Replicates) -> bool:
    return bool(data.whole.min() == 0 and (data.weights @ (data.y == 0) >= SPIKE or "gate" in data.family.links))


def has_levels(data: Replicates) -> bool:
    """Whether the outcome is one of a few answers."""
    return bool(data.family.listed_values)


def distribution(data: Replicates) -> View:
    if has_levels(data):
        variable = data.model.sample.variables[data.outcome]
        shares = np.column_stack([(data.stacked == number) @ data.weights for number in variable.numbers])
        return View("shares", data.outcome, [level_text(level) for level in variable.levels], shares[0], shares[1:])
    edges = _edges(data)
    spike = has_spike(data) and not data.family.discrete
    shares = _shares_by_bin(data, edges, data.stacked != 0 if spike else True)[:, 1:-1]
    zeros = (data.stacked == 0) @ data.weights if spike else None
    kind: Literal["rootogram", "density"] = "rootogram" if data.family.discrete else "density"
    return View(kind, data.outcome, (edges[1:] + edges[:-1]) / 2, shares[0], shares[1:], zeros)


def cumulative(data: Replicates, low: float, high: float) -> View:
    """The share of rows below each of some values, none of which splits a rounded value's bin."""
    edges = _lattice(data, low, high)
    below = _shares_by_bin(data, edges).cumsum(axis=1)[:, :-1]
    return View("cumulative", data.outcome, edges, below[0], below[1:])


def groups_of(values: Floats) -> Ints:
    """Up to GROUPS runs of nearly as many rows each, from 0 up. Equal values stay together."""
    count = min(GROUPS, max(1, len(values) // LEAST_IN_GROUP))
    middle_ranks = pd.Series(values).rank().to_numpy() - 0.5
    return np.unique((middle_ranks * count / len(values)).astype(int), return_inverse=True)[1]


def averages(data: Replicates, along: str, values: Floats, cause: Variable | None = None) -> View:
    """The outcome's average in groups of rows with similar values."""
    matrix = averaging(groups_of(values), data.weights).T
    found = data.stacked @ matrix
    return View("averages", along, values @ matrix, found[0], found[1:], cause=cause)


def calibration(data: Replicates) -> View:
    return replace(averages(data, "prediction", data.means.mean(axis=0)), kind="calibration")


def _edges(data: Replicates) -> Floats:
    """They span nearly all of the data and of the simulations."""
    ends = np.array([np.quantile(values, [0.003, 0.995]) for values in (data.y, data.simulated[:20])])
    low = ends[:, 0].min()
    high = ends[:, 1].max()
    return _lattice(data, low, high if high > low else data.whole.max())


def _lattice(data: Replicates, low: float, high: float) -> Floats:
    """Even edges that fall between the values that can be recorded, so that rounding makes no false pattern."""
    gap = 1.0 if data.family.discrete else smallest_gap(data.whole)
    width = gap * max(1.0, np.ceil((high - low) / BINS / gap))
    origin = (0.0 if data.family.discrete else data.whole.min()) - gap / 2
    if data.family.link == "log" and not data.family.discrete and gap < width / 4:
        origin = 0.0
    return origin + width * np.arange(np.floor((low - origin) / width), np.floor((high - origin) / width) + 2)


def _shares_by_bin(data: Replicates, edges: Floats, counted: np.ndarray | bool = True) -> Floats:
    """For the data and each simulation, with an open bin at either end."""
    steps = np.nan_to_num((data.stacked - edges[0]) / (edges[1] - edges[0]), nan=np.inf)
    bins = np.floor(steps.clip(-1, len(edges) - 1)).astype(np.intp) + 1
    weights = np.broadcast_to(data.weights * counted, bins.shape)
    return np.array([np.bincount(*pair, len(edges) + 1) for pair in zip(bins, weights, strict=True)])
