import numpy as np
import pytest

from pathmc_core.present.presentation import present
from pathmc_core.questions.effects.coefficients import PathCoefficients
from tests.simulated import chain, fitted

DATA = chain().assign(x=lambda rows: 100 * rows.x, group=lambda rows: np.where(rows.z > 0, "a", "b"))


def test_standardised_values_are_those_of_standardised_data():
    model = fitted("m ~ a*x + z\ny ~ b*m + c*x + z\nind := a*b\ntotal := ind + c\nodd := a + b", DATA)
    table, scores = (
        model.coefficients(standardised=True),
        DATA[["x", "z", "m", "y"]].apply(lambda c: (c - c.mean()) / c.std()),
    )
    a, (b, c, _) = (
        np.linalg.lstsq(scores[["x", "z"]], scores.m)[0][0],
        np.linalg.lstsq(scores[["m", "x", "z"]], scores.y)[0],
    )
    found = table.loc[["m ~ x", "y ~ m", "y ~ x", "ind", "total"], "mean"]
    np.testing.assert_allclose(found, [a, b, c, a * b, a * b + c], atol=0.005)
    assert "odd" not in table.index
    assert "odd" in model.coefficients().index
    shown = present(model.ask(PathCoefficients(standardised=True)))
    assert any("odd mixes different units" in notice.text for notice in shown.notices)


def test_categories_and_log_odds_are_not_rescaled():
    model = fitted("y ~ group\nevent ~ x", DATA, families={"event": "bernoulli"})
    ratios = (model.coefficients(standardised=True)["mean"] / model.coefficients()["mean"]).dropna()
    assert ratios.to_dict() == pytest.approx({"y ~ group[b]": 1 / DATA.y.std(ddof=0), "event ~ x": DATA.x.std(ddof=0)})


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("y ~ b*m + c*x + z + square(z)", None),
        ("event ~ b*m + c*x", "logit link"),
        ("y ~ b*m + c*x + x:m", "interaction x:m"),
        ("y ~ b*m + square(m) + c*x", "transform square(m)"),
    ],
)
def test_a_product_that_is_no_effect_is_marked(line, fault):
    families = {"event": "bernoulli"} if line.startswith("event") else {}
    model = fitted(f"m ~ a*x\n{line}\nind := a*b\ntotal := ind + c\ngap := b - c", DATA, families=families)
    notes = model.coefficients()["note"]
    assert list(notes[notes != ""].index) == (["ind", "total"] if fault else [])
    assert not fault or fault in model.ask(PathCoefficients()).notices[0].text


def test_what_the_data_cannot_separate_is_marked():
    model = fitted("m ~ a*x\ny ~ b*m + c*x\nm ~~ y\ntotal := a*b + c", DATA, draws=100)
    notes = model.coefficients()["note"]
    assert "not determined" in notes["y ~ m"]
    assert notes["m ~ x"] == notes["total"] == ""
