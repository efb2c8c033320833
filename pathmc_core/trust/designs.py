"""The badges of an effect that a design found."""

from collections.abc import Iterable

from pathmc_core.data.structure import PanelSuggestion
from pathmc_core.designs.findings import Design, Found
from pathmc_core.model.notice import Note
from pathmc_core.model.recipe import Study
from pathmc_core.trust.design_tests import graded
from pathmc_core.trust.verdict import Concern, Estimator, Flag, Verdict, earned

_ESTIMATORS: dict[Design, Estimator] = {
    "comparable": "shape_free",
    "within": "shape_free",
    "did": "difference_in_differences",
    "synthetic": "synthetic_control",
    "series": "time_series",
    "two_groups": "group_by_period",
    "cutoff": "regression_discontinuity",
    "instrument": "instrumental_variable",
}


def nothing_adjusted(treatment: str) -> Concern:
    return Concern(Note("nothing_adjusted", treatment=treatment), prominent=True)


def overlooked(panel: PanelSuggestion) -> Concern:
    return Concern(Note("overlooked_panel", panel=panel), prominent=True)


def judge_design(study: Study, found: Found, others: Iterable[Concern] = (), filled: bool = False) -> Verdict:
    """`others` are concerns from outside the design, such as a diagram that the data contradict."""
    assumptions = _assumptions(study, found.design)
    if held := [name for name in study.confounders if name not in (study.score, study.time, study.unit)]:
        assumptions.append(Note("confounders_come_first", treatment=study.treatment, confounders=held))
    if filled:
        assumptions.append(Note("missing_at_random"))
    concerns = [*(each for test in found.tests for each in graded(test, study).concerns), *others]
    if found.design == "comparable" and study.decided != "random" and not (study.confounders or found.within):
        concerns.append(nothing_adjusted(study.treatment))
    weighted = bool(found.facts.get("weighted") and held)
    return Verdict(
        Flag(True, Note("set_in_design", treatment=study.treatment)),
        Flag(True, Note("identified_by_design", assumption=assumptions[0])),
        earned(Note("effect_by_design", design=found.design, study=study), concerns),
        _ESTIMATORS[found.design],
        Note("design_method", design=found.design, unit=study.unit, weighted=weighted),
        tuple(assumptions),
    )


def _assumptions(study: Study, design: Design) -> list[Note]:
    """The one that identifies the effect comes first."""
    t = study.treatment
    y = study.outcome
    unit = study.unit
    match design:
        case "comparable" if study.decided == "random":
            return [Note("randomised", treatment=t), Note("no_interference")]
        case "comparable":
            return [Note("no_confounding", treatment=t, outcome=y), Note("no_interference")]
        case "within":
            return [Note("no_confounding_within", treatment=t, outcome=y, unit=unit), Note("no_interference")]
        case "did":
            return [Note("parallel_trends", treatment=t, outcome=y, unit=unit), Note("no_anticipation", unit=unit)]
        case "synthetic":
            return [Note("no_other_shock", treatment=t, unit=unit), Note("no_anticipation", unit=unit)]
        case "series":
            return [Note("no_coinciding_change", treatment=t, outcome=y), Note("no_feedback", treatment=t, outcome=y)]
        case "two_groups":
            return [Note("parallel_groups", treatment=t, outcome=y), Note("stable_groups")]
        case "cutoff":
            return [Note("continuity", score=study.score)]
        case "instrument":
            return [
                Note("exclusion", instruments=study.instruments, treatment=t, outcome=y),
                Note("monotonicity", instruments=study.instruments, treatment=t),
            ]
