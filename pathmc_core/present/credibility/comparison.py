"""Whether there is enough to compare: overlap, and the strength of instruments."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from pathmc_core.errors import listed
from pathmc_core.present import theme
from pathmc_core.present.escape import escape_plotly
from pathmc_core.present.figures import add_reference
from pathmc_core.present.notes.design_tests import mostly
from pathmc_core.present.presentation import Presentation, Remark, presents
from pathmc_core.present.words import number, percent, value_text
from pathmc_core.questions.credibility import InstrumentAnswer, InstrumentStrength, Overlap, OverlapAnswer
from pathmc_core.thresholds import FIRST_STAGE_F, NO_COUNTERPART
from pathmc_core.trust.evidence import overlap_is_poor, overlap_is_thin
from pathmc_core.trust.overlap import Positivity

BINS = 20


@presents(Overlap)
def present_overlap(answer: OverlapAnswer, threshold: float | None) -> Presentation:
    found = answer.support
    treatment = answer.question.treatment
    low, high = (f"{treatment} = {value_text(value)}" for value in answer.values)
    title = f"Can rows at {low} and at {high} be compared?"
    if not answer.alike_in and not found.share:
        sentence = "Yes. By the diagram nothing needs to be held equal, so any row can be compared with any other."
        return Presentation(title=title, sentences=(sentence,), notices=answer.notices)
    grade = "poor" if overlap_is_poor(found) else "thin" if overlap_is_thin(found) else "good"
    share = "only " * (grade == "good") + percent(found.share)
    lacking = f"{share} of the rows have no counterpart" if found.share else "all rows have counterparts"
    sentences = [f"Overlap is {grade}: {lacking}."]
    if found.outside:
        sentences.append("One of the two values lies outside the data, so no row is seen at it.")
    elif found.has_levels and not found.share and np.ptp(found.expected) == 0:
        sentences.append(f"The other variables do not clearly foretell {treatment}, so every row has the same chance.")
    elif found.share:
        sentences.append(
            f"Rows like them in {listed(answer.alike_in)} are hardly ever seen at one of the two values. For them, "
            "the answer rests on the shape of the equations."
        )
    sentences += filter(None, [mostly(found.who).strip()])
    if grade != "good" and found.has_levels and not found.outside:
        sentences.append("You can ask for the effect among the rows that can be compared instead.")
    elif grade != "good":
        sentences.append("To be safer, keep only the kinds of row that occur at both, or compare closer values.")
    table, figure = _by_chance(found, low, high) if found.has_levels else _by_usual_value(found, treatment, low, high)
    method = Remark(
        f"A row has no counterpart if one of the values is {1 / NO_COUNTERPART:.0f} times rarer among rows like it "
        f"than among all rows. Worked out on {len(found.weights):,} rows."
    )
    return Presentation(
        title=title, sentences=tuple(sentences), figures=(figure,), table=table, notices=(method, *answer.notices)
    )


def _by_chance(found: Positivity, low: str, high: str) -> tuple[pd.DataFrame, go.Figure]:
    """Each group's spread of propensities, one drawn upwards and one downwards."""
    edges = np.linspace(0, min(1.0, 1.05 * found.expected.max()), BINS + 1)
    table = pd.DataFrame({"Chance from": edges[:-1], "Chance to": edges[1:]})
    figure = theme.new_figure(f"Chance of {high} for rows like this one", "Share of the group's rows")
    for index, (name, value, sign) in enumerate([(high, found.values[1], 1), (low, found.values[0], -1)]):
        weights = found.weights * (found.received == value)
        weights = weights / (weights.sum() or 1)
        for lacking, label in ((False, name), (True, f"{name}, no counterpart")):
            table[label] = np.histogram(found.expected, edges, weights=weights * (found.lacking == lacking))[0]
            if table[label].any():
                figure.add_bar(
                    x=(edges[1:] + edges[:-1]) / 2,
                    y=sign * table[label].to_numpy(),
                    customdata=table[label].to_numpy(),
                    name=escape_plotly(label if lacking else f"{name} ({'above' if sign > 0 else 'below'})"),
                    marker={"color": theme.colour(index), "pattern": {"shape": "/" if lacking else ""}},
                    hovertemplate="%{customdata:.1%} near %{x:.0%}<extra></extra>",
                )
    ticks = np.linspace(-1, 1, 21 if table.iloc[:, 2:].to_numpy().max() < 0.4 else 9)
    figure.update_yaxes(tickvals=ticks, ticktext=[f"{abs(tick):.0%}" for tick in ticks])
    return table, figure.update_layout(barmode="relative", bargap=0.05, xaxis_tickformat=theme.PERCENT_FORMAT)


def _by_usual_value(found: Positivity, treatment: str, low: str, high: str) -> tuple[pd.DataFrame, go.Figure]:
    """The range of values seen in each tenth of the rows, against the two that are compared."""
    table = []
    for place, rows in enumerate(np.array_split(np.argsort(found.expected), min(10, len(found.expected))), 1):
        weights = found.weights[rows]
        seen = np.quantile(found.received[rows], [0.03, 0.5, 0.97], weights=weights, method="inverted_cdf")
        table.append((place, *seen, np.average(found.lacking[rows], weights=weights)))
    frame = pd.DataFrame(table, columns=["Tenth", "Low (3%)", "Middle", "High (97%)", "Share with no counterpart"])
    place, lowest, middle, highest, _ = frame.to_numpy().T
    figure = theme.new_figure(
        f"Tenths of the rows, from those that tend to a low {treatment} to those that tend to a high one",
        f"{treatment} seen in 94% of them",
    )
    spread = {"array": highest - middle, "arrayminus": middle - lowest, "thickness": 3, "width": 0}
    figure.add_scatter(x=place, y=middle, mode="markers", marker=theme.marker_style(0), error_y=spread)
    for value, label in zip(found.values, (low, high), strict=True):
        add_reference(figure, "y", value)
        place_at = {"x": 1, "xref": "paper", "xanchor": "right", "y": value, "yanchor": "bottom"}
        figure.add_annotation(text=theme.wrapped(label, 18), showarrow=False, **place_at)
    return frame, figure.update_xaxes(dtick=1, range=[0.5, len(place) + 2], tickvals=place)


@presents(InstrumentStrength)
def present_instruments(answer: InstrumentAnswer, threshold: float | None) -> Presentation:
    weakest = answer.first_stages[0]
    grade = (
        "weak"
        if weakest.f < FIRST_STAGE_F.doubt
        else "only just strong enough"
        if weakest.f < FIRST_STAGE_F.caution
        else "strong"
    )
    sentences = (
        f"The push of {listed(weakest.instruments)} on {weakest.confounded} is {grade}: F is {number(weakest.f)}.",
        (
            f"It accounts for {percent(weakest.partial_r2)} of what is otherwise unexplained in "
            f"{weakest.confounded}. F sets that against chance. Below {FIRST_STAGE_F.doubt:.0f}, the estimate "
            "leans towards the confounded one and its interval can be too narrow."
        ),
        f"No test can show that an instrument reaches {answer.question.outcome} only along the arrows drawn.",
    )
    rows = [
        (stage.confounded, ", ".join(stage.instruments), stage.f, stage.partial_r2) for stage in answer.first_stages
    ]
    return Presentation(
        title="Is the instrument strong enough?",
        sentences=sentences,
        table=pd.DataFrame(rows, columns=["Variable", "Instruments", "F", "Share explained"]),
        notices=answer.notices,
    )
