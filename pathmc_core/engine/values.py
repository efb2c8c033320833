"""What a variable can be set to, and in whom."""

from typing import Literal

from msgspec import Struct

from pathmc_core.spec.tokens import quote_name


class Formula(Struct, frozen=True):
    """A value that depends on the row, in the language of rules: `fare * 1.05`."""

    text: str


# A number, a category by its own text, or a formula.
type Value = float | str | Formula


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


def as_it_is(name: str) -> Formula:
    return Formula(quote_name(name))


def plus(name: str, amount: float) -> Formula:
    return Formula(f"{quote_name(name)} {'-' if amount < 0 else '+'} {abs(amount):.12g}")


def plus_percent(name: str, percent: float) -> Formula:
    return Formula(f"{quote_name(name)} * {1 + percent / 100:.12g}")
