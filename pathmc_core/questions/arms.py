"""Every arm of a treatment against its control, with the raw group means."""

from msgspec.structs import replace

from pathmc_core.engine.population import variable_of
from pathmc_core.engine.subject import Subject
from pathmc_core.engine.values import Formula
from pathmc_core.errors import QueryError
from pathmc_core.fit.settings import Progress
from pathmc_core.questions.contrast import Contrast
from pathmc_core.questions.described import Described, answer_described, joined
from pathmc_core.questions.interpret import subject_for
from pathmc_core.questions.observed import observed_means
from pathmc_core.questions.question import Question
from pathmc_core.questions.registry import answers

MOST_ARMS = 60


class Arms(Question, tag="arms", frozen=True, kw_only=True):
    """The contrast's first value is the control. Each other level takes the place of its second value in turn."""

    contrast: Contrast


@answers(Arms)
def answer_arms(subject: Subject, question: Arms, progress: Progress | None = None) -> Described:
    contrast = question.contrast
    variable = variable_of(subject.model, contrast.variable)
    control = contrast.values[0]
    if len(variable.levels) < 2 or isinstance(control, Formula):
        raise QueryError("Arms are the categories of a variable, and one is the control. Compare two values instead.")
    if len(variable.levels) > MOST_ARMS:
        raise QueryError(f"'{variable.name}' has more than {MOST_ARMS} categories. Compare two of them, or merge some.")
    if contrast.over.grid or contrast.over.by:
        raise QueryError("Arms are compared over all rows. For subgroups or a grid, compare two arms at a time.")
    stored = variable.encode([control])[0]
    arms = [level for level, number in zip(variable.levels, variable.numbers, strict=True) if number != stored]
    asked = subject_for(subject, contrast, progress)
    parts = [answer_described(asked, replace(contrast, values=(control, arm)), progress) for arm in arms]
    observed = observed_means(subject.model, contrast, {variable.name: variable.levels})
    return joined(parts, variable.name, arms, question=question, observed=observed)
