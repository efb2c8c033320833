"""When each unit starts treatment, and which rows can take part in a before-and-after comparison."""

from dataclasses import dataclass

import numpy as np

from pathmc_core.errors import QueryError, listed
from pathmc_core.model.build import Model
from pathmc_core.model.notice import Notice
from pathmc_core.model.variables import level_text
from pathmc_core.stats.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Timing:
    """By fitted row."""

    units: Ints
    periods: Ints
    # Periods since the unit's start: 0 in the first treated one, and minus infinity if it never starts.
    since: Floats
    usable: np.ndarray
    # Whether most of the units that start the treatment stop it again.
    on_and_off: bool
    notices: tuple[Notice, ...]


def first_treated(units: Ints, periods: Floats | Ints, treated: np.ndarray) -> Floats:
    """Each unit's first treated period, or infinity."""
    first = np.full(units.max() + 1, np.inf)
    np.minimum.at(first, units[treated], periods[treated].astype(float))
    return first


def timing_of(model: Model, treatment: str) -> Timing:
    sample, panel, variable = model.sample, model.sample.panel, model.sample.variables.get(treatment)
    if panel is None or model.unit is None:
        raise QueryError(
            "Before and after needs to know whose row each row is, and when. Name the unit and the period columns."
        )
    if variable is None or len(variable.levels) != 2:
        raise QueryError(
            f"'{treatment}' must have two values, such as 0 before a unit is treated and 1 from then on. "
            "Make such a column on the Data page."
        )
    # Rows that the fit leaves out, for a blank outcome say, still tell when a treatment began and ended.
    known = panel.unit >= 0
    units, periods, value = panel.unit[known], panel.period[known], sample.whole(treatment)[known]
    start = first_treated(units, periods, value == variable.numbers[1])
    end = first_treated(units, periods, (value == variable.numbers[0]) & (periods > start[units]))

    units, periods = panel.unit[sample.rows], panel.period[sample.rows]
    since = periods - start[units]
    always = np.bincount(units, since < 0)[units] == 0
    ended = (periods >= end[units]) & ~always

    def named(rows: np.ndarray) -> str:
        return f"{model.unit} {listed(map(level_text, panel.unit_labels[np.unique(units[rows])]), 5)}"

    if always.any() and not (~always & (since >= 0)).any():
        raise QueryError(
            f"No {model.unit} is seen both before and after '{treatment}' starts. It must be "
            f"{level_text(variable.levels[0])} until a {model.unit} is treated, and "
            f"{level_text(variable.levels[1])} from then on."
        )
    reasons = [
        (always, "Left out, being treated from the first row on and so having no before: {}."),
        (ended, "The treatment switches off again in {}. Rows from then on are left out, as its effect may linger."),
    ]
    notices = tuple(Notice(words.format(named(rows)), "warning") for rows, words in reasons if rows.any())
    on_and_off = bool(2 * np.isfinite(end).sum() > np.isfinite(start).sum())
    return Timing(units, periods, since, ~always & ~ended, on_and_off, notices)
