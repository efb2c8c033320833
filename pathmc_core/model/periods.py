"""What a panel's periods add to an equation by default, so that shocks shared by all units cannot pose as effects.

Each period gets a level of its own where that is feasible. Otherwise the equation gets the periods' averages of the
predictors, which in a linear equation gives the same slopes with a few columns (the two-way Mundlak regression).
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pathmc_core.model.families.base import Piece
from pathmc_core.model.notice import Note, Notice
from pathmc_core.model.pooling import Grouping, adding_to, plain_columns
from pathmc_core.model.predictor import Predictor
from pathmc_core.model.terms.assemble import make_factor
from pathmc_core.model.terms.base import Setting, Term
from pathmc_core.spec.nodes import Call, Name
from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.stats.groups import crossed_effects
from pathmc_core.stats.least_squares import ROUNDING, basis_of, independent, unexplained
from pathmc_core.stats.tiles import triangle_of
from pathmc_core.thresholds import LEAST_EVENTS

MOST_PERIODS = 120
# Rows x periods. Levels are dense columns, which past this cost more than all the rest of a fit.
MOST_CELLS = 5_000_000


def add_periods(
    predictor: Predictor,
    piece: Piece,
    units: Grouping,
    time: str,
    setting: Setting,
    rows: Ints,
    saved: Sequence[str] | None,
) -> tuple[Predictor, list[Notice], bool]:
    """Also says whether a predictor moves in step for all units. `saved` is as for `add_units`."""
    codes = setting.sample.values[time, 0][rows].astype(np.intp)
    count = len(setting.sample.variables[time].levels)
    periods = Grouping(time, units.outcome, codes, count)
    (design, labels, terms) = plain_columns(predictor, setting, rows)
    if count == 1 or not design.size:
        return predictor, [], False
    columns = np.column_stack([design, piece.response])
    effects = crossed_effects(columns, codes, count, units.codes)
    sizes = columns.std(axis=0) * np.sqrt(len(rows))
    both_ways = _varying(columns - effects[codes], units, sizes)
    # What a level for each period would absorb, alone or together with the comparison within units.
    shared = _varying(columns, units, sizes) - both_ways
    shared |= set(range(columns.shape[1])) - _varying(columns, periods, sizes)

    levels = f"{time} effect"
    if (
        any(label.startswith(f"{levels}[") for label in saved)
        if saved
        else not shared and _has_room(piece, design, units, periods)
    ):
        term = Term(levels, (make_factor(Call("C", (Name(time),)), setting),), indicator=True, added="period_levels")
        notice = Notice(Note("period_levels", time=time))
        return replace(predictor, terms=(*predictor.terms, term)), [notice], False

    moving, common = (sorted(each - {design.shape[1]}) for each in (both_ways, shared))
    # Less what the common predictors explain, which leaves those their own coefficients.
    counts = np.bincount(codes, minlength=count).astype(float)
    table = unexplained(effects[:, moving], basis_of(effects[:, common], counts), counts)
    table *= counts @ table**2 > ROUNDING * sizes[moving] ** 2
    text = f"{time} average"
    names = [labels[j] for j in moving]
    kept = [i for i in adding_to(design, table[codes]) if not saved or f"{text}[{names[i]}]" in saved]
    notices = []
    if kept:
        term = periods.table_term(text, table[:, kept], [names[i] for i in kept], "period_averages")
        predictor = replace(predictor, terms=(*predictor.terms, term))
        notices.append(Notice(Note("period_averages", equation=predictor.text, time=time)))
    if common:
        in_step = list(dict.fromkeys(terms[j].text for j in common))
        notices.append(Notice(Note("units_in_step", terms=in_step, time=time)))
    return predictor, notices, bool(common) and not saved


def _varying(columns: Floats, grouping: Grouping, sizes: Floats) -> set[int]:
    """The columns that still add something to those before them, once each group has a level."""
    rest = columns - grouping.means(columns)[grouping.codes]
    return set(independent(triangle_of(len(rest), rest.__getitem__), sizes))


def _has_room(piece: Piece, design: Floats, units: Grouping, periods: Grouping) -> bool:
    """Whether there are few enough periods, each with enough rows, for a level apiece."""
    y = piece.response
    (rows, width) = design.shape
    if periods.count > min(MOST_PERIODS, MOST_CELLS / rows) or rows - units.count - periods.count <= 5 * (width + 2):
        return False
    if piece.family.link != "logit":
        return bool(np.bincount(periods.codes, minlength=periods.count).all())
    sides = (np.bincount(periods.codes, side, periods.count) for side in (y > y.min(), y < y.max()))
    return all(side.min() >= LEAST_EVENTS for side in sides)
