"""The probability of a value as it was recorded, by which a density can be compared with a point mass."""

import numpy as np

from pathmc_core.model import ops
from pathmc_core.model.families.base import Continuous, Family, State
from pathmc_core.model.families.bernoulli import Bernoulli
from pathmc_core.model.families.gamma import Gamma
from pathmc_core.stats.arrays import Floats

# Below this, a difference of two cumulative probabilities is mostly rounding error.
LEAST_MASS = 1e-12
# A bin counts as flat in a row where density times width is this near, in logs, under each of a few draws.
FLAT = 1e-4
PROBES = 8


def log_probability(family: Family, y: Floats, state: State, width: float) -> Floats:
    """Of the bin of that width round each value, as (draws, rows)."""
    if family.discrete:
        return family.logp(y, state)
    if isinstance(family, Continuous):
        return _of_bins(family, y, state, width)
    # A hurdle: a recorded zero is a closed gate, or an amount too small to be recorded.
    positive, found = y > 0, Bernoulli().logp((y > 0) * 1.0, {"eta": state["gate"]})
    found[:, positive] += _of_bins(Gamma(), y[positive], _in_rows(state, positive), width)
    hidden = ~positive & (_hidden_amounts(_probes(state), width).max(axis=0) > FLAT)
    found[:, hidden] += _hidden_amounts(_in_rows(state, hidden), width)
    return found


def _hidden_amounts(state: State, width: float) -> Floats:
    """What amounts that round to zero add to the log chance of a closed gate."""
    with np.errstate(divide="ignore"):
        return ops.softplus(state["gate"] + np.log(Gamma().cdf(width / 2, state)))


def _of_bins(family: Continuous, y: Floats, state: State, width: float) -> Floats:
    """Cumulative probabilities are slow, so they serve only in the rows where they make a difference."""
    found = family.logp(y, state) + np.log(width)
    few = _probes(state)
    flat = family.logp(y, few) + np.log(width)
    bent = np.abs(_exact(family, y, few, width, flat) - flat).max(axis=0) > FLAT
    found[:, bent] = _exact(family, y[bent], _in_rows(state, bent), width, found[:, bent])
    return found


def _exact(family: Continuous, y: Floats, state: State, width: float, flat: Floats) -> Floats:
    mass = family.cdf(y + width / 2, state) - family.cdf(y - width / 2, state)
    return np.where(mass > LEAST_MASS, np.log(np.maximum(mass, LEAST_MASS)), flat)


def _probes(state: State) -> State:
    return {role: value[:: max(1, len(value) // PROBES)] for role, value in state.items()}


def _in_rows(state: State, chosen: np.ndarray) -> State:
    return {role: value[:, chosen] if value.shape[1] == len(chosen) else value for role, value in state.items()}
