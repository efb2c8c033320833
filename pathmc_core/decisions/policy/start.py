"""The state before the first period."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from pathmc_core.decisions.policy.labels import stored
from pathmc_core.decisions.policy.timeline import Timeline, timeline_of
from pathmc_core.engine.population import key_text
from pathmc_core.errors import QueryError, listed
from pathmc_core.model.ops import Key
from pathmc_core.model.variables import level_text
from pathmc_core.stats.arrays import Floats


def states(keys: Iterable[Key]) -> list[Key]:
    """The earlier values that must be carried along to supply these: lag(x, 2) takes lag(x) too."""
    return sorted({(name, k) for name, lag in keys for k in range(1, lag + 1)})


def check_covers(initial: Mapping[str, Any], needed: Collection[Key], replaced: Collection[Key]) -> None:
    """`initial` has all that is needed and nothing else. It may name the lags of a `replaced` equation."""
    if missing := sorted({name for name, _ in needed} - initial.keys()):
        raise QueryError(f"initial lacks {listed(missing)}. Give the value of each before the first period.")
    check_no_extras(initial, [*needed, *replaced])


def check_no_extras(initial: Mapping[str, Any], used: Collection[Key]) -> None:
    allowed = {name if lag == 1 else key_text((name, lag)) for name, lag in used}
    if extra := [name for name in initial if name not in allowed]:
        raise QueryError(f"initial has {listed(extra)}, which neither the model's lags nor the rule use. Leave it out.")


def starting_state(timeline: Timeline, initial: Mapping[str, Any], needed: Iterable[Key]) -> dict[Key, Floats]:
    """Each unit's value. "x" serves all its lags unless "lag(x, 2)" is given; without it, a unit's first value does."""
    start = {}
    for name, lag in needed:
        text = key_text((name, lag)) if key_text((name, lag)) in initial else name
        start[name, lag] = _per_unit(timeline, name, initial[text]) if text in initial else timeline.first_values(name)
    return start


def _per_unit(timeline: Timeline, name: str, given: Any) -> Floats:
    variable = timeline.model.sample.variables[name]
    if isinstance(given, Mapping | pd.Series):
        by_unit = {level_text(unit): value for unit, value in given.items()}
        fitted = timeline_of(timeline.model).unit_texts
        missing = [unit for unit in fitted if unit not in by_unit]
        extra = sorted(by_unit.keys() - set(fitted))
        if missing or extra:
            fault = f"lacks {listed(missing, 5)}" if missing else f"has {listed(extra, 5)}, which the fit has not"
            raise QueryError(f"The initial {name} must name exactly the fitted units, but it {fault}.")
        values = [by_unit[unit] for unit in timeline.unit_texts]
    else:
        values = [given] * len(timeline.codes)
    if not all(np.isscalar(value) and not pd.isna(value) for value in values):
        raise QueryError(f"The initial {name} must be one number, or a mapping from each unit to its number.")
    return stored(variable, values)
