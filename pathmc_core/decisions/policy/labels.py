"""Variables recorded as two labels, which a simulation holds as 0 and 1."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from pathmc_core.data.levels import folded, is_control, scale_ranks
from pathmc_core.decisions.policy.menu import COMPARISONS
from pathmc_core.errors import QueryError
from pathmc_core.model.build import Model
from pathmc_core.model.variables import Variable, level_text
from pathmc_core.spec.expression import Apply, Constant, Expression, Reference, as_expression, evaluate
from pathmc_core.spec.operators import OPERATORS
from pathmc_core.stats.arrays import Floats

MOST_COMBINATIONS = 256
_IDLE = frozenset(
    {"skip", "skipped", "missed", "omitted", "withheld", "idle", "wait", "waited", "ignored", "nothing", "without"}
)


def is_switch(variable: Variable) -> bool:
    """Whether it has two levels, stored as 0 and 1. Levels such as 1 and 2 would be mistaken for those."""
    return variable.numbers == (0, 1) and all(
        level_text(level) == level_text(number) or (isinstance(level, str) and not level.isdigit())
        for level, number in zip(variable.levels, variable.numbers, strict=True)
    )


def is_decidable(variable: Variable) -> bool:
    return variable.kind == "number" or is_switch(variable)


def has_two_labels(variable: Variable) -> bool:
    return variable.kind == "labels" and is_switch(variable)


def acting_label(variable: Variable, chosen: str | None = None) -> str:
    """Which of two labels is the action: the one chosen; or else as their words suggest; or else the rarer."""
    labels = [level_text(level) for level in variable.levels]
    if chosen is not None:
        return labels[int(variable.encode([chosen])[0])]
    if scale_ranks(labels):
        return labels[1]
    name = folded(variable.name)
    words = [folded(label) for label in labels]
    for signs in (
        [not (is_control(word) or _IDLE & set(word.split()) or word == f"un{other}") for word, other in _both(words)],
        [any(part[:4] == word[:4] for part in name.split()) for word in words],
    ):
        if sum(signs) == 1:
            return labels[signs.index(True)]
    return labels[int(variable.typical == 0)]


def _both(words: list[str]) -> Iterable[tuple[str, str]]:
    return zip(words, reversed(words), strict=True)


def label_of(variable: Variable | None, number: float) -> float | str:
    """The label that a stored 0 or 1 stands for, and any other number as it is."""
    is_label = variable is not None and has_two_labels(variable) and number in (0, 1)
    return level_text(variable.levels[int(number)]) if variable and is_label else number


def in_labels(variables: Mapping[str, Variable], rule: Expression, gives: str | None = None) -> Expression:
    """The same rule, with a label for each 0 and 1 that stands for one."""
    if isinstance(rule, Constant) and not isinstance(rule.value, str):
        return Constant(label_of(variables.get(gives or ""), rule.value))
    if not isinstance(rule, Apply):
        return rule
    if rule.operator in COMPARISONS:
        read, number = rule.operands
        variable = variables.get(read.name) if isinstance(read, Reference) else None
        if variable and has_two_labels(variable) and isinstance(number, Constant) and not isinstance(number.value, str):
            passes = evaluate(rule, lambda *_: np.array([0.0, 1.0]))
            if passes.sum() == 1:
                return Apply("==", (read, Constant(label_of(variable, int(passes.argmax())))))
    owners = [None, gives, gives] if rule.operator == "where" else [None] * len(rule.operands)
    operands = (in_labels(variables, operand, owner) for operand, owner in zip(rule.operands, owners, strict=True))
    return replace(rule, operands=tuple(operands))


def stored(variable: Variable, values: Iterable[Any]) -> Floats:
    """As `Variable.encode`, but 0 and 1 may stand for two labels."""
    by_number = dict(zip(variable.numbers, variable.levels, strict=True)) if has_two_labels(variable) else {}
    return variable.encode([by_number.get(value, value) for value in values])


def in_numbers(model: Model, rule: Expression, gives: str | None = None) -> Expression:
    """The rule with its labels as they are stored. `gives` is the variable that it decides."""
    variable = model.sample.variables.get(gives or "")
    if isinstance(rule, Constant) and isinstance(rule.value, str):
        if variable is None or not has_two_labels(variable):
            raise QueryError(
                f"A rule cannot use the text '{rule.value}' here. A label can only be given to a treatment with two "
                "labels, or compared with such a variable by == or !=."
            )
        return as_expression(variable.encode([rule.value])[0])
    if not isinstance(rule, Apply):
        return rule
    owners: list[str | None] = [None] * len(rule.operands)
    if rule.operator == "where":
        owners = [None, gives, gives]
    elif rule.operator in ("==", "!="):
        owners = [other.name if isinstance(other, Reference) else None for other in reversed(rule.operands)]
    operands = (in_numbers(model, operand, owner) for operand, owner in zip(rule.operands, owners, strict=True))
    return replace(rule, operands=tuple(operands))


def deciding(model: Model, treatment: str, rule: Expression) -> Expression:
    """The rule in numbers, once it is known to give nothing that lies between two labels."""
    numeric = in_numbers(model, rule, treatment)
    variable = model.sample.variables[treatment]
    if has_two_labels(variable) and not ((results := _results(model, numeric)) and results <= {0, 1}):
        off, on = map(level_text, variable.levels)
        raise QueryError(
            f"{treatment} counts as 0 for “{off}” and 1 for “{on}”. The rule must give one of those, and {rule} "
            "may not."
        )
    return numeric


def _results(model: Model, rule: Expression) -> set[float]:
    """All that a rule in numbers can give; empty if that is too much to list."""
    if isinstance(rule, Constant):
        return {float(rule.value)}
    if isinstance(rule, Reference):
        return set(model.sample.variables[rule.name].numbers) if rule.name in model.sample.variables else set()
    assert isinstance(rule, Apply)
    if rule.operator == "where":
        then, otherwise = (_results(model, operand) for operand in rule.operands[1:])
        return then | otherwise if then and otherwise else set()
    if not OPERATORS[rule.operator].arithmetic:
        return {0, 1}
    found = set()
    for count, values in enumerate(product(*(_results(model, operand) for operand in rule.operands))):
        if count == MOST_COMBINATIONS:
            return set()
        found.add(float(evaluate(replace(rule, operands=tuple(map(Constant, values))), lambda *_: None)))
    return found
