"""The answer to the main question: the effect, which design found it and why, its tests and its figure."""

from dataclasses import replace

import pandas as pd

from pathmc_core.data.table import counted
from pathmc_core.errors import listed
from pathmc_core.present import dates
from pathmc_core.present.changes import present_arms, present_change
from pathmc_core.present.design_figures import design_figure
from pathmc_core.present.notes import say
from pathmc_core.present.presentation import Presentation, Remark, presents
from pathmc_core.present.scales import level_scale, scale_of
from pathmc_core.present.words import LEVEL, number, value_text
from pathmc_core.questions.before_and_after import BeforeAndAfter
from pathmc_core.questions.find_effect import EffectAnswer, FindEffect
from pathmc_core.trust.design_tests import graded

_P_VALUE = "p is how often chance alone would give such a result: the smaller, the more worrying."
# The share that a curve or a bend must have in an estimate, to be spoken of.
CURVED = 0.5


@presents(FindEffect, BeforeAndAfter)
def present_effect(answer: EffectAnswer, threshold: float | None) -> Presentation:
    found = answer.found
    has_arms = not answer.cells.columns.empty
    shown = (present_arms if has_arms else present_change)(answer, threshold)
    tests = [(each.note, each.grade) for each in (graded(test, answer.study) for test in found.tests) if each.note]
    # What puts the badge in doubt is shown as a warning instead.
    results = " ".join(say(note) for note, grade in tests if grade != "doubt" and answer.verdict.causal.holds)
    figures = (design_figure(answer, found.plot),) if found.plot else ()
    remarks = [_P_VALUE] * any(note.facts.get("p_value") is not None for note, _ in tests)
    if found.design == "did":
        remarks.append(f"Bars are {LEVEL} intervals. Late periods hold only the units that started early.")
        remarks += ["The last point stands for all later periods too."] * bool(found.facts["pooled_tail"])
    return replace(
        shown,
        sentences=(*shown.sentences, why_this_design(answer), *filter(None, [results])),
        figures=(*shown.figures, *figures) if has_arms or not figures else figures,
        table=_events(answer) if found.design == "did" and scale_of(answer).null == 0 else shown.table,
        notices=(*shown.notices, *map(Remark, remarks)),
    )


def _events(answer: EffectAnswer) -> pd.DataFrame:
    assert answer.found.plot is not None
    events = answer.found.plot.points.drop(columns="series")
    events[["y", "lower", "upper"]] *= level_scale(answer).factor
    return events.set_axis(["Periods since the start", "Effect", "Lower", "Upper", "Units"], axis=1)


def why_this_design(answer: EffectAnswer) -> str:
    """Which design was picked and why, in a sentence or two."""
    study = answer.study
    found = answer.found
    facts = answer.found.facts
    t, y, unit = study.treatment, study.outcome, study.unit
    held = listed((name for name in study.confounders if name not in (study.score, study.time, unit)), 6)
    also = f", holding {held} equal" * bool(held)
    is_curved = facts.get("curved", 0) > CURVED
    curved = f" The effect of {t} bends, so the number is an average along the curve." * is_curved
    match found.design:
        case "comparable" | "within":
            earlier = f" Earlier {t} may still act, so it is held equal: this is the effect within one period."
            return _why_comparable(answer, held) + earlier * bool(facts["carries_over"]) + curved
        case "did":
            starting = "all at once" if facts["starts"] == 1 else f"at {facts['starts']:,.0f} different times"
            return (
                f"{counted(int(facts['treated_units']), 'unit')} ({unit}) started {starting}, and "
                f"{facts['untreated_units']:,.0f} never did. So this is a difference-in-differences: their change is "
                f"compared with that of the units not yet treated{also}."
            )
        case "synthetic":
            return (
                f"Only {counted(int(facts['treated_units']), 'unit')} ({unit}) started, so the comparison is with a "
                f"synthetic control: the blend of the {facts['untreated_units']:,.0f} others that the earlier periods "
                f"point to{also}."
            )
        case "series":
            season = f" and a season of {counted(round(facts['season']), 'period')}" * bool(facts["season"])
            bent = " The trend itself changed at the start, so the effect grows or fades." * (facts["bent"] > CURVED)
            return (
                f"There is no untreated group at the same time, so {y} is compared with its own course over "
                f"{counted(int(facts['periods']), 'period')}, allowing for a trend{season}{also}.{bent}{curved}"
            )
        case "two_groups":
            return (
                f"One group ({unit}) was treated from some {study.time} on and the other never, so the change in the "
                f"first is compared with the change in the second{also}."
            )
        case "cutoff":
            how = "decided the treatment" if facts["sharp"] else f"changed the chance of {t}"
            return (
                f"A cut-off at {_cutoff(answer)} in {study.score} {how}, so rows just above it are compared with rows "
                f"just below, within {number(facts['bandwidth'])} of it{also}. Far from it the effect may differ."
            )
        case "instrument":
            return (
                f"{t} was nudged by {listed(study.instruments)}, so only the part of {t} that the nudge decides is "
                f"used{also}. Hidden causes of {t} and {y} then do no harm."
            )


def _why_comparable(answer: EffectAnswer, held: str) -> str:
    study, found = answer.study, answer.found
    within = [name for name in found.within if name in (study.unit, study.time)]
    if found.design == "within":
        periods = f" and with the others in the same {study.time}" * (study.time in within)
        also = f", holding {held} equal in whatever shape they act" * bool(held)
        unit = study.unit
        return f"{study.treatment} changes within a {unit}, so each {unit} is compared with itself{periods}{also}."
    whole = f" A whole {study.unit} shares its {study.treatment}, so each counts as one case." * bool(study.unit)
    alike = listed(filter(None, [*within, held]))
    if study.decided == "random":
        sharper = f", with {alike} held equal to sharpen the answer" * bool(alike)
        return f"{study.treatment} was given at random, so the rows are compared directly{sharper}.{whole}"
    how = (
        f"rows that are alike in {alike} are compared, in whatever shape those act"
        if alike
        else "all rows are compared"
    )
    return f"No date, cut-off or nudge decided {study.treatment}, so {how}.{whole}"


def _cutoff(answer: EffectAnswer) -> str:
    return value_text(dates.shown(answer.score, float(answer.study.cutoff or 0)))
