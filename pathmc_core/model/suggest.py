"""Which family suits a column, and which columns no family suits."""

import re

import numpy as np
import pandas as pd

from pathmc_core.errors import listed
from pathmc_core.model.families import FAMILIES
from pathmc_core.model.families.ordinal import MOST_ANSWERS
from pathmc_core.model.variables import as_numbers, kind_of, label_codes
from pathmc_core.spec.inspect import calls
from pathmc_core.spec.nodes import Name, Spec
from pathmc_core.stats.arrays import Floats

_DURATION = re.compile(
    r"surv|durat|tenure|follow.?up|futime|time.?(to|until)|^(time|days|weeks|months)$", re.IGNORECASE
)
_ENDED = re.compile(r"cens|^(status|event|dead|death|died|fail(ed|ure)?|churn(ed)?)$", re.IGNORECASE)


def suggest_family(frame: pd.DataFrame, outcome: str) -> str | None:
    """The family to start from; None where `beyond_the_model` has a reason."""
    if beyond_the_model(frame, outcome):
        return None
    if kind_of(frame[outcome]) == "labels":
        return "bernoulli" if frame[outcome].nunique() <= 2 else "ordinal"
    numbers = as_numbers(frame[outcome])
    return family_for(numbers[np.isfinite(numbers)])


def suggest_in_spec(frame: pd.DataFrame, outcome: str, spec: Spec) -> str | None:
    """The family to start from, given also what the model's text asks of the outcome."""
    own = [equation for equation in spec.equations if equation.outcome == outcome]
    functions = {call.function for equation in own for term in equation.terms for call in calls(term)}
    if "trials" in functions:
        return "binomial"
    if any(equation.part == "gate" for equation in own):
        return "hurdle_gamma"
    family = suggest_family(frame, outcome)
    is_paired = any(outcome in (pair.left, pair.right) for pair in spec.covariances)
    if family is None or kind_of(frame[outcome]) != "number":
        return "gaussian" if family == "bernoulli" and is_paired else family
    if "exposure" in functions:
        return family if family in ("gamma", "hurdle_gamma") else "negbinomial"
    if is_paired:
        return "gaussian"
    # The exponential of a long tail has no mean, and this outcome's children may well have a log link.
    if _has_log_link(family) and any(
        _has_log_link(suggest_family(frame, child)) for child in _children(outcome, spec, frame)
    ):
        return "gaussian"
    # Gaussian noise would take it below zero, where it has no logarithm.
    return "lognormal" if family == "gaussian" and _is_logged(outcome, spec) and frame[outcome].min() > 0 else family


def _has_log_link(family: str | None) -> bool:
    return family is not None and FAMILIES[family].link == "log"


def _children(name: str, spec: Spec, frame: pd.DataFrame) -> list[str]:
    """The measured outcomes that read the variable as it is."""
    reading = (each for each in spec.equations if any(Name(name) in term.factors for term in each.terms))
    return [each.outcome for each in reading if each.outcome in frame.columns]


def _is_logged(name: str, spec: Spec) -> bool:
    found = (call for equation in spec.equations for term in equation.terms for call in calls(term))
    return any(call.function == "log" and call.arguments == (Name(name),) for call in found)


def family_for(y: Floats) -> str:
    """Gaussian, whose averages are hard to get wrong, unless the values plainly say otherwise."""
    distinct = pd.unique(y)
    if len(distinct) == 2:
        return "bernoulli"
    if len(distinct) < 2 or y.min() < 0:
        return "gaussian"
    whole = bool((distinct == np.round(distinct)).all())
    skew = np.mean((y - y.mean()) ** 3) / y.std() ** 3
    if whole and y.min() == 1 and y.max() <= 7 and len(y) >= 30:
        return "ordinal"
    if whole and y.min() == 0 and np.median(y[y > 0]) <= 30 and skew > 0.5:
        return "negbinomial"
    if np.mean(y == 0) >= 0.05 and len(distinct) > MOST_ANSWERS:
        return "hurdle_gamma"
    return "gamma" if y.min() > 0 and skew > 2 else "gaussian"


def beyond_the_model(frame: pd.DataFrame, outcome: str) -> str | None:
    """Why this column must not be fitted unless its family is chosen on purpose."""
    column = frame[outcome]
    if kind_of(column) == "date":
        return f"'{outcome}' holds dates, which cannot be an outcome. Work out a number from it first."
    if kind_of(column) == "labels":
        if column.nunique() <= 2 or (isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered):
            return None
        return (
            f"'{outcome}' has several categories in no order ({listed(label_codes(column)[1], 5)}), which is beyond "
            "this model. Merge them into two, or, if they do have an order, set it and choose the family ordinal."
        )
    if _DURATION.search(outcome) and (sign := _sign_of_censoring(frame, outcome)):
        return (
            f"'{outcome}' looks like a duration that was cut short for some rows ({sign}). Such censored durations "
            "are beyond this model: fitted as numbers, they understate the time. Ask instead whether the event "
            "happened by a fixed time, as a yes-or-no column. If it is not censored, choose its family yourself."
        )
    return None


def _sign_of_censoring(frame: pd.DataFrame, outcome: str) -> str | None:
    column = frame[outcome].dropna()
    if column.empty or column.min() < 0 or column.nunique() < 10:
        return None
    if (share := (column == column.max()).mean()) >= max(0.1, 3 / column.nunique()):
        return f"{share:.0%} of them stop at {column.max():g}"
    flags = (name for name in frame.columns if _ENDED.search(str(name)) and frame[name].nunique() == 2)
    return next((f"'{name}' seems to say which" for name in flags), None)
