"""What the API's questions return."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pathmc_core.errors import QueryError
from pathmc_core.present.worded import WordedNotice, WordedVerdict, worded_answer, worded_notices, worded_verdict
from pathmc_core.questions.question import Answer
from pathmc_core.questions.summary import flat_draws, summarise
from pathmc_core.stats.arrays import Floats
from pathmc_core.stats.estimate import HDI_PROB
from pathmc_core.stats.posterior import hdi
from pathmc_core.trust.verdict import Estimator


class Badged:
    """The flags of a result. `verdict` has each one's reason."""

    verdict: WordedVerdict

    @property
    def interventional(self) -> bool:
        """Whether something was set, so that the result is more than a description of the data."""
        return bool(self.verdict.interventional.holds)

    @property
    def identifiable(self) -> bool | None:
        """Whether data can tell this effect, by the diagram or the design. None if nothing is set, or over time."""
        return self.verdict.identifiable.holds

    @property
    def causal(self) -> bool:
        """Whether the result is identified, this estimator gives it, and the data raise no doubt.

        Reading it runs any checks that are still to be made. `verdict.causal.reason` says why.
        """
        return bool(self.verdict.causal.holds)

    @property
    def estimator(self) -> Estimator:
        """How it was estimated, such as "structural" or "regression_adjustment"."""
        return self.verdict.estimator


def weaker(a: WordedVerdict, b: WordedVerdict) -> WordedVerdict:
    """A difference is causal only if both of its sides are."""
    return b if a.causal.holds else a


def as_dataset(name: str, draws: Floats, dims: tuple[str, ...], coords: Any = None) -> Any:
    """Draws by chain, draw and `dims`, as an xarray Dataset with one variable."""
    import xarray as xr

    sample = {"chain": np.arange(draws.shape[0]), "draw": np.arange(draws.shape[1])}
    return xr.Dataset(
        {f"{name}_" if name in (*sample, *dims) else name: (("chain", "draw", *dims), draws)}, sample | (coords or {})
    )


class EstimandResult(Badged):
    """One number in each posterior draw, or one for each subgroup or grid point. Two can be subtracted.

    `verdict` has the badges' reasons and the `assumptions`. Each of `notices` has a `text` and a `level`.
    """

    def __init__(self, answer: Answer) -> None:
        self.answer = worded_answer(answer)
        self.verdict = worded_verdict(answer.verdict)
        self.notices = worded_notices(answer.notices)
        self._lone = answer.cells.columns.empty

    def draws(self) -> Floats:
        """The posterior draws, as (samples,); or as (samples, cells) for subgroups or grid points."""
        draws = flat_draws(self.answer)
        return draws[:, 0] if self._lone else draws

    def mean(self) -> Any:
        """The posterior mean: a number, or one for each cell."""
        return float(self.draws().mean()) if self._lone else self.draws().mean(axis=0)

    def hdi(self, prob: float = HDI_PROB) -> Floats:
        """The narrowest interval that holds `prob` of the draws: its two ends, or those for each cell."""
        return hdi(self.draws(), prob)

    def prob_above(self, threshold: float = 0.0) -> Any:
        """The share of the draws that lie above `threshold`: a number, or one for each cell."""
        return (self.draws() > threshold).mean(axis=0)

    def summary(self, prob: float = HDI_PROB) -> pd.DataFrame:
        """A row for each cell, with its mean, its sd and its HDI of mass `prob`."""
        return pd.concat([self.answer.cells, summarise(self.answer, prob)], axis=1)

    @property
    def dataset(self) -> Any:
        """The draws as an xarray Dataset, by chain, draw and any cells."""
        name = getattr(self.answer.question, "outcome", "value")
        cells = self.answer.cells
        if self._lone:
            return as_dataset(name, self.answer.draws[..., 0], ())
        dim = cells.columns[0] if cells.shape[1] == 1 else "cell"
        return as_dataset(
            name, self.answer.draws, (dim,), {column: (dim, cells[column].to_numpy()) for column in cells}
        )

    def __sub__(self, other: "EstimandResult") -> "EstimandResult":
        if type(other) is not type(self) or self.answer.draws.shape != other.answer.draws.shape:
            raise QueryError("Only results of one kind, with the same draws and cells, can be subtracted.")
        verdict = weaker(self.verdict, other.verdict)
        return EstimandResult(replace(self.answer, draws=self.answer.draws - other.answer.draws, verdict=verdict))

    def __repr__(self) -> str:
        table = self.summary().to_string(index=False)
        return f"{type(self).__name__}({self.answer.quantity}, causal={self.causal})\n{table}"


type RowSummary = Callable[[Callable[[Floats], Floats]], Floats]


@dataclass(repr=False)
class InterpretResult(Badged):
    """One number for each row in each draw. Those are only held in memory when `draws` or `dataset` is asked for."""

    name: str
    verdict: WordedVerdict
    notices: tuple[WordedNotice, ...]
    chains: int
    # Applies a summary over draws to each row.
    _by_row: RowSummary
    _average: Callable[[], EstimandResult]

    def draws(self) -> Floats:
        """The posterior draws, as (samples, rows)."""
        return self._by_row(lambda draws: draws)

    def mean(self, dim: str | None = None) -> Any:
        """Each row's posterior mean; with `dim="unit"`, the average over the rows as an EstimandResult."""
        if dim not in (None, "unit"):
            raise QueryError('mean() gives each row\'s mean, and mean("unit") the average over the rows.')
        return self._average() if dim else self._by_row(lambda draws: draws.mean(axis=0))

    def hdi(self, prob: float = HDI_PROB) -> Floats:
        """For each row, the narrowest interval that holds `prob` of its draws, as (rows, 2)."""
        return self._by_row(lambda draws: hdi(draws, prob).T).T

    def summary(self, prob: float = HDI_PROB) -> pd.DataFrame:
        """Each row's mean, sd and HDI of mass `prob`."""
        found = self._by_row(lambda draws: np.vstack([draws.mean(axis=0), draws.std(axis=0), hdi(draws, prob).T]))
        return pd.DataFrame(found.T, columns=["mean", "sd", "lower", "upper"])

    @cached_property
    def dataset(self) -> Any:
        """The draws as an xarray Dataset, by chain, draw and row ("unit")."""
        draws = self.draws()
        return as_dataset(self.name, draws.reshape(self.chains, -1, draws.shape[1]), ("unit",))

    def __repr__(self) -> str:
        return f"InterpretResult({self.name}, causal={self.causal})"
