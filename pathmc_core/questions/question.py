"""What every question and every answer has in common."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
from msgspec import Struct
from numpy.typing import NDArray

from pathmc_core.model.notice import Notice
from pathmc_core.trust.verdict import Verdict

# An event's chance in a row, a rate in one trial, a rating's score, or the share of each of its answers.
type QuantityKind = Literal["amount", "event", "rate", "score", "shares"]


class Question(Struct, frozen=True, kw_only=True, tag_field="kind"):
    """A small record that JSON can hold. Each kind states the tag that it is saved under, and registers its answer."""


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
    quantity_kind: QuantityKind = "amount"
    is_probability: bool = False
    held: dict[str, float | str] = field(default_factory=dict)
    # For each cell, whether it lies outside the data; None where that has no meaning.
    extrapolated: NDArray[np.bool_] | None = None
    # The posterior mean for each fitted row, where the question asked for it.
    per_row: NDArray[np.float64] | None = None
    notices: tuple[Notice, ...] = ()
