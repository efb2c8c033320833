"""A coefficient for each level of a variable."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import helmert

from pathmc_core.errors import QueryError, listed, unknown
from pathmc_core.model import ops
from pathmc_core.model.ops import Array, Params, Values
from pathmc_core.model.terms.base import Basis, Factor, Setting, Wrapping, option, refusal
from pathmc_core.model.variables import level_text
from pathmc_core.spec.inspect import factor_text, variables
from pathmc_core.spec.nodes import Call
from pathmc_core.stats.arrays import Floats

MOST_LEVELS = 2000


@dataclass(frozen=True, eq=False)
class Category(Wrapping, Basis):
    text: str
    # Each level as stored and as the user knows it, and its row of the design.
    numbers: Floats
    levels: tuple[str, ...]
    coding: Floats
    column_labels: tuple[str, ...]
    zero_sum: bool = False

    @property
    def labels(self) -> tuple[str, ...]:
        return self.column_labels

    def value(self, values: Values, params: Params) -> Array:
        inner = self.inner.value(values, params)
        positions = ops.position((self.numbers[1:] + self.numbers[:-1]) / 2, inner)
        if not ops.symbolic(inner) and (unseen := self.numbers[positions] != inner).any():
            raise QueryError(
                f"'{self.text}' is treated as categories, and is never {level_text(inner[unseen][0])} in the fitted "
                f"rows. Choose from {listed(self.levels, 12)}."
            )
        return ops.look_up(self.coding, positions)


def make_category(call: Call, setting: Setting) -> Factor:
    inner = setting.make(call.arguments[0], setting)
    text = factor_text(call.arguments[0])
    if isinstance(inner, Category):
        inner = inner.inner
    return categorise(inner, text, call, setting)


def categorise(inner: Factor, text: str, call: Call, setting: Setting) -> Category:
    numbers = np.sort(pd.unique(setting.observed(inner, call)))
    if len(numbers) > MOST_LEVELS:
        fix = "If it names units, such as people or stores, give each unit its own level under Groups instead."
        raise refusal(call, f"'{text}' has {len(numbers):,} different values; the most is {MOST_LEVELS:,}. {fix}")
    variable = setting.sample.variables[variables(call)[0][0]]
    levels = tuple(map(level_text, variable.decode(numbers)))
    if len(levels) == 1:
        raise refusal(call, f"'{text}' is '{levels[0]}' in every row used, so it can have no effect. Remove it.")
    reference = level_text(option(call, "ref", levels[0]))
    if reference not in levels:
        raise refusal(call, unknown(f"level of {text} called", reference, levels))
    if not setting.contrasts:
        return Category(inner, text, numbers, levels, np.eye(len(levels)), levels)
    if option(call, "coding") == "zero_sum":
        labels = tuple(f"contrast {i}" for i in range(1, len(levels)))
        return Category(inner, text, numbers, levels, helmert(len(levels)).T, labels, zero_sum=True)
    kept = [i for i, level in enumerate(levels) if level != reference]
    return Category(inner, text, numbers, levels, np.eye(len(levels))[:, kept], tuple(levels[i] for i in kept))
