"""The badges of an effect that a design found."""

from collections.abc import Iterable
from dataclasses import dataclass

from pathmc_core.data.structure import PanelSuggestion
from pathmc_core.designs.findings import Design, Found
from pathmc_core.errors import listed
from pathmc_core.model.recipe import Study
from pathmc_core.trust.design_tests import graded
from pathmc_core.trust.verdict import Concern, Estimator, Flag, Verdict, earned

NO_INTERFERENCE = "One row's treatment does not affect another row's outcome."


@dataclass(frozen=True)
class _Grounds:
    """{t}, {y}, {unit}, {score} and {nudge} stand for the study's columns."""

    estimator: Estimator
    # What the effect rests on, as the start of a sentence; then all that it assumes, and how it is estimated.
    condition: str
    assumptions: tuple[str, ...]
    method: str


_SHAPE_FREE = (
    "The confounders are held equal by a regression whose curves and interactions the data choose, with boosted trees "
    "for what those miss. No straight line, family or equal scatter is assumed, and priors play no part."
)
_PARALLEL = (
    "Parallel trends: without {t}, {y} would have changed by as much in each treated {unit} as in those not yet "
    "treated."
)
_NO_ANTICIPATION = "No {unit} reacts before its treatment starts, or to another's treatment."
_GROUNDS: dict[Design, _Grounds] = {
    "comparable": _Grounds(
        "shape_free",
        "If nothing else influences both {t} and {y}",
        ("Nothing that is left out influences both {t} and {y}.", NO_INTERFERENCE),
        _SHAPE_FREE,
    ),
    "within": _Grounds(
        "shape_free",
        "If nothing else changes along with {t} within a {unit}",
        ("Nothing that is left out changes along with {t} within a {unit} and influences {y}.", NO_INTERFERENCE),
        f"Each {{unit}} has a level of its own. {_SHAPE_FREE}",
    ),
    "did": _Grounds(
        "difference_in_differences",
        "If trends are parallel",
        (_PARALLEL, _NO_ANTICIPATION),
        "Difference-in-differences: a level for each {unit} and each period is fitted to untreated rows only, so "
        "those already treated never serve as controls. Priors play no part.",
    ),
    "synthetic": _Grounds(
        "synthetic_control",
        "If the synthetic control would have kept following {y}",
        ("Nothing else hit a treated {unit} alone when {t} began.", _NO_ANTICIPATION),
        "Synthetic control: a ridge regression across the untreated units predicts the later periods from the earlier "
        "ones. The interval comes from leaving each untreated {unit} out in turn.",
    ),
    "series": _Grounds(
        "time_series",
        "If nothing else changed along with {t}",
        ("Nothing else that moves {y} changed at the same times as {t}.", "{t} does not answer to how {y} is doing."),
        "A regression over time with a trend, any season that the data show, and errors that linger from one period "
        "to the next, allowing for the doubt about how long they linger.",
    ),
    "two_groups": _Grounds(
        "group_by_period",
        "If trends are parallel",
        (
            "Parallel trends: without {t}, {y} would have changed by as much in the treated group as in the other.",
            "Apart from what is held equal, the same kinds of row make up each group before and after.",
        ),
        "The change in the treated group less the change in the other (difference-in-differences).",
    ),
    "cutoff": _Grounds(
        "regression_discontinuity",
        "If nothing else changes at the cut-off",
        ("Nothing else changes where {score} crosses the cut-off, and nobody can steer {score} across it.",),
        "Regression discontinuity: a line on each side of the cut-off, within a bandwidth that the data choose. The "
        "interval allows for the bias that a curve would leave.",
    ),
    "instrument": _Grounds(
        "instrumental_variable",
        "If {nudge} reaches {y} only through {t}",
        (
            "{nudge} reaches {y} only through {t}, and shares no cause with {y} beyond what is held equal.",
            "{nudge} pushes {t} the same way in every row that it moves.",
        ),
        "Two-stage least squares, with the confounders held equal whatever the shape of their influence.",
    ),
}
_AT_RANDOM = _Grounds(
    "shape_free",
    "If {t} was given at random",
    ("{t} was given at random, and no rows went missing because of it.", NO_INTERFERENCE),
    _SHAPE_FREE,
)
_WEIGHTED = " Its errors are then weighted by each row's chance of its treatment, which makes it doubly robust."


def parallel_trends(treatment: str, outcome: str, unit: str) -> str:
    return _PARALLEL.format(t=treatment, y=outcome, unit=unit)


def nothing_adjusted(treatment: str) -> Concern:
    words = f"Nothing is named that influences both, so this holds only if {treatment} was as good as random."
    return Concern(words, prominent=True)


def overlooked(panel: PanelSuggestion) -> Concern:
    return Concern(f"{panel.describe()} This answer treats them as independent.", prominent=True)


def judge_design(study: Study, found: Found, others: Iterable[Concern] = ()) -> Verdict:
    """`others` are concerns from outside the design, such as a diagram that the data contradict."""
    grounds = _AT_RANDOM if found.design == "comparable" and study.decided == "random" else _GROUNDS[found.design]
    names = {
        "t": study.treatment,
        "y": study.outcome,
        "unit": study.unit,
        "score": study.score,
        "nudge": listed(study.instruments),
    }
    condition = grounds.condition.format(**names)
    method = grounds.method.format(**names)
    assumptions = [each.format(**names) for each in grounds.assumptions]
    if held := [name for name in study.confounders if name not in (study.score, study.time, study.unit)]:
        assumptions.append(f"{study.treatment} does not change {listed(held)}.")
    concerns = [*(each for test in found.tests for each in graded(test, study).concerns), *others]
    if found.design == "comparable" and study.decided != "random" and not (study.confounders or found.within):
        concerns.append(nothing_adjusted(study.treatment))
    return Verdict(
        Flag(True, f"This is about what happens when {study.treatment} is set, whatever usually decides it."),
        Flag(True, f"It is identified by an assumption that data cannot prove. {assumptions[0]}"),
        earned(f"{condition}, this is the effect.", concerns),
        grounds.estimator,
        method + _WEIGHTED * bool(found.facts.get("weighted") and held),
        tuple(assumptions),
    )
