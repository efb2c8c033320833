"""What every question and every answer has in common."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
from msgspec import Struct
from numpy.typing import NDArray

from pathmc_core.model.notice import Notice
from pathmc_core.trust.verdict import Verdict


class Formula(Struct, frozen=True):
    """A value that depends on the row, in the language of rules: `fare * 1.05`."""

    text: str


# A number, a category by its own text, or a formula.
type Value = float | str | Formula


class Question(Struct, frozen=True, kw_only=True, tag_field="kind", tag=str.lower):
    """A small record that JSON can hold. Each kind registers the function that answers it."""


class Over(Struct, frozen=True, kw_only=True):
    """Whom a question is about. By default: the average over the fitted rows."""

    # An answer for each combination of these values. The first is the x axis, then colour, then panels.
    grid: dict[str, tuple[float | str, ...]] = {}
    # The other variables are either held at their mean or mode, or left as they are in each row.
    others: Literal["rows", "typical"] = "rows"
    # An answer for each value of this column; a number with many values is cut into quarters.
    by: str | None = None
    # Only the rows where this condition holds.
    among: Formula | None = None
    # The sum over the rows, in place of their average.
    total: bool = False
    each_row: bool = False
    # Whether an average includes what lags and adstock pass on from earlier rows, as a total always does.
    in_all: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class Answer:
    """Posterior draws of one or more numbers, with what is needed to read them."""

    question: Question
    # One row for each number; the columns say which (grid values, subgroup, period). A lone number has none.
    cells: pd.DataFrame
    # By chain, draw and cell.
    draws: NDArray[np.float64]
    verdict: Verdict
    # What the numbers measure, such as "wt82_71" or "chance that survived is yes".
    quantity: str
    is_probability: bool = False
    held: dict[str, float | str] = field(default_factory=dict)
    # For each cell, whether it lies outside the data; None where that has no meaning.
    extrapolated: NDArray[np.bool_] | None = None
    # The posterior mean for each fitted row, where the question asked for it.
    per_row: NDArray[np.float64] | None = None
    notices: tuple[Notice, ...] = ()
