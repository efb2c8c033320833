"""All that one simulation needs: what is simulated, what is replayed or set, and where it starts."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from pathmc_core.decisions.policy.contract import check_rule, check_schedule, check_treatment, obstacle
from pathmc_core.decisions.policy.labels import deciding, stored
from pathmc_core.decisions.policy.noise import MOST_SIMULATIONS
from pathmc_core.decisions.policy.periods import PERIOD, as_simulated
from pathmc_core.decisions.policy.start import starting_state, states
from pathmc_core.decisions.policy.timeline import Timeline, shifted, timeline_of
from pathmc_core.engine.values import Formula
from pathmc_core.errors import QueryError, listed
from pathmc_core.fit.result import Fit
from pathmc_core.model.build import Model
from pathmc_core.model.derived import flow_of, written_out
from pathmc_core.model.node import Node
from pathmc_core.model.ops import HISTORY, Key
from pathmc_core.spec.expression import Expression, evaluate, references
from pathmc_core.spec.expression_parser import parse_expression
from pathmc_core.stats.arrays import Floats
from pathmc_core.stats.derived import following

SIMULATIONS = 256

# One value, a value for each period, or a formula of what was observed.
type Setting = float | str | Formula | Sequence[Any]
# A rule, a value for each period, or None for what decides the treatment now.
type Action = Expression | Sequence[float | str] | None


@dataclass(frozen=True, kw_only=True)
class Conditions:
    """What two runs must share to be compared."""

    set: Mapping[str, Setting] = field(default_factory=dict)
    initial: Mapping[str, Any] = field(default_factory=dict)
    simulations: int = SIMULATIONS
    seed: int = 0
    complete_units: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.simulations, Integral) or not 2 <= self.simulations <= MOST_SIMULATIONS:
            raise QueryError(f"n_simulations must be a whole number, at least 2 and at most {MOST_SIMULATIONS:,}.")
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise QueryError("random_seed must be a whole number, 0 or more.")
        if not isinstance(self.initial, Mapping):
            raise QueryError('initial must map each state to its value, as in {"stress": 0.0}.')


@dataclass(frozen=True, eq=False, kw_only=True)
class Scenario:
    fit: Fit
    timeline: Timeline
    # In the order in which a period works them out. None marks the treatment that the rule decides.
    equations: dict[str, Node | None]
    treatment: str | None
    rule: Expression | None
    # As (periods, units): what is set ahead of time, and what replays the data.
    planned: dict[str, Floats]
    inputs: dict[str, Floats]
    start: dict[Key, Floats]
    # The equations whose noise is drawn; the others pass on their mean.
    noisy: frozenset[str]
    simulations: int
    seed: int

    @cached_property
    def variables(self) -> tuple[str, ...]:
        """What is reported."""
        return tuple(name for name in self.fit.model.dag.order if name in self.equations or name in self.planned)

    @property
    def fixed(self) -> dict[str, Floats]:
        """What is set beside the policy's own treatment."""
        return {name: table for name, table in self.planned.items() if name != self.treatment}

    @property
    def read_by_rule(self) -> frozenset[Key]:
        return _keys({}, self.rule)

    @cached_property
    def keys(self) -> frozenset[Key]:
        return _keys(self.equations, self.rule)

    @cached_property
    def carried(self) -> list[Key]:
        """The earlier values of what is simulated."""
        return [key for key in self.start if key[0] in self.equations]

    @cached_property
    def known(self) -> dict[Key, Floats]:
        """All that is read or reported and needs no simulating, as (periods, units)."""
        tables = self.inputs | self.planned
        keys = sorted(self.keys | {(name, 0) for name in self.planned})
        return {
            (name, lag): shifted(tables[name], lag, [self.start[name, k + 1] for k in range(lag)])
            for name, lag in keys
            if name in tables and lag != HISTORY
        }


