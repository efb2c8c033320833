"""Every kind of question, with the function that answers it. A new kind is a file and an entry here."""

from collections.abc import Callable
from functools import reduce
from operator import or_
from typing import Any

import msgspec

from pathmc_core.errors import ProjectError
from pathmc_core.fit.result import Fit
from pathmc_core.fit.settings import Progress
from pathmc_core.query.contrast import Contrast
from pathmc_core.query.interpret import answer_interpretation
from pathmc_core.query.parameter import Parameter, answer_parameter
from pathmc_core.query.prediction import Prediction
from pathmc_core.query.question import Answer, Question
from pathmc_core.query.slope import Slope
from pathmc_core.query.subject import Subject

ANSWERERS: dict[type[Question], Callable[[Subject, Any, Progress | None], Answer]] = {
    Prediction: answer_interpretation,
    Contrast: answer_interpretation,
    Slope: answer_interpretation,
    Parameter: answer_parameter,
}


def answer(subject: Subject, question: Question, progress: Progress | None = None) -> Answer:
    return ANSWERERS[type(question)](subject, question, progress)


def ask(fit: Fit, question: Question, progress: Progress | None = None) -> Answer:
    return answer(Subject(fit), question, progress)


def question_to_json(question: Question) -> dict[str, Any]:
    return msgspec.json.decode(msgspec.json.encode(question))


def question_from_json(stored: dict[str, Any]) -> Question:
    try:
        return msgspec.convert(stored, reduce(or_, ANSWERERS))  # type: ignore[arg-type]
    except msgspec.ValidationError as error:
        raise ProjectError(f"A saved question cannot be read: {error}.") from error
