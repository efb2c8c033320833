"""Predictions, comparisons and slopes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs

from pathmc_core.api.fitted import Fitted, Settings
from pathmc_core.api.inputs import as_pair, as_settings
from pathmc_core.api.results import EstimandResult, InterpretResult
from pathmc_core.designs.diagram import asked_study
from pathmc_core.engine.grids import model_grid
from pathmc_core.engine.jobs import Job
from pathmc_core.engine.values import Formula, Over
from pathmc_core.errors import QueryError, unknown
from pathmc_core.present.worded import worded_notices, worded_verdict
from pathmc_core.questions.contrast import Contrast, default_values
from pathmc_core.questions.design_estimator import by_design
from pathmc_core.questions.find_effect import FindEffect
from pathmc_core.questions.interpret import Interpretation, rows_of
from pathmc_core.questions.prediction import Prediction
from pathmc_core.questions.registry import answer
from pathmc_core.questions.remarks import derived_notices
from pathmc_core.questions.slope import Slope
from pathmc_core.spec.expression import Expression
from pathmc_core.stats.arrays import Floats
from pathmc_core.stats.groups import membership
from pathmc_core.trust.judge import standing_notices

type Result = EstimandResult | InterpretResult


class InterpretQuestions(Fitted):
    """Predictions, comparisons and slopes."""

    def datagrid(self, /, **axes: Any) -> pd.DataFrame:
        """Rows for `newdata`: every combination of the values that `axes` gives for each variable.

        Other numbers are at their mean, and categories at their mode. With no unit given, units are averaged over.

        >>> m.predictions("y", newdata=m.datagrid(x=[0, 1], age=[30, 50, 70]))
        """
        return model_grid(self.built, axes)

    def predictions(
        self,
        outcome: str | Expression | None = None,
        *,
        set: Settings = None,  # noqa: A002
        newdata: pd.DataFrame | None = None,
        part: str | None = None,
    ) -> InterpretResult:
        """The outcome's expected value in each row.

        outcome: a modelled variable, or a formula such as "fare * passengers".
        set: values to set in every row: a number, a category's text, or an expression of the row.
        newdata: rows to ask about, in place of the fitted ones. It needs only the columns that are read.
        part: a part of the family in place of its mean, such as "positive" for a hurdle or ">=4" for a rating.

        >>> m.predictions("y", set={"x": 1}).mean("unit").hdi()
        """
        values, grid = as_settings(set)
        if grid:
            raise QueryError("set= takes one value for each variable. For several, pass newdata=datagrid(...).")
        return self._by_row(Prediction(outcome=self._outcome(outcome), set=values, part=part), newdata)

    def comparisons(
        self,
        outcome: str | Expression | None = None,
        variable: str | None = None,
        *,
        contrast: Sequence[Any] | None = None,
        comparison: str = "diff",
        conditional: Settings = None,
        average_by: str | None = "all",
        **options: Any,
    ) -> Any:
        """How the outcome changes when `variable` is set to a second value in place of a first.

        Returns an EstimandResult, or with `average_by=None` an InterpretResult.

        outcome: a modelled variable, or a formula of several.
        contrast: the two values, or expressions of the row. By default a variable's two levels, or else 0 and 1.
        comparison: "diff", "ratio", "lift", "ratio_of_means" or "lift_of_means".
        conditional: other variables to set for everyone. A list of values gives an answer for each.
        average_by: "all", a column for its subgroups, or None for each row.

        The further options are:

        newdata, part: as in `predictions`.
        among: a condition that picks the rows. total: the sum over the rows, in place of their average.
        in_all: include what lags and adstock carry over to later periods, as a total does.
        estimator: "structural", or "shape_free" for the estimate that `find_effect` would give.

        >>> price = pathmc.current("price")
        >>> m.comparisons("sales", "price", contrast=(price, price * 1.05), comparison="lift_of_means")
        """
        variable = self._treatment(variable)
        values = default_values(self.built, variable) if contrast is None else as_pair(contrast)
        question = Contrast(outcome=self._outcome(outcome), variable=variable, values=values, comparison=comparison)
        if average_by is None and comparison.endswith("_of_means"):
            raise QueryError(f"{comparison} compares averages, so it has no value for each row. Set average_by.")
        return self._result(question, conditional, average_by, **options)

    def slopes(
        self,
        outcome: str | Expression | None = None,
        wrt: str | None = None,
        *,
        slope: str = "dydx",
        eps: float | None = None,
        conditional: Settings = None,
        average_by: str | None = "all",
        **options: Any,
    ) -> Any:
        """How fast the outcome changes with the variable `wrt`, at each row's own value of it.

        slope: "dydx" per unit, "eyex" for the elasticity, or the semi-elasticities "eydx" and "dyex".
        eps: the width of the central difference.
        outcome, conditional, average_by and the further options: as in `comparisons`.

        >>> m.slopes("sales", "price", slope="eyex", average_by="region").summary()
        """
        question = Slope(outcome=self._outcome(outcome), variable=self._treatment(wrt), slope=slope, eps=eps)
        return self._result(question, conditional, average_by, **options)

    def ate(
        self,
        outcome: str | Expression | None = None,
        treatment: str | None = None,
        values: Sequence[Any] | None = None,
        **options: Any,
    ) -> EstimandResult:
        """The average effect on `outcome` of setting `treatment` to the second of `values` in place of the first.

        values: by default the treatment's two levels, or else 0 and 1.
        options: those of `comparisons`.

        >>> effect = m.ate("y", "x", values=(0, 1))
        >>> effect.mean(), effect.hdi(), effect.causal, effect.verdict.causal.reason
        """
        return self.comparisons(outcome, treatment, contrast=values, **options)

    def _result(
        self,
        question: Contrast | Slope,
        conditional: Settings,
        average_by: str | None,
        newdata: pd.DataFrame | None = None,
        part: str | None = None,
        among: Expression | str | None = None,
        total: bool = False,
        in_all: bool = False,
        estimator: str | None = None,
    ) -> Result:
        values, grid = as_settings(conditional)
        if not isinstance(average_by, str | None):
            raise QueryError('average_by takes "all", None or the name of one column.')
        by = None if average_by == "all" else average_by
        over = Over(grid=grid, by=by, among=None if among is None else Formula(str(among)), total=total, in_all=in_all)
        question = structs.replace(question, set=values, part=part, over=over)
        if average_by is None and in_all:
            raise QueryError("What carries over is given for averages and totals. Set average_by.")
        if average_by is None and grid:
            raise QueryError("Several conditional values give one average each. Set average_by, or give one value.")
        if designed := self._by_design(question, estimator, averaged=average_by is not None and newdata is None):
            return EstimandResult(self.ask(designed))
        return self._by_row(question, newdata) if average_by is None else EstimandResult(self.ask(question, newdata))

    def _by_design(self, question: Contrast | Slope, estimator: str | None, averaged: bool) -> FindEffect | None:
        """A model that `find_effect` wrote answers its own question as that does, unless another estimator is named."""
        if estimator not in (None, "structural", "shape_free"):
            raise QueryError(unknown("estimator", estimator, ("structural", "shape_free")))
        model = self._adjustment.parent if self._adjustment else self.built
        own = not self._adjustment and asked_study(model.recipe, question.variable, question.outcome)
        wanted = estimator == "shape_free" or (estimator is None and own)
        designed = by_design(model, question) if wanted and averaged else None
        if estimator == "shape_free" and designed is None:
            raise QueryError(
                "The shape-free estimator gives the whole effect on an outcome's mean, averaged over the fitted rows, "
                "in a model without lags whose diagram says what to hold equal. Ask the structural model instead."
            )
        return designed

    def _by_row(self, question: Interpretation, newdata: pd.DataFrame | None) -> InterpretResult:
        subject = replace(self.subject, newdata=newdata)
        target, rows, origins = rows_of(subject, question)
        job = question.job(subject, target, rows, {})
        job.check()
        by_row = job.by_row if len(origins) == origins[-1] + 1 else _over_units(job, origins)
        plausible = question.plausible(job)
        derived = derived_notices(subject.model, target, question.treatments)
        return InterpretResult(
            question.outcome,
            worded_verdict(question.verdict(subject, target)),
            worded_notices([*question.notices(subject, target), *derived, *standing_notices(subject)]),
            subject.fit.settings.chains,
            lambda reduce: by_row(lambda draws: reduce(plausible(draws))),
            lambda: EstimandResult(answer(subject, question)),
        )


def _over_units(job: Job, origins: np.ndarray) -> Callable[[Callable[[Floats], Floats]], Floats]:
    """Rows that name no unit stand for the average over the units."""
    weights = job.population.weights
    averaging = membership(origins, origins[-1] + 1, weights / np.bincount(origins, weights)[origins])
    return lambda reduce: reduce(job.sums(averaging))
