"""The parts of an effect, with their routes lit in the diagram."""

from collections.abc import Iterator
from typing import Any, cast

import numpy as np

from pathmc_core.errors import listed
from pathmc_core.graph.draw import dag_dot
from pathmc_core.present import phrases
from pathmc_core.present.dates import with_dates
from pathmc_core.present.figures import forest_figure
from pathmc_core.present.layout import answer_table
from pathmc_core.present.notes import say
from pathmc_core.present.presentation import Presentation, Remark, presents
from pathmc_core.present.scales import Scale, scale_of
from pathmc_core.present.spread import ALIKE
from pathmc_core.present.words import estimate, percent
from pathmc_core.questions.effects.mediation import PARTS, Mediation, PathEffect, Routed, RoutedAnswer
from pathmc_core.stats.arrays import Floats
from pathmc_core.stats.posterior import hdi
from pathmc_core.trust.judge import STANDING_ASSUMPTIONS


@presents(Mediation)
def present_mediation(answer: RoutedAnswer, threshold: float | None) -> Presentation:
    answer = with_dates(answer)
    asked = cast(Mediation, answer.question)
    scale = scale_of(answer)
    total, direct, indirect = (scale.draws(answer.part(name)) for name in PARTS)
    through = listed(asked.mediators)
    sentences = list(_told(answer, indirect, f"through {through}", "indirect effect", scale))
    if total.shape[1] == 1:
        passes = phrases.chances(indirect[:, 0], scale, threshold) if threshold is not None else []
        sentences.append(
            f"That is the indirect effect. The direct effect, by every other route, is {scale.estimate(direct[:, 0])}, "
            f"and the total is {scale.estimate(total[:, 0])}. {_share(total[:, 0], indirect[:, 0], through)}".strip()
        )
        sentences += [f"For the indirect effect: {text[0].lower()}{text[1:]}" for text in passes]
    else:
        sentences.append(_by_group(answer, direct, "The direct effect, by every other route,", scale))
        sentences.append(_by_group(answer, total, "The total", scale))
    sentences.append(f"The direct part is what would be left if {through} did not respond to the change.")
    what = "Effect of" if answer.verdict.causal.holds else "Link of"
    to = "on" if answer.verdict.causal.holds else "with"
    title = f"{what} {asked.variable} {to} {phrases.the_quantity(answer)}, through {through}"
    return _presentation(answer, title, sentences, scale, threshold)


@presents(PathEffect)
def present_path(answer: RoutedAnswer, threshold: float | None) -> Presentation:
    answer = with_dates(answer)
    asked = cast(PathEffect, answer.question)
    scale = scale_of(answer)
    path = " → ".join(asked.path)
    draws = scale.draws(answer)
    sentences = [
        *_told(answer, draws, f"along {path} alone", "part", scale),
        *(phrases.chances(draws[:, 0], scale, threshold) if threshold is not None and draws.shape[1] == 1 else ()),
        "That is what this path adds once every other route has responded."
        if asked.via
        else "No other route responds.",
    ]
    return _presentation(answer, f"The path {path}", sentences, scale, threshold)


def _presentation(
    answer: RoutedAnswer, title: str, sentences: list[str], scale: Scale, threshold: float | None
) -> Presentation:
    asked = cast(Routed, answer.question)
    verdict = answer.verdict
    if not verdict.causal.holds:
        lacking = verdict.causal if verdict.identifiable.holds else verdict.identifiable
        sentences += phrases.caution("These are the model's numbers, and may not be what would happen.", lacking)
    elif extra := [say(note) for note in verdict.assumed if note not in STANDING_ASSUMPTIONS]:
        sentences.append(f"This assumes more than the total effect does, namely: {' '.join(extra)}")
    # The empty name parts one arrow from the next, so that no arrow between them is lit.
    lit = [name for arrow in asked.arrows(answer.dag) for name in (*arrow, "")]
    return Presentation(
        title=title,
        sentences=tuple(sentences),
        figures=(_figure(answer, scale),),
        table=answer_table(answer, scale, threshold),
        diagram=dag_dot(answer.dag, lit_path=lit),
        verdict=verdict,
        notices=(
            Remark("The thick arrows are the routes asked about."),
            *phrases.held_notices(answer),
            *answer.notices,
        ),
    )


def _groups(answer: RoutedAnswer) -> list[str]:
    """Words for each cell's subgroup or grid point."""
    cells = answer.cells.iloc[:, :-1] if isinstance(answer.question, Mediation) else answer.cells
    return [phrases.where(cells.columns, row) for row in cells.to_numpy(object)]


def _is_alike(draws: Floats) -> bool:
    return bool(np.ptp(draws, axis=1).max() <= ALIKE * np.abs(draws).max())


def _told(answer: RoutedAnswer, draws: Floats, route: str, part: str, scale: Scale) -> Iterator[str]:
    doing = phrases.action(cast(Any, answer.asked))
    groups = list(dict.fromkeys(_groups(answer)))
    # The ends of the order, and not the largest and smallest, whose gap would be inflated by the choosing.
    first, last = (phrases.effect(doing, draws[:, i], scale, answer) for i in (0, -1))
    if _is_alike(draws):
        yield phrases.capitalised(f"{route}, {first}{phrases.scope(answer)}.")
        if len(groups) > 1:
            yield f"This {part} does not vary between the groups, because no interaction lies on its route."
        return
    yield phrases.capitalised(f"{route}, where {groups[0]}, {first}{phrases.scope(answer)}.")
    yield f"Where {groups[-1]}, {last}. {_gap(draws, scale)}"


def _by_group(answer: RoutedAnswer, draws: Floats, subject: str, scale: Scale) -> str:
    groups = _groups(answer)
    (first, last) = (scale.estimate(draws[:, i]) for i in (0, -1))
    if _is_alike(draws):
        return f"{subject} is {first} in each group."
    return f"{subject} is {first} where {groups[0]}, and {last} where {groups[-1]}. {_gap(draws, scale)}"


def _gap(draws: Floats, scale: Scale) -> str:
    return f"The second less the first is {scale.estimate(draws[:, -1] - draws[:, 0])}."


def _share(total: Floats, indirect: Floats, through: str) -> str:
    """Only where the total is clearly not zero and the parts pull the same way does a share mean anything."""
    if max(np.mean(total > 0), np.mean(total < 0)) < 0.995 or not indirect.any():
        return ""
    shares = indirect / total
    low, high = hdi(shares)
    if high < 0 or low > 1 + ALIKE:
        return "The two parts pull in opposite directions."
    if np.allclose(shares, 1):
        return ""
    return f"The share through {through} is {estimate(shares, percent)}."


def _figure(answer: RoutedAnswer, scale: Scale) -> Any:
    groups = _groups(answer)
    draws = scale.draws(answer)
    x_title = scale.titled(f"Change in {phrases.quantity(answer)}")
    if isinstance(answer.question, PathEffect):
        return forest_figure([group or "this path" for group in groups], draws, x_title=x_title)
    parts = list(answer.cells.iloc[:, -1])
    return forest_figure(groups if groups[0] else parts, draws, x_title=x_title, colour=parts if groups[0] else None)
