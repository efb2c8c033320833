"""What the model says of one outcome in fitted rows, given the values that its causes really had."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pathmc_core.errors import QueryError, unknown
from pathmc_core.model.build import Model
from pathmc_core.model.families.base import Family, State
from pathmc_core.model.ops import Params, Values
from pathmc_core.model.outcome import Outcome, with_latents
from pathmc_core.stats.arrays import Floats, Ints


def family_of(model: Model, outcome: str) -> Family:
    if outcome not in model.measured:
        raise QueryError(unknown("measured outcome", outcome, model.measured))
    family = model.outcomes[outcome].family
    assert family is not None
    return family


def tied_to(model: Model, outcome: str) -> tuple[str, ...]:
    """The outcomes whose residuals are correlated with this one's, itself included, in causal order."""
    return next((group.members for group in model.plan.residuals if outcome in group.members), (outcome,))


def smallest_gap(y: Floats) -> float:
    """Between distinct values, leaving aside differences that only floating point makes."""
    gaps = np.diff(np.unique(y))
    return float(gaps[gaps > 1e-12 * gaps.sum()].min())


@dataclass(frozen=True, eq=False)
class Rows:
    """Some of a model's rows under some draws. States and densities are (draws, rows)."""

    model: Model
    params: Params
    values: Values
    count: int

    @classmethod
    def of(cls, model: Model, params: Params, at: Ints) -> "Rows":
        values = {key: column[at] for key, column in model.sample.values.items()}
        latents = (each for each in model.outcomes.values() if not each.family)
        known = tuple(latent for latent in latents if latent.predictors["eta"].name in params)
        return cls(model, params, with_latents(known, values, params), len(at))

    def state(self, outcome: str, given: Sequence[str] | None = None) -> State:
        """With `~~`, given the residuals of `given`: by default of the outcome's causes, which a prediction knows."""
        members, state = tied_to(self.model, outcome), self._alone(self.model.outcomes[outcome])
        if given is None:
            given = [name for name in members if name != outcome and name in self.model.dag.ancestors([outcome])]
        if not given:
            return state
        group = next(group for group in self.model.plan.residuals if outcome in group.members)
        roots = group.root_matrices(self.params)
        known, own = roots[:, [members.index(name) for name in given]], roots[:, members.index(outcome), :, None]
        slopes = np.linalg.solve(known @ known.mT, known @ own)
        eta = state["eta"]
        for name, slope in zip(given, slopes.transpose(1, 0, 2), strict=True):
            eta = eta + slope * (self.values[name, 0] - self._alone(self.model.outcomes[name])["eta"])
        return {"eta": eta, "sigma": np.linalg.norm(own - known.mT @ slopes, axis=1)}

    def log_likelihood(self, outcome: str) -> Floats:
        """The outcome's factor of the joint likelihood."""
        members, family = tied_to(self.model, outcome), self.model.outcomes[outcome].family
        assert family is not None
        return family.logp(self.values[outcome, 0], self.state(outcome, members[: members.index(outcome)]))

    def _alone(self, outcome: Outcome) -> State:
        latent = outcome.keys - self.model.sample.values.keys()
        found = {
            role: predictor.bind(self.values, self.count, latent)(self.values, self.params)
            for role, predictor in outcome.predictors.items()
        }
        return outcome.state_from(found, self.values, self.params)
