"""The questions that suit an effect, where nobody has said how to ask it."""

from collections.abc import Callable

from pathmc_core.designs.changes import Pair
from pathmc_core.engine.population import variable_of
from pathmc_core.engine.round_values import curve_values
from pathmc_core.engine.values import Over
from pathmc_core.model.build import Model
from pathmc_core.questions.arms import Arms
from pathmc_core.questions.contrast import Contrast
from pathmc_core.questions.prediction import Prediction
from pathmc_core.questions.question import Question
from pathmc_core.questions.slope import Slope
from pathmc_core.spec.inspect import calls
from pathmc_core.spec.nodes import Name


def usual_curve(model: Model, treatment: str, outcome: str) -> Prediction | None:
    """The outcome along the treatment, if that may bend: an average slope would hide a peak."""
    terms = (term for equation in model.spec.equations for term in equation.terms)
    bends = (call for term in terms for call in calls(term) if call.function in ("hsgp", "square"))
    if not any(call.arguments == (Name(treatment),) for call in bends):
        return None
    along = Over(grid={treatment: curve_values(model, treatment)})
    return Prediction(outcome=outcome, over=along, intervene=True)


def usual_question(model: Model, treatment: str, outcome: str, compared: Callable[[], Pair]) -> Question | None:
    """A slope, a contrast or all arms; None if no path leads there. `compared` gives the first two levels."""
    dag = model.dag
    if outcome not in dag.endogenous or treatment not in dag.ancestors([outcome]):
        return None
    between = dag.descendants([treatment]) & dag.ancestors([outcome]) - {treatment}
    # One regression gives the total without resting on the shapes of the mediators' equations.
    adjusted = treatment if len(between) > 1 and between & set(model.not_gaussian) else None
    levels = variable_of(model, treatment).levels
    if not levels:
        return Slope(outcome=outcome, variable=treatment, adjusted_for=adjusted)
    contrast = Contrast(outcome=outcome, variable=treatment, values=compared(), adjusted_for=adjusted)
    return contrast if len(levels) == 2 else Arms(contrast=contrast)
