"""Policies side by side, their paired contrasts, a threshold's sweep and single trajectories."""

from typing import Any

import numpy as np
import pandas as pd

from pathmc_core.decisions.policy.answers import PolicyAnswer, TrajectoriesAnswer
from pathmc_core.decisions.policy.labels import has_two_labels
from pathmc_core.decisions.policy.records import (
    Policy,
    PolicyContrast,
    PolicyRuns,
    PolicyTrajectories,
    Setup,
    ThresholdSweep,
)
from pathmc_core.errors import listed
from pathmc_core.model.variables import Variable
from pathmc_core.present.escape import escape_plotly
from pathmc_core.present.figures import bands
from pathmc_core.present.notes import say
from pathmc_core.present.policy.figures import lines_figure, time_figure, trade_off_figure
from pathmc_core.present.policy.words import counted, measures, policy_sentence, scope, setup_sentence
from pathmc_core.present.presentation import Presentation, Remark, presents
from pathmc_core.present.words import LEVEL, chance, estimate, number, value_text
from pathmc_core.spec.expression import expression_words
from pathmc_core.stats.arrays import Floats

NO_WINNER = "Which is better depends on what {} is worth against the cost of {}."


@presents(PolicyRuns)
def present_runs(answer: PolicyAnswer, threshold: float | None = None) -> Presentation:
    question = answer.question
    assert isinstance(question, PolicyRuns)
    setup = question.setup
    (outcome, treatment) = _measures(answer, question.setup)
    results = [
        f"{_stated(answer, policy, setup)} This gives {outcome} {_estimate(gained)}, "
        f"with {treatment} at {_estimate(used)}."
        for policy, (gained, used) in zip(question.policies, np.moveaxis(answer.totals, 0, -1), strict=True)
    ]
    means = answer.totals.mean(axis=0)
    spans = [f"from {number(column.min())} to {number(column.max())}" for column in means.T]
    names = listed(f"“{policy.name}”" for policy in question.policies)
    whose = scope(setup, answer.timeline)
    finding = f"Across the policies {names}, {outcome} runs {spans[0]} and {treatment} {spans[1]}, {whose}."
    sentences = (
        [finding, *results, NO_WINNER.format(setup.outcome, setup.treatment)]
        if len(results) > 1
        else [f"{results[0][:-1]}, {whose}."]
    )
    figures = [*_over_time(answer, setup, ""), trade_off_figure(answer.entries, answer.totals, outcome, treatment)]
    return _presentation(answer, setup, f"Policies for {setup.treatment}", sentences, figures, "Policy")


@presents(PolicyContrast)
def present_contrast(answer: PolicyAnswer, threshold: float | None = None) -> Presentation:
    question = answer.question
    assert isinstance(question, PolicyContrast)
    setup = question.setup
    (outcome, treatment) = _measures(answer, question.setup)
    (gained, used) = answer.totals[:, 0].T
    ours = question.policy.name
    theirs = question.baseline.name
    (outcome_error, treatment_error) = answer.errors[0]
    sentences = [
        (
            f"With “{ours}” in place of “{theirs}”, {outcome} {_change(gained)}, and {treatment} {_change(used)}, "
            f"{scope(setup, answer.timeline)}."
        ),
        _odds(gained, used, outcome, setup),
        _stated(answer, question.policy, setup),
        _stated(answer, question.baseline, setup),
        (
            "Both ran on the same random numbers. The Monte Carlo error, which the limited number of simulations "
            f"leaves in one draw, is {number(outcome_error)} for {setup.outcome} and {number(treatment_error)} for "
            f"{setup.treatment}. It is already inside the intervals."
        ),
    ]
    figures = _over_time(answer, setup, "Difference in ", reference=0.0)
    return _presentation(answer, setup, f"{ours} against {theirs}", sentences, figures, "Contrast")


@presents(ThresholdSweep)
def present_sweep(answer: PolicyAnswer, threshold: float | None = None) -> Presentation:
    question = answer.question
    assert isinstance(question, ThresholdSweep)
    setup = question.setup
    (outcome, treatment) = _measures(answer, question.setup)
    swept = question.policy.thresholds()[question.position]
    labels = [value_text(value) for value in answer.entries]
    moves = [f"from {number(means[0])} to {number(means[-1])}" for means in answer.totals.mean(axis=0).T]
    sentences = [
        (
            f"As the threshold for {expression_words(swept.measured)} goes from {labels[0]} to {labels[-1]}, {outcome} "
            f"goes {moves[0]}, and {treatment} {moves[1]}, under “{question.policy.name}”, "
            f"{scope(setup, answer.timeline)}."
        ),
        _stated(answer, question.policy, setup),
        "Each point is the same rule with the threshold written beside it. "
        + NO_WINNER.format(setup.outcome, setup.treatment),
    ]
    figure = trade_off_figure(labels, answer.totals, outcome, treatment, joined=True)
    return _presentation(
        answer, setup, f"Other thresholds for {question.policy.name}", sentences, [figure], "Threshold"
    )


