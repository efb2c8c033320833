"""A model counts dates in years. People read them, and choose them, as dates."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs

from pathmc_core.engine.values import Formula
from pathmc_core.model.variables import Variable, level_text
from pathmc_core.questions.contrast import Contrast
from pathmc_core.questions.described import Described
from pathmc_core.questions.effects.mediation import Routed
from pathmc_core.spec.expression import Apply, Constant, Expression, Reference
from pathmc_core.spec.expression_parser import parse_expression
from pathmc_core.spec.operators import OPERATORS


def shown(variable: Variable | None, value: Any) -> Any:
    """A date's number as a Timestamp, and any other value as it is."""
    if variable is None or variable.kind != "date" or not isinstance(value, int | float):
        return value
    return variable.dates(np.array([value], float))[0]


def written(variable: Variable | None, value: Any) -> Any:
    """A date's number as its text, and any other value as it is."""
    return level_text(date) if isinstance(date := shown(variable, value), pd.Timestamp) else value


def _dated(rule: Expression, dates: Mapping[str, Variable], beside: Variable | None = None) -> Expression:
    """With each number that is compared with a date written as one."""
    if isinstance(rule, Constant):
        return Constant(written(beside, rule.value))
    if not isinstance(rule, Apply):
        return rule
    named = (dates.get(each.name) for each in rule.operands if isinstance(each, Reference))
    beside = None if OPERATORS[rule.operator].arithmetic else next(named, None)
    return replace(rule, operands=tuple(_dated(each, dates, beside) for each in rule.operands))


def with_dates[D: Described](answer: D) -> D:
    """The same answer for showing: dates in its cells, and their text in what was set, held and picked."""
    dates = {name: each for name, each in answer.variables.items() if each.kind == "date"}
    if not dates:
        return answer

    def texts(values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: written(dates.get(name), value) for name, value in values.items()}

    def cells(frame: pd.DataFrame) -> pd.DataFrame:
        return frame.assign(**{name: [shown(dates[name], at) for at in frame[name]] for name in dates if name in frame})

    asked = structs.replace(answer.asked, set=texts(answer.asked.set))
    if isinstance(asked, Contrast | Routed):
        asked = structs.replace(asked, values=tuple(written(dates.get(asked.variable), at) for at in asked.values))
    if among := asked.over.among:
        among = Formula(str(_dated(parse_expression(among.text), dates)))
        asked = structs.replace(asked, over=structs.replace(asked.over, among=among))
    return replace(
        answer,
        asked=asked,
        cells=cells(answer.cells),
        held=texts(answer.held),
        observed=answer.observed and replace(answer.observed, cells=cells(answer.observed.cells)),
    )
