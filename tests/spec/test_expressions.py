import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pathmc_core.errors import PathError
from pathmc_core.spec.expression import (
    MAX_DEPTH,
    Apply,
    Constant,
    Reference,
    current,
    evaluate,
    expression_text,
    expression_words,
    previous,
    references,
    where,
)
from pathmc_core.spec.expression_parser import parse_expression
from pathmc_core.spec.operators import OPERATORS

X = np.array([1.0, 2.0, 4.0])
VALUES = {("x", 0): X, ("x", 1): X - 1, ("a b", 0): np.array([3, 2, 1]), ("g", 0): np.array(["N", "S", "N"], object)}
NUMERIC = [
    ("1 + 2 * x ^ 2", 1 + 2 * X**2),
    ("-2 ** 2 + 2 ** -1 + 2 ^ 3 ^ 2 - x - 1", 507.5 - X),
    ("x / 2 / 2", X / 4),
    ("`a b` ** -1", [1 / 3, 1 / 2, 1]),
    ("(x > 1) + (x > 2) - -(x >= 4)", [0, 1, 3]),
    ("x = 1 or x <> 2 AND NOT x <= 4", [1, 0, 0]),
    ("if x < 2 then 10 else if (x) < 3 then 20 else 30", [10, 20, 30]),
    ("IF(x > 1, previous(x), current('x'))", [1, 1, 3]),
    ("mean(x, 2, `a b`) + sum(x, x) + min(x, 2) - max(x, 2)", [3, 6, 7 / 3 + 6]),
    ("log(exp(x)) * sqrt(abs(-4))", 2 * X),
    ("x / 0", [np.inf] * 3),
]


def value_of(text):
    return evaluate(parse_expression(text), lambda *key: VALUES[key])


def shape(node):
    return (node.operator, *map(shape, node.operands)) if isinstance(node, Apply) else tuple(vars(node).values())


@pytest.mark.parametrize(("text", "wanted"), [*NUMERIC, ("where(g == “N”, x, 0)", [1, 0, 4])])
def test_values(text, wanted):
    np.testing.assert_allclose(value_of(text), wanted)


def test_values_under_pytensor():
    import pytensor
    import pytensor.tensor as pt

    graphs = [evaluate(parse_expression(text), lambda *key: pt.constant(VALUES[key]), pt) for text, _ in NUMERIC]
    values = pytensor.function([], graphs, mode=pytensor.compile.Mode("py", None))
    with np.errstate(divide="ignore"):
        np.testing.assert_allclose(np.array(values(), float), [wanted for _, wanted in NUMERIC])


def test_python_operators_build_what_the_parser_does():
    x = current("x")
    built = where(
        (np.float64(0.5) < x) & ~(x == np.int64(2)) | (previous("x") != "a"), np.float32(2) * x, 1 - abs(-x) ** 2
    )
    assert str(built) == str(
        parse_expression("where(x > 0.5 and not x == 2 or previous(x) != 'a', 2*x, 1 - abs(-x)^2)")
    )
    assert str(built) != str(x)
    assert [(one.name, one.lag) for one in references(built)] == [("x", 0), ("x", 1)]


def test_words():
    assert expression_words(where(previous("stress") > 0.5, 1, 0)) == "if previous stress is above 0.5, 1, otherwise 0"
    assert expression_words(parse_expression("(a + b) * 2")) == "(a plus b) times 2"


@pytest.mark.parametrize(
    ("act", "words"),
    [
        (lambda: bool(current("x") > 1), "where"),
        (lambda: current("x") + np.nan, "finite"),
        (lambda: np.ones(2) * current("x"), "finite number"),
        (lambda: value_of("g + 1"), "not a number"),
        (lambda: value_of("x > 'N'"), "not a number"),
        (lambda: parse_expression("0 < x < 1"), "chained"),
        (lambda: parse_expression("sqr(x)"), "Did you mean 'sqrt'"),
        (lambda: parse_expression("log(x, 2)"), "one value"),
        (lambda: parse_expression("ad spend"), "backticks"),
        (lambda: parse_expression("(1).__class__"), "Expected"),
        (lambda: parse_expression("1e999"), "too large"),
        (lambda: parse_expression("(" * 4000), "nested"),
        (lambda: parse_expression("if " * 3000), "nested"),
        (lambda: parse_expression("1+" * 4000 + "1"), "nested"),
        (lambda: parse_expression("x" * 20_000), "longer"),
    ],
)
def test_mistakes(act, words):
    with pytest.raises(PathError, match=words):
        act()


def test_the_deepest_expression_parses_back():
    deep = current("x")
    for _ in range(MAX_DEPTH - 1):
        deep = 1 - deep
    assert str(parse_expression(expression_text(deep))) == str(deep)


def larger(smaller):
    def apply(name):
        arity = OPERATORS[name].arity
        return st.lists(smaller, min_size=arity or 1, max_size=arity or 3).map(lambda some: Apply(name, tuple(some)))

    return st.sampled_from(list(OPERATORS)).flatmap(apply)


WORDS = st.text("ab1 `'\"#.(é", min_size=1, max_size=4) | st.sampled_from(["if", "AND", "log", "previous", "e5"])
LEAVES = st.builds(Constant, st.floats(allow_nan=False, allow_infinity=False) | WORDS) | st.builds(
    Reference, WORDS, st.integers(0, 2)
)


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.recursive(LEAVES, larger, max_leaves=10))
def test_text_parses_back_to_the_same_tree(expression):
    assert shape(parse_expression(expression_text(expression))) == shape(expression)
