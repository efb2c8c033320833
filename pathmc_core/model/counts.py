"""Rows that count people, written out as a row a person, so that nothing downstream needs to know of counts."""

from collections.abc import Collection
from math import prod

import numpy as np
import pandas as pd

from pathmc_core.errors import DataError, ModelError, unknown
from pathmc_core.model.variables import as_numbers, kind_of, rows_text

MOST_PEOPLE = 5_000_000
# People times the table's columns, to bound the memory.
MOST_CELLS = 100_000_000


def looks_like_counts(frame: pd.DataFrame, name: str) -> bool:
    """Whether the table is a tally: whole numbers, beside one row for most combinations of the other columns."""
    if kind_of(frame[name]) != "number" or (frame[name].dropna() % 1 != 0).any() or frame.shape[1] < 2:
        return False
    others = frame.drop(columns=name)
    return prod(map(int, others.nunique())) <= 2 * len(frame) and not others.duplicated().any()


def a_row_a_person(frame: pd.DataFrame, counts: str | None, used: Collection[str | None] = ()) -> pd.DataFrame:
    """Each row repeated under its own label, with a count of 1, so that doing this twice changes nothing.

    A row with a blank count stays as one, to be left out with the other incomplete rows.
    `used` names the columns that have other roles.
    """
    if counts is None:
        return frame
    if counts not in frame.columns:
        raise ModelError(unknown("column", counts, frame.columns))
    if counts in used:
        raise ModelError(f"'{counts}' says how many people a row stands for, so it can have no other role.")
    if kind_of(frame[counts]) != "number":
        raise DataError(f"The counts '{counts}' must be numbers.")
    numbers = as_numbers(frame[counts])
    people = np.where(np.isnan(numbers), 1.0, numbers)
    if (wrong := np.isinf(people) | (people < 0) | (people != np.round(people))).any():
        raise DataError(
            f"The counts '{counts}' must be whole numbers from 0 up, but are not in {rows_text(frame.index[wrong])}. "
            "If they come from a survey's design, use them as sampling weights."
        )
    if (people == 1).all():
        return frame
    if not people.any():
        raise DataError(f"The counts '{counts}' are 0 in every row, so there is nobody to study.")
    if people.sum() > (most := max(min(MOST_PEOPLE, MOST_CELLS // frame.shape[1]), len(frame))):
        raise DataError(
            f"The counts '{counts}' add up to {people.sum():,.0f} people, and the most for this table is {most:,}. "
            "A yes-or-no outcome has no limit as successes out of trials, with the family binomial."
        )
    ones = frame.assign(**{counts: np.where(np.isnan(numbers), np.nan, 1.0)})
    return ones.iloc[np.repeat(np.arange(len(frame)), people.astype(np.intp))]
