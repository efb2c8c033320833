"""How strong a hidden common cause would have to be, beside the measured ones."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from pathmc_core.errors import listed
from pathmc_core.present import theme
from pathmc_core.present.escape import escape_plotly
from pathmc_core.present.figures import add_reference
from pathmc_core.present.presentation import Presentation, Remark, presents
from pathmc_core.present.words import LEVEL, estimate, number, percent, value_text
from pathmc_core.questions.credibility import LinearSensitivityAnswer, RatioSensitivityAnswer, Sensitivity
from pathmc_core.questions.summary import flat_draws
from pathmc_core.trust.confounding import LinearSensitivity

TITLE = "How strong would a hidden common cause have to be?"
NO_BENCHMARK = "No measured variable can serve as a yardstick here."
MOST_DRAWN = 8


@presents(Sensitivity)
def present_sensitivity(
    answer: LinearSensitivityAnswer | RatioSensitivityAnswer, threshold: float | None
) -> Presentation:
    low, high = map(value_text, answer.values)
    change = f"{answer.question.treatment} at {high} against {low}"
    return _linear(answer, change) if isinstance(answer, LinearSensitivityAnswer) else _ratio(answer, change)


def _linear(answer: LinearSensitivityAnswer, change: str) -> Presentation:
    found = answer.linear
    x = answer.question.treatment
    y = answer.question.outcome
    sentences = (
        (
            f"To erase the effect, a hidden cause would have to explain {percent(found.robustness)} of what is now "
            f"unexplained in both {x} and {y}."
        ),
        f"At {percent(found.robustness_of_interval)}, the {LEVEL} interval would reach zero."
        if found.robustness_of_interval
        else f"The {LEVEL} interval reaches zero even with no hidden cause.",
        _yardstick(found, x),
    )
    method = Remark(
        f"By Cinelli and Hazlett's method, on one least-squares regression. It puts the difference in "
        f"{answer.quantity} for {change} at {number(found.estimate)}. The model's own answer can differ if it has "
        "curves or interactions."
    )
    names = ["A hidden cause as strong as", "Share of the treatment", "Share of the outcome", "Effect that is left"]
    return Presentation(
        title=TITLE,
        sentences=sentences,
        figures=(_frontier(found, x, y),),
        table=found.benchmarks.set_axis(names, axis=1) if len(found.benchmarks) else None,
        notices=(method, *answer.notices),
    )


def _yardstick(found: LinearSensitivity, treatment: str) -> str:
    table = found.benchmarks.dropna()
    too_strong = found.benchmarks["variable"][found.benchmarks["adjusted"].isna()]
    beyond = (
        f" A hidden cause as strong as {listed(too_strong)} would leave nothing of {treatment} to learn from, and "
        "could erase any effect."
    ) * bool(len(too_strong))
    if table.empty:
        return beyond.strip() or NO_BENCHMARK
    strongest = table.iloc[0]
    result = "enough to erase it" if strongest["adjusted"] * found.estimate <= 0 else "not enough to erase it"
    return (
        f"A hidden cause as strong as {strongest['variable']} could move the effect from {number(found.estimate)} to "
        f"{number(strongest['adjusted'])}: {result}.{beyond}"
    )


def _frontier(found: LinearSensitivity, treatment: str, outcome: str) -> go.Figure:
    """The pairs of strengths that bring the estimate to zero, with the measured variables as points."""
    points = found.benchmarks.dropna().head(MOST_DRAWN)
    strengths = points[["with_treatment", "with_outcome"]].to_numpy()
    right, top = np.clip(np.maximum(2.5 * found.robustness, 1.25 * strengths.max(axis=0, initial=0)), 0.01, 1)
    f2 = found.partial_f**2
    across = np.geomspace(max(f2 / (top + f2), 1e-9), right, 80)
    figure = theme.new_figure(f"Share of {treatment} that the hidden cause explains", f"Share of {outcome}")
    figure.add_scatter(
        x=[*across, right],
        y=[*(f2 * (1 - across) / across), top],
        mode="lines",
        fill="toself",
        fillcolor=theme.translucent(theme.RED, 0.15),
        line={"color": theme.RED, "width": 1.5},
        name="Shaded: strong enough to erase the effect",
        hoverinfo="skip",
    )
    labels = [escape_plotly(name) for name in points["variable"]]
    figure.add_scatter(
        x=strengths[:, 0],
        y=strengths[:, 1],
        mode="markers+text",
        text=labels[:1],
        textposition="top right",
        hovertext=labels,
        marker=theme.marker_style(0),
        cliponaxis=False,
        name="As strong as a measured variable",
    )
    figure.update_xaxes(range=[0, right], tickformat=theme.PERCENT_FORMAT)
    return figure.update_yaxes(range=[0, top], tickformat=theme.PERCENT_FORMAT).update_layout(showlegend=True)


def _ratio(answer: RatioSensitivityAnswer, change: str) -> Presentation:
    question, table = answer.question, answer.benchmarks
    sentences = [
        (
            f"To erase the effect, a hidden cause must be {number(answer.e_value)} times as common at one value "
            f"of {question.treatment} as at the other, and change {question.outcome} by the same factor."
        ),
        (
            f"That factor is the E-value. It belongs to a ratio of {estimate(flat_draws(answer)[:, 0])} in "
            f"{answer.quantity}, for {change}."
        ),
        f"At a factor of {number(answer.e_value_of_interval)}, the interval would reach no effect."
        if answer.e_value_of_interval > 1
        else "The interval reaches no effect even with no hidden cause.",
    ]
    if table.empty:
        return Presentation(title=TITLE, sentences=(*sentences, NO_BENCHMARK), notices=answer.notices)
    name, strength = table.iloc[0]
    result = "would be enough" if strength >= answer.e_value else "would not be enough"
    sentences.append(
        f"Leaving out {name}, the strongest measured cause, amounts to {number(strength)}, which {result}."
    )
    return Presentation(
        title=TITLE,
        sentences=tuple(sentences),
        figures=(_e_values(table.head(MOST_DRAWN), answer.e_value),),
        table=table.set_axis(["Variable left out", "E-value of the change"], axis=1),
        notices=answer.notices,
    )


def _e_values(table: pd.DataFrame, needed: float) -> go.Figure:
    places = list(range(len(table)))
    figure = theme.new_figure("Strength, as an E-value (1 is none)", height=130 + 32 * len(table))
    figure.add_scatter(x=table["e_value"].to_numpy(), y=places, mode="markers", marker=theme.marker_style(0))
    add_reference(figure, "x", needed, "erases the effect")
    ticks = [theme.wrapped(name, 44) for name in table["variable"]]
    figure.update_yaxes(tickvals=places, ticktext=ticks, range=[len(table) - 0.5, -0.5])
    return figure.update_xaxes(range=[0.98, 1.1 * max(needed, table["e_value"].max())])
