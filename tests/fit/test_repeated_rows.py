import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import pathmc_core as pathmc
from pathmc_core.present.notes import say
from tests.simulated import PANEL, assert_matches, chain, fitted, flips, noise, panel_frame

# Both x and the noise persist within a unit, so its rows are far from independent.
STICKY = panel_frame(80, 10).assign(
    x=lambda d: d.groupby("unit").x.cumsum(),
    y=lambda d: d.x + d.level + d.groupby("unit").e.cumsum(),
    event=lambda d: flips(0.3 * d.x + 2 * d.level),
)
CLUSTERED = {"cov_type": "cluster", "cov_kwds": {"groups": STICKY.unit}}


def terms_of(spec, data, **options):
    return pathmc.model(spec, data, panel=PANEL, **options).built.nodes["y"].main.coefficient_names


@pytest.mark.parametrize(
    ("spec", "options", "reference"),
    [
        ("y ~ b*x", {"cluster": "unit"}, lambda: smf.ols("y ~ x", STICKY).fit(**CLUSTERED)),
        (
            "event ~ b*x",
            {"cluster": "unit", "families": {"event": "bernoulli"}},
            lambda: smf.logit("event ~ x", STICKY).fit(disp=0, **CLUSTERED),
        ),
        (
            "y ~ b*x + unit + time",
            {"panel": PANEL, "pooling": {"intercept": "fixed", "periods": True}},
            lambda: smf.ols("y ~ x + C(unit) + C(time)", STICKY).fit(**CLUSTERED),
        ),
        ("y ~ b*x + C(unit)", {"cluster": "unit"}, lambda: smf.ols("y ~ x + C(unit)", STICKY).fit(**CLUSTERED)),
        (
            "y ~ b*x",
            {"panel": PANEL, "pooling": "fixed", "cluster": False, "robust": False},
            lambda: smf.ols("y ~ x + C(unit)", STICKY).fit(),
        ),
        (
            "y ~ b*x",
            {"panel": PANEL, "pooling": {"within": False}, "cluster": False, "robust": False},
            lambda: smf.mixedlm("y ~ x", STICKY, groups="unit").fit(),
        ),
    ],
)
def test_clustered_and_pooled_intervals_are_statsmodels(spec, options, reference):
    wanted = reference()
    found = fitted(spec, STICKY, **options).parameter("b").draws()
    assert_matches(found, wanted.params["x"], wanted.bse["x"], spread=0.12)


def test_clustering_never_narrows_and_every_answer_says_which_it_is():
    data = panel_frame(30, 2).assign(x=lambda d: d.level, y=lambda d: (2 * d.time - 1) * 3 + 0.1 * d.e)
    plain, clustered = (fitted("y ~ b*x", data, cluster=cluster).parameter("b") for cluster in (None, "unit"))
    assert clustered.draws().std() > 0.95 * plain.draws().std()
    assert "independent" in plain.notices[-1].text
    assert "one unit" in clustered.notices[-1].text


def test_widening_moves_unit_effects_with_the_slope():
    data = STICKY.assign(x=STICKY.x + 100)
    plain, wide = (fitted("y ~ x", data, panel=PANEL, pooling="fixed", cluster=c) for c in (False, None))
    averages = [model.predictions("y").mean("unit").draws() for model in (plain, wide)]
    assert wide.parameter("y ~ x").draws().std() > 1.5 * plain.parameter("y ~ x").draws().std()
    assert averages[1].std() == pytest.approx(averages[0].std(), rel=0.15)


@pytest.mark.parametrize("pooling", [None, "partial", "fixed"])
def test_where_within_and_between_disagree_the_answer_is_within(pooling):
    data = panel_frame(150, 4).assign(x=lambda d: 0.5 * d.x + d.level, y=lambda d: 3 * d.level - d.x + 0.5 * d.e)
    found = fitted("y ~ x", data, panel=PANEL, pooling=pooling).ate("y", "x")
    assert found.mean() == pytest.approx(smf.ols("y ~ x + C(unit)", data).fit().params["x"], abs=0.01)
    assert any("compared with itself" in notice.text for notice in found.notices) == (pooling != "fixed")


def test_a_logit_with_fixed_effects_is_not_inflated_on_short_panels():
    data = panel_frame(500, 3).assign(x=lambda d: d.x + d.level, y=lambda d: flips(d.x - 2 * d.level))
    model = fitted("y ~ b*x", data, draws=300, families={"y": "bernoulli"}, panel=PANEL, pooling="fixed")
    assert model.parameter("b").mean() == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("pooling", ["partial", "fixed"])
