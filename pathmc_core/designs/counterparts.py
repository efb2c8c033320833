"""Who the rows with no counterpart are, as a rule or two that a person can read."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathmc_core.model.notice import Note
from pathmc_core.model.variables import kind_of, label_codes
from pathmc_core.stats.arrays import Floats, Mask

MOST_RULES = 2
# Of the rows that a rule names, so many must lack a counterpart; and the rules together must name so many of those.
LEAST_PRECISION, LEAST_RECALL = 0.7, 0.6
LEAST_ADDED = 0.15


@dataclass(frozen=True, eq=False)
class _Rule:
    note: Note
    rows: Mask
    # The weight of the rows that it names rightly, less that of those it names wrongly.
    gain: float


def who_lacks(columns: Mapping[str, pd.Series], lacking: Mask, weights: Floats) -> tuple[Note, ...]:
    """Such as an age of 60 or more. Nothing if no simple rule describes them."""
    found: list[Note] = []
    named = np.zeros(len(lacking), bool)
    total = weights @ lacking
    while len(found) < MOST_RULES and 0 < total < weights.sum():
        worth = np.where(lacking, weights, -weights) * ~named
        rules = (rule for name, column in columns.items() for rule in _rules(name, column, worth))
        best = max(rules, key=lambda rule: rule.gain, default=None)
        if best is None or best.gain < LEAST_ADDED * total:
            break
        if weights @ (best.rows & lacking) < LEAST_PRECISION * (weights @ best.rows):
            break
        found.append(best.note)
        named |= best.rows
    return tuple(found) if weights @ (named & lacking) >= LEAST_RECALL * total else ()


def _rules(name: str, column: pd.Series, worth: Floats) -> Iterator[_Rule]:
    """The column's best category, or its best upper and lower end."""
    if kind_of(column) == "labels" or column.nunique() <= 2:
        codes, levels = label_codes(column)
        gains = np.bincount(codes, worth)
        yield _Rule(
            Note("rows_at_level", name=name, level=levels[gains.argmax()]), codes == gains.argmax(), gains.max()
        )
        return
    codes, values = pd.factorize(column, sort=True)
    gains = np.bincount(codes, worth)
    for sums, sign in ((gains.cumsum(), -1), (gains[::-1].cumsum()[::-1], 1)):
        at = int(sums.argmax())
        note = Note("rows_at_one_end", name=name, bound=values[at], upper=sign > 0, is_date=kind_of(column) == "date")
        yield _Rule(note, sign * (codes - at) >= 0, sums[at])
