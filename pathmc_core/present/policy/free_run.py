"""The free-running check."""

from pathmc_core.decisions.policy.free_run import FreeRun, FreeRunAnswer
from pathmc_core.present import theme
from pathmc_core.present.figures import bands
from pathmc_core.present.policy.figures import time_figure
from pathmc_core.present.presentation import Presentation, presents
from pathmc_core.present.words import LEVEL
from pathmc_core.questions.summary import flat_draws

# Periods in a row miss together, so a sound model falls short of the band's level more often than chance suggests.
ENOUGH_INSIDE = 0.7


@presents(FreeRun)
def present_free_run(answer: FreeRunAnswer, threshold: float | None = None) -> Presentation:
    name = answer.quantity
    time = answer.cells.iloc[:, 0]
    found = bands(flat_draws(answer))
    inside = (found["lower"] <= answer.observed) & (answer.observed <= found["upper"])
    figure = time_figure(time, {"Model, running on its own": found}, f"Average {name}")
    figure.add_scatter(
        x=figure.data[-1].x, y=answer.observed, mode="markers", name="Data", marker=theme.marker_style(1) | {"size": 7}
    )
    finding = "follows" if inside.mean() >= ENOUGH_INSIDE else "drifts away from"
    advice = "Something that changes over time may be missing, such as a trend, a season or a longer lag."
    return Presentation(
        title=f"Free-running check of {name}",
        sentences=(
            (
                f"Left to run on its own, the model {finding} the data: the observed average of {name} lies inside the "
                f"{LEVEL} band in {inside.sum():,} of {len(inside):,} periods."
            ),
            (
                "The model starts from each unit's first observations and then sees only its own simulated past, as it "
                "does when it runs a policy. That is a harder test than predicting one step ahead."
            ),
            *([] if inside.mean() >= ENOUGH_INSIDE else [advice]),
        ),
        figures=(figure,),
        table=found[["mean", "lower", "upper"]].assign(observed=answer.observed).set_axis(time),
        notices=answer.notices,
    )
