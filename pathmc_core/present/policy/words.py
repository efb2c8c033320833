"""Policies and their setup, read back as sentences."""

from collections.abc import Mapping
from itertools import groupby

from pathmc_core.decisions.policy.labels import acting_label, has_two_labels, in_labels, label_of
from pathmc_core.decisions.policy.menu import as_menu
from pathmc_core.decisions.policy.records import Policy, Setup, Start
from pathmc_core.decisions.policy.timeline import REDUCTIONS, Timeline
from pathmc_core.errors import listed
from pathmc_core.model.variables import Variable
from pathmc_core.present.words import value_text
from pathmc_core.spec.expression import Expression, expression_words

MOST_STRETCHES = 6
_COUNTS = {"sum": "the number of periods where", "mean": "the share of periods where", "last": "the final chance that"}


def policy_sentence(policy: Policy, treatment: str, variables: Mapping[str, Variable]) -> str:
    action = policy.action()
    variable = variables.get(treatment)

    def told(value: float | str) -> str:
        label = value if isinstance(value, str) else label_of(variable, value)
        return f"“{label}”" if isinstance(label, str) else value_text(value)

    def words(rule: Expression, gives: str | None = None) -> str:
        return expression_words(in_labels(variables, rule, gives))

    if action is None:
        return f"Leave {treatment} to be decided as it was in the data."
    if not isinstance(action, Expression):
        return _schedule_sentence(list(map(told, action)), treatment)
    menu = as_menu(action)
    if menu is None:
        return f"Set {treatment} to: {words(action, treatment)}."
    if not menu.branches:
        return f"Always {treatment} {told(menu.otherwise)}."
    branches = (f"{words(each.test())}, {treatment} {told(each.value)}" for each in menu.branches)
    return f"If {'; else if '.join(branches)}, otherwise {told(menu.otherwise)}."


def _schedule_sentence(values: list[str], treatment: str) -> str:
    for length in range(1, min(len(values) // 2, 12) + 1):
        if values[length:] == values[:-length]:
            pattern = f"{treatment} {', '.join(values[:length])}"
            return f"Always {pattern}." if length == 1 else f"Period by period, {pattern}, and so on in turn."
    stretches = [(value, len(list(run))) for value, run in groupby(values)]
    parts = [value if count == 1 else f"{value} for {count} periods" for value, count in stretches]
    rest = sum(count for _, count in stretches[MOST_STRETCHES:])
    ending = f", and {rest:,} more values" if rest else ""
    return f"Period by period, {treatment} {', then '.join(parts[:MOST_STRETCHES])}{ending}."


def counted(setup: Setup, variables: Mapping[str, Variable]) -> str | None:
    """For a treatment with two labels, such as "service is “serviced”"."""
    variable = variables[setup.treatment]
    return f"{variable.name} is “{acting_label(variable, setup.acting)}”" if has_two_labels(variable) else None


def measures(setup: Setup, variables: Mapping[str, Variable]) -> tuple[str, str]:
    """Of the outcome and the treatment, such as "total growth"."""
    outcome, treatment = (f"{REDUCTIONS[setup.reduction]} {name}" for name in (setup.outcome, setup.treatment))
    event = counted(setup, variables)
    return outcome, f"{_COUNTS[setup.reduction]} {event}" if event else treatment


def horizon_sentence(timeline: Timeline) -> str:
    periods = timeline.period_texts
    return f"The horizon is that of the data: {len(periods):,} periods, {timeline.time} {periods[0]} to {periods[-1]}."


def start_sentence(initial: Mapping[str, Start], firsts: Mapping[str, float]) -> str:
    """`firsts` has the average first measurement of every state."""

    def start(name: str) -> str:
        given = initial.get(name)
        if given is None:
            return f"each unit's first measurement ({value_text(firsts[name])} on average)"
        return "a value given for each unit" if isinstance(given, dict) else value_text(given)

    return f"Before the first period, {listed((f'{name} is {start(name)}' for name in firsts), 12)}." if firsts else ""


def scope(setup: Setup, timeline: Timeline) -> str:
    """Whom and when the figures are about."""
    start, end = setup.window or (timeline.period_texts[0], timeline.period_texts[-1])
    span = f"at {timeline.time} {end}" if setup.reduction == "last" else f"from {timeline.time} {start} to {end}"
    return f"for the average {timeline.unit}, {span}" if timeline.model.unit else span


def setup_sentence(setup: Setup, timeline: Timeline, firsts: Mapping[str, float]) -> str:
    return (
        f"Figures are {scope(setup, timeline)}. {start_sentence(setup.initial, firsts)} "
        f"Chance is played out up to {setup.simulations:,} times in each draw, with seed {setup.seed}."
    )
