"""What the result of a design's own test means for its badge."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from pathmc_core.designs.findings import Test, TestKind
from pathmc_core.errors import listed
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
    text: str

    @property
    def concerns(self) -> list[Concern]:
        return [Concern(self.text, self.grade == "doubt")] if self.grade != "passed" and self.text else []


def graded(test: Test, study: Study) -> Graded:
    return Graded(test, *_GRADERS[test.kind](test, study))


def _grade(value: float | None, bars: Bars) -> Grade:
    if value is None:
        return "untested"
    caution, doubt = ((value - bar) * (bars.doubt - bars.caution) >= 0 for bar in bars)
    return "doubt" if doubt else "caution" if caution else "passed"


def _p(value: float | None) -> str:
    return "" if value is None else "p < 0.001" if value < 0.001 else f"p = {value:.2g}"


def mostly(who: tuple[str, ...]) -> str:
    """A sentence on the rows with no counterpart, to follow another."""
    return f" Mostly those are the rows where {', or where '.join(who)}." * bool(who)


type _Said = tuple[Grade, str]


def _overlap(test: Test, study: Study) -> _Said:
    grade = _grade(test.value, LACKING_SHARE)
    alike = listed(test.names, 4)
    if grade == "passed":
        return grade, f"Overlap is good: rows alike in {alike} are seen under each value of {study.treatment}."
    lacking = (
        f"for {test.value:.0%} of the {'treated ' * (study.rows == 'treated')}rows, rows alike in {alike} are hardly "
        f"ever seen under another value of {study.treatment}"
    )
    if study.rows == "comparable":
        return "caution", f"Some rows are left out of the average: {lacking}.{mostly(test.who)}"
    return grade, (
        f"Overlap is {'poor' if grade == 'doubt' else 'thin'}: {lacking}, so their part is extrapolated."
        f"{mostly(test.who)} You can ask about the rows that can be compared instead."
    )


def _explained(test: Test, study: Study) -> _Said:
    grade = _grade(test.value, EXPLAINED_SHARE)
    alike = listed(test.names, 4)
    if grade == "passed":
        return grade, f"Overlap is good: {study.treatment} still varies among rows alike in {alike}."
    return grade, (
        f"Overlap is {'poor' if grade == 'doubt' else 'thin'}: {test.value:.0%} of the variation in {study.treatment} "
        f"goes with {alike}, which leaves little to learn its effect from."
    )


def _balance(test: Test, study: Study) -> _Said:
    if (grade := _grade(test.value, STRICT_P)) == "passed":
        return grade, "The groups are as alike in the other columns as chance would leave them."
    # What differs is held equal, so only the claim of chance is lost, not the comparison.
    return "caution", (
        f"The groups differ in {test.names[0]} by more than chance explains ({_p(test.value)}). That is allowed for, "
        f"but check that {study.treatment} really was given at random."
    )


def _unchanging(test: Test, study: Study) -> _Said:
    if (test.value or 0) < UNCHANGING_SHARE:
        return "passed", ""
    return "caution", (
        f"{test.value:.0%} of the rows are in a {test.names[0]} where {study.treatment} never changes, so the effect "
        "is learnt from the others."
    )


def _lone_cluster(test: Test, study: Study) -> _Said:
    return "doubt", (
        f"One {test.names[0]} alone differs from the rest in {study.treatment}, so its effect cannot be told from "
        f"anything else that is special about that {test.names[0]}."
    )


def _no_comparison(test: Test, study: Study) -> _Said:
    return "doubt", (
        f"All rows of a {study.time} have the same {study.treatment}, and {test.value:.0f} periods are too few to show "
        "a trend. So its effect cannot be told from anything else that changed over time. Add untreated rows, or "
        "more periods."
    )


def _lead(test: Test, study: Study) -> _Said:
    if (grade := _grade(test.value, STRICT_P)) == "passed":
        return grade, f"As it should, {study.outcome} does not foretell the next period's {study.treatment}."
    return grade, (
        f"{study.outcome} foretells the next period's {study.treatment} ({_p(test.value)}). So {study.treatment} "
        f"answers to how each {study.unit} is doing, or both drift together, and comparing a {study.unit} with itself "
        "does not remove that."
    )


def _pre_trend(test: Test, study: Study) -> _Said:
    grade = _grade(test.value, ASSUMPTION_P)
    p = _p(test.value)
    return grade, {
        "untested": "There are too few periods before the start to check that the groups moved in parallel.",
        "passed": f"Before the start there is no clear sign of the groups drifting apart ({p}). That is no proof.",
        "caution": f"There is some sign that the groups were drifting apart before the start ({p}).",
        "doubt": f"This needs parallel trends, but {study.outcome} was drifting apart before {study.treatment} "
        f"began ({p}).",
    }[grade]


def _on_and_off(test: Test, study: Study) -> _Said:
    return "doubt", (
        f"{study.treatment} mostly goes on and off, so it probably answers to how each {study.unit} is doing, which "
        "breaks parallel trends. For a treatment that is decided period by period, use Policies."
    )


def _fit_before(test: Test, study: Study) -> _Said:
    grade = _grade(test.value, ASSUMPTION_P)
    p = _p(test.value)
    return grade, {
        "untested": "There are too few periods before the start to try the synthetic control on them.",
        "passed": f"As it should, the synthetic control finds no effect just before the start ({p}).",
        "caution": f"The synthetic control misses the last periods before the start by a little too much ({p}).",
        "doubt": f"The synthetic control already misses {study.outcome} before {study.treatment} began ({p}).",
    }[grade]


def _placebo_dates(test: Test, study: Study) -> _Said:
    if (grade := _grade(test.value, ROUGHNESS)) == "untested":
        return grade, "The series is too short to try made-up dates."
    if grade == "passed":
        return grade, f"Moved to made-up dates, {study.treatment} shows no more effect than chance would give."
    found = f"Moved to made-up dates, {study.treatment} seems to have effects {test.value:.1f} times those of chance"
    so = f"So {study.outcome} shifts for reasons of its own." if grade == "doubt" else "The interval allows for that."
    return grade, f"{found}. {so}"


def _heaping(test: Test, study: Study) -> _Said:
    if (grade := _grade(test.value, ASSUMPTION_P)) == "untested":
        return grade, "There are too few rows near the cut-off to check whether they heap up on one side."
    if grade == "passed":
        return grade, "Rows do not heap up on one side of the cut-off."
    return grade, (
        f"Rows {'heap' if grade == 'doubt' else 'may heap'} up on one side of the cut-off ({_p(test.value)}), as they "
        f"would if {test.names[0]} could be steered across it."
    )


def _covariate_jump(test: Test, study: Study) -> _Said:
    if (grade := _grade(test.value, ASSUMPTION_P)) == "passed":
        return grade, "None of the other columns jumps at the cut-off."
    return grade, (
        f"{test.names[0]} {'jumps' if grade == 'doubt' else 'may jump'} at the cut-off too ({_p(test.value)}), so the "
        f"two sides differ in more than {study.treatment}."
    )


def _first_stage(test: Test, study: Study) -> _Said:
    grade = _grade(test.value, FIRST_STAGE_F)
    f = f"{test.value:.1f}" if (test.value or 0) < 1000 else "over 1,000"
    moves = f"the push of {listed(test.names)} on {study.treatment} has a strength (F) of {f}"
    return grade, {
        "passed": f"The nudge is strong: {moves}.",
        "caution": f"The nudge is only just strong enough: {moves}.",
        "doubt": f"The nudge is weak: {moves}, where {FIRST_STAGE_F.doubt:.0f} is the least to rely on. "
        "The estimate may lean towards the confounded one, and its interval may be too narrow.",
    }[grade]


def _overidentified(test: Test, study: Study) -> _Said:
    if (grade := _grade(test.value, STRICT_P)) == "passed":
        return grade, f"{listed(test.names)} point to the same effect."
    return grade, (
        f"{listed(test.names)} point to different effects ({_p(test.value)}). One of them may reach {study.outcome} "
        "in another way, or they move different rows."
    )


_GRADERS: dict[TestKind, Callable[[Test, Study], _Said]] = {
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
