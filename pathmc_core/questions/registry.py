"""Every kind of question, with the function that answers it. A new kind is a file in this package with `@answers`."""

from collections.abc import Callable
from functools import reduce
from operator import or_
from typing import Any

import msgspec

from pathmc_core.engine.subject import Subject
from pathmc_core.errors import ProjectError
from pathmc_core.fit.result import Fit
from pathmc_core.fit.settings import Progress
from pathmc_core.questions.question import Answer, Question
from pathmc_core.registration import Registry, with_subclasses

answers: Registry[Callable[[Subject, Any, Progress | None], Answer]] = Registry(
    "pathmc_core.questions", "pathmc_core.decisions"
)


def answer(subject: Subject, question: Question, progress: Progress | None = None) -> Answer:
    return answers.of(type(question))(subject, question, progress)


def ask(fit: Fit, question: Question, progress: Progress | None = None) -> Answer:
    return answer(Subject(fit), question, progress)


def question_to_json(question: Question) -> dict[str, Any]:
    return msgspec.json.decode(msgspec.json.encode(question))


def question_from_json(stored: dict[str, Any]) -> Question:
    kinds = {kind for registered in answers.entries for kind in with_subclasses(registered)}
    try:
        return msgspec.convert(stored, reduce(or_, kinds))
    except msgspec.ValidationError as error:
        raise ProjectError(f"A saved question cannot be read: {error}.") from error
