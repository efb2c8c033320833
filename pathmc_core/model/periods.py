"""Period effects that a panel gets by default, where shocks shared by all units would otherwise pose as effects."""

from dataclasses import replace

import numpy as np
from scipy import special

from pathmc_core.model.families.base import Piece
from pathmc_core.model.notice import Notice
from pathmc_core.model.pooling import Grouping, plain_columns, working_response
from pathmc_core.model.predictor import Predictor
from pathmc_core.model.terms.assemble import make_factor
from pathmc_core.model.terms.base import Setting, Term
from pathmc_core.spec.nodes import Call, Name
from pathmc_core.stats.arrays import Floats, Ints

MOST_PERIODS = 120
LEVEL = 0.01


def add_periods(
    predictor: Predictor, piece: Piece, units: Grouping, time: str, setting: Setting, rows: Ints
) -> tuple[Predictor, list[Notice]]:
    """Only if both the predictors and what they leave unexplained move together across units."""
    periods, codes = np.unique(setting.sample.values[time, 0][rows], return_inverse=True)
    design = plain_columns(predictor, setting, rows)[0]
    count, everywhere = len(periods), len(periods) == len(np.unique(setting.sample.values[time, 0]))
    roomy = len(rows) - units.count - count > 5 * (design.shape[1] + 2)
    if not (1 < count <= MOST_PERIODS and everywhere and roomy and design.size) or (time, 0) in predictor.keys:
        return predictor, []
    by_period = replace(units, codes=codes, count=count)
    # A predictor that is the same for all units in a period could not be told from that period's effect.
    sized = (design - by_period.means(design)[codes]) / (design.std(axis=0) + 1e-300)
    if np.linalg.eigvalsh(sized.T @ sized / len(rows))[0] < 1e-10:
        return predictor, []
    columns = np.column_stack([design, working_response(piece)])
    within = columns - units.means(columns)[units.codes]
    moving = within[:, :-1][:, within[:, :-1].std(axis=0) > 1e-8 * design.std(axis=0)]
    residual = within[:, -1:] - moving @ np.linalg.lstsq(moving, within[:, -1:])[0]
    if not (_shared(moving, by_period, units) and _shared(residual, by_period, units)):
        return predictor, []
    effects = Term(f"{time} effect", (make_factor(Call("C", (Name(time),)), setting),), indicator=True, added=True)
    notice = Notice(
        f"{predictor.text} and its predictors rise and fall together in all units from one {time} to another, which "
        f"could pass for an effect. So each {time} has a level of its own."
    )
    return replace(predictor, terms=(*predictor.terms, effects)), [notice]


def _shared(columns: Floats, periods: Grouping, units: Grouping) -> bool:
    """Whether any column, already less its unit means, differs between periods by more than chance."""
    fitted = periods.means(columns)[periods.codes]
    between, left = periods.count - 1, len(columns) - units.count - periods.count
    ratios = (fitted**2).sum(axis=0) / between / (((columns - fitted) ** 2).sum(axis=0) / left + 1e-300)
    return bool((special.fdtrc(between, left, ratios) < LEVEL / max(columns.shape[1], 1)).any())