def test_a_lagged_outcome_does_not_take_the_credit_for_a_units_level(pooling):
    data = panel_frame(400, 6)
    shocks = (data.e + data.level).to_numpy().reshape(400, 6).copy()
    shocks[:, 0] += data.level[::6]
    for period in range(1, 6):
        shocks[:, period] += 0.5 * shocks[:, period - 1]
    model = fitted("y ~ b*lag(y)", data.assign(y=shocks.ravel()), panel=PANEL, pooling=pooling)
    assert model.parameter("b").mean() == pytest.approx(0.5, abs=0.07)


def test_fixed_effects_refuse_what_never_changes_within_a_unit():
    with pytest.raises(pathmc.PathError, match="'level' never changes within"):
        pathmc.model("y ~ x + level", STICKY, panel=PANEL, pooling="fixed")


def test_predictions_for_a_known_unit_and_over_all_units():
    model = fitted("y ~ x", STICKY, panel=PANEL, pooling="partial")
    each = model.predictions("y", newdata=model.datagrid(x=0.0, unit=range(80))).draws()
    np.testing.assert_allclose(model.predictions("y", newdata=model.datagrid(x=0.0)).draws()[:, 0], each.mean(axis=1))
    assert np.corrcoef(each.mean(axis=0), (STICKY.y - STICKY.x).groupby(STICKY.unit).mean())[0, 1] > 0.98


def test_weights_enter_the_fit_and_the_interval_and_their_scale_does_not():
    data = chain(1500).assign(w=lambda d: np.exp(0.7 * noise(1500, 1, seed=3)[0]), y=lambda d: d.y + d.x * d.w)
    wanted = sm.WLS(data.y, sm.add_constant(data.x), data.w).fit(cov_type="HC1")
    for scale in (1, 1e4):
        found = fitted("y ~ b*x", data.assign(w=data.w * scale), weights="w").parameter("b").draws()
        assert_matches(found, wanted.params["x"], wanted.bse["x"])


def test_a_weighted_share_is_the_weighted_share():
    data = chain(2000).assign(w=lambda d: 1 + 3 * d.event)
    model = fitted("event ~ x", data, families={"event": "bernoulli"}, weights="w")
    assert model.predictions("event").mean("unit").mean() == pytest.approx(
        np.average(data.event, weights=data.w), abs=0.002
    )
    assert model.datagrid().x.item() == pytest.approx(np.average(data.x, weights=data.w))


def test_shocks_shared_by_all_units_get_period_effects_by_default():
    data = panel_frame(100, 5).assign(x=lambda d: d.x + d.time + d.level, y=lambda d: d.e + 2 * d.time - d.x)
    model = fitted("y ~ x", data, panel=PANEL)
    wanted = smf.ols("y ~ x + C(unit) + C(time)", data).fit()
    assert model.ate("y", "x").mean() == pytest.approx(wanted.params["x"], abs=wanted.bse["x"])
    assert model.predictions("y", newdata=data[["x"]][:2]).draws().shape == (4000, 2)
    assert fitted("y ~ x", data, panel=PANEL, pooling="none").built.nodes["y"].main.width <= 3
    assert "time effect[1]" in terms_of("y ~ x", data.assign(y=data.x + data.e))


def test_a_unit_level_predictor_beside_period_effects():
    data = panel_frame(60, 5).assign(y=lambda d: d.x + 2 * d.level + d.e)
    found = fitted("y ~ x + b*level", data, panel=PANEL, pooling={"periods": True}).parameter("b")
    assert found.mean() == pytest.approx(2, abs=0.2)


def test_robust_widens_overdispersed_counts_to_their_real_scatter():
    data = chain(1500).assign(y=lambda d: np.random.default_rng(0).poisson(np.exp(1 + 0.2 * d.x + 0.7 * d.z)))
    wanted = smf.poisson("y ~ x", data).fit(disp=0, cov_type="HC0")
    found = fitted("y ~ b*x", data, families={"y": "poisson"}).parameter("b").draws()
    assert_matches(found, wanted.params["x"], wanted.bse["x"])


def test_the_textbook_random_intercept_is_kept_only_when_asked_for():
    data = panel_frame(150, 4).assign(x=lambda d: 0.5 * d.x + d.level, y=lambda d: 3 * d.level - d.x + 0.5 * d.e)
    found = fitted("y ~ b*x", data, panel=PANEL, pooling={"within": False}, cluster=False, robust=False).parameter("b")
    wanted = smf.mixedlm("y ~ x", data, groups="unit").fit()
    assert_matches(found.draws(), wanted.params["x"], wanted.bse["x"])
    assert terms_of("y ~ x", data, pooling="partial", cluster=False) == terms_of("y ~ x", data, pooling="partial")


