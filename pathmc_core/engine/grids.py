"""Tables of values to ask about, with everything else held at its mean or its mode."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pathmc_core.engine.cells import combinations
from pathmc_core.engine.population import key_text, new_rows, typical_values, variable_of
from pathmc_core.errors import QueryError, unknown
from pathmc_core.model.build import Model
from pathmc_core.model.derived import flow_of
from pathmc_core.model.ops import HISTORY
from pathmc_core.model.variables import kind_of
from pathmc_core.stats.derived import following


def datagrid(frame: pd.DataFrame, /, **axes: Any) -> pd.DataFrame:
    """Rows for `newdata`: every combination of the values that `axes` gives for each column of `frame`.

    Other numbers are at their mean; categories and 0/1 columns at their mode.

    >>> m.predictions("y", newdata=pathmc.datagrid(data, x=[0, 1], age=[30, 50, 70]))
    """
    grid = _grid({name: _typical(frame[name]) for name in frame.columns}, axes)
    # Only a model knows which numbers are codes, so it is told what it may hold in its own way.
    grid.attrs["held"] = {str(name): grid[name].iloc[0] for name in frame.columns if name not in axes}
    return grid


def model_grid(model: Model, axes: Mapping[str, Any]) -> pd.DataFrame:
    """The same from the fitted rows, knowing which numbers are codes. With no unit given, units are averaged over."""
    typical = {key: value for key, value in typical_values(model).items() if key[1] != HISTORY}
    held = {key_text(key): model.sample.variables[key[0]].decode(value)[0] for key, value in typical.items()}
    grid = _grid(held | {name: None for name in axes if name == model.unit}, axes)
    for name in following(flow_of(model).derived, axes):
        grid[name] = new_rows(model, grid).values[name, 0]
    return grid


def axis_values(model: Model, name: str, count: int = 50) -> tuple[float | str, ...]:
    """Values to draw a variable at: its levels, or `count` numbers. A few are quantiles; many span its range."""
    variable = variable_of(model, name)
    if variable.levels:
        return variable.levels
    if name in model.dag.latent:
        raise QueryError(f"'{name}' is latent, so it has no observed range. Choose a measured variable.")
    column = next(values for key, values in model.sample.values.items() if key[0] == name and key[1] != HISTORY)
    if len(distinct := pd.unique(column)) <= min(count, 12):
        return tuple(np.sort(distinct).tolist())
    if count > 5:
        return tuple(np.linspace(variable.low, variable.high, count).tolist())
    picked = np.quantile(column, np.linspace(0.1, 0.9, count), method="nearest")
    digits = 1 - int(np.floor(np.log10(variable.sd)))
    return tuple(dict.fromkeys(np.clip(picked.round(digits), variable.low, variable.high).tolist()))


def _typical(column: pd.Series) -> Any:
    column = column.dropna()
    if column.empty:
        return np.nan
    return column.mode().iloc[0] if kind_of(column) == "labels" or column.isin((0, 1)).all() else column.mean()


def _grid(held: Mapping[str, Any], axes: Mapping[str, Any]) -> pd.DataFrame:
    for name in axes.keys() - held.keys():
        raise QueryError(unknown("column", name, held))
    grid = combinations({name: list(values) if np.ndim(values) else [values] for name, values in axes.items()})
    grid = pd.DataFrame({name: grid[name] if name in axes else value for name, value in held.items()}, index=grid.index)
    grid.attrs["axes"] = [str(name) for name in axes]
    return grid
