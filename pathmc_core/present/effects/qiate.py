"""The curve of effects from the lowest to the highest, and who is at either end."""

from collections.abc import Iterator
from typing import Any, cast

import numpy as np
import pandas as pd

from pathmc_core.model.notice import Notice
from pathmc_core.present import phrases, theme
from pathmc_core.present.dates import with_dates
from pathmc_core.present.figures import add_reference, band_figure
from pathmc_core.present.presentation import Presentation, presents
from pathmc_core.present.scales import Scale, scale_of
from pathmc_core.present.words import LEVEL, number, percent
from pathmc_core.query.contrast import Contrast
from pathmc_core.query.effects.qiate import Qiate, QiateAnswer
from pathmc_core.query.summary import hdi

MOST_TRAITS_TOLD = 3
# In standard deviations. A smaller gap between the groups is not worth a sentence.
TELLING_GAP = 0.5
RANK = "Rows ranked by their effect, lowest to highest"
LINK = (
    "A chance or an amount moves more easily from some starting points than from others (the link function), so the "
    "same push gives effects of different sizes."
)
SORTING = (
    "Sorting makes the curve rise, and its gaps positive, even where nothing differs. So an interval that leaves out "
    "zero proves nothing there. The curve ranks the mean effects of kinds of row, not individuals' own responses."
)


@presents(Qiate)
def present_qiate(answer: QiateAnswer, threshold: float | None) -> Presentation:
    question, scale = cast(Qiate, answer.question), scale_of(answer.whole)
    measured = phrases.the_quantity(answer.whole)
    doing = phrases.action(cast(Contrast, with_dates(answer.whole).asked))
    told = phrases.effect(doing, scale.factor * answer.average, scale, answer.whole)
    passes = phrases.chances(scale.factor * answer.average, scale, threshold) if threshold is not None else []
    caution = phrases.caution(f"These may not be the effects of changing {question.variable}.", answer.verdict.causal)
    return Presentation(
        title=f"Who benefits: {question.variable} and {measured}",
        sentences=(*_finding(answer, scale), f"On average, {told}.", *passes, *_traits(answer), *caution),
        figures=(_curve(answer, scale, threshold),),
        table=_table(answer, scale),
        verdict=answer.verdict,
        notices=(*_remarks(answer, question), *answer.notices),
    )


def _finding(answer: QiateAnswer, scale: Scale) -> Iterator[str]:
    word = "effect" if answer.verdict.causal.holds else "link"
    bottom, top = (scale.estimate(scale.factor * draws) for draws in answer.ends.T)
    ends = (
        f"The estimate is {bottom} in the bottom group ({_share(answer, -1)}), "
        f"and {top} in the top group ({_share(answer, 1)})."
    )
    if answer.source == "none":
        yield f"This model forces the curve flat: it gives every row the same {word}."
        yield "That is an assumption, not a finding. To test it, let the effect vary with other variables."
    elif answer.source == "shape":
        yield "The spread comes only from the link function or a curve: nothing in the model asks who responds more."
        yield f"{LINK} {ends}"
    elif answer.link_explains:
        yield "The link function alone can explain this spread: the data show no clear sign of more."
        yield f"{LINK} {ends}"
    elif answer.heterogeneous:
        yield f"The {word} differs between rows."
        yield ends
    else:
        yield f"The data show no clear difference in the {word} between rows."
        yield "What spread the curve has could be noise. That does not prove that it is the same for everyone."


def _share(answer: QiateAnswer, end: int) -> str:
    return f"{np.average(answer.groups == end, weights=answer.population.weights):.0%} of the rows"


def _traits(answer: QiateAnswer) -> Iterator[str]:
    telling = answer.profile[answer.profile["gap"].abs() > TELLING_GAP].head(MOST_TRAITS_TOLD)
    if answer.heterogeneous and len(telling):
        traits = (
            f"{row.iloc[0]} is {row['Top group']} against {row['Bottom group']}"
            for _, row in profile_table(telling).iterrows()
        )
        yield f"In the top group against the bottom one: {'; '.join(traits)}."


def profile_table(profile: pd.DataFrame) -> pd.DataFrame:
    """The groups' averages and shares, as text."""
    rows = [
        (f"the share with {name} = {level}" if level else f"average {name}", *map(percent if level else number, means))
        for name, level, *means, _ in profile.itertuples(index=False)
    ]
    return pd.DataFrame(rows, columns=["Trait", "Bottom group", "All rows", "Top group"])


def _remarks(answer: QiateAnswer, question: Qiate) -> Iterator[Notice]:
    if answer.source == "none":
        return
    if not question.bias_adjust and answer.source == "moderators":
        yield Notice("Noise is left in the curve, so plain interactions make it look steeper than it is.", "warning")
    if question.smooth:
        yield Notice("Smoothing flattens the two ends of the curve.")
    yield Notice(SORTING)


def _curve(answer: QiateAnswer, scale: Scale, threshold: float | None) -> Any:
    levels, title = answer.cells["level"], scale.titled(f"Change in {phrases.quantity(answer.whole)}")
    figure = band_figure(levels.round(4), scale.draws(answer), x_title=RANK, y_title=title, reference=0.0)
    figure.data[-1].update(name="effect at this rank", showlegend=True)
    average = np.full(2, scale.factor * answer.average.mean())
    figure.add_scatter(x=[0, 1], y=average, mode="lines", line=theme.line_style(1), name="average effect")
    if threshold is not None:
        add_reference(figure, "y", threshold, "threshold")
    return figure.update_xaxes(tickformat=".0%", range=[0, 1])


def gap_figure(answer: QiateAnswer, opposite: bool) -> Any:
    """Each quantile less the median, or less its opposite."""
    scale, levels = scale_of(answer.whole), answer.cells["level"]
    draws = scale.factor * (answer.from_opposite if opposite else answer.from_median).reshape(-1, len(levels))
    title = scale.titled(f"Effect less that at the {'opposite rank' if opposite else 'middle'}")
    return band_figure(levels.round(4), draws, x_title=RANK, y_title=title, reference=0.0).update_xaxes(
        tickformat=".0%"
    )


def _table(answer: QiateAnswer, scale: Scale) -> pd.DataFrame:
    columns = {"Level": answer.cells["level"].to_numpy()}
    for name, draws in (
        ("Effect", answer.draws),
        ("Less the median", answer.from_median),
        ("Less the opposite", answer.from_opposite),
    ):
        flat = scale.factor * draws.reshape(-1, draws.shape[-1])
        lower, upper = hdi(flat).T
        columns |= {scale.titled(name): flat.mean(axis=0), f"{name}: SD": flat.std(axis=0)}
        columns |= {f"{name}: {LEVEL} lower": lower, f"{name}: {LEVEL} upper": upper}
    return pd.DataFrame(columns)
