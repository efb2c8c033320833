"""Policies and schedules, and `do(..., simulate_over="time")`, which runs them."""

import math
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
import psutil

from pathmc_core.api.inputs import as_settings
from pathmc_core.api.policy_results import PolicyRun, TimePath
from pathmc_core.decisions.policy.assumptions import require_structural, scenario_notices, verdict_over_time
from pathmc_core.decisions.policy.pairing import Combination
from pathmc_core.decisions.policy.scenario import (
    SIMULATIONS,
    Action,
    Conditions,
    Scenario,
    lag_states,
    policy_scenario,
    schedule_scenario,
)
from pathmc_core.decisions.policy.simulate import (
    make_runner,
    monte_carlo_error,
    reduced,
    require_plausible_paths,
    trajectories,
    work_of,
)
from pathmc_core.decisions.policy.start import check_covers, check_no_extras
from pathmc_core.decisions.policy.support import support_of
from pathmc_core.decisions.policy.timeline import timeline_of
from pathmc_core.engine.subject import Subject
from pathmc_core.errors import QueryError, unknown
from pathmc_core.fit.settings import Progress
from pathmc_core.model.notice import Note, Notice
from pathmc_core.present.worded import WordedSupport, worded_notices, worded_verdict
from pathmc_core.spec.expression import Expression, as_expression
from pathmc_core.stats.arrays import Floats
from pathmc_core.trust.judge import standing_notices

__all__ = ["PolicyRun", "TimeSchedule", "TreatmentPolicy", "simulate_over_time"]


def _is_value(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, Real | np.bool_) and math.isfinite(value))


@dataclass(frozen=True, init=False)
class TimeSchedule:
    """A value for each period, fixed before the first."""

    values: tuple[float | str, ...]

    def __init__(self, values: Iterable[float | str]) -> None:
        given = list(values) if isinstance(values, Iterable) and not isinstance(values, Mapping | str) else []
        if not given or not all(map(_is_value, given)):
            raise QueryError("A TimeSchedule takes a list with one finite number, or one label, for each period.")
        object.__setattr__(self, "values", tuple(each if isinstance(each, str) else float(each) for each in given))


class _CurrentPractice:
    def __repr__(self) -> str:
        return "current practice"


@dataclass(frozen=True, eq=False)
class TreatmentPolicy:
    """How a treatment is decided in each period. Run it with `do(policy=..., simulate_over="time", horizon=...)`.

    name: what results call it. treatment: the variable that it decides.
    rule: an expression of `current`, `previous` and `where`; a TimeSchedule; or one number or label.

    >>> pathmc.TreatmentPolicy("responsive", "water", pathmc.where(pathmc.previous("stress") > 0.5, 1, 0))
    """

    name: str
    treatment: str
    rule: Expression | TimeSchedule | float | str | _CurrentPractice

    def __post_init__(self) -> None:
        if not all(isinstance(text, str) and text for text in (self.name, self.treatment)):
            raise QueryError("A TreatmentPolicy takes its own name, the name of the treatment, and then the rule.")
        if not _is_value(self.rule) and not isinstance(self.rule, Expression | TimeSchedule | _CurrentPractice):
            raise QueryError(
                "A policy's rule is an expression of current, previous and where, a TimeSchedule, a finite number "
                f"or a label, not {self.rule!r:.60}."
            )

    @classmethod
    def current_practice(cls, treatment: str, name: str = "current practice") -> "TreatmentPolicy":
        """The policy, called `name`, in which the fitted equation of `treatment` decides."""
        return cls(name, treatment, _CurrentPractice())

    def action(self) -> Action:
        """The rule as a simulation takes it: an expression, a value for each period, or None for current practice."""
        if isinstance(self.rule, _CurrentPractice):
            return None
        return self.rule.values if isinstance(self.rule, TimeSchedule) else as_expression(self.rule)


