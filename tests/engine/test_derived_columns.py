"""Ready-made squares, products and logarithms are recognised by their values, and move with their sources."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pathmc_core as pathmc
from pathmc_core.engine.values import Over
from pathmc_core.questions.effects.mediation import Mediation, PathEffect
from pathmc_core.questions.prediction import Prediction
from pathmc_core.questions.summary import flat_draws
from pathmc_core.stats.derived import derived_columns, following
from tests.simulated import PANEL, chain, fitted, noise, panel_frame

X, W, E = noise(3000, 3)
AGE, YEAR, DOSE = 45 + 10 * X.clip(-3, 3), np.arange(3000) % 30 + 1990.0, np.arange(3000) % 3 * 1.0
FLAG = (W > 0) * 1.0


@pytest.mark.parametrize(
    ("sources", "make", "form"),
    [
        ([X], lambda x: x**2, "square"),
        ([AGE], lambda x: (x - 45.2) ** 2 / 100, "square"),
        ([YEAR], lambda x: x**2, "square"),
        ([DOSE], lambda x: x**2, "square"),
        ([AGE], lambda x: x**3, "cube"),
        ([AGE], np.log10, "log"),
        ([np.round(np.exp(X))], np.log1p, "log1p"),
        ([AGE], np.sqrt, "root"),
        ([AGE, W], lambda x, w: (x - 45) * (w - 0.1), "product"),
        ([AGE, FLAG], lambda x, w: x * w, "product"),
        ([(X > 2.3) * 1.0, FLAG], lambda x, w: x * w, "product"),
    ],
)
@pytest.mark.parametrize("written", ["{!r}", "{:.3f}", "{:.7g}"])
def test_a_form_is_found_up_to_rounding(sources, make, form, written):
    names = ["a", "b"][: len(sources)]
    columns = dict(zip(names, sources, strict=True)) | {"z": make(*sources)}
    columns = {name: np.array([float(written.format(v)) for v in each.tolist()]) for name, each in columns.items()}
    columns["e"] = np.where(E > 2, np.nan, E)
    found = derived_columns(columns)
    assert {name: (each.form, each.sources) for name, each in found.items()} == {"z": (form, tuple(names))}
    moved = [sources[0] + 1, *sources[1:]]
    assert_allclose(found["z"](*moved), make(*moved), atol=2e-3 * make(*sources).std())


def test_rounding_may_be_to_significant_digits():
    distance = np.round(np.exp(9 + X))
    logged = np.array([float(f"{value:.5g}") for value in np.log(distance)])
    assert derived_columns({"distance": distance, "logged": logged})["logged"].form == "log"


def test_columns_that_only_go_together_are_left_alone():
    site = np.arange(3000) % 3
    near = {"x": X, "w": W, "noisy": X**2 + 0.01 * E, "copy": 2 * W + 1, "total": X + W, "rounded": X.round()}
    sites = {"size": np.array([1.0, 2.0, 5.0])[site], "rent": np.array([7.0, 3.0, 4.0])[site]}
    dummies = {f"d{i}": (1990 + i == YEAR) * 1.0 for i in range(30)} | {"high": FLAG, "higher": (W > 1) * 1.0}
    assert derived_columns(near | sites | dummies) == {}
    assert derived_columns({"later_size": FLAG * (10 + 0.3 * X), "year": 1978 + 3 * FLAG}) == {}


def test_a_chain_is_in_order_and_a_name_settles_the_direction():
    found = derived_columns({"age_sq_w": AGE**2 * W, "age_sq": AGE**2, "age": AGE, "w": W})
    assert following(found, ["age"]) == ["age_sq", "age_sq_w"]
    assert following(found, ["w"]) == ["age_sq_w"]


@pytest.fixture(scope="module")
def twins():
    """One model of ready-made columns, and the same written out, both with the first's draws."""
    data = chain(300).assign(w=noise(300, 1, seed=5)[0])
    data = data.assign(x_sq=data.x**2, xw=data.x * data.w, mw=data.m * data.w)
    data["y"] += 0.5 * data.mw - data.x_sq
    made = fitted("m ~ x + w + xw; y ~ x + m + w + x_sq + mw", data, draws=100)
    written = fitted("m ~ x + w + x:w; y ~ x + m + w + square(x) + m:w", data, draws=100)
    written.subject.fit.params.update(made.subject.fit.params)
    return made, written


