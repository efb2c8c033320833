"""What the Policies page can offer for a model, and where it starts."""

from itertools import count

import networkx as nx
import numpy as np
from msgspec import structs

from pathmc_core.decisions.policy.answers import SWEEP_STEPS
from pathmc_core.decisions.policy.contract import check_rule, check_schedule, obstacle, readable
from pathmc_core.decisions.policy.labels import acting_label, has_two_labels, in_numbers
from pathmc_core.decisions.policy.menu import Branch, Condition, Menu, as_menu
from pathmc_core.decisions.policy.records import Policy, PolicyQuestion, ThresholdSweep
from pathmc_core.decisions.policy.timeline import Timeline, timeline_of
from pathmc_core.engine.round_values import rounded
from pathmc_core.errors import PathError
from pathmc_core.fit.result import Fit
from pathmc_core.model.build import Model
from pathmc_core.model.ops import Key
from pathmc_core.spec.expression import Constant, Expression, evaluate, references

# Draws x simulations x units x periods that one policy's first answer may take.
FIRST_WORK = 64_000_000
FEWEST_DRAWS = 100
# Past this much in all, the full answer waits until it is asked for.
UNASKED_WORK = 15_000_000_000


def treatments(model: Model, outcome: str) -> list[str]:
    """What leads to the outcome, in the same period or later. Those with few values come first."""
    timeline = timeline_of(model)
    found = nx.ancestors(model.dag.over_time, outcome) - {*model.dag.latent, outcome, timeline.time, timeline.unit}
    return sorted(
        (name for name in model.dag.order if name in found), key=lambda n: not model.sample.variables[n].levels
    )


def usual_values(timeline: Timeline, name: str) -> tuple[float, float, float]:
    """Round low, middle and high values."""
    table = timeline.table(name)
    model = timeline.model
    low, middle, high = np.nanquantile(table, [0.25, 0.5, 0.75], method="nearest")
    found = (low, middle, high) if low < high else (np.nanmin(table), middle, np.nanmax(table))
    low, middle, high = (rounded(model, name, v) if name in model.sample.variables else float(v) for v in found)
    return low, middle, high


def usual_actions(timeline: Timeline, treatment: str, acting: str | None = None) -> tuple[float, float]:
    """Doing little, and doing much."""
    variable = timeline.model.sample.variables[treatment]
    if has_two_labels(variable):
        on = float(variable.encode([acting_label(variable, acting)])[0])
        return 1 - on, on
    return usual_values(timeline, treatment)[::2]


def starting_condition(timeline: Timeline, reads: Key) -> Condition:
    if (variable := timeline.model.sample.variables.get(reads[0])) and has_two_labels(variable):
        return Condition(reads, "==", 1.0)
    low, middle, high = usual_values(timeline, reads[0])
    return Condition(reads, ">", middle if middle < high else low)


def starting_menu(timeline: Timeline, treatment: str, acting: str | None = None) -> Menu:
    low, high = usual_actions(timeline, treatment, acting)
    return Menu((Branch((starting_condition(timeline, readable(timeline, treatment)[0]),), high),), low)


def new_rule(timeline: Timeline, treatment: str, acting: str | None = None) -> Policy:
    if obstacle(timeline, treatment):
        return Policy(name="Steady", rule=str(Constant(usual_values(timeline, treatment)[1])))
    return Policy(name="When needed", rule=str(starting_menu(timeline, treatment, acting).rule()))


def new_schedule(timeline: Timeline, treatment: str, acting: str | None = None) -> Policy:
    """High in every second period."""
    low, high = usual_actions(timeline, treatment, acting)
    return Policy(name="On a schedule", schedule=tuple(low if t % 2 else high for t in range(len(timeline.periods))))


def practice(timeline: Timeline, treatment: str) -> Policy | None:
    """The treatment as it is decided now: by its equation, or else as observed, if that is complete."""
    if treatment in timeline.model.dag.endogenous:
        return Policy(name="Current practice")
    return None if np.isnan(timeline.table(treatment)).any() else Policy(name="As in the data")


def starting_policies(timeline: Timeline, treatment: str, acting: str | None = None) -> tuple[Policy, ...]:
    own = (new(timeline, treatment, acting) for new in (new_rule, new_schedule))
    return tuple(filter(None, (*own, practice(timeline, treatment))))


def named_apart(policy: Policy, others: list[Policy]) -> Policy:
    names = (policy.name if number == 1 else f"{policy.name} {number}" for number in count(1))
    return structs.replace(policy, name=next(name for name in names if all(name != other.name for other in others)))


def fault(timeline: Timeline, treatment: str, policy: Policy) -> str | None:
    """Why the policy cannot run on this model, if it cannot."""
    try:
        action = policy.action()
        if isinstance(action, Expression):
            check_rule(timeline, treatment, action)
            return obstacle(timeline, treatment) if references(action) else None
        if action is not None:
            check_schedule(timeline, treatment, action)
    except PathError as error:
        return str(error)
    return None


def menu_of(timeline: Timeline, treatment: str, policy: Policy) -> Menu | None:
    """The rule as menus show it, if they can."""
    rule = None if fault(timeline, treatment, policy) else policy.action()
    known = readable(timeline, treatment)
    shown = isinstance(rule, Expression) and all((each.name, each.lag) in known for each in references(rule))
    menu = as_menu(in_numbers(timeline.model, rule, treatment)) if shown and isinstance(rule, Expression) else None
    conditions = (each for branch in menu.branches for each in branch.conditions) if menu else ()
    return menu if all(_picks_a_label(timeline.model, each) for each in conditions) else None


def _picks_a_label(model: Model, condition: Condition) -> bool:
    """Menus can only ask which of two labels it is. True for any other variable."""
    variable = model.sample.variables.get(condition.reads[0])
    if variable is None or not has_two_labels(variable):
        return True
    return bool(evaluate(condition.expression(), lambda *_: np.array(variable.numbers)).sum() == 1)


def has_gaps(timeline: Timeline) -> bool:
    """Whether some unit lacks an input that a simulation may replay."""
    return any(np.isnan(timeline.table(name)).any() for name in timeline.model.dag.exogenous)


def first_draws(fit: Fit, simulations: int) -> int | None:
    """How many draws give an answer at once; None if all do."""
    draws = max(FIRST_WORK // (simulations * int(np.prod(timeline_of(fit.model).shape))), FEWEST_DRAWS)
    return None if 2 * draws > fit.n_draws else draws


def is_long(fit: Fit, question: PolicyQuestion) -> bool:
    """Whether to ask before answering from every draw."""
    runs = SWEEP_STEPS + 1 if isinstance(question, ThresholdSweep) else len(question.asked)
    return runs * fit.n_draws * question.setup.simulations * int(np.prod(timeline_of(fit.model).shape)) > UNASKED_WORK
