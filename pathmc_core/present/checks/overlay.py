"""One question's answers from several model variants, laid over one another."""

from collections.abc import Mapping

import pandas as pd

from pathmc_core.present.dates import with_dates, written
from pathmc_core.present.figures import band_figure, bands, forest_figure
from pathmc_core.present.notes import say
from pathmc_core.present.presentation import Presentation, Remark
from pathmc_core.present.words import LEVEL, estimate, number, value_text
from pathmc_core.questions.contrast import Contrast
from pathmc_core.questions.described import Described
from pathmc_core.questions.question import Answer
from pathmc_core.questions.summary import flat_draws

ALONE = "Only one of the models answers this."
COLUMNS = {"mean": "Estimate", "lower": f"{LEVEL} from", "upper": f"{LEVEL} to"}


def curves_presentation(answers: Mapping[str, Answer], variable: str) -> Presentation:
    """For predictions along one variable."""
    first = next(iter(answers.values()))
    cells = _stacked(answers)
    x = pd.concat([_for_showing(answer).cells.iloc[:, 0] for answer in answers.values()], ignore_index=True)
    by_place = cells.groupby(x, sort=False)
    gaps = by_place["lower"].max() - by_place["upper"].min()
    sentence = (
        f"The models disagree, most of all where {variable} is {_place(gaps)}."
        if gaps.max() > 0
        else f"The models' {LEVEL} intervals overlap at every value of {variable}."
    )
    figure = band_figure(
        x, cells, x_title=variable, y_title=first.quantity, colour=cells["Model"], percent=first.is_probability
    )
    table = _table(cells)
    table.insert(1, variable, x, allow_duplicates=True)
    how = Remark(f"Each curve sets {variable} for every row and averages over the rows.")
    return Presentation(
        title=f"What each model predicts along {variable}",
        sentences=(sentence if len(answers) > 1 else ALONE,),
        figures=(figure,),
        table=table,
        notices=(how, *_notices(answers)),
    )


def effects_presentation(answers: Mapping[str, Answer], question: Contrast) -> Presentation:
    first = next(iter(answers.values()))
    cells = _stacked(answers)
    variable = first.variables.get(question.variable) if isinstance(first, Described) else None
    low, high = (value_text(written(variable, value)) for value in question.values)
    if (cells["lower"] > 0).all() or (cells["upper"] < 0).all():
        size = "and on its size" if cells["lower"].max() <= cells["upper"].min() else "but not on its size"
        verdict = f"The models agree on the direction of the difference, {size}."
    elif cells["lower"].max() <= cells["upper"].min():
        verdict = "The models' intervals overlap, and at least one of them includes zero."
    else:
        verdict = "The answer depends on which model is used."
    scale, unit = (100, "percentage points") if first.is_probability else (1, "")
    each = [f"{name}: {estimate(scale * flat_draws(answer)[:, 0], unit=unit)}." for name, answer in answers.items()]
    x_title = f"Difference in {first.quantity}"
    return Presentation(
        title=f"Each model's difference in {first.quantity} when {question.variable} goes from {low} to {high}",
        sentences=(verdict if len(answers) > 1 else ALONE, *each),
        figures=(forest_figure(cells["Model"], cells, x_title=x_title, percent=first.is_probability),),
        table=_table(cells),
        notices=tuple(_notices(answers)),
    )


def _for_showing(answer: Answer) -> Answer:
    return with_dates(answer) if isinstance(answer, Described) else answer


def _place(gaps: pd.Series) -> str:
    widest = gaps.idxmax()
    return number(widest) if isinstance(widest, float) and widest % 1 else value_text(widest)


def _stacked(answers: Mapping[str, Answer]) -> pd.DataFrame:
    return pd.concat(
        [
            bands(flat_draws(answer)).assign(Model=name, Causal=bool(answer.verdict.causal.holds))
            for name, answer in answers.items()
        ],
        ignore_index=True,
    )


def _table(cells: pd.DataFrame) -> pd.DataFrame:
    return cells[["Model", *COLUMNS, "Causal"]].rename(columns=COLUMNS)


def _notices(answers: Mapping[str, Answer]) -> list[Remark]:
    """Each variant's warnings, and whether its answer is causal."""
    found = []
    for name, answer in answers.items():
        warnings = (each.note for each in answer.notices if each.level == "warning")
        found += [Remark(f"{name}: {say(note)}", "warning", note) for note in warnings]
        if not answer.verdict.causal.holds:
            reason = answer.verdict.causal.note
            found.append(Remark(f"{name}: this is not causal. {say(reason)}", "warning", reason))
    if all(answer.verdict.causal.holds for answer in answers.values()):
        found.append(Remark("Each answer is causal if its model's diagram is right."))
    return found
