"""Whether rows like each row are seen under both values of the treatment."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from pathmc_core.designs.counterparts import who_lacks
from pathmc_core.engine.population import key_text
from pathmc_core.memo import memoised
from pathmc_core.model.build import Model
from pathmc_core.model.notice import Note
from pathmc_core.model.ops import Key
from pathmc_core.stats.arrays import Floats
from pathmc_core.stats.dictionary import Dictionary
from pathmc_core.stats.glm import ridge_logit
from pathmc_core.stats.groups import changes_within
from pathmc_core.stats.least_squares import ROUNDING, basis_of, unexplained
from pathmc_core.stats.partialling import Controls
from pathmc_core.stats.sandwich import effective_count
from pathmc_core.thresholds import NO_COUNTERPART
from pathmc_core.trust.side_rows import MOST_ROWS, SideRows, all_rows, keys_of

MOST_ARMS = 8
MOST_COLUMNS = 300
MOST_EDGES = 8
WORK = 2e8


@dataclass(frozen=True, eq=False)
class Positivity:
    """Arrays are by row, of a sample if the table is large."""

    # The stored values that are compared.
    values: tuple[float, ...]
    has_levels: bool
    received: Floats
    weights: Floats
    # The chance of the last value; or for a number, the value that is usual for rows like this one.
    expected: Floats
    lacking: np.ndarray
    # The share of a number's variation that the other variables account for.
    explained: float
    # Rules that describe most of the rows that lack a counterpart.
    who: tuple[Note, ...]
    # Whether one of the values lies beyond all of the model's rows.
    outside: bool

    @property
    def share(self) -> float:
        return float(np.average(self.lacking, weights=self.weights))


@memoised
def support(
    model: Model, treatment: str, alike_in: tuple[str, ...], values: tuple[float, ...] | None = None
) -> Positivity | None:
    """By default for the commonest levels, or a number's quartiles. None if there are too many categories to tell."""
    rows = all_rows(model)
    keys = keys_of(model, alike_in)
    if (width := sum(map(rows.width, keys))) > MOST_COLUMNS:
        return None
    rows = rows.at_most(int(np.clip(WORK / (width + 3 * len(keys) + 1) ** 2, 2000, MOST_ROWS)))
    basis = basis_of(rows.stacked(rows.flexible(keys)), rows.weights)
    received = rows.values[treatment, 0]
    has_levels = bool(rows.variables[treatment].levels)
    independent = _independent_rows(rows, received)
    explained = 0.0
    if has_levels:
        values = values or tuple(sorted(pd.Series(received).value_counts().index[:MOST_ARMS]))
        basis = _with_edges(basis, rows, keys, received == values[-1])
        propensities = [_propensity(basis, received == values[-1], rows.weights, independent)]
        two = len(rows.variables[treatment].levels) == 2
        propensities += [
            1 - propensities[0] if two else _propensity(basis, received == v, rows.weights, independent)
            for v in values[:-1]
        ]
        expected = propensities[0]
        lacking = np.any(
            [each <= NO_COUNTERPART * np.average(each, weights=rows.weights) for each in propensities], axis=0
        )
    else:
        values = values or tuple(np.quantile(received, [0.25, 0.75], weights=rows.weights, method="inverted_cdf"))
        expected, lacking, explained = _for_a_number(basis, received, rows.weights, independent, values)
    outside = min(values) < rows.variables[treatment].low or max(values) > rows.variables[treatment].high
    lacking |= outside
    who = who_lacks({key_text(key): _as_known(rows, key) for key in keys}, lacking, rows.weights)
    return Positivity(values, has_levels, received, rows.weights, expected, lacking, explained, who, bool(outside))


def _as_known(rows: SideRows, key: Key) -> pd.Series:
    variable = rows.variables[key[0]]
    stored = rows.values[key]
    return pd.Series(variable.dates(stored) if variable.kind == "date" else variable.decode(stored))


def _with_edges(basis: Floats, rows: SideRows, keys: list[Key], is_value: np.ndarray) -> Floats:
    """With the steps and products that foretell the value, since eligibility often has a sharp edge."""
    parts = [rows.columns(key) for key in keys]
    if not parts or not np.ptp(is_value * 1):
        return basis
    sources = np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])
    dictionary = Dictionary(np.hstack(parts), sources)
    terms = dictionary.select(is_value * 1.0, Controls.of(dictionary.sample, rows.weights), rows.clusters, MOST_EDGES)
    return (
        basis_of(np.hstack([basis, dictionary.evaluator(dictionary.sample)(terms)]), rows.weights) if terms else basis
    )


def _independent_rows(rows: SideRows, received: Floats) -> float:
    """How many separate assignments the rows are worth. A cluster that never changes is one."""
    weights = rows.weights
    if rows.clusters is not None:
        changes = changes_within(rows.clusters, received)
        whole = np.bincount(rows.clusters, weights)[~changes]
        weights = np.r_[whole, weights[changes[rows.clusters]]]
    return float(effective_count(weights))


def _propensity(basis: Floats, is_value: np.ndarray, weights: Floats, independent: float) -> Floats:
    """A propensity score, shrunk by the share of its fit that chance alone would give."""
    y = is_value.astype(float)
    weights = weights * independent / len(weights)
    overall = np.average(y, weights=weights)
    if not is_value.any() or is_value.all():
        return y
    eta = basis @ ridge_logit(basis, y, weights, 0.05)
    flat = special.logit(overall)
    # The score statistic, since the likelihood ratio runs high where few rows are separated by chance.
    gain = independent - weights @ unexplained(y, basis, weights) ** 2 / (overall * (1 - overall))
    df = basis.shape[1] - 1
    kept = max(1 - (df + np.sqrt(2 * df)) / max(gain, ROUNDING), 0)
    return special.expit(flat + kept * (eta - flat))


def _for_a_number(
    basis: Floats, received: Floats, weights: Floats, independent: float, values: tuple[float, ...]
) -> tuple[Floats, np.ndarray, float]:
    """On normal scores, so that skew and outliers have no say."""
    distinct, position = np.unique(received, return_inverse=True)
    shares = np.bincount(position, weights) / weights.sum()
    scale = special.ndtri(np.clip(np.cumsum(shares) - shares / 2, 1e-9, 1 - 1e-9))
    scale -= shares @ scale
    scale /= np.sqrt(shares @ scale**2) or 1.0
    rest = unexplained(scale[position], basis, weights)
    plain = np.average(rest**2, weights=weights)
    left = float(np.clip(plain * (independent - 1) / max(independent - basis.shape[1], 1e-9), 1e-9, 1))
    left = left if independent > basis.shape[1] + 2 else 1.0
    usual = (scale[position] - rest) * np.sqrt((1 - left) / max(1 - plain, 1e-9))
    wanted = np.interp(values, distinct, scale)[:, None]
    log_ratio = (wanted**2 - (wanted - usual) ** 2 / left - np.log(left)) / 2
    return np.interp(usual, scale, distinct), (log_ratio < np.log(NO_COUNTERPART)).any(axis=0), 1 - left
