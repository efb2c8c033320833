"""Who benefits, and through what."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pathmc_core.api.fitted import Settings
from pathmc_core.api.inputs import as_pair, as_settings, as_value
from pathmc_core.api.interpretation import InterpretQuestions
from pathmc_core.api.results import Badged, EstimandResult, as_dataset
from pathmc_core.engine.population import variable_of
from pathmc_core.engine.values import Formula, Over, Value
from pathmc_core.errors import QueryError
from pathmc_core.present.effects.coefficients import with_notes
from pathmc_core.present.worded import worded_answer, worded_notices, worded_verdict
from pathmc_core.questions.contrast import default_values
from pathmc_core.questions.effects.coefficients import PathCoefficients
from pathmc_core.questions.effects.mediation import PARTS, Mediation, PathEffect, RoutedAnswer
from pathmc_core.questions.effects.qiate import Qiate, QiateAnswer
from pathmc_core.questions.summary import summarise
from pathmc_core.spec.expression import current
from pathmc_core.stats.estimate import HDI_PROB

type Values = Sequence[Any] | None


class MediationResult(EstimandResult):
    """`total`, `direct` and `indirect` are each an EstimandResult. In every draw the last two add up to the first."""

    def __init__(self, answer: RoutedAnswer) -> None:
        super().__init__(answer)
        self.total, self.direct, self.indirect = (EstimandResult(answer.part(name)) for name in PARTS)


class QiateResult(Badged):
    """`qiate`, `mmed` (less the median) and `mopp` (less the opposite quantile) are by chain, draw and level."""

    def __init__(self, answer: QiateAnswer) -> None:
        self.answer = worded_answer(answer)
        self.verdict = worded_verdict(answer.verdict)
        self.notices = worded_notices(answer.notices)
        self.levels = answer.cells["level"].to_numpy()
        self.heterogeneous = answer.heterogeneous
        self.source = answer.source
        curves = {"qiate": answer.draws, "mmed": answer.from_median, "mopp": answer.from_opposite}
        self.dataset = as_dataset("qiate", answer.draws, ("level",), {"level": self.levels})
        self.dataset.update({name: (self.dataset["qiate"].dims, draws) for name, draws in curves.items()})
        self.qiate, self.mmed, self.mopp = (self.dataset[name] for name in curves)

    def summary(self, prob: float = HDI_PROB) -> pd.DataFrame:
        """The mean, sd and HDI (of mass `prob`) of each of the three, indexed by its name and the level."""
        tables = {
            name: summarise(replace(self.answer, draws=draws.to_numpy()), prob).set_axis(self.levels)
            for name, draws in self.dataset.items()
        }
        return pd.concat(tables, names=["curve", "level"])

    def rows(self) -> pd.DataFrame:
        """Each row with its mean effect, that effect's sd and HDI, and its group."""
        return self.answer.row_table()

    def profile(self) -> pd.DataFrame:
        """How the bottom and the top group differ."""
        return self.answer.profile.copy()

    def __repr__(self) -> str:
        return f"QiateResult({self.answer.quantity}, heterogeneous={self.heterogeneous}, causal={self.causal})"


