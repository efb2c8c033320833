"""Every note that the source can make has words, so that a typo cannot hide on a rare path."""

import ast
import inspect
import re
from functools import cache
from pathlib import Path

import msgspec
import pytest

from pathmc_core.fit.diagnostics import BlockReport
from pathmc_core.model.notice import Note, Notice
from pathmc_core.present.checks.convergence import sampler_words
from pathmc_core.present.notes import next_steps, say, wordings
from pathmc_core.present.worded import worded_notices, worded_verdict
from pathmc_core.trust.verdict import Concern, Flag, PendingFlag, Verdict, earned

ROOT = Path(__file__).parents[2]
NOTES = ROOT / "pathmc_core" / "present" / "notes"


def nodes_in(*folders):
    for path in (path for folder in folders for path in (ROOT / folder).rglob("*.py")):
        yield from ((path, node) for node in ast.walk(ast.parse(path.read_text("utf-8"))))


@cache
def sources():
    return list(nodes_in("pathmc_core", "components", "pages"))


def notes_made():
    """Each call of Note, as its place, its kind and its facts' names."""
    for path, node in sources():
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "Note":
            place = f"{path.relative_to(ROOT)}:{node.lineno}"
            (kind,) = node.args
            assert isinstance(kind, ast.Constant), f"{place}: write the kind out"
            yield place, kind.value, {keyword.arg for keyword in node.keywords}


def test_every_note_has_a_wording_that_takes_its_facts():
    for place, kind, facts in notes_made():
        assert kind in wordings(), place
        assert facts == set(inspect.signature(wordings()[kind]).parameters), place


def test_no_wording_is_unused_or_hidden_by_another():
    functions = (node for _, node in nodes_in(NOTES) if isinstance(node, ast.FunctionDef))
    defined = [each.name for each in functions if "wording" in map(ast.unparse, each.decorator_list)]
    assert sorted(defined) == sorted({kind for _, kind, _ in notes_made()})


def test_kinds_that_the_source_looks_for_exist():
    for path, node in sources():
        if isinstance(node, ast.Compare) and ast.unparse(node.left).endswith("note.kind"):
            kinds = {each.value for each in ast.walk(node) if isinstance(each, ast.Constant)}
            assert kinds <= wordings().keys(), path


def test_no_wording_names_a_page():
    texts = (node.value for _, node in nodes_in(NOTES) if isinstance(node, ast.Constant))
    assert [text for text in texts if re.search(r"\bpage\b", str(text))] == []


def test_notes_with_the_same_facts_are_one():
    assert len({Note("held_still", treatment="x", others=["z"]), Note("held_still", others=("z",), treatment="x")}) == 1


def test_next_steps_are_found_inside_a_badges_reason():
    staggered = Concern(Note("staggered_starts", treatment="law", unit="state", time="year"), decisive=True)
    misfit = Concern(Note("misfit", outcome="y", finding=Note("tails", outcome="y")))
    assert next_steps(earned(Note("identified_effect"), [misfit, staggered]).note) == ["design", "predictive_check"]
    assert next_steps(earned(Note("identified_effect"), []).note) == []


def test_wording_a_verdict_leaves_its_badge_pending():
    note = Note("identified_effect")
    pending = PendingFlag(lambda: Flag(True, note))
    worded = worded_verdict(Verdict(Flag(True, note), Flag(True, note), pending, "structural", note))
    assert not worded.causal.is_settled
    assert worded.causal.reason == say(note)
    assert pending.is_settled


def test_notices_that_read_the_same_are_given_once():
    notices = [Notice(Note("set_outside", name="x", low=0.0, high=high), "warning") for high in (1.0, 1.000001)]
    assert [(each.kind, each.level) for each in worded_notices(notices)] == [("set_outside", "warning")]


@pytest.mark.parametrize(
    "saved",
    [
        "its posterior has long tails (Pareto k 0.90)",
        {"kind": "long_tailed_weights", "pairs": [["pareto_k", 0.9]]},
    ],
)
def test_a_saved_fit_says_why_nuts_ran(saved):
    mixing = {"ess_bulk": 900.0, "ess_tail": 900.0, "rhat": 1.0}
    record = {"name": "y", "sampler": "nuts", "mixing": mixing, "handed_over": saved}
    report = msgspec.json.decode(msgspec.json.encode(record), type=BlockReport)
    assert sampler_words(report).endswith("would not do: its posterior has long tails (Pareto k 0.90).")
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(report), type=BlockReport) == report
