"""A model's rows as the columns of a side regression."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathmc_core.engine.population import fitted_rows
from pathmc_core.graph.causal import past_values
from pathmc_core.model.build import Model
from pathmc_core.model.ops import Key
from pathmc_core.model.variables import Variable
from pathmc_core.stats.arrays import Floats, Ints

# Checks that run for every answer look at a fixed sample of at most this many rows.
MOST_ROWS = 20_000
LEAST_UNITS = 50
# A number gets bends at its quartiles if there are this many rows for each variable.
ROWS_TO_BEND = 40

# Columns of a design, with the values that they read.
type Columns = tuple[frozenset[Key], Floats]


@dataclass(frozen=True, eq=False)
class SideRows:
    values: dict[Key, Floats]
    variables: dict[str, Variable]
    # Scaled to average 1.
    weights: Floats
    units: Ints | None
    # Rows that may be alike: the model's clusters, else its units, else stretches of a single series.
    clusters: Ints | None

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, at: Ints) -> "SideRows":
        units, clusters = (None if c is None else pd.factorize(c[at])[0] for c in (self.units, self.clusters))
        values = {key: column[at] for key, column in self.values.items()}
        return SideRows(values, self.variables, self.weights[at] / self.weights[at].mean(), units, clusters)

    def at_most(self, count: int = MOST_ROWS) -> "SideRows":
        """The same sample every time, of whole units if there are enough of them."""
        if len(self) <= count:
            return self
        rng = np.random.default_rng(0)
        if self.units is not None:
            sizes = np.bincount(self.units)
            order = rng.permutation(len(sizes))
            if len(chosen := order[np.cumsum(sizes[order]) <= count]) >= LEAST_UNITS:
                return self.take(np.flatnonzero(np.isin(self.units, chosen)))
        return self.take(np.sort(rng.choice(len(self), count, replace=False)))

    def width(self, key: Key) -> int:
        variable = self.variables[key[0]]
        return max(len(variable.levels) - 1, 1) if variable.is_category else 1

    def columns(self, key: Key, bend: bool = False) -> Floats:
        """A number, with `bend` as a broken line; or an indicator for each category but the first."""
        variable = self.variables[key[0]]
        column = self.values[key][:, None]
        if variable.is_category:
            return (column == np.array(variable.numbers[1:])).astype(float)
        if not bend or len(variable.levels) == 2:
            return column
        quartiles = np.sort(column, axis=0)[np.arange(1, 4) * len(column) // 4, 0]
        return np.hstack([column, np.maximum(column - quartiles, 0)])

    def flexible(self, keys: Collection[Key]) -> list[Columns]:
        return [(frozenset([key]), self.columns(key, len(self) >= ROWS_TO_BEND * len(keys))) for key in keys]

    def stacked(self, parts: Iterable[Columns]) -> Floats:
        return np.hstack([np.zeros((len(self), 0)), *(columns for _, columns in parts)])

    def groupings(self, within: bool) -> list[Ints]:
        """The units, if they are compared with themselves."""
        return [self.units] if within and self.units is not None else []


def all_rows(model: Model) -> SideRows:
    sample = model.sample
    units = None
    if model.unit and (model.unit, 0) in sample.values:
        units = sample.values[model.unit, 0].astype(np.intp)
    elif model.unit and sample.panel:
        units = pd.factorize(sample.panel.unit[sample.rows])[0]
    clusters = units if sample.clusters is None else sample.clusters
    if sample.panel and (clusters is None or not clusters.any()):
        periods = sample.panel.period[sample.rows]
        clusters = pd.factorize(periods // int(np.sqrt(len(periods))))[0]
    return SideRows(sample.values, sample.variables, fitted_rows(model).weights, units, clusters)


def keys_of(model: Model, names: Iterable[str]) -> list[Key]:
    """The stored values behind a set's names, which may be earlier values. Others are passed over."""
    past = past_values(model.dag)
    keys = (past.get(name, (name, 0)) for name in names)
    return [(name, lag) for name, lag in keys if lag is not None and (name, lag) in model.sample.values]


def period_keys(model: Model, outcome: str) -> list[Key]:
    """The time column, if the outcome's equation has period effects, chosen or by default."""
    pooling = model.plan.pooling
    time = model.recipe.panel and model.recipe.panel.time
    if not (pooling and time and outcome in model.nodes):
        return []
    by_default = model.plan.needs.spare_time and (time, 0) in model.nodes[outcome].keys
    return [(time, 0)] if pooling.periods or by_default else []


def own_terms(model: Model, rows: SideRows, outcome: str, keys: Collection[Key]) -> list[Columns]:
    """The terms of the outcome's equation that read nothing but these values."""
    predictors = model.nodes[outcome].predictors.values() if outcome in model.nodes else ()
    terms = {term.text: term for predictor in predictors for term in predictor.terms}
    return [
        (term.keys, term.columns(rows.values, {}))
        for term in terms.values()
        if term.keys and term.keys.issubset(keys) and not term.parameters and not term.added
    ]


def as_written(model: Model, rows: SideRows, outcome: str, keys: Collection[Key]) -> list[Columns]:
    """The equation's own terms in these values, and a plain term for each value that has none to itself."""
    parts = own_terms(model, rows, outcome, keys)
    covered = {read for read, _ in parts}
    return parts + [(frozenset([key]), rows.columns(key)) for key in keys if frozenset([key]) not in covered]


def compares_within(model: Model, outcome: str) -> bool:
    """Whether the outcome's equation compares each unit with itself, by fixed effects or by the units' averages."""
    if outcome not in model.nodes:
        return False
    predictor = model.nodes[outcome].main
    fixed = any(isinstance(effect.scale, float) for effect in predictor.units)
    return fixed or any(term.added == "unit_averages" for term in predictor.terms)
