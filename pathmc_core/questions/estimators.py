"""One question answered twice: through the whole model, and by one adjusted regression."""

import dataclasses

from msgspec.structs import replace

from pathmc_core.engine.subject import Subject
from pathmc_core.errors import QueryError
from pathmc_core.fit.settings import Progress
from pathmc_core.model.notice import Note, Notice
from pathmc_core.questions.contrast import Contrast
from pathmc_core.questions.described import Described, answer_described, joined
from pathmc_core.questions.question import Question
from pathmc_core.questions.registry import answers
from pathmc_core.questions.slope import Slope

NAMES = ("Structural model", "Regression adjustment")


class BothEstimators(Question, tag="bothestimators", frozen=True, kw_only=True):
    of: Contrast | Slope


@answers(BothEstimators)
def answer_both(subject: Subject, question: BothEstimators, progress: Progress | None = None) -> Described:
    asked = question.of
    if asked.over.grid or asked.over.by:
        raise QueryError("The two estimators are compared over all rows. Leave out the subgroups and the grid.")
    parts = [answer_described(subject, replace(asked, adjusted_for=name), progress) for name in (None, asked.variable)]
    verdicts = [part.verdict for part in parts]
    weaker = min(verdicts, key=lambda verdict: (False, None, True).index(verdict.causal.holds))
    reasons = Note("two_estimators", names=NAMES, reasons=[verdict.method for verdict in verdicts])
    joint = dataclasses.replace(weaker, method=reasons, joint=True)
    causal = [name for name, verdict in zip(NAMES, verdicts, strict=True) if verdict.causal.holds]
    only = [Notice(Note("one_estimator_is_causal", name=causal[0]), "warning")] if len(causal) == 1 else []
    notices = (*only, *dict.fromkeys(notice for part in parts for notice in part.notices))
    return joined(parts, "Estimator", NAMES, question=question, verdict=joint, notices=notices)