@pytest.mark.parametrize(("periods", "added"), [(8, "time effect[1]"), (130, "time average[x]")])
def test_the_default_is_two_way_fixed_effects_also_with_gaps_and_many_periods(periods, added):
    shock = noise(periods, 1, seed=5)[0]
    data = panel_frame(15, periods).assign(x=lambda d: d.x + d.level + shock[d.time])
    data = data.assign(y=data.x + data.level + shock[data.time] + data.e).sample(frac=0.7, random_state=0)
    wanted = smf.ols("y ~ x + C(unit) + C(time)", data).fit()
    assert added in terms_of("y ~ x", data)
    found = fitted("y ~ x", data, panel=PANEL).ate("y", "x")
    assert found.mean() == pytest.approx(wanted.params["x"], abs=0.15 * wanted.bse["x"])


def test_a_predictor_that_all_units_share_keeps_its_effect_and_the_others_their_protection():
    common, shock = noise(24, 2, seed=5)
    data = panel_frame(30, 24).assign(z=lambda d: common[d.time], x=lambda d: d.x + shock[d.time])
    data = data.assign(y=data.x + data.z + shock[data.time] + data.e)
    model = fitted("y ~ a*x + b*z", data, panel=PANEL)
    two_way = smf.ols("y ~ x + C(unit) + C(time)", data).fit()
    assert model.parameter("a").mean() == pytest.approx(two_way.params["x"], abs=0.15 * two_way.bse["x"])
    assert any("in step in z" in say(notice.note) for notice in model.built.notices)
    assert model.parameter("b").mean() == pytest.approx(1, abs=0.3)


def test_an_outcome_that_all_units_share_is_not_fitted_exactly_by_period_levels():
    data = panel_frame(20, 10).assign(y=lambda d: noise(10, 1)[0][d.time])
    assert "time effect[1]" not in terms_of("y ~ x", data)


def test_a_logit_with_few_units_gets_no_free_level_for_each_period():
    data = panel_frame(5, 60).assign(y=lambda d: flips(d.x))
    assert "time average[x]" in terms_of("y ~ x", data, families={"y": "bernoulli"})


def test_many_period_levels_do_not_spill_their_noise_onto_a_slope():
    data = panel_frame(25, 80).assign(y=lambda d: d.x + d.e)
    wanted = smf.ols("y ~ x + C(unit) + C(time)", data).fit()
    error = max(wanted.bse["x"], wanted.get_robustcov_results("cluster", groups=data.unit).bse[-1])
    assert fitted("y ~ b*x", data, panel=PANEL).parameter("b").draws().std() == pytest.approx(error, rel=0.12)


def test_lags_of_an_input_are_compared_within_units_and_policies_still_run():
    data = panel_frame(60, 8).assign(x=lambda d: d.x + d.level, before=lambda d: d.groupby("unit").x.shift())
    data["y"] = data.x + 0.5 * data.before.fillna(0) + 2 * data.level + data.time + 0.3 * data.e
    model, wanted = (
        fitted("y ~ a*x + b*lag(x)", data, panel=PANEL),
        smf.ols("y ~ x + before + C(unit) + C(time)", data.dropna()).fit(),
    )
    assert [model.parameter(name).mean() for name in "ab"] == pytest.approx(wanted.params[["x", "before"]], abs=0.01)
    high, low = (model.do({"x": value}, simulate_over="time") for value in (1.0, 0.0))
    assert (high - low).by_time("y")[:, -1].mean() == pytest.approx(wanted.params[["x", "before"]].sum(), abs=0.02)
    assert (model.do({"x": 1.0}) - model.do({"x": 0.0})).mean("y") == pytest.approx(wanted.params["x"], abs=0.01)
    assert not any("average" in name or "effect" in name for name in terms_of("y ~ x + lag(y)", data))


def test_an_estimated_adstock_is_compared_within_units():
    assert any(name.startswith("unit average[adstock") for name in terms_of("y ~ adstock(x)", STICKY))


def test_averages_leave_a_tiny_panel_rows_to_fit_with():
    assert terms_of("y ~ x", panel_frame(2, 2).assign(y=lambda d: d.x + d.e)) == ("1", "x", "time average[x]")
