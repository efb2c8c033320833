"""The curve of effects from the lowest to the highest, and who is at either end."""

from collections.abc import Iterator
from typing import Any, cast

import numpy as np
import pandas as pd

from pathmc_core.errors import listed
from pathmc_core.present import phrases, theme
from pathmc_core.present.dates import with_dates, written
from pathmc_core.present.figures import add_reference, band_figure
from pathmc_core.present.presentation import Presentation, Remark, presents
from pathmc_core.present.scales import Scale, scale_of
from pathmc_core.present.words import LEVEL, number, percent
from pathmc_core.questions.contrast import Contrast
from pathmc_core.questions.effects.qiate import Qiate, QiateAnswer
from pathmc_core.stats.posterior import hdi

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
    question = cast(Qiate, answer.question)
    scale = scale_of(answer.whole)
    measured = phrases.the_quantity(answer.whole)
    doing = phrases.action(cast(Contrast, with_dates(answer.whole).asked))
    finding = _finding(answer, scale, doing)
    told = phrases.effect(doing, scale.factor * answer.average, scale, answer.whole)
    passes = phrases.chances(scale.factor * answer.average, scale, threshold) if threshold is not None else []
    caution = phrases.caution(f"These may not be the effects of changing {question.variable}.", answer.verdict.causal)
    return Presentation(
        title=f"Who benefits: {question.variable} and {measured}",
        sentences=(*finding, f"On average, {told}.", *passes, *caution),
        figures=(_curve(answer, scale, threshold),),
        table=_table(answer, scale),
        verdict=answer.verdict,
        notices=(*_remarks(answer, question), *answer.notices),
    )


def group_names(answer: QiateAnswer) -> tuple[str, str, str]:
    """From the lowest effects to the highest. They say what happens, since either a rise or a fall may be the aim."""
    lowest, highest = answer.ends.mean(axis=0)
    return "falls most" if lowest < 0 else "rises least", "between", "rises most" if highest > 0 else "falls least"


def _ends(answer: QiateAnswer) -> tuple[int, int]:
    """The two groups, the one that moves further first."""
    lowest, highest = np.abs(answer.ends.mean(axis=0))
    return (-1, 1) if lowest > highest else (1, -1)


def _finding(answer: QiateAnswer, scale: Scale, doing: str) -> Iterator[str]:
    measured = phrases.the_quantity(answer.whole)
    names = group_names(answer)
    what = f"effect on {measured} of {doing}" if answer.verdict.causal.holds else f"link of {measured} with {doing}"
    first, second = (
        f"{scale.estimate(scale.factor * answer.ends[:, int(end > 0)])} in the group where it {names[end + 1]} "
        f"({np.average(answer.groups == end, weights=answer.population.weights):.0%} of the rows)"
        for end in _ends(answer)
    )
    ends = f"The change in {measured} is {first}, and {second}."
    tried = f"The model lets it vary with {listed(answer.tried, 30)}. Nothing else was tried." if answer.tried else ""
    if answer.source == "none":
        yield f"This model forces the curve flat: it gives every row the same {what}."
        yield "That is an assumption, not a finding. To test it, let the effect vary with other variables."
    elif answer.source == "shape":
        yield (
            f"The spread in the {what} comes only from the link function or a curve: nothing in the model asks who "
            "responds more."
        )
        yield f"{LINK} {ends}"
    elif answer.link_explains:
        yield f"The link function alone can explain the spread in the {what}: the data show no clear sign of more."
        yield f"{LINK} {ends} {tried}".strip()
    elif answer.heterogeneous:
        yield f"The {what} differs between rows{f', depending on {listed(answer.telling)}' if answer.telling else ''}."
        yield ends
        yield f"{_traits(answer)} {tried}".strip()
    else:
        by = f" by {listed(answer.tried, 30)}" if answer.tried else " between rows"
        yield f"The data show no clear difference{by} in the {what}."
        yield (
            "Nothing else was tried. What spread the curve has could be noise, which does not prove that it is the "
            "same for everyone."
        )


def _traits(answer: QiateAnswer) -> str:
    if not answer.telling:
        return "No one variable can be shown to set these groups apart, with the others held equal."
    table = profile_table(answer)[(answer.profile["gap"].abs() > TELLING_GAP)[answer.profile["clear"]]]
    traits = [f"{trait} is {one} against {other}" for trait, one, _, other in table.to_numpy()[:MOST_TRAITS_TOLD]]
    tested = f"With the other variables held equal, only {listed(answer.telling)} can be shown to matter."
    return f"In the first group against the second, {'; '.join(traits)}. {tested}" if traits else tested


def profile_table(answer: QiateAnswer) -> pd.DataFrame:
    """The groups' averages and shares, as text, for the traits that pass the test."""
    first, second = _ends(answer)

    def line(name: str, level: str, *means: float) -> tuple[str, ...]:
        variable = answer.whole.variables[name]
        texts = [
            percent(mean) if level else written(variable, mean) if variable.kind == "date" else number(mean)
            for mean in means
        ]
        trait = f"the share with {name} = {level}" if level else f"average {name}"
        return trait, texts[first + 1], texts[1], texts[second + 1]

    clear = answer.profile[answer.profile["clear"]]
    heads = [f"Where it {name}" for name in group_names(answer)]
    rows = [line(*row) for row in clear[["variable", "level", "bottom", "all", "top"]].itertuples(index=False)]
    return pd.DataFrame(rows, columns=["Trait", heads[first + 1], "All rows", heads[second + 1]])


def _remarks(answer: QiateAnswer, question: Qiate) -> Iterator[Remark]:
    if answer.source == "none":
        return
    if not question.bias_adjust and answer.source == "moderators":
        yield Remark("Noise is left in the curve, so plain interactions make it look steeper than it is.", "warning")
    if question.smooth:
        yield Remark("Smoothing flattens the two ends of the curve.")
    yield Remark(SORTING)


def _curve(answer: QiateAnswer, scale: Scale, threshold: float | None) -> Any:
    levels = answer.cells["level"]
    title = scale.titled(f"Change in {phrases.quantity(answer.whole)}")
    figure = band_figure(levels.round(4), scale.draws(answer), x_title=RANK, y_title=title, reference=0.0)
    figure.data[-1].update(name="effect at this rank", showlegend=True)
    average = np.full(2, scale.factor * answer.average.mean())
    figure.add_scatter(x=[0, 1], y=average, mode="lines", line=theme.line_style(1), name="average effect")
    if threshold is not None:
        add_reference(figure, "y", threshold, "threshold")
    return figure.update_xaxes(tickformat=".0%", range=[0, 1])


def gap_figure(answer: QiateAnswer, opposite: bool) -> Any:
    """Each quantile less the median, or less its opposite."""
    scale = scale_of(answer.whole)
    levels = answer.cells["level"]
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
