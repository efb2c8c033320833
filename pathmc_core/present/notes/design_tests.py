"""The results of a design's own tests. A note has the fact `p_value` only if its words give it."""

from collections.abc import Sequence
from typing import Any

from pathmc_core.errors import listed
from pathmc_core.model.notice import Note
from pathmc_core.model.variables import level_text, short_text
from pathmc_core.present.notes import leads_to, say, wording
from pathmc_core.thresholds import FIRST_STAGE_F
from pathmc_core.trust.design_tests import Grade

TOO_WEAK = (
    f"where {FIRST_STAGE_F.doubt:.0f} is the least to rely on. The estimate may lean towards the confounded one, and "
    "its interval may be too narrow."
)


def _p(value: float | None) -> str:
    return "" if value is None else "p < 0.001" if value < 0.001 else f"p = {value:.2g}"


def mostly(who: Sequence[Note]) -> str:
    """A sentence on the rows with no counterpart, to follow another."""
    return f" Mostly those are the rows where {', or where '.join(map(say, who))}." * bool(who)


@wording
def rows_at_level(name: str, level: float | str) -> str:
    return f"{name} is {level_text(level)}"


@wording
def rows_at_one_end(name: str, bound: Any, upper: bool, is_date: bool) -> str:
    if is_date:
        return f"{name} is {level_text(bound)} or {'later' if upper else 'earlier'}"
    return f"{name} is {short_text(bound, 4 if abs(bound) >= 1000 else 3)} or {'more' if upper else 'less'}"


@wording
def good_overlap(alike_in: Sequence[str], treatment: str) -> str:
    return f"Overlap is good: rows alike in {listed(alike_in, 4)} are seen under each value of {treatment}."


@wording
def rows_lack_counterparts(share: float, treated_only: bool, alike_in: Sequence[str], treatment: str) -> str:
    return (
        f"for {share:.0%} of the {'treated ' * treated_only}rows, rows alike in {listed(alike_in, 4)} are hardly ever "
        f"seen under another value of {treatment}"
    )


@wording
def rows_trimmed(lacking: Note, who: Sequence[Note]) -> str:
    return f"Some rows are left out of the average: {say(lacking)}.{mostly(who)}"


@wording
def rows_extrapolated(poor: bool, lacking: Note, who: Sequence[Note]) -> str:
    return (
        f"Overlap is {'poor' if poor else 'thin'}: {say(lacking)}, so their part is extrapolated.{mostly(who)} You can "
        "ask about the rows that can be compared instead."
    )


@wording
def amount_varies(alike_in: Sequence[str], treatment: str) -> str:
    return f"Overlap is good: {treatment} still varies among rows alike in {listed(alike_in, 4)}."


@wording
def amount_explained(poor: bool, share: float, alike_in: Sequence[str], treatment: str) -> str:
    return (
        f"Overlap is {'poor' if poor else 'thin'}: {share:.0%} of the variation in {treatment} goes with "
        f"{listed(alike_in, 4)}, which leaves little to learn its effect from."
    )


@wording
def balanced() -> str:
    return "The groups are as alike in the other columns as chance would leave them."


@wording
def imbalanced(column: str, p_value: float, treatment: str) -> str:
    return (
        f"The groups differ in {column} by more than chance explains ({_p(p_value)}). That is allowed for, but check "
        f"that {treatment} really was given at random."
    )


@wording
def unchanging_units(share: float, unit: str, treatment: str) -> str:
    return (
        f"{share:.0%} of the rows are in a {unit} where {treatment} never changes, so the effect is learnt from the "
        "others."
    )


@wording
def no_comparison(time: str, treatment: str, periods: float) -> str:
    return (
        f"All rows of a {time} have the same {treatment}, and {periods:.0f} periods are too few to show a trend. So "
        "its effect cannot be told from anything else that changed over time. Add untreated rows, or more periods."
    )


