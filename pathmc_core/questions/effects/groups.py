"""The rows with the lowest and the highest effects, and what sets them apart."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from pathmc_core.engine.population import Population
from pathmc_core.model.variables import level_text
from pathmc_core.questions.effects.ranks import weighted_quantiles
from pathmc_core.stats.arrays import Floats, Ints

END_SHARE = 0.2
MOST_TRAITS = 30
# A trait is a number's average, or the share of one level. The gap is top less bottom, in standard deviations.
# It is clear if its variable passes the test of `traits`.
PROFILE_COLUMNS = ("variable", "level", "bottom", "all", "top", "gap", "clear")


def end_groups(effects: Floats, weights: Floats) -> Ints:
    """-1 for the lowest fifth and 1 for the highest. Rows with equal effects stay together in a larger group."""
    if (span := np.ptp(effects[weights > 0])) == 0:
        return np.zeros(len(effects), np.intp)
    effects = np.round((effects - effects.min()) / span, 9)
    low, high = weighted_quantiles(effects[None], np.array([END_SHARE, 1 - END_SHARE + 1e-9]), weights)[0]
    bottom = effects <= low
    top = effects >= high
    if low == high:
        # Most rows are alike. They stand for whichever end has nobody else.
        below = effects < low
        above = effects > high
        bottom = below if weights[below].any() else ~above
        top = above if weights[above].any() else ~below
    return top.astype(np.intp) - bottom


def profile(rows: Population, groups: Ints, names: Sequence[str], telling: Sequence[str]) -> pd.DataFrame:
    """The traits in which the two ends differ: the clear ones first, and then by the size of the gap."""
    found = []
    for name, level, trait in _traits(rows, names if groups.any() else ()):
        bottom, whole, top = (np.average(trait, weights=rows.weights * at) for at in (groups < 0, 1, groups > 0))
        if spread := np.average((trait - whole) ** 2, weights=rows.weights) ** 0.5:
            found.append((name, level, bottom, whole, top, (top - bottom) / spread, name in telling))
    found.sort(key=lambda trait: (not trait[-1], -abs(trait[-2])))
    return pd.DataFrame(found[:MOST_TRAITS], columns=PROFILE_COLUMNS).astype({"clear": bool})


def _traits(rows: Population, names: Sequence[str]) -> Iterator[tuple[str, str, Floats]]:
    for name in names:
        variable = rows.model.sample.variables[name]
        column = rows.require((name, 0))
        if not variable.levels:
            yield name, "", column
        # Of two levels, one says it all.
        for level, number in list(zip(variable.levels, variable.numbers, strict=True))[len(variable.levels) == 2 :]:
            yield name, level_text(level), 1.0 * (column == number)
