"""From the values that a question compares to the weights of a design's coefficients."""

from typing import Any

import numpy as np

from pathmc_core.designs.cases import Cases
from pathmc_core.designs.findings import STEP, Found
from pathmc_core.engine.values import Formula, Value
from pathmc_core.errors import QueryError
from pathmc_core.spec.expression import evaluate
from pathmc_core.spec.expression_parser import parse_expression
from pathmc_core.stats.arrays import Floats

type Pair = tuple[Value, Value]


def default_pairs(cases: Cases, found: Found) -> list[Pair | None]:
    """Each arm against the control; for an amount None, which stands for its slope."""
    variable = cases.treatment
    control = cases.study.control
    if not variable.levels:
        return [None]
    base = int((found.untreated or 0) if control is None else variable.encode([control])[0])
    return [(variable.levels[base], level) for arm, level in enumerate(variable.levels) if arm != base]


def change_of(cases: Cases, found: Found, pair: Pair | None) -> Floats:
    if pair is None:
        step = STEP * cases.treatment.sd
        return found.response.change(cases.t, cases.t + step) / step
    return found.response.change(*(stored(cases, value) for value in pair))


def stored(cases: Cases, value: Value) -> Floats:
    """For all rows, or for each."""
    if not isinstance(value, Formula):
        return cases.treatment.encode([value])

    def column(name: str, lag: int = 0) -> Any:
        if lag or cases.treatment.levels or name != cases.study.treatment:
            raise QueryError(f"This estimator can move {cases.study.treatment} only by a formula of itself alone.")
        return cases.t

    found = np.atleast_1d(evaluate(parse_expression(value.text), column)).astype(float)
    if not np.isfinite(found).all():
        raise QueryError(f"{value.text} has no value in some rows. Look for a division by zero.")
    return found
