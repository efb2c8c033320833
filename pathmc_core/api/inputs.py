"""Loose Python arguments, resolved once into frozen records."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from pathmc_core.engine.values import Formula, Value
from pathmc_core.errors import ModelError, QueryError
from pathmc_core.model.recipe import Prior, Recipe
from pathmc_core.model.variables import level_text
from pathmc_core.spec.expression import Expression


def as_recipe(spec: str, options: Mapping[str, Any]) -> Recipe:
    """The recipe for a model's text and the options of `model`."""
    given = {name: value for name, value in options.items() if value is not None}
    if isinstance(given.get("latent"), str):
        given["latent"] = [given["latent"]]
    if "pooling" in given:
        given["pooling"] = _pooling(given["pooling"])
    if isinstance(given.get("priors"), Mapping):
        given["priors"] = {name: _prior(prior) for name, prior in given["priors"].items()}
    try:
        return msgspec.convert({"spec": spec, **given}, Recipe)
    except msgspec.ValidationError as error:
        raise ModelError(f"The model's options are not as expected: {error}.") from error


def _pooling(pooling: Any) -> Any:
    pooling = {"intercept": pooling} if isinstance(pooling, str | bool) else pooling
    if isinstance(pooling, Mapping):
        intercept = pooling.get("intercept", True)
        intercept = ("partial" if intercept else "none") if isinstance(intercept, bool) else intercept
        return {**pooling, "intercept": intercept}
    return pooling


def _prior(prior: Any) -> Any:
    """{"distribution": "normal", "mu": 0, "sigma": 1}, or a Prior."""
    if isinstance(prior, Prior):
        prior = {"distribution": prior.distribution, **prior.arguments}
    if not isinstance(prior, Mapping):
        raise ModelError('Write a prior as {"distribution": "normal", "mu": 0, "sigma": 1}.')
    arguments = {name: _plain(value) for name, value in prior.items() if name != "distribution"}
    return {"distribution": str(prior.get("distribution", "normal")).lower(), "arguments": arguments}


def _plain(value: Any) -> Any:
    if isinstance(value, np.datetime64 | date):
        return pd.Timestamp(value)
    return value.item() if isinstance(value, np.generic) else value


def as_value(value: Any) -> Value:
    """A number, a category's text, a date or an expression, as questions hold it."""
    value = _plain(value)
    if isinstance(value, Expression):
        return Formula(str(value))
    if isinstance(value, str | Formula):
        return value
    if isinstance(value, pd.Timestamp):
        return level_text(value)
    if not isinstance(value, int | float):
        raise QueryError(f"A value must be one number, a category's text or an expression, not {value!r:.60}.")
    return float(value)


def as_pair(values: Sequence[Any]) -> tuple[Value, Value]:
    """The two values that a question compares."""
    if isinstance(values, str) or not hasattr(values, "__len__") or len(values) != 2:
        raise QueryError("Give the two values to compare as a pair, such as (0, 1).")
    low, high = values
    return as_value(low), as_value(high)


def as_settings(given: Mapping[str, Any] | None) -> tuple[dict[str, Value], dict[str, tuple[Any, ...]]]:
    """Variables that are set to one value, and those that are given several, which make a grid."""
    if not isinstance(given, Mapping | None):
        raise QueryError('Name each variable with its value, as in {"price": 10}.')
    several = {
        name
        for name, value in (given or {}).items()
        if isinstance(value, list | tuple | range | np.ndarray | pd.Series)
    }
    single = {name: as_value(value) for name, value in (given or {}).items() if name not in several}
    return single, {name: tuple(map(as_value, value)) for name, value in (given or {}).items() if name in several}
