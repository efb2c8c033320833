"""What simulations over time return."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pathmc_core.api.intervention import DoResult
from pathmc_core.api.results import Badged, EstimandResult, as_dataset
from pathmc_core.decisions.policy.pairing import Combination
from pathmc_core.decisions.policy.scenario import Scenario
from pathmc_core.decisions.policy.timeline import REDUCTIONS
from pathmc_core.errors import QueryError, unknown
from pathmc_core.model.notice import Notice
from pathmc_core.present.worded import WordedNotice, WordedSupport, WordedVerdict, worded_notices, worded_verdict
from pathmc_core.questions.question import Answer, Question
from pathmc_core.stats.arrays import Floats
from pathmc_core.stats.estimate import HDI_PROB
from pathmc_core.stats.posterior import hdi
from pathmc_core.trust.verdict import Verdict


def _dataset(scenario: Scenario, arrays: dict[str, Floats], dims: tuple[str, ...]) -> Any:
    import xarray as xr

    timeline = scenario.timeline
    labels = {"time": timeline.periods, "unit": timeline.units, "simulation": np.arange(scenario.simulations)}
    coords = {dim: np.asarray(labels[dim]) for dim in dims}
    if taken := arrays.keys() & {"chain", "draw", *dims}:
        raise QueryError(f"A dataset has a dimension called '{taken.pop()}', as a variable is. Rename that column.")
    return xr.merge([as_dataset(name, scenario.fit.by_chain(array), dims, coords) for name, array in arrays.items()])


def _over_time(scenario: Scenario, arrays: dict[str, Floats]) -> Any:
    return _dataset(scenario, arrays, ("time",)).transpose("time", "chain", "draw")


def _total(scenario: Scenario, result: "PolicyRun | TimePath", draws: Floats, quantity: str) -> Answer:
    return Answer(
        question=Question(),
        cells=pd.DataFrame(index=[0]),
        draws=scenario.fit.by_chain(draws[:, None]),
        verdict=result.verdict,
        quantity=quantity,
        notices=result.notices,
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PolicyRun(Badged):
    """A policy's means over units and simulations in each draw and period; or the paired difference of two."""

    name: str
    runs: Combination
    verdict: WordedVerdict
    notices: tuple[WordedNotice, ...]
    # None for current practice and for a difference.
    support: WordedSupport | None
    # By variable: (draws, periods), and for what is kept (draws, simulations, units, periods).
    means: dict[str, Floats]
    errors: dict[str, Floats]
    kept: dict[str, Floats] | None

    @property
    def random_seed(self) -> int:
        """The seed that was used. Pass it to another run, so that the two can be subtracted."""
        return self.runs.first.seed

    @property
    def n_simulations(self) -> int:
        """How many simulations each draw's means rest on."""
        return self.runs.first.simulations

    @property
    def horizon(self) -> int:
        """The number of periods."""
        return len(self.runs.first.timeline.periods)

    @cached_property
    def dataset(self) -> Any:
        """Every variable's mean as an xarray Dataset, by time, chain and draw."""
        return _over_time(self.runs.first, self.means).assign_attrs(policy=self.name, random_seed=self.random_seed)

    @cached_property
    def trajectories(self) -> Any:
        """Every unit's paths by chain, draw, simulation, unit and time. It needs keep_trajectories=True."""
        if self.kept is None:
            raise QueryError("Unit paths were not kept. Run the policy with keep_trajectories=True.")
        return _dataset(self.runs.first, self.kept, ("simulation", "unit", "time"))

    def draws(self, var: str) -> Floats:
        """The mean of the variable `var` over units and simulations, as (samples, periods)."""
        if var not in self.means:
            raise QueryError(unknown("simulated variable", var, self.means))
        return self.means[var]

    def mean(self, var: str) -> Floats:
        """The posterior mean of `var` in each period."""
        return self.draws(var).mean(axis=0)

    def hdi(self, var: str, prob: float = HDI_PROB) -> Floats:
        """In each period, the narrowest interval that holds `prob` of the draws of `var`."""
        return hdi(self.draws(var), prob)

    def simulation_mcse(self, var: str) -> Any:
        """The Monte Carlo standard error of `var` within each draw, as (time, chain, draw)."""
        self.draws(var)
        if var not in self.errors:
            self.errors[var] = self.runs.error(var)
        return _over_time(self.runs.first, {var: self.errors[var]})[var]

    def aggregate_time(self, var: str, reduction: str = "sum", window: Sequence[Any] | None = None) -> "PolicyTotal":
        """The variable `var` as one number in each draw. Two such results can be subtracted.

        reduction: "sum", "mean" or "last".
        window: the labels of the first and the last period to count; by default, all count.

        >>> (responsive.aggregate_time("growth") - scheduled.aggregate_time("growth")).hdi()
        """
        weights = self.runs.first.timeline.time_weights(reduction, window)
        answer = _total(self.runs.first, self, self.draws(var) @ weights, f"{REDUCTIONS[reduction]} {var}")
        return PolicyTotal(answer, self.runs, var, reduction, weights)

    def __sub__(self, other: "PolicyRun") -> "PolicyRun":
        if not isinstance(other, PolicyRun):
            raise QueryError("A run can only be paired with another run. Apply the same time reduction to both.")
        runs = self.runs - other.runs
        ours = self.kept
        theirs = other.kept
        return replace(
            self,
            name=f"{self.name} - ({other.name})" if len(other.runs.parts) > 1 else f"{self.name} - {other.name}",
            runs=runs,
            notices=worded_notices([*self.notices, *other.notices]),
            support=None,
            means={name: self.means[name] - other.means[name] for name in runs.variables},
            errors={},
            kept={name: ours[name] - theirs[name] for name in runs.variables} if ours and theirs else None,
        )

    def __repr__(self) -> str:
        totals = ", ".join(f"total {name} {self.mean(name).sum():.4g}" for name in self.means)
        return f"PolicyRun({self.name}: {totals}; random_seed={self.random_seed})"


