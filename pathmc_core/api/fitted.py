"""What both kinds of model can do: be fitted, and give predictions, comparisons and slopes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from msgspec import structs

from pathmc_core.api.inputs import as_pair, as_settings
from pathmc_core.api.results import EstimandResult, InterpretResult
from pathmc_core.designs.diagram import asked_study
from pathmc_core.engine.grids import model_grid
from pathmc_core.engine.jobs import Job
from pathmc_core.engine.subject import Adjustment, Subject
from pathmc_core.engine.values import Formula, Over
from pathmc_core.errors import ModelError, QueryError, unknown
from pathmc_core.fit.result import Fit
from pathmc_core.fit.run import fit_model
from pathmc_core.fit.settings import FitSettings
from pathmc_core.model.build import Model
from pathmc_core.model.generative import generative_model, observations
from pathmc_core.present.notes import say
from pathmc_core.present.worded import worded_answer, worded_notices, worded_verdict
from pathmc_core.questions.contrast import Contrast, default_values
from pathmc_core.questions.design_estimator import by_design
from pathmc_core.questions.find_effect import FindEffect
from pathmc_core.questions.interpret import Interpretation, rows_of
from pathmc_core.questions.parameter import Parameter
from pathmc_core.questions.prediction import Prediction
from pathmc_core.questions.question import Answer, Question
from pathmc_core.questions.registry import answer
from pathmc_core.questions.remarks import derived_notices
from pathmc_core.questions.slope import Slope
from pathmc_core.spec.expression import Expression
from pathmc_core.stats.arrays import Floats
from pathmc_core.stats.groups import membership
from pathmc_core.trust.judge import standing_notices

type Result = EstimandResult | InterpretResult
type Settings = Mapping[str, Any] | None


class Fitted:
    def __init__(self, model: Model | None, adjustment: Adjustment | None = None) -> None:
        self._model = model
        self._adjustment = adjustment
        self._fit: Fit | None = None
        self._idata: Any = None
        self._pymc_model: Any = None

    @property
    def built(self) -> Model:
        if self._model is None:
            raise ModelError("This model has a diagram but no data. Pass data= to fit it or to ask for numbers.")
        return self._model

    @property
    def subject(self) -> Subject:
        if self._fit is None:
            raise QueryError("The model is not fitted yet. Call fit() first.")
        return Subject(self._fit, self._adjustment)

    @property
    def n_used(self) -> int:
        return self.built.n_used

    @property
    def pymc_model(self) -> Any:
        """The generative model. `pm.observe(m.pymc_model, m.observed)` conditions it on the data."""
        if self._pymc_model is None:
            self._pymc_model = generative_model(self.built)
        return self._pymc_model

    @property
    def observed(self) -> dict[str, Floats]:
        return observations(self.built)

    @property
    def idata(self) -> Any:
        if self._idata is None:
            self._idata = self.subject.fit.to_datatree()
        return self._idata

    @property
    def problems(self) -> list[str]:
        """Why the draws cannot be trusted; none for a sound fit."""
        return [say(problem) for problem in self.subject.fit.problems]

    def fit(
        self, draws: int = 1000, chains: int = 4, random_seed: int = 0, sampler: Literal["auto", "nuts"] = "auto"
    ) -> Any:
        draws, chains, seed = (v.item() if isinstance(v, np.generic) else v for v in (draws, chains, random_seed or 0))
        self._fit = fit_model(self.built, FitSettings(draws=draws, chains=chains, seed=seed, sampler=sampler))
        self._idata = None
        return self.idata

    def datagrid(self, /, **axes: Any) -> pd.DataFrame:
        return model_grid(self.built, axes)

    def ask(self, question: Question, newdata: pd.DataFrame | None = None) -> Answer:
        """Answer a question record, as the app does."""
        return worded_answer(answer(replace(self.subject, newdata=newdata), question))

    def parameter(self, name: str) -> EstimandResult:
        """A label, a `:=` name, or a name from `summary()` such as "y ~ x"."""
        return EstimandResult(self.ask(Parameter(name=name)))

    def summary(self) -> pd.DataFrame:
        """Every parameter, label and `:=` value."""
        fit = self.subject.fit
        names = [*fit.quantities, *fit.named]
        table = pd.concat([self.parameter(name).summary() for name in names]).set_axis(names)
        return table.assign(determined=[name not in fit.undetermined for name in names])

    def predictions(
        self,
        outcome: str | Expression | None = None,
        *,
        set: Settings = None,  # noqa: A002
        newdata: pd.DataFrame | None = None,
        part: str | None = None,
    ) -> InterpretResult:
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
        """Options: newdata, part, among (a condition on rows), total, in_all (with carry-over) and estimator."""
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
        question = Slope(outcome=self._outcome(outcome), variable=self._treatment(wrt), slope=slope, eps=eps)
        return self._result(question, conditional, average_by, **options)

    def ate(
        self,
        outcome: str | Expression | None = None,
        treatment: str | None = None,
        values: Sequence[Any] | None = None,
        **options: Any,
    ) -> EstimandResult:
        return self.comparisons(outcome, treatment, contrast=values, **options)

    def _outcome(self, outcome: str | Expression | None) -> str:
        if outcome is None and self._adjustment is None:
            raise QueryError("Name the outcome to ask about.")
        return self._adjustment.outcome if outcome is None and self._adjustment else str(outcome)

    def _treatment(self, treatment: str | None) -> str:
        if treatment is None and self._adjustment is None:
            raise QueryError("Name the variable to change.")
        return self._adjustment.treatment if treatment is None and self._adjustment else str(treatment)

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
