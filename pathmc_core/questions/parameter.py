"""One coefficient, label or `:=` value."""

import numpy as np
import pandas as pd

from pathmc_core.checks.prior_sensitivity import prior_notices
from pathmc_core.engine.subject import Subject
from pathmc_core.errors import QueryError
from pathmc_core.fit.settings import Progress
from pathmc_core.model.notice import Note, Notice
from pathmc_core.questions.effects.products import product_faults
from pathmc_core.questions.question import Answer, Question
from pathmc_core.questions.registry import answers
from pathmc_core.trust.judge import descriptive, standing_notices


class Parameter(Question, tag="parameter", frozen=True, kw_only=True):
    name: str


@answers(Parameter)
def answer_parameter(subject: Subject, question: Parameter, progress: Progress | None = None) -> Answer:
    fit = subject.fit
    name = question.name
    draws = fit.by_chain(fit.parameter(name)[:, None])
    if not np.isfinite(draws).all():
        raise QueryError(f"'{name}' has no value in some draws. Look for the log or the root of a negative number.")
    guessed = Notice(Note("undetermined_parameter", name=name), "warning")
    notices = [guessed] if name in fit.undetermined else [*prior_notices(fit, draws)]
    if fault := product_faults(fit).get(name):
        notices.insert(0, Notice(Note("product_alone", name=name, fault=fault), "warning"))
    return Answer(
        question=question,
        cells=pd.DataFrame(index=[0]),
        draws=draws,
        verdict=descriptive(subject, Note("is_a_parameter")),
        quantity=name,
        notices=(*notices, *standing_notices(subject)),
    )
