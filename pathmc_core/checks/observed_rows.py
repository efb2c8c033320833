"""What the model says of one outcome in fitted rows, given the values that its causes really had."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pathmc_core.errors import QueryError, unknown
from pathmc_core.model.build import Model
from pathmc_core.model.families.base import Family, State
from pathmc_core.model.ops import Params, Values
from pathmc_core.model.residuals import Innovations
from pathmc_core.model.walk import Visit, with_latents
from pathmc_core.stats.arrays import Floats, Ints


def family_of(model: Model, outcome: str) -> Family:
    if outcome not in model.measured:
        raise QueryError(unknown("measured outcome", outcome, model.measured))
    return model.nodes[outcome].family


def smallest_gap(y: Floats) -> float:
    """Between distinct values, leaving aside differences that only floating point makes."""
    gaps = np.diff(np.unique(y))
    return float(gaps[gaps > 1e-12 * gaps.sum()].min())


@dataclass(frozen=True, eq=False)
class ObservedRows:
    """Some of a model's rows under some draws. States and densities are (draws, rows)."""

    model: Model
    params: Params
    values: Values
    count: int

    @classmethod
    def of(cls, model: Model, params: Params, at: Ints) -> "ObservedRows":
        values = {key: column[at] for key, column in model.sample.values.items()}
        return cls(model, params, with_latents(model.nodes.values(), values, params), len(at))

    def state(self, outcome: str) -> State:
        """With `~~`, given the residuals of the outcome's causes, which a prediction knows."""
        group = self.model.plan.residuals_of(outcome)
        causes = self.model.dag.ancestors([outcome]) - {outcome} if group else set()
        return self._given(outcome, [name for name in (group.members if group else ()) if name in causes])

    def log_likelihood(self, outcome: str) -> Floats:
        """The outcome's factor of the joint likelihood."""
        group = self.model.plan.residuals_of(outcome)
        state = self._given(outcome, group.members[: group.members.index(outcome)] if group else ())
        return self.model.nodes[outcome].family.logp(self.values[outcome, 0], state)

    def _given(self, outcome: str, known: Sequence[str]) -> State:
        if not (known and (group := self.model.plan.residuals_of(outcome))):
            return self._alone(outcome)
        innovations = Innovations(group.root(self.params, [*known, outcome]))
        for name in known:
            innovations.observe(self.values[name, 0], self._alone(name))
        return innovations.conditional(self._alone(outcome))

    def _alone(self, name: str) -> State:
        node = self.model.nodes[name]
        latent = node.keys - self.model.sample.values.keys()
        bounds = {role: each.bind(self.values, self.count, latent) for role, each in node.predictors.items()}
        return Visit(node, bounds, (name, 0)).state(self.values, self.params)
