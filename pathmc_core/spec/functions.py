"""The functions that a term may use, and their options. The parser and the editor both read this table."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

MAX_LAG = 1000


@dataclass(frozen=True)
class Option:
    """`wanted` describes a valid value. Numbers lie from `low` to `high`, the ends left out if `strict`."""

    kind: Literal["whole", "number", "parameter", "choice", "level", "variable", "flag"]
    wanted: str
    low: float = 0
    high: float = math.inf
    strict: bool = False
    # Spellings, in lower-case letters and digits, and what each stands for.
    choices: Mapping[str, str] = field(default_factory=dict)
    required: bool = False

    def allows(self, number: float) -> bool:
        inside = self.low < number < self.high if self.strict else self.low <= number <= self.high
        return inside and (self.kind != "whole" or number.is_integer())

    def choice(self, spelling: str) -> str | None:
        return self.choices.get(re.sub(r"[\W_]", "", spelling.lower().replace("é", "e")))


@dataclass(frozen=True)
class Function:
    """A transform gives one number a row, so it nests. A basis gives several columns. The rest stand alone."""

    role: Literal["transform", "basis", "alone"]
    example: str
    help: str
    options: Mapping[str, Option] = field(default_factory=dict)
    labelled: bool = True
    several: bool = False


def _whole(low: int, high: int) -> Option:
    return Option("whole", f"a whole number from {low} to {high}", low, high)


_KERNELS = {"matern52": "Matern52", "matern32": "Matern32"} | dict.fromkeys(
    ["expquad", "rbf", "se", "squaredexponential", "gaussian"], "ExpQuad"
)
_CODINGS = dict.fromkeys(["treatment", "dummy", "reference"], "treatment") | dict.fromkeys(
    ["zerosum", "sum"], "zero_sum"
)

TERM_FUNCTIONS = {
    "C": Function(
        "basis",
        'C(region, ref="North")',
        "Treat a column as categories, even if they are coded as numbers.",
        {
            "ref": Option("level", 'one of the categories, as in ref="North"'),
            "coding": Option("choice", '"treatment" or "zero_sum"', choices=_CODINGS),
        },
    ),
    "log": Function("transform", "log(x)", "The natural logarithm: each doubling has the same effect."),
    "square": Function("transform", "square(x)", "The square: beside x itself, it lets the line bend once."),
    "hsgp": Function(
        "basis",
        "hsgp(x)",
        "A smooth curve whose shape is learned from the data.",
        {
            "m": _whole(2, 500),
            "c": Option("number", "a number above 1 and below 100", 1, 100, strict=True),
            "cov": Option("choice", '"Matern52", "Matern32" or "ExpQuad"', choices=_KERNELS),
            "by": Option("variable", "the name of a column of categories"),
        },
        labelled=False,
    ),
    "fourier": Function(
        "basis",
        "fourier(week, n=2, period=52)",
        "A pattern that repeats every period, made of n waves.",
        {"n": _whole(1, 100), "period": Option("number", "a number above 0", strict=True, required=True)},
        labelled=False,
    ),
    "lag": Function(
        "transform", "lag(x, 2)", "The same unit's value one period earlier, or k periods.", {"k": _whole(1, MAX_LAG)}
    ),
    "adstock": Function(
        "transform",
        "adstock(x, decay=0.5)",
        "Carry-over: this period's value plus fading shares of earlier ones.",
        {
            "decay": Option("parameter", "a number from 0 to 1, or a label for the estimated rate", 0, 1),
            "l_max": _whole(1, MAX_LAG),
        },
    ),
    "logistic_saturation": Function(
        "transform",
        "logistic_saturation(x, lam=rate)",
        "Diminishing returns: the effect levels off as x grows.",
        {"lam": Option("parameter", "a number above 0, or a label for the estimated rate", strict=True)},
    ),
    "exposure": Function(
        "alone", "exposure(days)", "The time or size over which a count was taken: models its rate.", labelled=False
    ),
    "trials": Function("alone", "trials(n)", "The number of tries behind a count of successes.", labelled=False),
    "moderation": Function(
        "alone",
        "moderation(treatment, age, income)",
        "Let the first variable's effect vary with the others, as far as the data support it.",
        {"smooth": Option("flag", "true or false")},
        labelled=False,
        several=True,
    ),
}
