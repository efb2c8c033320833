"""A finding stands alone, agrees with the sentences beside it, and is in the reader's terms."""

import ast
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtri

import pathmc_core as pathmc
from components.offered_values import condition
from pathmc_core.engine.values import Over, as_it_is
from pathmc_core.present import phrases
from pathmc_core.present.checks.overlay import curves_presentation, effects_presentation
from pathmc_core.present.escape import escape_markdown, escape_plotly, isolated
from pathmc_core.present.presentation import present
from pathmc_core.present.scales import Scale
from pathmc_core.questions.contrast import Contrast
from pathmc_core.questions.effects.mediation import Mediation, PathEffect
from pathmc_core.questions.effects.qiate import Qiate
from pathmc_core.questions.prediction import Prediction
from pathmc_core.questions.predictive import PredictiveCheck
from pathmc_core.questions.slope import Slope
from tests.simulated import chain, fitted, flips, noise

X_ON_Y = {"outcome": "y", "variable": "x"}
UNIT_STEP = X_ON_Y | {"values": (0.0, 1.0)}


@pytest.fixture(scope="module")
def mediated():
    return fitted("m ~ x + z\ny ~ x + m + z", chain(), draws=250)


@pytest.mark.parametrize(
    "question",
    [
        Contrast(**UNIT_STEP, set={"m": 0.0}),
        Contrast(**UNIT_STEP, set={"m": as_it_is("m")}),
        Contrast(**UNIT_STEP, over=Over(grid={"m": (-1.0, 1.0)})),
        Slope(**X_ON_Y, over=Over(grid={"m": (-1.0, 1.0)})),
    ],
)
def test_a_controlled_direct_effect_says_so_in_its_first_sentence(mediated, question):
    assert "the direct part only, without what passes through m" in present(mediated.ask(question)).sentences[0]


def test_a_total_effect_is_not_called_direct(mediated):
    assert "direct" not in present(mediated.ask(Contrast(**UNIT_STEP, set={"z": 0.0}))).sentences[0]


@pytest.mark.parametrize("rises", [0.03, 0.04, 0.3, 0.5, 0.8, 0.897, 0.9, 0.96, 0.969, 0.975, 0.999])
def test_the_finding_and_the_chance_agree(mediated, rises):
    draws, scale = ndtri((np.arange(4000) + 0.5) / 4000) + ndtri(rises), Scale(null=0.0)
    finding = phrases.effect("it", draws, scale, mediated.ask(Contrast(**UNIT_STEP)))
    (odds,) = phrases.chances(draws, scale, None)
    is_likely = int(re.search(r"(\d+)%", odds)[1]) >= 90
    assert ("no clear" in finding) == ("quite possible too" in odds) == (not is_likely)
    assert not is_likely or ("rise" in finding) == (rises > 0.5)


def moderated():
    x, a, b = noise(600, 3)
    w = flips(0 * x)
    return pd.DataFrame({"x": x, "w": w, "m": x * (1 + w) + a}).assign(y=lambda d: d.m + x * (4 + 20 * w) + b)


def test_each_part_of_an_effect_is_told_by_subgroup():
    model = fitted("m ~ x\ny ~ m + x + w + x:w", moderated(), draws=250)
    told = present(model.ask(Mediation(**UNIT_STEP, mediators=("m",), over=Over(by="w")))).sentences
    assert told[1].startswith("This indirect effect does not vary")
    direct = re.match(r"The direct effect.* is ([\d.]+) \(.*\) where w is 0, and ([\d.]+) \(.*\) where w is 1", told[2])
    assert [float(direct[1]), float(direct[2])] == pytest.approx([4, 24], abs=0.4)


def test_the_index_of_moderated_mediation_is_an_effect():
    spec = "m ~ a*x + w + c*x:w\ny ~ b*m + x + w + x:w\nindex := c*b\nat_one := (a + c)*b\nplain := a*b"
    model = fitted(spec, moderated(), draws=250)
    assert list(model.coefficients().loc[["index", "at_one", "plain"], "note"]) == ["", "", "not an effect"]
    off, on = model.mediation("y", "x", "m", at={"w": [0, 1]}).indirect.mean()
    assert model.parameter("index").mean() == pytest.approx(on - off)
    both = fitted("m ~ x + w + c*x:w\ny ~ b*m + x + w + m:w\nindex := c*b", moderated(), draws=100)
    assert both.coefficients().loc["index", "note"] == "not an effect"


def test_dates_are_never_shown_as_years():
    x, a, b = noise(400, 3)
    trend, days = np.linspace(-1, 1, 400), pd.date_range("2022-01-01", periods=400)
    data = pd.DataFrame({"day": days, "x": x, "m": x + trend + a}).assign(y=lambda d: d.m + 3 * x * trend + b)
    model, plain = (fitted(f"m ~ x + day\ny ~ {more}", data, draws=100) for more in ("m + x + day + x:day", "x"))
    early, late = map(float, model.built.sample.variables["day"].encode(["2022-03-04", "2022-12-14"]))
    in_time, along = {"outcome": "y", "variable": "day", "values": (early, late)}, Over(grid={"day": (early, late)})
    since = Over(among=condition("day", ">=", late))
    questions = [
        Mediation(**in_time, mediators=("m",)),
        Mediation(**UNIT_STEP, mediators=("m",), over=along),
        PathEffect(**in_time, via=("m",)),
        Contrast(**UNIT_STEP, over=since),
        Prediction(outcome="y", over=since),
        Qiate(**UNIT_STEP),
    ]
    curves = {"full": model.ask(curve := Prediction(outcome="y", over=along, intervene=True))}
    shown = [
        *(present(model.ask(question)) for question in questions),
        curves_presentation(curves | {"plain": plain.ask(curve)}, "day"),
        effects_presentation({"full": model.ask(Contrast(**in_time))}, Contrast(**in_time)),
    ]
    for each in shown:
        text = " ".join([each.title, *each.sentences, *each.remarks, each.table.to_csv()])
        assert re.search(r"202\d-\d\d-\d\d", text)
        assert not re.search(r"(?<![\d.])2,?02\d(?![-\d])", text)
    check = present(fitted("m ~ day", data, draws=100).ask(PredictiveCheck(outcome="m")))
    assert all(days[0] < pd.Timestamp(at) < days[-1] for trace in check.figures[-1].data for at in trace.x)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("מחיר → מכירות", "[מחיר] → [מכירות]"),
        ("سعر البيع ← دخل_2 ↔ x", "[سعر البيع] ← [دخل_2] ↔ x"),
        ("משקל (קילו) 20 to 30, גיל, מין", "[משקל (קילו)] 20 to 30, [גיל], [מין]"),
        ("שלום, עולם", "שלום, עולם"),
    ],
)
def test_right_to_left_names_are_isolated(text, expected):
    expected = expected.translate({ord("["): "\u2068", ord("]"): "\u2069"})
    assert isolated(text) == isolated(isolated(text)) == escape_plotly(text) == escape_markdown(text) == expected


def test_no_message_below_the_api_quotes_python():
    python = re.compile(r"\b(dydx|dyex|eydx|eyex|in Python|newdata)\b|(datagrid|find_effect)\(|\b(units|decided)=")
    root, found = Path(pathmc.__file__).parent, []
    for path in (path for path in root.rglob("*.py") if path.relative_to(root).parts[0] not in ("api", "project")):
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        texts = (node.value for node in nodes if isinstance(node, ast.Constant) and node not in docstrings)
        found += [text for text in texts if isinstance(text, str) and " " in text and python.search(text)]
    assert not found
