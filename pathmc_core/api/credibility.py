"""Checks of a causal claim, and difference-in-differences."""

from collections.abc import Sequence
from typing import Any, cast

import pandas as pd

from pathmc_core.api.fitted import Fitted
from pathmc_core.api.inputs import as_pair
from pathmc_core.api.results import EstimandResult
from pathmc_core.engine.values import Formula
from pathmc_core.errors import QueryError
from pathmc_core.questions import credibility as questions
from pathmc_core.questions.before_and_after import BeforeAndAfter
from pathmc_core.questions.find_effect import EffectAnswer
from pathmc_core.trust.confounding import LinearSensitivity
from pathmc_core.trust.overlap import Positivity


class DidResult(EstimandResult):
    """The average effect on the treated rows. `events` is its event study, and `pre_trend_p` tests parallel trends."""

    def __init__(self, answer: EffectAnswer) -> None:
        super().__init__(answer)
        assert answer.found.plot is not None
        events = answer.found.plot.points.drop(columns="series")
        self.events = events.rename(columns={"x": "since", "y": "estimate"})
        self.pre_trend_p = next(test.value for test in answer.found.tests if test.kind == "pre_trend")


class CredibilityQuestions(Fitted):
    """Whether the effect of a `treatment` on an `outcome` can be believed."""

    def controls(
        self, outcome: str | None = None, treatment: str | None = None, names: Sequence[str] | None = None
    ) -> pd.DataFrame:
        """What holding each variable equal does to the effect of `treatment` on `outcome`: its role, and why.

        names: the variables; by default those of the outcome's equation.
        """
        chosen = None if names is None else tuple(self.subject.dag.require(names))
        found = self._check(questions.Identifiability, outcome, treatment, controls=chosen)
        return pd.DataFrame(list(found.roles.values()), index=list(found.roles), columns=["role", "explanation"])

    def test_diagram(self, outcome: str | None = None, treatment: str | None = None) -> pd.DataFrame:
        """A row for each independence that the diagram implies, tested on the data, the worst first.

        outcome, treatment: name an effect, and the column `bears` says which failures bear on it.
        """
        found = self.ask(questions.DiagramCheck(outcome=outcome, treatment=treatment))
        return cast(questions.DiagramCheckAnswer, found).table

    def overlap(
        self, outcome: str | None = None, treatment: str | None = None, values: Sequence[Any] | None = None
    ) -> Positivity:
        """Whether rows that are alike in what must be held equal are seen at both `values` of `treatment`.

        The result's `share` is the share of rows that have no counterpart at one of the two.
        """
        return self._check(questions.Overlap, outcome, treatment, values=_plain_pair(values)).support

    def instrument_strength(self, outcome: str | None = None, treatment: str | None = None) -> pd.DataFrame:
        """For the effect of `treatment` on `outcome`: each first stage's F and partial R², the weakest first."""
        return pd.DataFrame(self._check(questions.InstrumentStrength, outcome, treatment).first_stages)

    def sensitivity(
        self, outcome: str | None = None, treatment: str | None = None, values: Sequence[Any] | None = None
    ) -> LinearSensitivity | questions.RatioSensitivityAnswer:
        """How strong a hidden confounder must be to explain away the effect of `treatment` between two `values`.

        The result has `robustness` for a linear `outcome`, and otherwise `e_value`. Both have `benchmarks`, which
        give the measured confounders' strengths.
        """
        found = self._check(questions.Sensitivity, outcome, treatment, values=_plain_pair(values))
        return found.linear if isinstance(found, questions.LinearSensitivityAnswer) else found

    def did(self, outcome: str | None = None, treatment: str | None = None) -> DidResult:
        """The effect of `treatment` on a panel's treated rows, by difference-in-differences.

        The other causes in the equation of `outcome` are its controls.
        """
        return DidResult(self._check(BeforeAndAfter, outcome, treatment))

    def _check(self, kind: Any, outcome: str | None, treatment: str | None, **fields: Any) -> Any:
        return self.ask(kind(outcome=self._outcome(outcome), treatment=self._treatment(treatment), **fields))


def _plain_pair(values: Sequence[Any] | None) -> Any:
    pair = None if values is None else as_pair(values)
    if any(isinstance(value, Formula) for value in pair or ()):
        raise QueryError("This check compares two fixed values, such as (0, 1), not formulas.")
    return pair
