"""A model counts dates in years. People read them, and choose them, as dates."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

import pandas as pd
from msgspec import structs

from pathmc_core.model.variables import Variable, as_numbers, level_text
from pathmc_core.query.contrast import Contrast
from pathmc_core.query.described import Described

_EPOCH = datetime(1970, 1, 1)
_ORIGIN, _NEXT_DAY = as_numbers(pd.Series([_EPOCH, _EPOCH + timedelta(days=1)]))
_DAY = _NEXT_DAY - _ORIGIN
# In a column that spans fewer days than this, the time of day matters.
FEW_DAYS = 40


def shown(variable: Variable | None, value: Any) -> Any:
    """A date's number as a Timestamp, and any other value as it is."""
    if variable is None or variable.kind != "date" or not isinstance(value, int | float):
        return value
    moment = pd.Timestamp(_EPOCH + timedelta(days=(value - _ORIGIN) / _DAY))
    return moment.round("D" if variable.high - variable.low > FEW_DAYS * _DAY else "min")


def with_dates(answer: Described) -> Described:
    """The same answer for showing: dates in its cells, and their text in what was set and held."""
    dates = {name: each for name, each in answer.variables.items() if each.kind == "date"}

    def written(name: str, value: Any) -> Any:
        return level_text(date) if isinstance(date := shown(dates.get(name), value), pd.Timestamp) else value

    def cells(frame: pd.DataFrame) -> pd.DataFrame:
        return frame.assign(**{name: [shown(dates[name], at) for at in frame[name]] for name in dates if name in frame})

    asked = structs.replace(answer.asked, set={name: written(name, value) for name, value in answer.asked.set.items()})
    if isinstance(asked, Contrast):
        asked = structs.replace(asked, values=tuple(written(asked.variable, value) for value in asked.values))
    return replace(
        answer,
        asked=asked,
        cells=cells(answer.cells),
        held={name: written(name, value) for name, value in answer.held.items()},
        observed=answer.observed and replace(answer.observed, cells=cells(answer.observed.cells)),
    )
