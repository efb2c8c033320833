"""The rows that a question is asked of: the fitted ones, a typical one, or a table of the user's."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from pathmc_core.engine.values import Formula, Value
from pathmc_core.errors import QueryError, listed, unknown
from pathmc_core.model.build import Model
from pathmc_core.model.derived import flow_of
from pathmc_core.model.ops import HISTORY, Key
from pathmc_core.model.variables import Variable, as_numbers, kind_of, rows_text
from pathmc_core.spec.expression import evaluate
from pathmc_core.spec.expression_parser import parse_expression
from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.stats.derived import Derived


def key_text(key: Key) -> str:
    """The name under which a grid gives this value."""
    name, lag = key
    return {0: name, 1: f"lag({name})", HISTORY: f"earlier {name}"}.get(lag, f"lag({name}, {lag})")


def variable_of(model: Model, name: str) -> Variable:
    """A latent variable is a plain number."""
    if name in model.dag.latent:
        return Variable(name, "number", low=-np.inf, high=np.inf)
    if name not in model.sample.variables:
        raise QueryError(unknown("model variable", name, model.dag.order))
    return model.sample.variables[name]


def worked_out(name: str, derived: Derived, sources: Sequence[Floats]) -> Floats:
    if not np.isfinite(found := derived(*sources)).all():
        source = listed(derived.sources)
        raise QueryError(f"{name} is worked out from {source}, and has no value where this question takes {source}.")
    return found


@dataclass(frozen=True, eq=False)
class Population:
    model: Model
    weights: Floats
    values: Mapping[Key, Floats]
    # The table behind the rows, for columns outside the model, and each row's place in it.
    table: pd.DataFrame
    places: Ints
    # Keys that nobody gave, and that stand at their typical values.
    held: frozenset[Key] = field(default=frozenset())

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def are_fitted(self) -> bool:
        """Whether these are some of the model's own rows, which have a place in time."""
        return self.table is self.model.sample.source

    def take(self, rows: Ints) -> "Population":
        values = _Lazy(self.values, lambda key: self.values[key][rows])
        return replace(self, weights=self.weights[rows], values=values, places=self.places[rows])

    def holding(self, changed: Mapping[Key, Floats]) -> "Population":
        """The same rows with some values replaced, and nothing recomputed but the columns derived from them."""
        values = _with_derived(self.model, self.values, changed)
        following = flow_of(self.model).following(changed, self.values)
        return replace(self, values=values, held=self.held - changed.keys() - following.keys())

    def of_unit(self, unit: Value) -> "Population":
        """The rows of one unit."""
        name = self.model.unit or ""
        return self.take(np.flatnonzero(self.values[name, 0] == self.stored(name, unit)))

    def require(self, key: Key) -> Floats:
        if key not in self.values:
            raise QueryError(f"The new table needs a column '{key_text(key)}'. Add it, with typical values if need be.")
        return self.values[key]

    def column(self, name: str, lag: int = 0) -> Any:
        """A column as the user knows it, with labels as text."""
        if (name, lag) in self.values:
            return self.model.sample.variables[name].decode(self.values[name, lag])
        if lag:
            raise QueryError(f"The model does not read {key_text((name, lag))}, so a question cannot use it.")
        if name not in self.table.columns:
            raise QueryError(unknown("column", name, self.table.columns))
        column = self.table[name]
        return (as_numbers(column) if kind_of(column) == "number" else column.to_numpy(object))[self.places]

    def formula(self, formula: Formula) -> Any:
        return np.broadcast_to(evaluate(parse_expression(formula.text), self.column), len(self))

    def stored(self, name: str, value: Value) -> Floats:
        """What each row's variable is set to."""
        variable = variable_of(self.model, name)
        if not isinstance(value, Formula):
            return np.broadcast_to(variable.encode([value]), len(self))
        found = self.formula(value)
        if found.dtype.kind == "f" and (missing := ~np.isfinite(found)).any():
            where = rows_text(self.table.index[np.unique(self.places[missing])])
            raise QueryError(f"{value.text} has no value in {where}. Look for blanks, or a division by zero.")
        return variable.encode(pd.Series(found))

    def by_trials(self, outcome: str, part: str | None) -> "Population":
        """For the chance in one trial, each row counts by its trials. Rows that do not give theirs count alike."""
        trials = (
            self.model.nodes[outcome].trials
            if part and self.model.nodes[outcome].family.aspect(part).per_trial
            else None
        )
        if trials is None or trials not in self.values:
            return self
        # Never quite zero, so that a subgroup with no trials still has an average.
        return replace(self, weights=self.weights * np.maximum(self.values[trials], 1e-12))

    def with_units(self, keys: Iterable[Key]) -> tuple["Population", Ints]:
        """If units matter and none is named, each row once for every unit. Also each new row's origin."""
        unit = (self.model.unit or "", 0)
        origins = np.arange(len(self))
        if unit in self.values or unit not in keys:
            return self, origins
        sizes = np.bincount(self.model.sample.values[unit].astype(np.intp), self.model.sample.weights)
        origins = np.repeat(origins, len(sizes))
        codes = np.tile(np.arange(len(sizes)), len(self))
        spread = self.take(origins)
        weights = spread.weights * sizes[codes] / sizes.sum()
        return replace(spread.holding({unit: codes.astype(float)}), weights=weights), origins


