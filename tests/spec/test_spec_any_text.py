"""Whatever is typed gives a result or a PathError, and edits change only what they are asked to."""

import random
import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pathmc_core.errors import SpecError
from pathmc_core.graph.dag import build_dag
from pathmc_core.graph.draw import dag_dot
from pathmc_core.spec import edit
from pathmc_core.spec.check import check_spec
from pathmc_core.spec.expression import expression_words
from pathmc_core.spec.expression_parser import parse_expression
from pathmc_core.spec.imports import import_model
from pathmc_core.spec.parser import parse_spec

SAMPLES = [
    "m ~ a*x + C(g, ref='a') # note\ny ~ 0 + b*m - 0.5*x:z\n + hsgp(w, m=20, by=g); m ~~ y\nd := a*b",
    "y ~ logistic_saturation(adstock(lag(x, 2), decay=r), lam=2) + moderation(t, z, smooth=true)\ngate(y) ~ `a b`",
    "if previous(x, 2) > 0.5 and not g == 'a' then max(1, -x^2) else IF(x < 1, 2, 3)",
    'dag { x [exposure, pos="1,2"] u [latent] x -> m -> y u -> { x y } z <-> y }',
    "model <- 'y + m ~ start(1)*x + label(\"b\")*z\n y ~~ r*m ! note\n f =~ x'",
]
PIECES = [piece for sample in SAMPLES for piece in re.findall(r"\w+|~~|:=|.|\n", sample)] + ["1e999", "²", "\0", "“"]


def read_model(text):
    spec = parse_spec(text)
    check_spec(spec, None)
    return dag_dot(build_dag(spec))


READERS = [read_model, import_model, lambda text: expression_words(parse_expression(text))]


def is_read(reader, text):
    try:
        return reader(text) is not None
    except SpecError as error:
        problems = error.problems
    assert problems
    assert all(one.message and 0 <= one.span.start <= one.span.end <= len(text) for one in problems), text
    return False


@pytest.mark.parametrize("reader", READERS)
def test_damaged_text(reader):
    rng, outcomes = random.Random(1), Counter()
    for _ in range(2000):
        pieces = re.findall(r"\w+|~~|:=|.|\n", rng.choice(SAMPLES))
        for _ in range(rng.randint(1, 3)):
            at = rng.randint(0, len(pieces))
            pieces[at : at + rng.choice([0, 1, 1, 3, 99])] = rng.choices(PIECES, k=rng.randint(0, 2))
        outcomes[is_read(reader, "".join(pieces))] += 1
    assert min(outcomes[True], outcomes[False]) > 10


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.sampled_from(["", "y ~ ", "y ~ a*x; d := ", "dag {"]), st.text())
def test_arbitrary_text(opening, text):
    for reader in READERS:
        is_read(reader, opening + text)


def test_removing_an_arrow_keeps_the_other_terms_and_every_comment():
    rng = random.Random(2)
    joints = [" + ", "+", "\n  + ", " +\n  ", " # one\n + ", " + # two\n", "; y ~ ", " # three\ny ~ ", " - 2*"]
    for _ in range(500):
        terms = rng.sample(["x", "z", "w", "x:z", "log(x)", "lag(x)", "square(w)"], rng.randint(1, 6))
        text = "q ~ y\ny ~ " + "".join(term + rng.choice(joints) for term in terms[:-1]) + terms[-1] + "\nr ~ x"
        changed = edit.remove_arrow(text, "x", "y")
        before, after = (
            [(one.outcome, term) for one in parse_spec(version).equations for term in one.terms]
            for version in (text, changed)
        )
        gone = {parse_spec(f"y ~ {term}").equations[0].terms[0].factors for term in ("x", "x:z", "log(x)")}
        assert after == [(name, term) for name, term in before if name != "y" or term.factors not in gone], text
        assert re.findall("#.*", changed) == re.findall("#.*", text)
