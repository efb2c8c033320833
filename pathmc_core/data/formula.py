"""Formulas over a table's columns. Whatever depends on a blank is blank."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from pathmc_core.data.categories import as_labels
from pathmc_core.data.levels import folded
from pathmc_core.data.numbers import tidy_numbers
from pathmc_core.data.scales import level_scores, scored, scoring
from pathmc_core.data.table import kind_of
from pathmc_core.errors import DataError, nearest, unknown
from pathmc_core.spec.expression import Apply, Constant, Expression, Reference, evaluate
from pathmc_core.spec.expression_parser import parse_expression
from pathmc_core.spec.operators import COMPARISON, OPERATORS

_EPOCH, _DAY = pd.Timestamp(0), pd.Timedelta(days=1)
# A date written with no time stands for the whole of that day.
_WHOLE_DAY = r"\s*\d{4}[-/.]?\d\d?[-/.]?\d\d?\s*"


@dataclass(frozen=True)
class Formula:
    """With `skip_blanks`, mean, sum, min and max use the values that a row has."""

    frame: pd.DataFrame
    skip_blanks: bool = False
    # Filled as it is worked out: how words were scored, and the levels that it names and no row has.
    remarks: list[str] = field(default_factory=list)

    def column(self, text: str) -> pd.Series:
        """Numbers, categories or dates; a condition gives 1, 0 or blank."""
        values = self._value(parse_expression(text))
        return self._series(tidy_numbers(values.to_numpy())) if kind_of(values) == "number" else values

    def _series(self, values: object) -> pd.Series:
        return pd.Series(values, index=self.frame.index)

    def _value(self, node: Expression) -> pd.Series:
        if isinstance(node, Constant):
            return self._series(node.value).astype("category" if isinstance(node.value, str) else float)
        if isinstance(node, Reference):
            if node.lag:
                raise DataError(
                    f"A column's formula reads one row. For earlier periods, write lag({node.name}) in the model."
                )
            if node.name not in self.frame.columns:
                raise DataError(unknown("column", node.name, self.frame.columns))
            return self.frame[node.name]
        assert isinstance(node, Apply)
        operands = [self._value(operand) for operand in node.operands]
        if node.operator == "where":
            return self._choose(node, *operands)
        if OPERATORS[node.operator].binding == COMPARISON:
            return self._compute(node.operator, self._comparable(node, operands))
        dated = [kind_of(values) == "date" for values in operands]
        if any(dated):
            operands = [self._as_date(*pair) for pair in zip(node.operands, operands, strict=True)]
            dated = [kind_of(values) == "date" for values in operands]
        result = self._compute(
            node.operator, [self._numbers(*pair) for pair in zip(node.operands, operands, strict=True)]
        )
        shifted = (node.operator, dated) in [("+", [True, False]), ("+", [False, True]), ("-", [True, False])]
        return _from_days(result) if shifted or (all(dated) and node.operator in ("min", "max", "mean")) else result

    def _compute(self, operator: str, operands: list[np.ndarray]) -> pd.Series:
        if self.skip_blanks and operator in ("mean", "sum", "min", "max"):
            rows = pd.DataFrame(np.column_stack(operands), index=self.frame.index)
            return getattr(rows, operator)(axis=1).where(rows.notna().any(axis=1))
        node = Apply(operator, tuple(Reference(str(i)) for i in range(len(operands))))
        values = np.asarray(evaluate(node, lambda name, _: operands[int(name)]), dtype=float)
        blank = np.isnan(operands).any(axis=0)
        if operator in ("and", "or"):
            # One false part settles `and`, and one true part settles `or`, whatever the other is.
            blank &= ~np.any([part == 0 if operator == "and" else np.abs(part) > 0 for part in operands], axis=0)
        return self._series(np.where(blank | ~np.isfinite(values), np.nan, values))

    def _numbers(self, node: Expression, values: pd.Series) -> np.ndarray:
        if kind_of(values) == "date":
            return ((values - _EPOCH) / _DAY).to_numpy()
        if kind_of(values) == "number":
            return values.to_numpy(dtype=float)
        if isinstance(node, Reference) and (scores := level_scores(values, self.frame)):
            self.remarks.append(scoring(scores))
            return scored(values, scores)
        raise DataError(f'{node} is text, not a number. Compare it, as in region == "North", or set its type first.')

    def _as_date(self, node: Expression, values: pd.Series) -> pd.Series:
        if not (isinstance(node, Constant) and isinstance(node.value, str)):
            return values
        date = pd.to_datetime(node.value, format="ISO8601", errors="coerce", utc=True)
        if pd.isna(date):
            raise DataError(f'{node} is not a date. Write dates year first, as in "2024-03-01".')
        return self._series(date.tz_localize(None))

    def _comparable(self, node: Apply, operands: list[pd.Series]) -> list[np.ndarray]:
        pairs = list(zip(node.operands, operands, strict=True))
        kinds = {kind_of(values) for values in operands}
        if len(kinds) > 1 and any(values.isna().all() for values in operands):
            # A column that is all blank was read as numbers, whatever it usually holds.
            return [np.full(len(self.frame), np.nan)] * 2
        if "date" in kinds:
            pairs = [(operand, self._as_date(operand, values)) for operand, values in pairs]
            if any(kind_of(values) != "date" for _, values in pairs):
                raise DataError(f'{node} compares a date with something else. Write the date in quotes: "2024-03-01".')
            if any(isinstance(each, Constant) and re.fullmatch(_WHOLE_DAY, str(each.value)) for each in node.operands):
                pairs = [(operand, values.dt.normalize()) for operand, values in pairs]
        elif "category" in kinds:
            # A code is compared by its text: store == 12.
            pairs.sort(key=lambda pair: isinstance(pair[0], Constant))
            other = pairs[1][0]
            coded = isinstance(other, Constant) and node.operator in ("==", "!=") and kind_of(pairs[0][1]) == "category"
            if kinds == {"category"} or (coded and not level_scores(pairs[0][1], self.frame)):
                return _level_positions(node, operands, self.remarks)
            pairs = list(zip(node.operands, operands, strict=True))
        return [self._numbers(*pair) for pair in pairs]

    def _choose(self, node: Apply, condition: pd.Series, *branches: pd.Series) -> pd.Series:
        test = self._numbers(node.operands[0], condition)
        if len({kind_of(values) for values in branches}) > 1:
            raise DataError(f"The two results of {node} must both be numbers, both text or both dates.")
        if kind_of(branches[0]) != "category":
            return branches[0].where(test != 0, branches[1]).mask(np.isnan(test)).rename(None)
        then, otherwise = (values.astype("str") for values in branches)
        return self._series(as_labels(then.where(test != 0, otherwise).mask(np.isnan(test))))


def _from_days(days: pd.Series) -> pd.Series:
    seconds = (days.where(days.abs() < 10**6) * 86_400).round().to_numpy()
    return pd.Series(np.datetime64(0, "us") + seconds.astype("timedelta64[s]"), index=days.index)


def _level_positions(node: Apply, operands: list[pd.Series], remarks: list[str]) -> list[np.ndarray]:
    """Both sides of a comparison of text, as positions among the same levels."""
    sides = [as_labels(values) for values in operands]
    main = int(isinstance(node.operands[0], Constant))
    levels = sides[main].categories
    other = sides[1 - main].categories
    new = other.difference(levels)
    if len(new) and isinstance(node.operands[1 - main], Constant):
        if node.operator not in ("==", "!="):
            raise DataError(unknown(f"{node.operands[main]} level", new[0], levels[:1000]))
        remarks.append(no_row_has(str(node.operands[main]), new[0], levels))
    if node.operator not in ("==", "!=") and (len(new) or not sides[main].ordered):
        raise DataError(f"The levels of {node.operands[main]} have no order. Use == or !=, or order its levels first.")
    codes = [side.set_categories(levels.append(new)).codes for side in sides]
    return [np.where(code < 0, np.nan, code) for code in codes]


def no_row_has(name: str, level: str, levels: pd.Index) -> str:
    """A level may be absent from one month's file. One that is there in another spelling would be missed in silence."""
    if twins := [each for each in levels[:1000] if folded(each) == folded(level)]:
        raise DataError(unknown(f"{name} level", level, twins))
    guess = nearest(level, levels[:1000])
    return f"no row has '{level}' in {name}" + f", though some have '{guess}'" * bool(guess)
