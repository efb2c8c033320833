"""One coefficient, label or `:=` value in words and a figure."""

from pathmc_core.present.figures import draws_figure
from pathmc_core.present.presentation import Presentation, presents
from pathmc_core.present.scales import Scale
from pathmc_core.present.words import chance
from pathmc_core.questions.parameter import Parameter
from pathmc_core.questions.question import Answer


@presents(Parameter)
def present_parameter(answer: Answer, threshold: float | None) -> Presentation:
    scale = Scale(null=0.0)
    name = answer.quantity
    draws = scale.draws(answer)
    side, passes = scale.passing(draws[:, 0], threshold or 0.0)
    return Presentation(
        title=f"The parameter {name}",
        sentences=(
            f"The estimate of {name} is {scale.estimate(draws[:, 0])}.",
            f"The chance that it is {side} is {chance(float(passes))}.",
        ),
        figures=(draws_figure(draws[:, 0], x_title=name, reference=threshold or 0.0),),
        table=scale.table(answer.cells, draws, threshold),
        verdict=answer.verdict,
        notices=answer.notices,
    )
