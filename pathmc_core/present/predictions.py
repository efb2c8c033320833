"""Predictions in words and figures."""

from collections.abc import Iterator

import numpy as np

from pathmc_core.errors import listed
from pathmc_core.present import phrases
from pathmc_core.present.dates import with_dates
from pathmc_core.present.layout import answer_figure, answer_table, is_curve
from pathmc_core.present.presentation import Presentation, Remark, presents
from pathmc_core.present.scales import Scale, scale_of
from pathmc_core.present.spread import spread_over_rows
from pathmc_core.questions.described import Described
from pathmc_core.questions.prediction import Prediction
from pathmc_core.stats.arrays import Floats

# More cells than this are told by their lowest and their highest.
MOST_TOLD = 4
DOTS = Remark(
    "Hollow marks are raw averages of the data. Nothing is held equal in them, so they may lie off the model."
)


@presents(Prediction)
def present_prediction(answer: Described, threshold: float | None) -> Presentation:
    answer = with_dates(answer)
    scale = scale_of(answer)
    measured = phrases.quantity(answer)
    draws = scale.draws(answer)
    names = list(answer.cells.columns)
    is_name = phrases.the_quantity(answer) == measured
    expected = f"the expected value of {measured}" if is_name else f"the {measured}"
    if names:
        sentences = list(_several(answer, draws, scale, expected))
    else:
        verb = "would be" if answer.verdict.causal.holds else "is"
        told = f"{phrases.capitalised(expected)} {verb} {scale.estimate(draws[:, 0])}{phrases.scope(answer)}."
        sentences = [told, *phrases.chances(draws[:, 0], scale, threshold)]
    title = f"Expected {measured}" if is_name else phrases.capitalised(measured)
    spread_sentences, spread_figures = spread_over_rows(answer, scale, title)
    by = [name for name in names if name != answer.asked.outcome]
    return Presentation(
        title=title + (f" by {', '.join(by)}" if by else ""),
        sentences=(*sentences, *spread_sentences),
        figures=spread_figures or (answer_figure(answer, scale, title, threshold),),
        table=answer_table(answer, scale, threshold),
        table_first=threshold is not None and bool(names),
        verdict=answer.verdict,
        notices=(*phrases.held_notices(answer), *[DOTS] * bool(answer.observed), *answer.notices),
    )


def telling_cells(answer: Described, draws: Floats) -> list[int]:
    """The cells worth a mention: all of a few, a lone curve's ends and turning point, or the lowest and highest."""
    outside = answer.extrapolated
    cells = np.arange(draws.shape[1]) if outside is None or outside.all() else np.flatnonzero(~outside)
    if len(cells) <= MOST_TOLD:
        return cells.tolist()
    means = draws.mean(axis=0)[cells]
    lowest, highest = int(cells[means.argmin()]), int(cells[means.argmax()])
    if is_curve(answer) and answer.cells.shape[1] == 1:
        return sorted({int(cells[0]), lowest, highest, int(cells[-1])})
    return list(dict.fromkeys([lowest, highest]))


def cell_estimates(answer: Described, draws: Floats, scale: Scale) -> str:
    """'3 (...) where age is 20; 5 (...) where age is 60'"""
    cells = answer.cells
    told = telling_cells(answer, draws)
    parts = [f"{scale.estimate(draws[:, i])} where {phrases.where(cells.columns, cells.iloc[i])}" for i in told]
    is_range = len(told) == 2 < len(cells) and not (is_curve(answer) and cells.shape[1] == 1)
    return f"anything from {parts[0]}, to {parts[1]}" if is_range else "; ".join(parts)


def _several(answer: Described, draws: Floats, scale: Scale, expected: str) -> Iterator[str]:
    opening = phrases.capitalised(phrases.scope(answer).removeprefix(", "))
    yield f"{opening}, {expected} is {cell_estimates(answer, draws, scale)}."
    if answer.verdict.causal.holds and (grid := answer.asked.over.grid):
        yield f"This is what would happen if {listed(grid)} were set to those values."
