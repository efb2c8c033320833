"""The register of a model's parameters, which puts the user's priors in place of the defaults."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from pathmc_core.errors import ModelError, unknown
from pathmc_core.model.priors import Parameter, check_prior
from pathmc_core.model.recipe import Prior
from pathmc_core.stats.arrays import Floats


def safe_name(name: str) -> str:
    """xarray and NetCDF read a slash as a path, so it becomes the division slash. ArviZ's own names are kept free."""
    return f"{name}_" if name in ("chain", "draw") else name.replace("/", "∕")


@dataclass
class Register:
    chosen: Mapping[str, Prior]
    # Labels that stand on more than one coefficient.
    shared: frozenset[str]
    # Whether the draws exist already, so that no sampler has to start from these priors.
    is_fitted: bool = False
    parameters: dict[str, Parameter] = field(default_factory=dict)
    _offered: set[str] = field(default_factory=set)

    def user_prior(self, *names: str | None) -> Prior | None:
        """The prior that the user set under any of a parameter's names."""
        self._offered.update(filter(None, names))
        return next((self.chosen[name] for name in names if name and name in self.chosen), None)

    def add(self, parameter: Parameter, *other_names: str | None) -> Parameter:
        """The parameter with the user's prior, or the one that already goes by its name."""
        if chosen := self.user_prior(parameter.name, *other_names):
            check_prior(parameter.name, chosen, parameter.support)
            parameter = replace(parameter, prior=chosen)
            self.parameters[parameter.name] = parameter
        return self.parameters.setdefault(parameter.name, parameter)

    def typical(self) -> dict[str, Floats]:
        return {name: parameter.value(np.zeros(1)) for name, parameter in self.parameters.items()}

    def refuse_unused_priors(self) -> None:
        for name in self.chosen.keys() - self._offered:
            raise ModelError(f"A prior is set for nothing. {unknown('parameter', name, sorted(self._offered))}")
