"""An answer as it is shown. Pages and the report draw the same Presentation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pathmc_core.model.notice import Notice
from pathmc_core.questions.question import Answer
from pathmc_core.registration import Registry
from pathmc_core.trust.verdict import Flag, Verdict


@dataclass(frozen=True, eq=False, kw_only=True)
class Presentation:
    """All text is plain; whoever draws it escapes it. Text inside the figures is escaped already."""

    title: str
    # The finding first.
    sentences: tuple[str, ...]
    # Plotly figures, which hold summaries and never draws or all rows.
    figures: tuple[Any, ...] = ()
    # The numbers behind the figures, shown and offered as a CSV.
    table: pd.DataFrame | None = None
    # Whether the table matters as much as the figures, so that it is shown without being asked for.
    table_first: bool = False
    # The DOT text of a diagram that belongs with the answer.
    diagram: str | None = None
    # None for a check of the model, which has no badges.
    verdict: Verdict | None = None
    notices: tuple[Notice, ...] = ()

    @property
    def warnings(self) -> list[str]:
        """What must be seen without a click. That includes why a causal badge is in doubt."""
        causal = self.verdict.causal if self.verdict else Flag(False, "")
        doubts = [causal.reason] if causal.holds is None else [each.text for each in causal.concerns if each.prominent]
        return list(dict.fromkeys([*(notice.text for notice in self.notices if notice.level == "warning"), *doubts]))

    @property
    def remarks(self) -> list[str]:
        return [notice.text for notice in self.notices if notice.level == "info"]


# Registered by the class of the question. The second argument is the analyst's threshold, if any.
presents: Registry[Callable[[Any, float | None], Presentation]] = Registry("pathmc_core.present")


def present(answer: Answer, threshold: float | None = None) -> Presentation:
    return presents.of(type(answer.question))(answer, threshold)