@pytest.mark.parametrize(
    "ask",
    [
        lambda m: m.ate("y", "x", values=(0, 2)).draws(),
        lambda m: m.slopes("y", "x", conditional={"w": [-1, 1]}).draws(),
        lambda m: m.slopes("y", "w", average_by=None).draws(),
        lambda m: m.do(set={"x": 1.5}).draws("y"),
        lambda m: m.do(set={"x": 1.5}, kind="predictive").draws("y"),
        lambda m: m.predictions("y", newdata=m.datagrid(x=[-1, 2], w=[0, 1])).draws(),
        lambda m: m.predictions("y", newdata=pathmc.datagrid(m.built.frame, x=[-1, 2])).draws(),
        lambda m: m.predictions("y", newdata=pd.DataFrame({"x": [2.0], "m": [1.0], "w": [3.0]})).draws(),
        lambda m: m.ask(Prediction(outcome="y", over=Over(grid={"x": (-1, 2)}))).draws,
        lambda m: m.ask(Prediction(outcome="y", over=Over(grid={"m": (-1, 2)}, others="typical"))).draws,
        lambda m: m.ask(Mediation(outcome="y", variable="x", values=(0, 2), mediators=("m",))).draws,
        lambda m: m.ask(PathEffect(outcome="y", variable="x", values=(0, 2), via=("m",))).draws,
        lambda m: m.ask(PathEffect(outcome="y", variable="x", values=(0, 2))).draws,
    ],
)
def test_every_question_gives_what_the_written_out_model_gives(twins, ask):
    assert_allclose(*map(ask, twins), atol=1e-7)


def test_the_analyst_is_told(twins):
    told = [notice.text for notice in twins[0].ate("y", "x").notices]
    assert "In every row, x_sq is a square of x, so it is worked out again as x changes." in told
    assert "In every row, mw is a product of m and w, so it is worked out again as m changes." in told
    assert any("on its own" in each.text and each.level == "warning" for each in twins[0].slopes("y", "x_sq").notices)


def test_an_adjusted_regression_does_not_hold_a_mediators_product_equal(twins):
    with pytest.raises(pathmc.PathError, match="mw is worked out from something that x changes"):
        twins[0].ask(Prediction(outcome="y", set={"x": 1.0}, adjusted_for="x"))


def test_a_logarithm_refuses_values_that_have_none():
    model = fitted("y ~ age + ln", pd.DataFrame({"age": AGE, "ln": np.log(AGE), "y": E}), draws=100)
    with pytest.raises(pathmc.PathError, match="ln is worked out from age"):
        model.ate("y", "age", values=(0, 1))


def test_its_lag_moves_too():
    data = panel_frame(5, 10).assign(x_sq=lambda d: d.x**2, y=lambda d: d.e)
    model = fitted("y ~ x + b*lag(x_sq)", data, panel=PANEL, pooling="none", draws=100)
    low, high = (flat_draws(model.ask(Prediction(outcome="y", set={"x": x}, over=Over(total=True)))) for x in (0, 2))
    slope, later = model.parameter("y ~ x").draws(), model.parameter("b").draws()
    assert_allclose((high - low)[:, 0], 45 * 2 * slope + 40 * 4 * later)


def test_a_simulation_over_time_moves_them_too():
    data = panel_frame(8, 6).assign(m=lambda d: d.x + d.e, y=lambda d: d.x**2 + noise(48, 1, seed=3)[0])
    data = data.assign(x_sq=data.x**2, xm=data.x * data.m)
    options = {"panel": PANEL, "pooling": {"intercept": False, "within": False}, "draws": 100}
    made = fitted("m ~ x; y ~ x + m + x_sq + xm + lag(x_sq)", data, **options)
    written = fitted("m ~ x; y ~ x + m + square(x) + x:m + square(lag(x))", data, **options)
    written.subject.fit.params.update(made.subject.fit.params)
    # The two draw different noise.
    assert_allclose(*(m.do(set={"x": 2.0}, simulate_over="time").mean("y") for m in (made, written)), rtol=1e-3)
