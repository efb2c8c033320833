"""One policy tried under a question's setup. The result is kept, so that editing a policy reruns only that one."""

import threading
import weakref
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import msgspec
import numpy as np
from cachetools import LRUCache, cached

from pathmc_core.decisions.policy.assumptions import scenario_notices
from pathmc_core.decisions.policy.contract import obstacle
from pathmc_core.decisions.policy.labels import acting_label, has_two_labels
from pathmc_core.decisions.policy.records import Policy, Setup
from pathmc_core.decisions.policy.scenario import Conditions, Scenario, planning, policy_scenario, schedule_scenario
from pathmc_core.decisions.policy.simulate import make_runner, monte_carlo_error, reduced
from pathmc_core.decisions.policy.support import DecisionSupport, support_of
from pathmc_core.decisions.policy.timeline import timeline_of
from pathmc_core.engine.workload import with_about
from pathmc_core.errors import QueryError, SpecError, unknown
from pathmc_core.fit.result import Fit
from pathmc_core.fit.settings import Progress
from pathmc_core.model.notice import Notice
from pathmc_core.spec.expression import Expression, Reference, references
from pathmc_core.stats.arrays import Floats

KEPT_BYTES = 200 * 2**20


@dataclass(frozen=True, eq=False)
class Trial:
    """The arrays run over draws, then the outcome and the treatment."""

    # Then over periods: the mean over units and simulations.
    paths: Floats
    totals: Floats
    # Then over simulations: how far each one's total is from `totals`.
    departures: np.ndarray
    support: DecisionSupport | None
    notices: tuple[Notice, ...]


def typical_error(departures: np.ndarray) -> Floats:
    """The Monte Carlo error within a draw, as the root mean square over draws."""
    return np.sqrt(np.mean(monte_carlo_error(departures).astype(float) ** 2, axis=0))


def draws_used(fit: Fit, setup: Setup) -> Fit:
    return fit if setup.draws is None else with_about(fit, setup.draws)


def scenario_for(fit: Fit, setup: Setup, policy: Policy, every_noise: bool = False) -> Scenario:
    """Where the model cannot run a rule that reacts, it can still follow a schedule."""
    model = fit.model
    treatment = setup.treatment
    action = policy.action()
    if setup.outcome not in model.dag.endogenous or setup.outcome == treatment:
        raise QueryError(unknown("outcome", setup.outcome, set(model.dag.endogenous) - {treatment}))
    conditions = Conditions(
        initial=setup.initial, simulations=setup.simulations, seed=setup.seed, complete_units=setup.complete_units
    )
    fit = draws_used(fit, setup)
    reacts = isinstance(action, Expression) and references(action)
    runs_rules = obstacle(timeline_of(model), treatment) is None
    if action is None and treatment not in model.dag.endogenous:
        action = Reference(treatment)
    elif reacts or runs_rules:
        return policy_scenario(fit, treatment, action, conditions)
    return schedule_scenario(fit, planning(conditions, treatment, action), every_noise or runs_rules)


def _key(fit: Fit, setup: Setup, policy: Policy, *_: object) -> Hashable:
    return weakref.ref(fit), msgspec.json.encode((setup, policy.rule, policy.schedule))


def _size(trial: Trial) -> int:
    return min(trial.paths.nbytes + trial.departures.nbytes, KEPT_BYTES)


@cached(LRUCache(KEPT_BYTES, getsizeof=_size), key=_key, lock=threading.Lock())
def _trial(fit: Fit, setup: Setup, policy: Policy, repeats: int, progress: Progress | None) -> Trial:
    scenario = scenario_for(fit, setup, policy)
    weights = scenario.timeline.time_weights(setup.reduction, setup.window)
    positions = [scenario.variables.index(name) for name in (setup.outcome, setup.treatment)]

    def reduce(averages: Floats) -> list[np.ndarray]:
        totals = (weights @ averages)[:, positions]
        return [averages.mean(axis=-1)[:, positions], (totals - totals.mean(axis=-1, keepdims=True)).astype(np.float32)]

    paths, departures = reduced([make_runner(scenario, repeats)], reduce, progress)
    variable = fit.model.sample.variables[setup.treatment]
    if has_two_labels(variable) and variable.encode([acting_label(variable, setup.acting)])[0] == 0:
        # A simulation counts the second label.
        paths[:, 1] = 1 - paths[:, 1]
        departures[:, 1] = -departures[:, 1]
    support = None if policy.is_practice else support_of(scenario, setup.treatment)
    return Trial(paths, paths @ weights, departures, support, tuple(scenario_notices(scenario)))


def try_policies(
    fit: Fit, setup: Setup, policies: Sequence[Policy], progress: Progress | None, alike: bool = False
) -> list[Trial]:
    """`alike` says that the policies differ only in their numbers, so that one compilation serves all."""
    trials: list[Trial] = []

    def report(share: float, _: str) -> None:
        if progress:
            progress((len(trials) + share) / len(policies), f"Simulating {policies[len(trials)].name}")

    for policy in policies:
        try:
            trials.append(_trial(fit, setup, policy, len(policies) if alike else 1, report))
        except SpecError as error:
            raise QueryError(f"The rule of {policy.name} cannot be read. {error}") from error
    return trials
