"""Whether a family predicts an outcome's mean as well as a straight line does. No other is offered."""

from collections.abc import Iterable, Sequence

import numpy as np

from pathmc_core.model.build import Model
from pathmc_core.model.families.base import Family
from pathmc_core.model.families.gaussian import GAUSSIAN
from pathmc_core.model.sketch import Sketch
from pathmc_core.spec.inspect import calls
from pathmc_core.spec.nodes import Name, Spec
from pathmc_core.thresholds import EXCESS_ERROR, EXCESS_PER_LEVERAGE

ROWS = 2000


def worse_than_a_line(model: Model, outcomes: Iterable[str]) -> list[str]:
    """Those of the outcomes that should be gaussian."""
    return [
        name
        for name in outcomes
        if name in model.not_gaussian
        and not rivals_a_line(Sketch(model.plan, model.sample, name, ROWS), model.plan.families[name], model.spec)
    ]


def can_be_a_line(sketch: Sketch, spec: Spec) -> bool:
    """Whether the model would still build, and answer, with the outcome gaussian."""
    variable = sketch.sample.variables[sketch.outcome]
    if sketch.equation(spec, "gate") or (variable.kind == "labels" and len(variable.levels) > 2):
        return False
    for equation in spec.equations:
        for call in (call for term in equation.terms for call in calls(term)):
            if call.function in ("trials", "exposure") and equation.outcome == sketch.outcome:
                return False
            # Gaussian noise has no logarithm, and falls between categories.
            if call.function in ("log", "exposure", "C") and call.arguments == (Name(sketch.outcome),):
                return False
    return True


def rivals_a_line(sketch: Sketch, family: Family, spec: Spec, earlier: Sequence[Spec] = ()) -> bool:
    """By squared error, against least squares on the same terms and on each `earlier` set of terms.

    The allowance comes from the line's errors alone. A paired test would excuse a single monstrous prediction, which
    is its own standard error.
    """
    if family == GAUSSIAN or not sketch.is_measured(spec) or not can_be_a_line(sketch, spec):
        return True
    with np.errstate(over="ignore"):
        error = sketch.weights @ (sketch.y - sketch.trial(family, spec, as_fitted=True).mean) ** 2
    trials = (sketch.trial(GAUSSIAN, each, as_fitted=True) for each in dict.fromkeys([spec, *earlier]))
    lines = (trial.regressions[0][1] for trial in trials)
    return all(
        error <= sketch.weights @ (line.score**2 * (1 + EXCESS_ERROR + EXCESS_PER_LEVERAGE * line.leverage))
        for line in lines
    )
