"""What the result of a design's own test means for its badge."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from pathmc_core.designs.findings import Test, TestKind
from pathmc_core.model.notice import Note
from pathmc_core.model.recipe import Study
from pathmc_core.thresholds import (
    ASSUMPTION_P,
    EXPLAINED_SHARE,
    FIRST_STAGE_F,
    LACKING_SHARE,
    ROUGHNESS,
    STRICT_P,
    UNCHANGING_SHARE,
    Bars,
)
from pathmc_core.trust.verdict import Concern

type Grade = Literal["passed", "untested", "caution", "doubt"]


@dataclass(frozen=True)
class Graded:
    test: Test
    grade: Grade
    # None where there is nothing to tell.
    note: Note | None

    @property
    def concerns(self) -> list[Concern]:
        return [Concern(self.note, self.grade == "doubt")] if self.grade != "passed" and self.note else []


def graded(test: Test, study: Study) -> Graded:
    return Graded(test, *_GRADERS[test.kind](test, study))


def _grade(value: float | None, bars: Bars) -> Grade:
    if value is None:
        return "untested"
    caution, doubt = ((value - bar) * (bars.doubt - bars.caution) >= 0 for bar in bars)
    return "doubt" if doubt else "caution" if caution else "passed"


type _Result = tuple[Grade, Note | None]


def _overlap(test: Test, study: Study) -> _Result:
    if (grade := _grade(test.value, LACKING_SHARE)) == "passed":
        return grade, Note("good_overlap", alike_in=test.names, treatment=study.treatment)
    lacking = Note(
        "rows_lack_counterparts",
        share=test.value,
        treated_only=study.rows == "treated",
        alike_in=test.names,
        treatment=study.treatment,
    )
    if study.rows == "comparable":
        return "caution", Note("rows_trimmed", lacking=lacking, who=test.who)
    return grade, Note("rows_extrapolated", poor=grade == "doubt", lacking=lacking, who=test.who)


def _explained(test: Test, study: Study) -> _Result:
    if (grade := _grade(test.value, EXPLAINED_SHARE)) == "passed":
        return grade, Note("amount_varies", alike_in=test.names, treatment=study.treatment)
    return grade, Note(
        "amount_explained", poor=grade == "doubt", share=test.value, alike_in=test.names, treatment=study.treatment
    )


def _balance(test: Test, study: Study) -> _Result:
    if (grade := _grade(test.value, STRICT_P)) == "passed":
        return grade, Note("balanced")
    # What differs is held equal, so only the claim of chance is lost, not the comparison.
    return "caution", Note("imbalanced", column=test.names[0], p_value=test.value, treatment=study.treatment)


def _unchanging(test: Test, study: Study) -> _Result:
    if (test.value or 0) < UNCHANGING_SHARE:
        return "passed", None
    return "caution", Note("unchanging_units", share=test.value, unit=test.names[0], treatment=study.treatment)


def _lone_cluster(test: Test, study: Study) -> _Result:
    return "doubt", Note("lone_cluster", unit=test.names[0], treatment=study.treatment)


def _no_comparison(test: Test, study: Study) -> _Result:
    return "doubt", Note("no_comparison", time=study.time, treatment=study.treatment, periods=test.value)


def _lead(test: Test, study: Study) -> _Result:
    if (grade := _grade(test.value, STRICT_P)) == "passed":
        return grade, Note("no_lead", treatment=study.treatment, outcome=study.outcome)
    return grade, Note("lead", treatment=study.treatment, outcome=study.outcome, unit=study.unit, p_value=test.value)


def _pre_trend(test: Test, study: Study) -> _Result:
    grade = _grade(test.value, ASSUMPTION_P)
    return grade, Note("pre_trend", grade=grade, p_value=test.value, treatment=study.treatment, outcome=study.outcome)


def _on_and_off(test: Test, study: Study) -> _Result:
    return "doubt", Note("on_and_off", treatment=study.treatment, unit=study.unit)


def _fit_before(test: Test, study: Study) -> _Result:
    grade = _grade(test.value, ASSUMPTION_P)
    return grade, Note("fit_before", grade=grade, p_value=test.value, treatment=study.treatment, outcome=study.outcome)


def _placebo_dates(test: Test, study: Study) -> _Result:
    grade = _grade(test.value, ROUGHNESS)
    return grade, Note("placebo_dates", grade=grade, ratio=test.value, treatment=study.treatment, outcome=study.outcome)


def _heaping(test: Test, study: Study) -> _Result:
    if (grade := _grade(test.value, ASSUMPTION_P)) in ("untested", "passed"):
        return grade, Note("no_heaping", tested=grade == "passed")
    return grade, Note("heaping", clear=grade == "doubt", p_value=test.value, score=test.names[0])


def _covariate_jump(test: Test, study: Study) -> _Result:
    if (grade := _grade(test.value, ASSUMPTION_P)) == "passed":
        return grade, Note("no_covariate_jump")
    return grade, Note(
        "covariate_jump", clear=grade == "doubt", column=test.names[0], p_value=test.value, treatment=study.treatment
    )


def _first_stage(test: Test, study: Study) -> _Result:
    grade = _grade(test.value, FIRST_STAGE_F)
    return grade, Note("first_stage", grade=grade, f=test.value, instruments=test.names, treatment=study.treatment)


def _overidentified(test: Test, study: Study) -> _Result:
    if (grade := _grade(test.value, STRICT_P)) == "passed":
        return grade, Note("instruments_agree", instruments=test.names)
    return grade, Note("instruments_differ", instruments=test.names, p_value=test.value, outcome=study.outcome)


_GRADERS: dict[TestKind, Callable[[Test, Study], _Result]] = {
    "overlap": _overlap,
    "explained": _explained,
    "balance": _balance,
    "unchanging": _unchanging,
    "lone_cluster": _lone_cluster,
    "no_comparison": _no_comparison,
    "lead": _lead,
    "pre_trend": _pre_trend,
    "on_and_off": _on_and_off,
    "fit_before": _fit_before,
    "placebo_dates": _placebo_dates,
    "heaping": _heaping,
    "covariate_jump": _covariate_jump,
    "first_stage": _first_stage,
    "overidentified": _overidentified,
}