def policy_scenario(fit: Fit, treatment: str, action: Action, conditions: Conditions) -> Scenario:
    """Every equation's noise is simulated."""
    timeline = timeline_of(fit.model)
    check_treatment(fit.model, treatment)
    if reason := obstacle(timeline, treatment):
        raise QueryError(reason)
    if treatment in conditions.set:
        raise QueryError(f"'{treatment}' is decided by the policy, so it cannot also be set.")
    if action is None and treatment not in fit.model.nodes:
        raise QueryError(f"Current practice is the treatment's own equation, and {treatment} has none. Give it one.")
    if isinstance(action, Expression):
        check_rule(timeline, treatment, action)
    if isinstance(action, Expression) and references(action):
        return _scenario(fit, conditions, treatment, deciding(fit.model, treatment, action))
    return _scenario(fit, planning(conditions, treatment, action), treatment, None)


def planning(conditions: Conditions, treatment: str, action: Action) -> Conditions:
    """The conditions with an action that reads nothing added to what they set."""
    if action is None:
        return conditions
    setting = Formula(str(action)) if isinstance(action, Expression) else action
    return replace(conditions, set={**conditions.set, treatment: setting})


def schedule_scenario(fit: Fit, conditions: Conditions, every_noise: bool = False) -> Scenario:
    """For any model. Without `every_noise`, noise is drawn only where leaving it out would change a mean."""
    scenario = _scenario(fit, conditions, None, None)
    noisy = scenario.noisy if every_noise else scenario.noisy & _noise_that_matters(scenario)
    for group in fit.model.plan.residuals:
        replayed = set(group.members) - set(scenario.variables)
        if (replayed and scenario.equations.keys() & group.members) or len(noisy.intersection(group.members)) > 1:
            raise QueryError(
                f"The residual covariance of {listed(group.members)} cannot be carried through time here. "
                "Set those variables, or model their common cause instead of the ~~."
            )
    return replace(scenario, noisy=noisy, simulations=conditions.simulations if noisy else 1)


def _scenario(fit: Fit, conditions: Conditions, treatment: str | None, rule: Expression | None) -> Scenario:
    model = fit.model
    timeline = timeline_of(fit.model)
    for name in conditions.set:
        check_treatment(model, name)
    equations = _equations(timeline, conditions.set, treatment if rule is not None else None)
    keys = _keys(equations, rule)
    decided = {*equations, *conditions.set}
    if conditions.complete_units:
        # Judged on the whole model and never on the rule, so that all policies get the same units.
        read = _keys(_equations(timeline, (), None), None)
        timeline = _complete(timeline, [key for key in read if key[0] not in {*decided, *model.dag.endogenous}])
    replayed = [key for key in sorted(keys) if key[0] not in decided]
    _require_inputs(timeline, replayed)
    return Scenario(
        fit=fit,
        timeline=timeline,
        equations=equations,
        treatment=treatment,
        rule=rule,
        planned={name: _planned(timeline, name, setting) for name, setting in conditions.set.items()},
        inputs={name: _observed(timeline, name) for name, _ in replayed},
        start=starting_state(timeline, conditions.initial, states(keys)),
        noisy=frozenset(name for name, outcome in equations.items() if outcome and outcome.family.has_noise),
        simulations=conditions.simulations,
        seed=conditions.seed,
    )


def _equations(timeline: Timeline, planned: Collection[str], ruled: str | None) -> dict[str, Node | None]:
    model = timeline.model
    flow = flow_of(model)
    after = flow.after([ruled] if ruled else [])
    names = [name for name in flow.order if name == ruled or name in model.dag.endogenous]
    moving = following(flow.derived, {*names, *planned})
    # The rule may read whatever the action does not affect, so all of that comes first.
    return {
        name: None if name == ruled else written_out(as_simulated(model.nodes[name], timeline), flow.derived, moving)
        for name in sorted(names, key=after.__contains__)
        if name not in planned
    }


