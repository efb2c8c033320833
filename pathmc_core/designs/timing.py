"""When each unit starts treatment, and which rows can take part in a before-and-after comparison."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pathmc_core.designs.cases import Cases, codes
from pathmc_core.errors import QueryError
from pathmc_core.model.notice import Note, Notice
from pathmc_core.model.variables import level_text
from pathmc_core.stats.arrays import Floats, Ints, Mask
from pathmc_core.stats.groups import changes_within
from pathmc_core.thresholds import ADOPTED_SHARE


@dataclass(frozen=True, eq=False)
class Timing:
    """The rows that can be compared."""

    cases: Cases
    treated_arm: int
    # Periods since the unit's start: 0 in the first treated one, and minus infinity if it never starts.
    since: Floats
    # Whether most of the units that start the treatment stop it again.
    on_and_off: bool
    notices: tuple[Notice, ...]

    @property
    def treated(self) -> Mask:
        return self.since >= 0


def first_treated(units: Ints, periods: Ints, treated: Mask) -> Floats:
    """Each unit's first treated period, or infinity."""
    first = np.full(units.max() + 1, np.inf)
    np.minimum.at(first, units[treated], periods[treated].astype(float))
    return first


class Adoption(NamedTuple):
    arm: int
    # How many units are seen to take it up, and at how many different times units are first treated.
    adopters: int
    starts: int


def adoption(units: Ints, periods: Ints, arms: Floats) -> Adoption | None:
    """Which of two arms units take up for good; None if the treatment never changes, or comes and goes."""
    if changes_within(codes(units * (periods.max() + 1) + periods), arms).any():
        return None
    first, last = ([sign * first_treated(units, sign * periods, arms == arm) for arm in (0, 1)] for sign in (1, -1))
    changes = np.isfinite(first[0]) & np.isfinite(first[1])
    for arm in (1, 0):
        if changes.any() and np.mean(last[1 - arm][changes] < first[arm][changes]) >= ADOPTED_SHARE:
            return Adoption(arm, int(changes.sum()), len(np.unique(first[arm][np.isfinite(first[arm])])))
    return None


def adopted_arm(cases: Cases) -> int | None:
    if len(cases.treatment.levels) != 2 or not cases.study.time:
        return None
    found = adoption(*_known(cases))
    return found.arm if found else None


def _known(cases: Cases) -> tuple[Ints, Ints, Floats]:
    calendar = cases.calendar
    known = (calendar.units >= 0) & (calendar.periods >= 0) & ~np.isnan(calendar.treatment)
    return calendar.units[known], calendar.periods[known], calendar.treatment[known]


def timing_of(cases: Cases, treated_arm: int) -> Timing:
    units, periods, arms = _known(cases)
    start = first_treated(units, periods, arms == treated_arm)
    end = first_treated(units, periods, (arms != treated_arm) & (periods > start[units]))

    units = cases.units
    periods = cases.periods
    unit = cases.study.unit or "group"
    since = periods - start[units]
    always = np.bincount(units, since < 0)[units] == 0
    ended = (periods >= end[units]) & ~always

    def labels(rows: Mask) -> list[Any]:
        return [cases.calendar.unit_labels[at] for at in np.unique(units[rows])]

    if not (~always & (since >= 0)).any():
        untreated, treated = (level_text(cases.treatment.levels[arm]) for arm in (1 - treated_arm, treated_arm))
        raise QueryError(
            f"No {unit} is seen both before and after '{cases.study.treatment}' starts. It must be {untreated} "
            f"until a {unit} is treated, and {treated} from then on."
        )
    reasons = [
        (always, Note("always_treated", unit=unit, labels=labels(always))),
        (ended, Note("treatment_ends", unit=unit, labels=labels(ended))),
    ]
    notices = tuple(Notice(note, "warning") for rows, note in reasons if rows.any())
    on_and_off = bool(2 * np.isfinite(end).sum() > np.isfinite(start).sum())
    usable = ~always & ~ended
    return Timing(cases.take(usable), treated_arm, since[usable], on_and_off, notices)
