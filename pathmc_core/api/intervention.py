"""The result of `do(set=...)`: every variable under the intervention."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from pathmc_core.api.results import Badged, as_dataset, weaker
from pathmc_core.engine.integration import Integration
from pathmc_core.engine.population import fitted_rows
from pathmc_core.engine.propagate import Tile
from pathmc_core.engine.subject import Subject
from pathmc_core.engine.values import Value
from pathmc_core.engine.worlds import Route, Target, World
from pathmc_core.errors import QueryError, unknown
from pathmc_core.model.derived import flow_of
from pathmc_core.present.worded import WordedVerdict, worded_verdict
from pathmc_core.questions.prediction import Prediction
from pathmc_core.questions.registry import answer
from pathmc_core.questions.summary import flat_draws
from pathmc_core.spec.expression import Apply, Reference
from pathmc_core.stats.arrays import Floats
from pathmc_core.stats.estimate import HDI_PROB
from pathmc_core.stats.posterior import hdi
from pathmc_core.trust.judge import Reach, judge
from pathmc_core.trust.yardsticks import Plausible

MOST_SIMULATED = 200_000_000


@dataclass(repr=False)
class DoResult(Badged):
    """Each outcome's average over the rows in each draw; with kind="predictive", each row's simulated value."""

    variables: tuple[str, ...]
    verdict: WordedVerdict
    chains: int
    _draws: Callable[[str], Floats]

    def draws(self, variable: str | None = None) -> Floats:
        """Of `variable`, by default the last outcome: (samples,), or (samples, rows) with kind="predictive"."""
        if variable is not None and variable not in self.variables:
            raise QueryError(unknown("outcome", variable, self.variables))
        return self._draws(variable or self.variables[-1])

    def mean(self, variable: str | None = None) -> float:
        """The mean of all `draws(variable)`."""
        return float(self.draws(variable).mean())

    def hdi(self, variable: str | None = None, prob: float = HDI_PROB) -> Floats:
        """The narrowest interval that holds `prob` of all `draws(variable)`."""
        return hdi(self.draws(variable).ravel(), prob)

    @property
    def dataset(self) -> Any:
        """Every outcome's draws as an xarray Dataset."""
        import xarray as xr

        found = {name: self.draws(name) for name in self.variables}
        shaped = {name: draws.reshape(self.chains, -1, *draws.shape[1:]) for name, draws in found.items()}
        return xr.merge([as_dataset(name, draws, ("unit",) * (draws.ndim - 2)) for name, draws in shaped.items()])

    def __sub__(self, other: "DoResult") -> "DoResult":
        if (
            not isinstance(other, DoResult)
            or self.variables != other.variables
            or self.draws().shape != other.draws().shape
        ):
            raise QueryError("Only results of do() on the same fit, and of the same kind, can be subtracted.")
        verdict = weaker(self.verdict, other.verdict)
        return DoResult(self.variables, verdict, self.chains, lambda name: self.draws(name) - other.draws(name))


def intervene(subject: Subject, values: Mapping[str, Value], kind: str, random_seed: int | None) -> DoResult:
    """What `do` returns within one period, with variables set to these `values`."""
    if kind not in ("mean", "predictive"):
        raise QueryError(unknown("kind", kind, ("mean", "predictive")))
    fit = subject.fit
    rows = fitted_rows(subject.model)
    names = subject.model.dag.endogenous
    world = World({name: rows.stored(name, value) for name, value in values.items()})
    moved = flow_of(subject.model).after(values)
    judged = [name for name in names if name in moved - subject.model.dag.latent] or names[-1:]
    verdict = judge(
        subject,
        judged,
        list(values),
        jointly=kind != "mean",
        reach=Reach({name: [value] for name, value in values.items()}),
    )
    if kind == "mean":
        averages = cache(lambda name: flat_draws(answer(subject, Prediction(outcome=name, set=dict(values))))[:, 0])
        return DoResult(names, worded_verdict(verdict), fit.settings.chains, averages)
    if fit.n_draws * len(rows) * len(names) > MOST_SIMULATED:
        raise QueryError(
            'A simulated value for every row and draw would not fit in memory. Use kind="mean" or fewer draws.'
        )
    route = Route(fit.params, Target(Apply("sum", tuple(map(Reference, names)))), world, rows)
    tile = Tile(Integration(route), route.inputs, len(rows))
    simulated = tile.simulate(fit.params, (fit.n_draws, len(rows)), np.random.default_rng(random_seed or 0))
    for name in (name for name in names if name not in values):
        Plausible(fit.model, Target(Reference(name)), list(world.set.items()))(simulated[name].mean(axis=-1))
    return DoResult(names, worded_verdict(verdict), fit.settings.chains, simulated.__getitem__)