class PolicyTotal(EstimandResult):
    """One variable of a run, or of a paired difference, reduced over time."""

    def __init__(self, answer: Answer, runs: Combination, variable: str, reduction: str, weights: Floats) -> None:
        super().__init__(answer)
        self.variable = variable
        self.reduction = reduction
        self._runs = runs
        self._weights = weights

    @property
    def random_seed(self) -> int:
        """The seed of the runs."""
        return self._runs.first.seed

    @property
    def dataset(self) -> Any:
        """The draws as an xarray Dataset, by chain and draw."""
        return _dataset(self._runs.first, {self.variable: self.draws()}, ())

    def simulation_mcse(self, var: str | None = None) -> Any:
        """The Monte Carlo standard error within each draw, as (chain, draw). `var` can only be its own variable."""
        if var not in (None, self.variable):
            raise QueryError(f"This result holds {self.variable} only. Call aggregate_time for {var}.")
        return _dataset(self._runs.first, {self.variable: self._error}, ())[self.variable]

    @cached_property
    def _error(self) -> Floats:
        return self._runs.error(self.variable, self._weights)

    def __sub__(self, other: EstimandResult) -> "PolicyTotal":
        if not isinstance(other, PolicyTotal):
            raise QueryError("A policy's total can only be paired with another. Apply the same time reduction to both.")
        runs = self._runs - other._runs
        if self.variable != other.variable:
            raise QueryError(f"{self.variable} cannot be paired with {other.variable}. Report each variable by itself.")
        if self.reduction != other.reduction:
            raise QueryError(f"The time reductions differ ({self.reduction} and {other.reduction}). Use the same.")
        if not np.array_equal(self._weights, other._weights):
            raise QueryError("The reporting windows differ. Use the same window for both.")
        draws = self.answer.draws - other.answer.draws
        notices = worded_notices([*self.notices, *other.notices])
        answer = replace(self.answer, draws=draws, notices=notices)
        return PolicyTotal(answer, runs, self.variable, self.reduction, self._weights)


class TimePath(DoResult):
    """`do(set=...)` through time. Draws are (samples, periods); with kind="predictive", (samples, units, periods)."""

    def __init__(
        self, scenario: Scenario, paths: dict[str, Floats], verdict: Verdict, notices: tuple[Notice, ...]
    ) -> None:
        super().__init__(tuple(paths), worded_verdict(verdict), scenario.fit.settings.chains, paths.__getitem__)
        self.notices = worded_notices(notices)
        self._scenario = scenario
        self._paths = paths

    @property
    def dataset(self) -> Any:
        """Every variable's draws as an xarray Dataset, over time; with kind="predictive", for each unit."""
        if self.draws().ndim == 3:
            return _dataset(self._scenario, self._paths, ("unit", "time"))
        return _over_time(self._scenario, self._paths)

    def by_time(self, variable: str | None = None) -> Floats:
        """The average of `variable` over the units, as (samples, periods). By default, of the last outcome."""
        draws = self.draws(variable)
        return self._scenario.timeline.weights @ draws if draws.ndim == 3 else draws

    def mean(self, variable: str | None = None) -> float:
        """The posterior mean of `variable`, averaged over all units and periods."""
        return float(self.by_time(variable).mean())

    def hdi(self, variable: str | None = None, prob: float = HDI_PROB) -> Floats:
        """The narrowest interval that holds `prob` of the draws of `variable`'s average over all units and periods."""
        return hdi(self.by_time(variable).mean(axis=1), prob)

    def aggregate_time(self, var: str, reduction: str = "sum", window: Sequence[Any] | None = None) -> EstimandResult:
        """The variable `var` as one number in each draw.

        reduction: "sum", "mean" or "last".
        window: the labels of the first and the last period to count; by default, all count.
        """
        draws = self.by_time(var) @ self._scenario.timeline.time_weights(reduction, window)
        return EstimandResult(_total(self._scenario, self, draws, f"{REDUCTIONS[reduction]} {var}"))

    def __sub__(self, other: DoResult) -> "TimePath":
        if (
            not isinstance(other, TimePath)
            or other._scenario.fit is not self._scenario.fit
            or other._scenario.timeline.unit_texts != self._scenario.timeline.unit_texts
            or other.draws().ndim != self.draws().ndim
        ):
            raise QueryError("Only paths from the same fit and units, and of the same kind, can be subtracted.")
        paths = {name: draws - other._paths[name] for name, draws in self._paths.items() if name in other._paths}
        verdict = other.verdict if other.verdict.causal.holds is False else self.verdict
        return TimePath(self._scenario, paths, verdict, worded_notices([*self.notices, *other.notices]))
