"""A difference-in-differences, with its event study."""

from dataclasses import replace

import plotly.graph_objects as go

from pathmc_core.data.table import counted
from pathmc_core.model.notice import Notice
from pathmc_core.present import theme
from pathmc_core.present.figures import add_reference
from pathmc_core.present.phrases import chances
from pathmc_core.present.presentation import Presentation, presents
from pathmc_core.present.scales import scale_of
from pathmc_core.present.words import LEVEL, interval, number
from pathmc_core.query.did.effect import TRENDS_CLEARLY_DIFFER, TRENDS_DIFFER, BeforeAndAfter, BeforeAndAfterAnswer
from pathmc_core.query.summary import hdi

_P_VALUE = "p is how often chance alone would give a drift as large: the smaller, the more worrying."


@presents(BeforeAndAfter)
def present_before_and_after(answer: BeforeAndAfterAnswer, threshold: float | None) -> Presentation:
    treatment, scale = answer.question.treatment, scale_of(answer)
    draws, measured = scale.draws(answer)[:, 0], "the " * answer.is_probability + answer.quantity
    size = scale.estimate(draws)
    scaled = answer.events[["estimate", "lower", "upper"]] * scale.factor
    answer = replace(answer, events=answer.events.assign(**scaled))
    lower, upper = hdi(draws)
    if answer.verdict.causal.holds and lower <= 0 <= upper:
        finding = f"If trends are parallel, {treatment} had no clear effect on {measured}: the estimate is {size}"
    elif answer.verdict.causal.holds:
        finding = f"If trends are parallel, {treatment} changed {measured} by {size}"
    else:
        finding = f"After {treatment} began, {measured} differed from its expected course by {size}"
    starting = "all at once" if answer.starts == 1 else f"at {answer.starts:,} different times"
    sentences = (
        f"{finding}, on average over the treated rows.",
        *chances(draws, scale, threshold),
        _pre_trend_text(answer.pre_trend_p),
        (
            f"{counted(answer.treated_units, 'unit')} ({answer.unit}) started {starting}, and "
            f"{answer.never_treated_units:,} never did. Only rows that are not yet treated serve as controls."
        ),
    )
    notes = [f"Bars are {LEVEL} intervals. Late periods hold only the units that started early."]
    notes += [_P_VALUE] * (answer.pre_trend_p is not None)
    notes += ["The last point stands for all later periods too."] * answer.pooled_tail
    return Presentation(
        title=f"{answer.question.outcome} before and after {treatment}",
        sentences=sentences,
        figures=(_event_study(answer),),
        table=answer.events.set_axis(["Periods since the start", "Effect", "Lower", "Upper", "Units"], axis=1),
        verdict=answer.verdict,
        notices=(Notice(" ".join(notes)), *answer.notices),
    )


def _pre_trend_text(p: float | None) -> str:
    if p is None:
        return "There are too few periods before the start to check that the groups moved in parallel."
    tested = f"joint test, p {'< 0.001' if p < 0.001 else f'= {p:.2g}'}"
    if p < TRENDS_CLEARLY_DIFFER:
        return f"The groups were already drifting apart before the start ({tested}), so do not read this as an effect."
    if p < TRENDS_DIFFER:
        return f"There is some sign that the groups were drifting apart before the start ({tested})."
    return f"Before the start there is no clear sign of the groups drifting apart ({tested}). That is no proof."


def _event_study(answer: BeforeAndAfterAnswer) -> go.Figure:
    events = answer.events
    y_title = scale_of(answer).titled(f"Difference in {answer.quantity}")
    figure = theme.new_figure(f"Periods since {answer.question.treatment} began", y_title)
    before = events["since"] < 0
    for index, name, part in ((1, "Before: should be near zero", events[before]), (0, "After", events[~before])):
        since, middle, lower, upper, units = part.to_numpy().T
        texts = [
            f"{number(value, high - low)} ({interval(low, high)}), {counted(int(count), 'unit')}"
            for value, low, high, count in zip(middle, lower, upper, units, strict=True)
        ]
        figure.add_scatter(
            x=since,
            y=middle,
            mode="markers",
            name=name,
            marker=theme.marker_style(index),
            error_y={"array": upper - middle, "arrayminus": middle - lower, "width": 0, "color": theme.colour(index)},
            hovertext=texts,
            hoverinfo="text",
        )
    add_reference(figure, "y", 0)
    add_reference(figure, "x", -0.5)
    return figure.update_xaxes(tickvals=events["since"].to_numpy())