def simulate_over_time(
    subject: Subject,
    set: Mapping[str, Any] | None,  # noqa: A002
    *,
    kind: str,
    random_seed: int | None,
    policy: TreatmentPolicy | None = None,
    simulate_over: str | None = None,
    horizon: int | None = None,
    initial: Mapping[str, Any] | None = None,
    n_simulations: int = SIMULATIONS,
    keep_trajectories: bool = False,
    units: Literal["all", "complete"] = "all",
    progress: Progress | None = None,
) -> PolicyRun | TimePath:
    """A policy's run, or without one the path that follows from what is `set`. `do` lists the options."""
    require_structural(subject)
    if policy is not None and not isinstance(policy, TreatmentPolicy):
        raise QueryError("policy must be a TreatmentPolicy, such as TreatmentPolicy(name, treatment, rule).")
    if simulate_over != "time":
        raise QueryError('A policy or a schedule runs through time. Pass simulate_over="time".')
    for what, word, known in (("kind", kind, ("mean", "predictive")), ("choice of units", units, ("all", "complete"))):
        if word not in known:
            raise QueryError(unknown(what, word, known))
    count = len(timeline_of(subject.model).periods)
    if (policy or horizon is not None) and not (isinstance(horizon, Integral) and horizon == count):
        raise QueryError(f"horizon must be given as {count}: the number of periods in the data, the first included.")
    single, schedules = as_settings({k: v.values if isinstance(v, TimeSchedule) else v for k, v in (set or {}).items()})
    conditions = Conditions(
        set={**single, **schedules},
        initial={} if initial is None else initial,
        simulations=n_simulations,
        seed=(secrets.randbits(32) if policy else 0) if random_seed is None else random_seed,
        complete_units=units == "complete",
    )
    if policy is None:
        if keep_trajectories:
            raise QueryError('keep_trajectories belongs to a policy. With set=, kind="predictive" gives unit paths.')
        return _path(subject, conditions, kind == "predictive", progress)
    if kind == "predictive":
        raise QueryError('A policy always integrates process noise, so kind="predictive" has no meaning. Leave it out.')
    return _run(subject, policy, conditions, keep_trajectories, progress)


def _run(
    subject: Subject, policy: TreatmentPolicy, conditions: Conditions, keep: bool, progress: Progress | None
) -> PolicyRun:
    action = policy.action()
    scenario = policy_scenario(subject.fit, policy.treatment, action, conditions)
    check_covers(conditions.initial, scenario.start, lag_states(subject.model))
    kept = _kept(scenario, "keep_trajectories") if keep else None
    means, errors = reduced(
        [make_runner(scenario)], lambda each: (each.mean(axis=-1), monte_carlo_error(each)), progress
    )
    support = None if action is None else support_of(scenario, policy.treatment)
    notices = [support.notice(Note("named_policy", name=policy.name, in_quotes=False))] if support else []
    notices += [support_of(scenario, name).notice(Note("fixed_setting", name=name)) for name in scenario.fixed]
    return PolicyRun(
        name=policy.name,
        runs=Combination(((1, scenario),)),
        verdict=worded_verdict(verdict_over_time(subject, [policy.treatment, *scenario.fixed])),
        notices=worded_notices([*notices, *scenario_notices(scenario), *standing_notices(subject)]),
        support=WordedSupport(**vars(support)) if support else None,
        means=_by_name(scenario, means),
        errors=_by_name(scenario, errors),
        kept=kept,
    )


def _path(subject: Subject, conditions: Conditions, predictive: bool, progress: Progress | None) -> TimePath:
    if not conditions.set:
        raise QueryError("Say what to simulate: pass set= with a constant or a schedule, or pass policy=.")
    scenario = schedule_scenario(subject.fit, conditions, every_noise=predictive)
    check_no_extras(conditions.initial, lag_states(subject.model))
    if predictive:
        paths = {name: each[:, 0] for name, each in _kept(replace(scenario, simulations=1), "Unit paths").items()}
        require_plausible_paths(scenario, {name: each.mean(axis=1) for name, each in paths.items()})
    else:
        paths = _by_name(scenario, reduced([make_runner(scenario)], lambda each: [each.mean(axis=-1)], progress)[0])
    notices = [support_of(scenario, name).notice(Note("fixed_setting", name=name)) for name in scenario.planned]
    notices += [
        Notice(Note("starts_as_measured", name=name))
        for name in sorted({name for name, _ in scenario.start} - conditions.initial.keys())
    ]
    verdict = verdict_over_time(subject, list(scenario.planned))
    return TimePath(scenario, paths, verdict, (*notices, *scenario_notices(scenario), *standing_notices(subject)))


def _by_name(scenario: Scenario, array: Floats) -> dict[str, Floats]:
    return {name: array[:, position] for position, name in enumerate(scenario.variables)}


def _kept(scenario: Scenario, what: str) -> dict[str, Floats]:
    size = 8 * work_of(scenario) * len(scenario.variables)
    room = psutil.virtual_memory().available // 2
    if size > room:
        raise QueryError(
            f"{what} would take {size / 1e9:,.1f} GB, and there is room for {room / 1e9:,.1f} GB of memory. "
            "Use fewer simulations (n_simulations), or fit with fewer draws."
        )
    return trajectories(scenario)
