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
    """The average effect on the treated rows, with its event study."""

    def __init__(self, answer: EffectAnswer) -> None:
        super().__init__(answer)
        assert answer.found.plot is not None
        events = answer.found.plot.points.drop(columns="series")
        self.events = events.rename(columns={"x": "since", "y": "estimate"})
        self.pre_trend_p = next(test.value for test in answer.found.tests if test.kind == "pre_trend")


class CredibilityQuestions(Fitted):
    def controls(
        self, outcome: str | None = None, treatment: str | None = None, names: Sequence[str] | None = None
    ) -> pd.DataFrame:
        """What holding each variable equal does to the effect. By default, those of the outcome's equation."""
        chosen = None if names is None else tuple(self.subject.dag.require(names))
        found = self._check(questions.Identifiability, outcome, treatment, controls=chosen)
        return pd.DataFrame(list(found.roles.values()), index=list(found.roles), columns=["role", "explanation"])

    def test_diagram(self, outcome: str | None = None, treatment: str | None = None) -> pd.DataFrame:
        """A row for each implied independence, the worst first. Name an effect to see which failures bear on it."""
        found = self.ask(questions.DiagramCheck(outcome=outcome, treatment=treatment))
        return cast(questions.DiagramCheckAnswer, found).table

    def overlap(
        self, outcome: str | None = None, treatment: str | None = None, values: Sequence[Any] | None = None
    ) -> Positivity:
        """`.share` is the share of rows that have no counterpart at one of the two values."""
        return self._check(questions.Overlap, outcome, treatment, values=_plain_pair(values)).support

    def instrument_strength(self, outcome: str | None = None, treatment: str | None = None) -> pd.DataFrame:
        """The first-stage F and partial R² of each confounded cause, the weakest first."""
        return pd.DataFrame(self._check(questions.InstrumentStrength, outcome, treatment).first_stages)

    def sensitivity(
        self, outcome: str | None = None, treatment: str | None = None, values: Sequence[Any] | None = None
    ) -> LinearSensitivity | questions.RatioSensitivityAnswer:
        """`.robustness` for a linear outcome, else `.e_value`; both have `.benchmarks`."""
        found = self._check(questions.Sensitivity, outcome, treatment, values=_plain_pair(values))
        return found.linear if isinstance(found, questions.LinearSensitivityAnswer) else found

    def did(self, outcome: str | None = None, treatment: str | None = None) -> DidResult:
        """Difference-in-differences on a panel. The other causes in the outcome's equation are its controls."""
        return DidResult(self._check(BeforeAndAfter, outcome, treatment))

    def _check(self, kind: Any, outcome: str | None, treatment: str | None, **fields: Any) -> Any:
        return self.ask(kind(outcome=self._outcome(outcome), treatment=self._treatment(treatment), **fields))


def _plain_pair(values: Sequence[Any] | None) -> Any:
    pair = None if values is None else as_pair(values)
    if any(isinstance(value, Formula) for value in pair or ()):
        raise QueryError("This check compares two fixed values, such as (0, 1), not formulas.")
    return pair