@presents(PolicyTrajectories)
def present_trajectories(answer: TrajectoriesAnswer, threshold: float | None = None) -> Presentation:
    question = answer.question
    paths = answer.draws[0]
    assert isinstance(question, PolicyTrajectories)
    variables = answer.timeline.model.sample.variables
    figures = [
        lines_figure(
            pd.Index(cells["period"], name=answer.quantity),
            paths[:, cells.index],
            name,
            name == question.setup.treatment,
        ).update_yaxes(**_label_ticks(variables.get(name)))
        for name, cells in answer.cells.groupby("variable", sort=False)
    ]
    whom = "the series" if answer.unit == "series" else f"{answer.unit} {question.unit}"
    return Presentation(
        title=f"Single trajectories under {question.policy.name}",
        sentences=(
            f"{len(paths)} of the many ways in which {whom} could fare under “{question.policy.name}”.",
            "None of them is a forecast.",
            _stated(answer, question.policy, question.setup),
        ),
        figures=tuple(figures),
        table=answer.cells.assign(**{f"simulation {index + 1}": path for index, path in enumerate(paths)}),
        verdict=answer.verdict,
        notices=answer.notices,
    )


def _label_ticks(variable: Variable | None) -> dict[str, Any]:
    if variable is None or not has_two_labels(variable):
        return {}
    return {"tickvals": variable.numbers, "ticktext": [escape_plotly(level) for level in variable.levels]}


def _measures(answer: PolicyAnswer, setup: Setup) -> tuple[str, str]:
    return measures(setup, answer.timeline.model.sample.variables)


def _stated(answer: PolicyAnswer | TrajectoriesAnswer, policy: Policy, setup: Setup) -> str:
    return f"“{policy.name}”: {policy_sentence(policy, setup.treatment, answer.timeline.model.sample.variables)}"


def _odds(gained: Floats, used: Floats, outcome: str, setup: Setup) -> str:
    if not gained.any():
        return f"They give the same {outcome} in every simulation." if used.any() else "The two do exactly the same."
    told = f"The chance that {outcome} is higher is {chance(float(np.mean(gained > 0)))}"
    if ties := float(np.mean(gained == 0)):
        told += f", and that it is the same {chance(ties)}"
    return f"{told}. {NO_WINNER.format(setup.outcome, setup.treatment)}"


def _is_exact(draws: Floats) -> bool:
    return bool(np.ptp(draws) <= 1e-9 * max(np.abs(draws).max(), 1e-3))


def _estimate(draws: Floats) -> str:
    return value_text(round(float(draws.mean()), 9)) if _is_exact(draws) else estimate(draws)


def _change(draws: Floats) -> str:
    return (
        "stays the same"
        if _estimate(np.abs(draws)) == "0"
        else f"changes by {'+' * int(draws.mean() > 0)}{_estimate(draws)}"
    )


def _over_time(answer: PolicyAnswer, setup: Setup, prefix: str, reference: float | None = None) -> list[Any]:
    event = counted(setup, answer.timeline.model.sample.variables)
    return [
        time_figure(
            answer.timeline.periods.rename(answer.timeline.time),
            {entry: answer.paths[:, index, position] for index, entry in enumerate(answer.entries)},
            prefix + name,
            reference,
        )
        for position, name in enumerate((setup.outcome, f"share where {event}" if event else setup.treatment))
    ]


def _table(answer: PolicyAnswer, setup: Setup, entry: str) -> pd.DataFrame:
    columns: dict[str, Any] = {entry: answer.entries}
    for position, (name, total) in enumerate(
        zip((setup.outcome, setup.treatment), _measures(answer, setup), strict=True)
    ):
        found = bands(answer.totals[..., position])
        columns |= {total: found["mean"], f"{name}: {LEVEL} from": found["lower"], f"{name}: to": found["upper"]}
        columns[f"{name}: Monte Carlo error"] = answer.errors[:, position]
    if any(answer.supports):
        columns["share of decisions hardly seen"] = [each.share if each else np.nan for each in answer.supports]
        columns["where"] = [say(each.note) if each and each.note else "" for each in answer.supports]
    return pd.DataFrame(columns)


def _presentation(
    answer: PolicyAnswer, setup: Setup, title: str, sentences: list[str], figures: list[Any], entry: str
) -> Presentation:
    return Presentation(
        title=title,
        sentences=tuple(sentences),
        figures=tuple(figures),
        table=_table(answer, setup, entry),
        verdict=answer.verdict,
        notices=(Remark(setup_sentence(setup, answer.timeline, answer.firsts)), *answer.notices),
    )
