"""Whether the model's errors follow a pattern along one of the outcome's causes, or along its own predictions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from pathmc_core.checks.findings import Finding
from pathmc_core.checks.remedies import smooth_curve
from pathmc_core.checks.replicates import Replicates
from pathmc_core.checks.views import View, averages, groups_of
from pathmc_core.engine.population import key_text
from pathmc_core.model.notice import Note
from pathmc_core.model.ops import HISTORY, Key
from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.stats.groups import averaging
from pathmc_core.thresholds import CURVE_FALSE_ALARM, CURVE_SIZE

LEAST_GROUPS = 4
MOST_FINDINGS = 3


@dataclass(frozen=True)
class Pattern:
    p_value: float
    size: float

    def matters(self, tests: int) -> bool:
        return self.p_value < CURVE_FALSE_ALARM / tests and self.size >= CURVE_SIZE


def curve_findings(data: Replicates) -> tuple[list[Finding], list[View]]:
    """The findings, strongest first, and a view of each; with none, a view of the cause that comes nearest."""
    causes = _causes(data)
    residuals = _residuals(data)
    patterns = {key: _pattern(data, residuals, groups_of(values)) for key, values in causes.items()}
    ranked = sorted(patterns, key=lambda key: (patterns[key].p_value, -patterns[key].size))
    curved = [key for key in ranked if patterns[key].matters(len(causes))][:MOST_FINDINGS]
    variables = data.model.sample.variables
    views = [averages(data, key_text(key), causes[key], variables[key[0]]) for key in curved or ranked[:1]]
    return [_curved(data, key) for key in curved], views


def calibration_findings(data: Replicates) -> list[Finding]:
    if not _pattern(data, _residuals(data), groups_of(data.means.mean(axis=0))).matters(1):
        return []
    return [Finding(Note("calibration", outcome=data.outcome))]


def _causes(data: Replicates) -> dict[Key, Floats]:
    """The numbers that the outcome's equation reads, where they have enough values for a curve."""
    sample = data.model.sample
    found = {}
    for key in sorted(data.model.nodes[data.outcome].keys & sample.values.keys()):
        if key[1] != HISTORY and sample.variables[key[0]].kind != "labels" and not sample.variables[key[0]].is_category:
            found[key] = sample.values[key][data.at]
    return {key: values for key, values in found.items() if groups_of(values).max() + 1 >= LEAST_GROUPS}


def _residuals(data: Replicates) -> Floats:
    """Of the data, then of each simulation. Where outliers are expected, they are held in."""
    residuals = data.stacked - data.means.mean(axis=0)
    if data.family.heavy_tails:
        reach = np.quantile(np.abs(residuals[0]), 0.9)
        return residuals.clip(-reach, reach)
    return residuals


def _pattern(data: Replicates, residuals: Floats, groups: Ints) -> Pattern:
    count = int(groups.max()) + 1
    if count < LEAST_GROUPS:
        return Pattern(1.0, 0.0)
    matrix = averaging(groups, data.weights).T
    means = residuals @ matrix
    gaps = means[0] - means[1:].mean(axis=0)
    # A group's average may vary more than the model thinks, through uneven noise or rows that are alike.
    shares = matrix.sum(axis=1) * (residuals[0] - means[0][groups])
    clusters = data.model.sample.clusters
    together = np.arange(len(groups)) if clusters is None else clusters[data.at]
    sums = pd.Series(shares).groupby([groups, together]).sum()
    own = (sums**2).groupby(level=0).sum().to_numpy()
    pieces = sums.groupby(level=0).size().to_numpy()
    if clusters is not None and pieces.min() < 3:
        return Pattern(1.0, 0.0)
    variances = np.maximum(own * pieces / np.maximum(pieces - 3, 1), means[1:].var(axis=0)) + 1e-300
    noise = np.maximum(residuals[0] ** 2, (residuals[1:] ** 2).mean(axis=0).mean() / 100) @ matrix
    excess = np.average((gaps**2 - variances) / noise, weights=np.bincount(groups, data.weights))
    # The fitted line takes up two degrees of freedom.
    return Pattern(float(special.chdtrc(count - 2, np.sum(gaps**2 / variances))), float(np.sqrt(max(excess, 0))))


def _curved(data: Replicates, key: Key) -> Finding:
    name, lag = key
    remedy = None if lag else smooth_curve(data.model, data.outcome, name)
    note = Note("curve", outcome=data.outcome, cause=key_text(key), lagged=bool(lag), has_curve=not (lag or remedy))
    return Finding(note, remedy)