def _keys(equations: Mapping[str, Node | None], rule: Expression | None) -> frozenset[Key]:
    read = [(reference.name, reference.lag) for reference in references(rule)] if rule is not None else []
    return frozenset(read).union(*(outcome.keys for outcome in equations.values() if outcome))


def _observed(timeline: Timeline, name: str) -> Floats:
    return np.indices(timeline.shape, float)[0] if name == PERIOD else timeline.table(name)


def _lacking(timeline: Timeline, keys: Sequence[Key]) -> Iterator[tuple[str, np.ndarray]]:
    for name, lag in keys:
        yield name, np.isnan(_observed(timeline, name)[: max(len(timeline.periods) - max(lag, 0), 0)])


def _complete(timeline: Timeline, keys: Sequence[Key]) -> Timeline:
    complete = np.ones(len(timeline.codes), bool)
    for _, blank in _lacking(timeline, keys):
        complete &= ~blank.any(axis=0)
    return timeline.keeping(complete) if complete.any() else timeline


def _require_inputs(timeline: Timeline, keys: Sequence[Key]) -> None:
    for name, blank in _lacking(timeline, keys):
        if not blank.any():
            continue
        units = [timeline.unit_texts[unit] for unit in np.flatnonzero(blank.any(axis=0))]
        periods = [timeline.period_texts[period] for period in np.flatnonzero(blank.any(axis=1))]
        cause = (
            f"The simulation replays the observed {name}, but {timeline.unit} {listed(units, 4)} has none at "
            f"{timeline.time} {listed(periods, 4)}. Fill it in, keep only the periods that have it, or set {name}"
        )
        if len(_complete(timeline, keys).codes) == len(timeline.codes):
            raise QueryError(f"{cause} to a value.")
        raise QueryError(f"{cause} to a value; or simulate only the complete units.")


def _planned(timeline: Timeline, name: str, setting: Setting) -> Floats:
    variable = timeline.model.sample.variables[name]
    horizon = len(timeline.periods)
    if isinstance(setting, Formula):
        return np.broadcast_to(_from_observed(timeline, name, setting), timeline.shape)
    values = [setting] * horizon if isinstance(setting, int | float | str) else list(setting)
    check_schedule(timeline, name, values)
    return np.broadcast_to(stored(variable, values)[:, None], timeline.shape)


def _from_observed(timeline: Timeline, name: str, formula: Formula) -> Floats:
    expression = parse_expression(formula.text)
    model = timeline.model
    for reference in references(expression):
        check_treatment(model, reference.name)
        if reference.lag or reference.name in model.dag.endogenous:
            raise QueryError(
                f"A set value is fixed before the first step, so it cannot react to {reference}. Use a policy."
            )
        _require_inputs(timeline, [(reference.name, 0)])
    values = np.asarray(evaluate(deciding(model, name, expression), lambda read, _: timeline.table(read)))
    if values.dtype.kind not in "bf" or not np.isfinite(values).all():
        raise QueryError(f"{formula.text} is not always a finite number. Look for a division by zero.")
    return values.astype(float)


def _noise_that_matters(scenario: Scenario) -> set[str]:
    """What is read through a curve, a link or a product of two simulated values, and all that leads to that."""
    simulated = {name: outcome for name, outcome in scenario.equations.items() if outcome}
    found = {name for outcome in simulated.values() for name in _bent_by(outcome, simulated.keys())}
    while more := {key[0] for name in found for key in simulated[name].keys} & simulated.keys() - found:
        found |= more
    return found


def _bent_by(outcome: Node, simulated: Collection[str]) -> Iterator[str]:
    if outcome.family.link != "identity":
        yield from (name for name, _ in outcome.keys if name in simulated)
    for term in outcome.terms:
        moving = [factor for factor in term.factors if any(name in simulated for name, _ in factor.keys)]
        if len(moving) > 1 or not all(factor.affine for factor in moving):
            yield from (name for name, _ in term.keys if name in simulated)


def lag_states(model: Model) -> list[Key]:
    return states(key for outcome in model.nodes.values() for key in outcome.keys)
