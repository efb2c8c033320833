"""A newer file must not change what a column is unseen."""

from collections import defaultdict
from collections.abc import Sequence

import pandas as pd

from pathmc_core.data.column_steps import OrderLevels, SetKind
from pathmc_core.data.kinds import is_code, is_rating
from pathmc_core.data.steps import Step
from pathmc_core.data.table import kind_of


def with_kinds_held(steps: Sequence[Step], old: pd.DataFrame, new: pd.DataFrame) -> tuple[Step, ...]:
    """The steps, after others that keep the old file's codes and scores wherever the new one would suggest otherwise.

    Both tables are as read. An answer that the old scale lacks then stops its step, for the analyst to place.
    """
    declared = {name for step in steps if isinstance(step, SetKind | OrderLevels) for name in step.columns}
    told = " ".join(step.describe() for step in steps)
    codes: dict[bool, list[str]] = defaultdict(list)
    scales: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for name in (name for name in old.columns if name in new.columns and name not in declared):
        then = old[name]
        now = new[name]
        if kind_of(then) == kind_of(now) == "number" and is_code(then) != is_code(now):
            codes[is_code(then)].append(name)
        elif kind_of(then) == kind_of(now) == "category" and _scores_shift(then, now, is_read=name in told):
            scales[tuple(then.cat.categories)].append(name)
    return (
        *(SetKind(tuple(names), "code" if was_code else "amount") for was_code, names in codes.items()),
        *(OrderLevels(tuple(names), levels) for levels, names in scales.items()),
        *steps,
    )


def _scores_shift(then: pd.Series, now: pd.Series, is_read: bool) -> bool:
    """Two labels have scores, 0 and 1, only in a step that reads them."""
    if not (is_rating(then.dtype) or (is_read and is_rating(now.dtype) and len(then.cat.categories) == 2)):
        return False
    places = then.cat.categories.get_indexer(now.cat.categories)
    if not is_rating(now.dtype):
        return bool((places >= 0).all())
    return not is_rating(then.dtype) or any(old not in (-1, new) for new, old in enumerate(places))
