"""One coefficient, label or `:=` value."""

import numpy as np
import pandas as pd

from pathmc_core.checks.prior_sensitivity import prior_notices
from pathmc_core.engine.subject import Subject
from pathmc_core.errors import QueryError
from pathmc_core.fit.settings import Progress
from pathmc_core.model.notice import Notice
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
    guessed = Notice(f"The data cannot separate {name} from other parameters, so its prior decides it.", "warning")
    notices = [guessed] if name in fit.undetermined else [*prior_notices(fit, draws)]
    if fault := product_faults(fit).get(name):
        notices.insert(0, Notice(f"{name} is not an effect: {fault}. Ask for the mediation instead.", "warning"))
    return Answer(
        question=question,
        cells=pd.DataFrame(index=[0]),
        draws=draws,
        verdict=descriptive(subject, "Nothing is set: this is a parameter of the model."),
        quantity=name,
        notices=(*notices, *standing_notices(subject)),
    )