def fitted_rows(model: Model) -> Population:
    weights = np.ones(model.n_used) if model.sample.weights is None else model.sample.weights
    return Population(model, weights, model.sample.values, model.sample.source, model.sample.rows)


def weight_scale(model: Model) -> float:
    """What takes the fitted rows' weights back to those in the table."""
    sample = model.sample
    name = model.recipe.weights
    if name is None or sample.weights is None:
        return 1.0
    return float(as_numbers(sample.source[name])[sample.rows].sum() / sample.weights.sum())


def typical_values(model: Model, of: Population | None = None) -> dict[Key, Floats]:
    """One row, with numbers at their mean and categories at their mode, in all rows or some. The unit is left open."""
    rows = of or fitted_rows(model)
    found = {}
    for name, lag in (key for key in model.sample.values if key[0] != model.unit):
        variable = model.sample.variables[name]
        column = rows.values[name, lag]
        if lag == HISTORY or (of and not variable.levels):
            found[name, lag] = np.average(column, axis=0, weights=rows.weights)[None]
        elif of:
            distinct, codes = np.unique(column, return_inverse=True)
            found[name, lag] = distinct[[np.bincount(codes, rows.weights).argmax()]]
        else:
            found[name, lag] = np.array([variable.typical])
    derived = flow_of(model).derived
    return dict(_with_derived(model, found, {key: row for key, row in found.items() if key[0] not in derived}))


def typical_row(model: Model, of: Population | None = None) -> Population:
    values = typical_values(model, of)
    return Population(model, np.ones(1), values, pd.DataFrame(index=[0]), np.zeros(1, np.intp), frozenset(values))


def new_rows(model: Model, table: pd.DataFrame) -> Population:
    if not isinstance(table, pd.DataFrame) or not len(table):
        raise QueryError("The new data must be a table with at least one row.")
    table = table.rename(columns=str)
    if not table.columns.is_unique:
        raise QueryError(f"The new table's columns share the name {listed(table.columns[table.columns.duplicated()])}.")
    left = {
        name for name, value in table.attrs.get("held", {}).items() if name in table and (table[name] == value).all()
    }
    codes = {name for name, variable in model.sample.variables.items() if name in left and variable.is_category}
    given = [key for key in model.sample.values if key_text(key) in set(table.columns) - codes and key[1] != HISTORY]
    values = _Lazy(given, lambda key: model.sample.variables[key[0]].encode(table[key_text(key)]))
    # Nobody can be expected to give a history, or a period that the model took up by itself.
    open_names = {*codes, model.plan.needs.spare_time}
    lags = {key for key in model.sample.values if key[1] == HISTORY or (key[1] and "held" in table.attrs)}
    unasked = (lags | {key for key in model.sample.values if key[0] in open_names}) - set(given)
    held = {key: np.repeat(row, len(table), axis=0) for key, row in typical_values(model).items() if key in unasked}
    weights = np.ones(len(table))
    for name in (name for name in (model.recipe.weights, model.recipe.counts) if name and name in table.columns):
        weights = weights * Variable(name, "number").encode(table[name])
    stated = _Lazy([*given, *held], lambda key: held[key] if key in held else values[key])
    # A derived column follows its sources, whatever the table says, unless it is an axis of a grid.
    free = flow_of(model).derived.keys() - set(table.attrs.get("axes", ()))
    sources = _Lazy([key for key in stated if key[0] not in free], stated.__getitem__)
    return Population(
        model, weights, _with_derived(model, stated, sources), table, np.arange(len(table)), frozenset(held)
    )


def _with_derived(model: Model, values: Mapping[Key, Floats], changed: Mapping[Key, Floats]) -> Mapping[Key, Floats]:
    flow = flow_of(model)
    following = {key: keys for key, keys in flow.following(changed, values).items() if key in model.sample.values}

    def make(key: Key) -> Floats:
        if key in following:
            return worked_out(key[0], flow.derived[key[0]], [make(source) for source in following[key]])
        return changed[key] if key in changed else values[key]

    return _Lazy([*values, *changed, *following], make)


class _Lazy(Mapping[Key, Floats]):
    """Columns that are worked out when first read, so that a blank in a column that nothing reads is no fault."""

    def __init__(self, keys: Iterable[Key], make: Callable[[Key], Floats]) -> None:
        self._keys = dict.fromkeys(keys)
        self._make = cache(make)

    def __getitem__(self, key: Key) -> Floats:
        return self._make(key)

    def __contains__(self, key: object) -> bool:
        return key in self._keys

    def __iter__(self) -> Iterator[Key]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)
