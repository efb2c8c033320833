"""One question put to every answer of a rating: each answer's share, or the share of that answer or a higher one."""

from msgspec.structs import replace

from pathmc_core.engine.subject import Subject
from pathmc_core.errors import QueryError
from pathmc_core.fit.settings import Progress
from pathmc_core.model.build import Model
from pathmc_core.questions.contrast import Contrast
from pathmc_core.questions.described import Described, answer_described, joined
from pathmc_core.questions.interpret import subject_for
from pathmc_core.questions.prediction import Prediction
from pathmc_core.questions.question import Question
from pathmc_core.questions.registry import answers
from pathmc_core.questions.slope import Slope


class Ratings(Question, tag="ratings", frozen=True, kw_only=True):
    of: Prediction | Contrast | Slope
    or_higher: bool = False


def rating_parts(model: Model, outcome: str, or_higher: bool = False) -> dict[str, str]:
    """Each part with its answer's label; none unless the outcome is a rating."""
    sign, ending = (">=", " or higher") if or_higher else ("=", "")
    return {part: part.removeprefix(sign) + ending for part in model.parts_of(outcome) if part.startswith(sign)}


@answers(Ratings)
def answer_ratings(subject: Subject, question: Ratings, progress: Progress | None = None) -> Described:
    outcome = question.of.outcome
    if not (labels := rating_parts(subject.model, outcome, question.or_higher)):
        raise QueryError(f"'{outcome}' is not modelled as a rating. Give it the ordinal family on the Model page.")
    asked = subject_for(subject, question.of, progress)
    parts = [answer_described(asked, replace(question.of, part=part), progress) for part in labels]
    counted = "number of rows with" if question.of.over.total else "share of"
    quantity = f"{counted} each answer{' or a higher one' * question.or_higher} to {outcome}"
    kind = "amount" if question.of.over.total else "shares"
    return joined(parts, outcome, list(labels.values()), question=question, quantity=quantity, quantity_kind=kind)