@wording
def no_lead(treatment: str, outcome: str) -> str:
    return f"As it should, {outcome} does not foretell the next period's {treatment}."


@wording
def lead(treatment: str, outcome: str, unit: str, p_value: float) -> str:
    return (
        f"{outcome} foretells the next period's {treatment} ({_p(p_value)}). So {treatment} answers to how each {unit} "
        f"is doing, or both drift together, and comparing a {unit} with itself does not remove that."
    )


@wording
def pre_trend(grade: Grade, p_value: float | None, treatment: str, outcome: str) -> str:
    p = _p(p_value)
    return {
        "untested": "There are too few periods before the start to check that the groups moved in parallel.",
        "passed": f"Before the start there is no clear sign of the groups drifting apart ({p}). That is no proof.",
        "caution": f"There is some sign that the groups were drifting apart before the start ({p}).",
        "doubt": f"This needs parallel trends, but {outcome} was drifting apart before {treatment} began ({p}).",
    }[grade]


@leads_to("policy")
@wording
def on_and_off(treatment: str, unit: str) -> str:
    return (
        f"{treatment} mostly goes on and off, so it probably answers to how each {unit} is doing, which breaks "
        "parallel trends. For a treatment that is decided period by period, compare policies."
    )


@wording
def fit_before(grade: Grade, p_value: float | None, treatment: str, outcome: str) -> str:
    p = _p(p_value)
    return {
        "untested": "There are too few periods before the start to try the synthetic control on them.",
        "passed": f"As it should, the synthetic control finds no effect just before the start ({p}).",
        "caution": f"The synthetic control misses the last periods before the start by a little too much ({p}).",
        "doubt": f"The synthetic control already misses {outcome} before {treatment} began ({p}).",
    }[grade]


@wording
def placebo_dates(grade: Grade, ratio: float | None, treatment: str, outcome: str) -> str:
    if grade == "untested":
        return "The series is too short to try made-up dates."
    if grade == "passed":
        return f"Moved to made-up dates, {treatment} shows no more effect than chance would give."
    so = f"So {outcome} shifts for reasons of its own." if grade == "doubt" else "The interval allows for that."
    return f"Moved to made-up dates, {treatment} seems to have effects {ratio:.1f} times those of chance. {so}"


@wording
def no_heaping(tested: bool) -> str:
    if tested:
        return "Rows do not heap up on one side of the cut-off."
    return "There are too few rows near the cut-off to check whether they heap up on one side."


@wording
def heaping(clear: bool, p_value: float, score: str) -> str:
    return (
        f"Rows {'heap' if clear else 'may heap'} up on one side of the cut-off ({_p(p_value)}), as they would if "
        f"{score} could be steered across it."
    )


@wording
def no_covariate_jump() -> str:
    return "None of the other columns jumps at the cut-off."


@wording
def covariate_jump(clear: bool, column: str, p_value: float, treatment: str) -> str:
    return (
        f"{column} {'jumps' if clear else 'may jump'} at the cut-off too ({_p(p_value)}), so the two sides differ in "
        f"more than {treatment}."
    )


@wording
def first_stage(grade: Grade, f: float, instruments: Sequence[str], treatment: str) -> str:
    strength = f"{f:.1f}" if f < 1000 else "over 1,000"
    moves = f"the push of {listed(instruments)} on {treatment} has a strength (F) of {strength}"
    return {
        "passed": f"The nudge is strong: {moves}.",
        "caution": f"The nudge is only just strong enough: {moves}.",
        "doubt": f"The nudge is weak: {moves}, {TOO_WEAK}",
    }[grade]


@wording
def instruments_agree(instruments: Sequence[str]) -> str:
    return f"{listed(instruments)} point to the same effect."


@wording
def instruments_differ(instruments: Sequence[str], p_value: float, outcome: str) -> str:
    return (
        f"{listed(instruments)} point to different effects ({_p(p_value)}). One of them may reach {outcome} in another "
        "way, or they move different rows."
    )
