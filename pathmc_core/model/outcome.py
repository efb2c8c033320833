"""A modelled variable: its family and its predictors."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from pathmc_core.model.families.base import Family, State
from pathmc_core.model.ops import Array, Key, Params, Values
from pathmc_core.model.predictor import Predictor


@dataclass(frozen=True, eq=False)
class Outcome:
    name: str
    # None for a latent variable, which equals its predictor.
    family: Family | None
    # By role: "eta", and "gate" for a hurdle.
    predictors: Mapping[str, Predictor]
    # The name of the parameter in each of the family's other roles, such as "sigma".
    extras: Mapping[str, str]
    trials: Key | None = None

    @cached_property
    def keys(self) -> frozenset[Key]:
        """All that it reads."""
        read = frozenset().union(*(predictor.keys for predictor in self.predictors.values()))
        return read | {self.trials} if self.trials else read

    def state_from(self, predictors: Mapping[str, Array], values: Values, params: Params) -> State:
        """What the family needs, given the value of each predictor."""
        trials = {"trials": values[self.trials]} if self.trials else {}
        # A hurdle's gate is fitted in a block that knows nothing of the amounts' parameters.
        return {**predictors, **trials, **{role: params[name] for role, name in self.extras.items() if name in params}}

    def state(self, values: Values, params: Params) -> State:
        found = {role: predictor.evaluate(values, params) for role, predictor in self.predictors.items()}
        return self.state_from(found, values, params)


def with_latents(latents: tuple[Outcome, ...], values: Values, params: Params) -> Values:
    """The values, with those of the latent variables, which are in causal order, added."""
    if not latents:
        return values
    values = dict(values)
    for latent in latents:
        values[latent.name, 0] = latent.predictors["eta"].evaluate(values, params)
    return values