class EffectQuestions(InterpretQuestions):
    """Through what an effect passes, and in whom it is large."""

    def coefficients(self, standardised: bool = False) -> pd.DataFrame:
        """The coefficients and `:=` values, with a `note` on each that must not be read as it stands.

        standardised: give them in standard deviations of the term and of the outcome.
        """
        answer = self.ask(PathCoefficients(standardised=standardised))
        cells = with_notes(answer.cells).drop(columns="marks")
        return EstimandResult(replace(answer, cells=cells)).summary().set_index("name")

    def mediation(
        self,
        outcome: str,
        treatment: str,
        mediators: str | Sequence[str],
        values: Values = None,
        *,
        by: str | None = None,
        at: Settings = None,
        newdata: pd.DataFrame | None = None,
    ) -> MediationResult:
        """The effect of `treatment` on `outcome`, split into what passes through the `mediators` and the rest.

        values: the treatment's two values, as in `ate`.
        by: a column, for an answer in each of its subgroups.
        at: moderators to set for everyone, to one value or to each of several.
        newdata: rows to ask about, in place of the fitted ones.

        >>> split = m.mediation("sales", "coached", "skill", values=(0, 1))
        >>> split.total.mean(), split.direct.mean(), split.indirect.mean()
        """
        names = (mediators,) if isinstance(mediators, str) else tuple(dict.fromkeys(mediators))
        question = Mediation(outcome=outcome, mediators=names, **self._routed(treatment, values, by, at))
        return MediationResult(self.ask(question, newdata))  # type: ignore[arg-type]

    def effect(
        self,
        path: str,
        values: Values = None,
        *,
        by: str | None = None,
        at: Settings = None,
        newdata: pd.DataFrame | None = None,
    ) -> EstimandResult:
        """The effect along one `path`. `values`, `by`, `at` and `newdata` are as in `mediation`.

        >>> m.effect("coached -> skill -> sales").hdi()
        """
        # An arrow inside backticks is part of a name.
        names = [name.strip().strip("`") for name in re.split(r"->(?=[^`]*(?:`[^`]*`[^`]*)*$)", path)]
        if len(names) < 2:
            raise QueryError('Name the path as "treatment -> mediator -> outcome".')
        question = PathEffect(outcome=names[-1], via=tuple(names[1:-1]), **self._routed(names[0], values, by, at))
        return EstimandResult(self.ask(question, newdata))

    def qiate(
        self,
        outcome: str | None = None,
        treatment: str | None = None,
        values: Values = None,
        newdata: pd.DataFrame | None = None,
        *,
        quantiles: int = 99,
        smooth: bool = False,
        bandwidth: float = 1.0,
        bias_adjust: bool = True,
    ) -> QiateResult:
        """Who benefits: quantiles of the rows' mean effects of `treatment` on `outcome`.

        values: the treatment's two values, as in `ate`.
        newdata: another population, in place of the fitted rows.
        quantiles: how many levels, from 2 to 999.
        smooth, bandwidth: average over neighbouring ranks, and how widely. That flattens the tails.
        bias_adjust: shrink plain interactions by as much as noise explains, and widen the bands.

        >>> curve = m.qiate("sales", "coached", values=(0, 1))
        >>> curve.heterogeneous, curve.summary(), curve.profile()
        """
        treatment = self._treatment(treatment)
        question = Qiate(
            outcome=self._outcome(outcome),
            variable=treatment,
            values=self._plain_values(treatment, values),
            quantiles=int(quantiles) if isinstance(quantiles, np.integer) else quantiles,
            smooth=smooth,
            bandwidth=bandwidth,
            bias_adjust=bias_adjust,
        )
        return QiateResult(self.ask(question, newdata))  # type: ignore[arg-type]

    def cate(
        self,
        outcome: str | None = None,
        treatment: str | None = None,
        values: Values = None,
        *,
        condition: Mapping[str, Any] | None = None,
        by: str | None = None,
        **options: Any,
    ) -> EstimandResult:
        """The average effect for some rows, or under some condition. Other arguments are as in `ate`.

        by: a column, for the effect in each of its subgroups.
        condition: moderators to set for everyone.

        >>> m.cate("sales", "coached", by="region").summary()
        """
        if not (condition or by or options.get("among") is not None):
            raise QueryError('Say for whom: by="column", among=a condition, or condition={"column": value}.')
        return self.ate(outcome, treatment, values, conditional=condition, average_by=by or "all", **options)

    def att(
        self, outcome: str | None = None, treatment: str | None = None, values: Values = None, **options: Any
    ) -> EstimandResult:
        """The average effect among the rows that had the second of `values`. Arguments are as in `ate`."""
        return self._among_those_with(1, outcome, self._treatment(treatment), values, options)

    def atu(
        self, outcome: str | None = None, treatment: str | None = None, values: Values = None, **options: Any
    ) -> EstimandResult:
        """The average effect among the rows that had the first of `values`. Arguments are as in `ate`."""
        return self._among_those_with(0, outcome, self._treatment(treatment), values, options)

    def _among_those_with(
        self, side: int, outcome: str | None, treatment: str, values: Values, options: dict[str, Any]
    ) -> EstimandResult:
        pair = self._plain_values(treatment, values)
        variable = variable_of(self.built, treatment)
        among = current(treatment) == as_value(variable.decode(variable.encode([pair[side]]))[0])
        if "among" in options:
            raise QueryError("att and atu pick their own rows. For another condition, pass among= to ate.")
        return self.ate(outcome, treatment, pair, among=among, **options)

    def _values(self, treatment: str, values: Values) -> tuple[Value, Value]:
        return default_values(self.built, treatment) if values is None else as_pair(values)

    def _plain_values(self, treatment: str, values: Values) -> tuple[float | str, float | str]:
        before, after = self._values(treatment, values)
        if isinstance(before, Formula) or isinstance(after, Formula):
            raise QueryError(f"This question compares two fixed values of {treatment}. Give numbers or categories.")
        return before, after

    def _routed(self, treatment: str, values: Values, by: str | None, at: Settings) -> dict[str, Any]:
        held, grid = as_settings(at)
        over = Over(grid=grid, by=by)
        return {"variable": treatment, "values": self._values(treatment, values), "set": held, "over": over}
