"""Each draw of an answer against the same quantity worked out by hand from that draw's parameters."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import norm

import pathmc_core as pathmc
from pathmc_core import current
from pathmc_core.engine.values import Formula, Over
from pathmc_core.questions.contrast import Contrast
from pathmc_core.questions.prediction import Prediction
from pathmc_core.questions.registry import question_from_json, question_to_json
from tests.simulated import chain, fitted, flips, noise

DATA = chain().assign(group=np.tile(["a", "b"], 200), price=lambda d: np.exp(d.x), outside=np.arange(400) % 3)
X, Z, M = DATA[["x", "z", "m"]].to_numpy().T


@pytest.fixture(scope="module")
def logit():
    return fitted("event ~ x + z", DATA, draws=100, families={"event": "bernoulli"})


@pytest.fixture(scope="module")
def linear():
    return fitted("x ~ z; m ~ a*x + z; y ~ b*m + c*x + z; total := c + a*b", DATA, draws=100)


def coefficients(model, outcome):
    return model.subject.fit.params[f"beta_{outcome}"].T[:, :, None]


def chance(model, x, z=Z):
    intercept, slope, other = coefficients(model, "event")
    return expit(intercept + slope * x + other * z)


@pytest.mark.parametrize(
    ("comparison", "by_hand"),
    [
        ("diff", lambda low, high: (high - low).mean(1)),
        ("ratio", lambda low, high: (high / low).mean(1)),
        ("lift", lambda low, high: (high / low - 1).mean(1)),
        ("ratio_of_means", lambda low, high: high.mean(1) / low.mean(1)),
        ("lift_of_means", lambda low, high: high.mean(1) / low.mean(1) - 1),
    ],
)
def test_comparisons(logit, comparison, by_hand):
    found = logit.comparisons("event", "x", contrast=(-1, 2), comparison=comparison)
    np.testing.assert_allclose(found.draws(), by_hand(chance(logit, -1), chance(logit, 2)))


@pytest.mark.parametrize(
    ("kind", "over_y", "times_x"), [("dydx", 0, 0), ("eyex", 1, 1), ("eydx", 1, 0), ("dyex", 0, 1)]
)
def test_slopes(logit, kind, over_y, times_x):
    p = chance(logit, X)
    wanted = coefficients(logit, "event")[1] * p * (1 - p) * X**times_x / p**over_y
    np.testing.assert_allclose(logit.slopes("event", "x", slope=kind).draws(), wanted.mean(1), atol=1e-7)
    np.testing.assert_allclose(logit.slopes("event", "x", slope=kind, average_by=None).draws(), wanted, atol=1e-7)


def test_a_slope_through_a_logarithm_holds_at_its_smallest_values():
    model = fitted("y ~ b*log(price)", DATA.assign(price=np.exp(4 * X)), draws=100)
    np.testing.assert_allclose(
        model.slopes("y", "price", slope="dyex").draws(), model.parameter("b").draws(), rtol=1e-5
    )


def test_subgroups_grids_conditions_and_totals(logit):
    effect = chance(logit, 1) - chance(logit, 0)
    by = logit.ate("event", "x", average_by="outside")
    np.testing.assert_allclose(by.draws(), np.column_stack([effect[:, i::3].mean(1) for i in range(3)]))
    assert by.dataset["event"].dims == ("chain", "draw", "outside")
    among = logit.ate("event", "x", among=(current("group") == "b") & (current("z") > 0), total=True)
    np.testing.assert_allclose(among.draws(), effect[:, (DATA.group == "b") & (Z > 0)].sum(1))
    along = logit.ate("event", "x", conditional={"z": [-1, 1]}).draws()
    np.testing.assert_allclose(along, chance(logit, 1, np.array([-1, 1])) - chance(logit, 0, np.array([-1, 1])))
    assert len(logit.ate("event", "x", average_by="z").summary()) == 4


def test_row_results_summarise_without_changing_the_draws(logit):
    result, wanted = logit.predictions("event", set={"x": current("x") + 1}), chance(logit, X + 1)
    np.testing.assert_allclose(result.dataset["event"].to_numpy().reshape(400, 400), wanted)
    np.testing.assert_allclose(result.mean(), wanted.mean(0))
    np.testing.assert_allclose(result.mean("unit").draws(), wanted.mean(1))
    inside = (result.hdi()[:, 0] <= wanted + 1e-12) & (wanted - 1e-12 <= result.hdi()[:, 1])
    np.testing.assert_allclose(inside.mean(0), 0.94, atol=0.03)


def test_a_grid_holds_the_rest_at_typical_values_or_averages_over_the_rows(logit):
    grid = {"x": (-9.0, 0.5)}
    typical = logit.ask(Prediction(outcome="event", over=Over(grid=grid, others="typical")))
    np.testing.assert_allclose(typical.draws.reshape(400, 2), chance(logit, np.array([-9, 0.5]), Z.mean()))
    assert (typical.held, list(typical.extrapolated)) == ({"z": pytest.approx(Z.mean())}, [True, False])
    averaged = logit.ask(Prediction(outcome="event", over=Over(grid=grid)))
    np.testing.assert_allclose(averaged.draws[..., 1].ravel(), chance(logit, 0.5).mean(1))


def test_datagrid_holds_numbers_at_the_mean_and_categories_at_the_mode():
    frame = pd.DataFrame({"n": [1.0, 2, 6], "flag": [1, 1, 0], "text": ["u", "v", "v"], "x": 0})
    assert pathmc.datagrid(frame, x=[7, 8]).to_dict("list") == {
        "n": [3, 3],
        "flag": [1, 1],
        "text": ["v", "v"],
        "x": [7, 8],
    }
    assert pathmc.model("y ~ x + C(outside)", DATA).datagrid(x=1).outside.item() == 0


def test_linear_paths_add_up_and_a_held_mediator_leaves_the_direct_effect(linear):
    np.testing.assert_allclose(linear.ate("y", "x").draws(), linear.parameter("total").draws())
    np.testing.assert_allclose(
        (linear.do(set={"x": 1}) - linear.do(set={"x": 0})).draws("m"), linear.parameter("a").draws()
    )
    direct = linear.ate("y", "x", conditional={"m": 2.0})
    np.testing.assert_allclose(direct.draws(), linear.parameter("c").draws())
    assert "controlled direct effect" in direct.notices[0].text


def test_without_set_nothing_is_recomputed_and_with_it_only_descendants_are(linear):
    (i_m, a, z_m), (i_y, b, c, z_y) = coefficients(linear, "m"), coefficients(linear, "y")
    np.testing.assert_allclose(linear.predictions("y").draws(), i_y + b * M + c * X + z_y * Z)
    np.testing.assert_allclose(linear.predictions("y", set={"m": 1}).draws(), i_y + b + c * X + z_y * Z)
    found = linear.predictions("y", set={"x": 1}, newdata=DATA[["z"]]).draws()
    np.testing.assert_allclose(found, i_y + b * (i_m + a + z_m * Z) + c + z_y * Z)


def test_predictive_draws_carry_the_noise_of_every_step(linear):
    simulated = linear.do(set={"x": 0, "z": 0}, kind="predictive", random_seed=3)
    b, sigma_m, sigma_y = (linear.parameter(name).mean() for name in ("b", "sigma_m", "sigma_y"))
    assert simulated.draws("y").var(axis=1).mean() == pytest.approx(b**2 * sigma_m**2 + sigma_y**2, rel=0.02)
    assert np.cov(simulated.draws("m").ravel(), simulated.draws("y").ravel())[0, 1] == pytest.approx(
        b * sigma_m**2, rel=0.03
    )


@pytest.mark.parametrize("strength", [0.3, 1, 4])
def test_mediator_noise_is_integrated_at_unit_level(strength):
    data = DATA.assign(event=flips(strength * M))
    model = fitted("m ~ x + z; event ~ m", data, draws=25, families={"event": "bernoulli"})
    (i_m, a, z_m), (i_y, b) = coefficients(model, "m"), coefficients(model, "event")
    points, sigma = np.linspace(-8, 8, 801)[:, None, None], model.subject.fit.params["sigma_m"]
    wanted = (expit(i_y + b * (i_m + a + z_m * Z[:20] + sigma * points)) * norm.pdf(points)).sum(0) * 0.02
    found = model.predictions("event", set={"x": 1}, newdata=data[:20]).draws()
    assert np.all(np.abs(found - wanted) < 0.01 * wanted.std(0))


def test_a_recomputed_residual_is_given_the_rows_other_residuals():
    model = fitted("x ~ z; m ~ x; y ~ square(m); x ~~ m", DATA, draws=25)
    (i_x, g), (i_m, a), (i_y, b) = (coefficients(model, name) for name in "xmy")
    r, sigma_x, sigma_m = (model.subject.fit.params[name] for name in ("x ~~ m", "sigma_x", "sigma_m"))
    centre = i_m + 2 * a + r * sigma_m / sigma_x * (X - i_x - g * Z)
    wanted = i_y + b * (centre**2 + sigma_m**2 * (1 - r**2))
    np.testing.assert_allclose(model.predictions("y", set={"x": 2}).draws(), wanted)


def test_correlated_mediators_are_integrated_jointly():
    model = fitted("m ~ x; z ~ x; y ~ m:z; m ~~ z", DATA, draws=25)
    (i_m, a), (i_z, g), (i_y, b) = (coefficients(model, name) for name in "mzy")
    covariance = np.prod([model.subject.fit.params[name] for name in ("m ~~ z", "sigma_z", "sigma_m")], axis=0)
    np.testing.assert_allclose(
        model.do(set={"x": 1}).draws("y"), (i_y + b * ((i_m + a) * (i_z + g) + covariance))[:, 0]
    )


def test_a_derived_outcome_is_computed_inside_each_draw():
    model = fitted("y ~ price", DATA, draws=25)
    (intercept, slope), price = coefficients(model, "y"), DATA.price.to_numpy()
    revenue = [(p * (intercept + slope * p)).sum(1) for p in (price, 1.05 * price)]
    found = model.ate(current("price") * current("y"), "price", (current("price"), 1.05 * current("price")), total=True)
    np.testing.assert_allclose(found.draws(), revenue[1] - revenue[0])
    squared = (intercept + slope) ** 2 + model.subject.fit.params["sigma_y"] ** 2
    np.testing.assert_allclose(model.predictions("y * y", set={"price": 1}).mean("unit").draws(), squared[:, 0])


def test_the_parts_of_a_hurdle_and_of_a_rating_make_up_their_means():
    data = DATA.assign(
        spend=np.maximum(DATA.y, 0), stars=pd.cut(DATA.y, [-99, -1, 1, 99], labels=["poor", "fair", "good"])
    )
    model = fitted("spend ~ x; stars ~ x", data, draws=25, families={"spend": "hurdle_gamma"})

    def part(outcome, name):
        return model.predictions(outcome, part=name).draws()

    np.testing.assert_allclose(part("spend", "positive") * part("spend", "mean_positive"), part("spend", None))
    np.testing.assert_allclose(
        part("stars", "=poor") + 2 * part("stars", "=fair") + 3 * part("stars", "=good"), part("stars", None)
    )
    np.testing.assert_allclose(part("stars", ">=fair"), 1 - part("stars", "=poor"))
    assert part("stars", "=good").mean() == pytest.approx((data.stars == "good").mean(), abs=0.01)


def test_a_text_mediator_is_summed_over():
    model = fitted("said ~ x; y ~ said", DATA.assign(said=np.where(DATA.event == 1, "yes", "no")), draws=25)
    (i_s, a), (i_y, b) = coefficients(model, "said"), coefficients(model, "y")
    np.testing.assert_allclose(model.do(set={"x": 1}).draws("y"), (i_y + b * expit(i_s + a))[:, 0])


def test_badges(linear):
    def flags(result):
        return result.interventional, result.identifiable, result.causal

    assert flags(linear.predictions("y")) == (False, None, False)
    assert flags(linear.ate("y", "x")) == (True, True, True)
    assert flags(linear.ate("y", "x", average_by="m")) == (True, False, False)
    assert flags(fitted("y ~ x; x ~~ y", DATA, draws=100).ate("y", "x")) == (True, False, False)


def test_the_adjustment_model_keeps_family_and_terms_and_is_causal_for_its_treatment_alone():
    spec = "x ~ z + price; m ~ x + square(z); event ~ m + m:group + group + C(outside)"
    model = pathmc.model(spec, DATA.assign(price=noise(400, 1, seed=7)[0]), families={"event": "bernoulli"})
    adjusted = model.adjustment_model("x -> event")
    assert adjusted.adjustment_set == {"z", "group", "outside"}
    assert set(adjusted.formula.removeprefix("event ~ ").split(" + ")) == {
        "x",
        "group:x",
        "group:square(z)",
        "group",
        "C(outside)",
        "square(z)",
    }
    adjusted.fit(draws=100)
    assert (adjusted.ate().causal, adjusted.ate().estimator) == (True, "regression_adjustment")
    assert not adjusted.slopes(wrt="z").causal
    assert 0 < adjusted.predictions().draws().min() < adjusted.predictions().draws().max() < 1


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (lambda m: m.ate("y", "group", ("a", "c")), "never 'c'"),
        (lambda m: m.ate("y", "outside", (0, 0.5)), "never 0.5"),
        (lambda m: m.ate("y", "x", ("low", "high")), "holds numbers"),
        (lambda m: m.ate("y", "prise"), "'price'"),
        (lambda m: m.ate("x", "z"), "with an equation"),
        (lambda m: m.ate("y", "price", (0, 1)), "no logarithm"),
        (lambda m: m.ate("y", "z", (0, 50)), "only exists from"),
        (lambda m: m.ate("y", "x", conditional={"x": 1}), "cannot also be held"),
        (lambda m: m.ate("y", "x", comparison="ratio"), "baseline"),
        (lambda m: m.ate("y", "x", comparison="ration"), "'ratio'"),
        (lambda m: m.ate("y", "x", conditional={"z": range(6000)}), "fewer"),
        (lambda m: m.slopes("y", "group"), "categories"),
        (lambda m: m.predictions("y", newdata=DATA[["x"]]), "needs a column"),
        (lambda m: m.predictions("y", newdata=DATA.assign(x=np.nan)), "blank"),
        (lambda m: m.predictions("y", part="positive"), "no part"),
        (lambda m: m.parameter("y ~ xx"), "'y ~ x'"),
        (lambda m: m.adjustment_model("x to y"), "->"),
        (lambda m: pathmc.model("y ~ x", DATA).ate("y", "x"), "fit"),
        (lambda m: pathmc.model("y ~ x").fit(), "no data"),
        (lambda m: pathmc.model("y ~ x; x ~~ y", DATA).adjustment_model("x -> y"), "No set"),
    ],
)
def test_a_question_that_cannot_be_answered_says_why(ask, words):
    model = fitted("y ~ x + group + C(outside) + log(price) + hsgp(z, m=5)", DATA.assign(price=np.exp(M)), draws=50)
    with pytest.raises(pathmc.PathError, match=words):
        ask(model)


def test_a_question_survives_json():
    question = Contrast(outcome="y", variable="x", values=("a", Formula("x * 2")), over=Over(grid={"z": (1.0, "b")}))
    assert question_from_json(question_to_json(question)) == question


def test_an_average_never_holds_rows_by_draws():
    model = fitted("event ~ x + z", chain(20_000), draws=250, families={"event": "bernoulli"})
    tracemalloc.start()
    model.comparisons("event", "x", comparison="ratio")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 * 1000 * 8 / 5


def test_the_logarithm_of_a_gaussian_mediator_works_while_its_tail_below_zero_is_negligible():
    model = fitted("m ~ x; y ~ log(m)", DATA.assign(m=M + 7), draws=25)
    (i_m, a), (i_y, b) = coefficients(model, "m"), coefficients(model, "y")
    quantiles = i_m + a + model.subject.fit.params["sigma_m"] * norm.ppf((np.arange(20_000) + 0.5) / 20_000)
    np.testing.assert_allclose(model.do(set={"x": 1}).draws("y"), (i_y + b * np.log(quantiles)).mean(1), atol=1e-3)
    with pytest.raises(pathmc.PathError, match="lognormal"):
        model.do(set={"x": -6}).draws("y")


def test_an_adjustment_model_refuses_a_formula_of_what_it_cannot_recompute(linear):
    adjusted = linear.adjustment_model("x -> y")
    adjusted.fit(draws=100)
    with pytest.raises(pathmc.PathError, match="m changes with x"):
        adjusted.ate("m * y")


@pytest.mark.parametrize(
    ("spec", "families", "outcome", "truth"),
    [
        ("m ~ x; y ~ m + square(m)", {}, lambda d: d.m**2, 4),
        ("m ~ x; y ~ m + x + x:m", {}, lambda d: d.m * d.x, 4),
        ("m ~ x; y ~ x:square(m)", {}, lambda d: d.x * d.m**2, 10),
        ("size ~ x; y ~ size", {"size": "lognormal"}, lambda d: d["size"], np.exp(0.045) * (np.exp(2) - 1)),
    ],
)
def test_the_adjustment_model_keeps_the_curve_that_a_mediator_gives(spec, families, outcome, truth):
    x, u, e = noise(4000, 3)
    data = pd.DataFrame({"x": x, "m": x + u, "size": np.exp(x + 0.3 * u)})
    adjusted = pathmc.model(spec, data.assign(y=outcome(data) + e), families=families).adjustment_model("x -> y")
    adjusted.fit(draws=200)
    assert adjusted.ate(values=(0, 2)).mean() == pytest.approx(truth, rel=0.06)


def test_a_zero_one_mediator_of_a_logit_is_a_bernoulli_by_default():
    x = noise(8000, 1)[0]
    data = pd.DataFrame({"x": x, "m": flips(x)}).assign(y=lambda d: flips(4 * d.m - 1, seed=2))
    found = fitted("m ~ x; y ~ m", data, draws=200, families={"y": "bernoulli"}).ate("y", "x").mean()
    assert found == pytest.approx((expit(1) - 0.5) * (expit(3) - expit(-1)), abs=0.012)


def test_values_are_taken_as_pandas_and_numpy_give_them():
    days = pd.to_datetime(np.where(X > 0, "2021-01-01", "2020-01-01"))
    data = DATA.assign(
        day=days,
        said=np.where(Z > 0, "True", "False"),
        draw=2 * (X > 0) + 3 * (Z > 0) + 0.01 * M + 0.001 * noise(400, 1, 9)[0],
    )
    model = fitted("draw ~ day + said + chain*m + C(outside)", data, draws=100, cluster="m")
    assert model.ate("draw", "day", np.unique(days.to_numpy("datetime64[ns]"))).mean() == pytest.approx(2, abs=0.01)
    assert model.ate("draw", "said", (False, True)).dataset["draw_"].mean() == pytest.approx(3, abs=0.01)
    assert model.ate("draw", "m", pd.Series([0, 100], ["low", "high"])).mean() == pytest.approx(1, abs=0.1)


def test_a_model_holds_the_codes_of_a_free_grid_at_their_mode():
    model = fitted("y ~ x + C(outside)", DATA, draws=25)
    free, own = (model.predictions("y", newdata=g).draws() for g in (pathmc.datagrid(DATA, x=1), model.datagrid(x=1)))
    np.testing.assert_array_equal(free, own)


def test_a_long_tailed_mediator_under_a_log_link_is_refused_where_its_tail_decides_the_average():
    data = DATA.assign(size=np.random.default_rng(0).gamma(1, 10 * np.exp(0.1 * X)).clip(0, 30))
    options = {"draws": 50, "families": {"size": "gamma", "count": "poisson"}}
    steep, mild = (
        fitted("size ~ x; count ~ size", data.assign(count=np.round(3 * np.exp(b * data["size"]))), **options)
        for b in (0.13, 0.02)
    )
    with pytest.raises(pathmc.PathError, match="no stable answer"):
        steep.ate("count", "x")
    (i_s, a), (i_c, b), shape = (
        coefficients(mild, "size"),
        coefficients(mild, "count"),
        mild.subject.fit.params["shape_size"],
    )
    wanted = np.exp(i_c) * (1 - b * np.exp(i_s + a) / shape) ** -shape
    np.testing.assert_allclose(mild.do(set={"x": 1}).draws("count"), wanted[:, 0], rtol=1e-4)
