"""An answer as it is shown. Pages and the report draw the same Presentation."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from pathmc_core.model.notice import Level, Note, Notice
from pathmc_core.present.notes import say
from pathmc_core.questions.question import Answer
from pathmc_core.registration import Registry
from pathmc_core.trust.verdict import Verdict


@dataclass(frozen=True)
class Remark:
    """A notice in words. A presenter writes its own so, and those have no note behind them."""

    text: str
    level: Level = "info"
    note: Note | None = field(default=None, compare=False)

    @classmethod
    def of(cls, notice: "Notice | Remark") -> "Remark":
        return notice if isinstance(notice, Remark) else cls(say(notice.note), notice.level, notice.note)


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
    notices: tuple[Notice | Remark, ...] = ()

    @property
    def alerts(self) -> list[Remark]:
        """What must be seen without a click. That includes why a causal badge is in doubt."""
        doubts = []
        if self.verdict:
            causal = self.verdict.causal
            doubts = (
                [causal.note] if causal.holds is None else [each.note for each in causal.concerns if each.prominent]
            )
        every = (*self.notices, *(Notice(note, "warning") for note in doubts))
        return list(dict.fromkeys(Remark.of(each) for each in every if each.level == "warning"))

    @property
    def warnings(self) -> list[str]:
        return [alert.text for alert in self.alerts]

    @property
    def remarks(self) -> list[str]:
        return [Remark.of(notice).text for notice in self.notices if notice.level == "info"]


# Registered by the class of the question. The second argument is the analyst's threshold, if any.
presents: Registry[Callable[[Any, float | None], Presentation]] = Registry("pathmc_core.present")


def present(answer: Answer, threshold: float | None = None) -> Presentation:
    return presents.of(type(answer.question))(answer, threshold)
