import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import pathmc_core as pathmc
from benchmarks.heterogeneity import NAMES, made_up
from pathmc_core.present.effects.qiate import group_names, profile_table
from pathmc_core.present.presentation import present
from pathmc_core.questions.effects.groups import end_groups
from pathmc_core.questions.effects.variation import other_columns, usual_moderators
from pathmc_core.questions.registry import question_from_json, question_to_json
from tests.simulated import fitted, flips, noise

ROWS = 1500
Z, U, E = noise(ROWS, 3)
T = flips(Z)
DATA = pd.DataFrame(
    {"t": T, "z": Z, "u": U, "y": Z + T * (1 + Z) + E, "w": np.exp(Z / 2), "event": flips(T + 2 * Z, 4)}
)


def flat(curve):
    return curve.to_numpy().reshape(-1, curve.shape[-1])


@pytest.mark.parametrize("weights", [None, "w"])
def test_rows_are_ranked_inside_each_draw(weights):
    model = fitted("y ~ b*t + z + u + c*t:z + d*t:u", DATA, draws=250, weights=weights)
    b, c, d = (model.parameter(name).draws()[:, None] for name in "bcd")
    others = DATA[["z", "u", "w"]].head(300)
    for newdata, rows in ((None, DATA), (others, others)):
        found = model.qiate("y", "t", newdata=newdata, quantiles=10, bias_adjust=False)
        effects = b + c * rows.z.to_numpy() + d * rows.u.to_numpy()
        options = {"axis": 1, "method": "inverted_cdf", "weights": rows.w.to_numpy() if weights else None}
        want, median = np.quantile(effects, found.levels - 1e-12, **options).T, np.quantile(effects, [0.5], **options).T
        np.testing.assert_allclose(flat(found.qiate), want, atol=1e-9)
        np.testing.assert_allclose(flat(found.mmed), want - median, atol=1e-9)
        np.testing.assert_allclose(flat(found.mopp), want - want[:, ::-1], atol=1e-9)
        np.testing.assert_allclose(found.rows()["effect_mean"], effects.mean(axis=0), atol=1e-9)
        assert found.summary().loc[("mopp", 0.95), "mean"] == pytest.approx((want[:, -1] - want[:, 0]).mean())


def test_smoothing_is_an_epanechnikov_average_over_ranks():
    model = fitted("y ~ b*t + z + c*t:z", DATA, draws=250)
    effects = np.sort(model.parameter("b").draws()[:, None] + np.outer(model.parameter("c").draws(), Z))
    found = model.qiate("y", "t", quantiles=5, smooth=True, bandwidth=2, bias_adjust=False)
    kernel = np.maximum(1 - (((np.arange(ROWS) + 0.5) / ROWS - 0.1) / (2 * 0.676 * ROWS**-0.2)) ** 2, 0)
    np.testing.assert_allclose(flat(found.qiate)[:, 0], effects @ kernel / kernel.sum(), atol=1e-9)


def test_a_real_spread_is_kept_and_explained():
    model = fitted("y ~ t + z + u + t:z + t:u", DATA, draws=250)
    adjusted = model.adjustment_model("t -> y")
    adjusted.fit(draws=250)
    for found in (model.qiate("y", "t"), adjusted.qiate()):
        np.testing.assert_allclose(flat(found.qiate).mean(0)[9:90], 1 + np.quantile(Z, found.levels[9:90]), atol=0.2)
        assert found.heterogeneous
        assert found.causal
        assert found.profile()["variable"][0] == "z"
        assert found.profile()["top"][0] > 1
    found = model.qiate("y", "t")
    assert found.rows()["effect_mean"].mean() == pytest.approx(model.ate("y", "t").mean())
    assert present(found.answer).sentences[0] == (
        "The effect on y of changing t from 0 to 1 differs between rows, depending on z."
    )
    assert question_from_json(question_to_json(found.answer.question)) == found.answer.question


@pytest.mark.parametrize("shrunk", [False, True])
def test_noise_does_not_pose_as_heterogeneity(shrunk):
    names = [f"x{i}" for i in range(10)]
    data = pd.DataFrame(noise(ROWS, 10, 3).T, columns=names).assign(t=T, y=T + E)
    varying = f"moderation(t, {', '.join(names)})" if shrunk else " + ".join(f"t:{name}" for name in names)
    model = fitted(f"y ~ t + {' + '.join(names)} + {varying}", data)
    found, raw = (model.qiate("y", "t", bias_adjust=adjust) for adjust in (True, False))
    # Least squares alone gives a 90-10 spread of about 2.56 * sqrt(2 * 10 * 4 / ROWS) = 0.59.
    assert flat(found.mopp)[:, 89].mean() < 0.59 / 2
    assert shrunk or flat(raw.mopp)[:, 89].mean() > 0.45
    assert not found.heterogeneous
    assert not raw.heterogeneous


@pytest.mark.parametrize("cluster", [None, "group"])
def test_uneven_or_clustered_noise_is_no_heterogeneity(cluster):
    group = np.arange(ROWS) // (25 if cluster else 1)
    t, shared = 1.0 * (noise(ROWS, 1, 7)[0] > 1)[group], noise(ROWS, 1, 8)[0][group]
    data = pd.DataFrame({"group": group, "t": t, "z": Z[group], "u": U[group], "y": t + (E + shared) * (1 + 3 * t)})
    spec = "y ~ t + z + u + moderation(t, z, u, smooth=true)"
    model = fitted(spec, data, cluster=cluster)
    found, raw = (model.qiate("y", "t", newdata=data[::10], bias_adjust=adjust) for adjust in (True, False))
    assert flat(found.mopp)[:, 89].mean() < 0.7 * flat(raw.mopp)[:, 89].mean()
    assert not found.heterogeneous


def test_it_says_when_the_model_decides_the_shape():
    model = fitted("y ~ t + z\nevent ~ t + z", DATA, draws=250, families={"event": "bernoulli"})
    straight, linked = model.qiate("y", "t"), model.qiate("event", "t")
    assert (straight.source, linked.source) == ("none", "shape")
    assert not linked.heterogeneous
    assert "forces the curve flat" in present(straight.answer).sentences[0]
    assert "only from the link function" in present(linked.answer).sentences[0]
    one, b, c = (model.parameter(f"event ~ {name}").draws()[:, None] for name in ("1", "t", "z"))
    want = np.median(expit(one + b + c * Z) - expit(one + c * Z), axis=1)
    np.testing.assert_allclose(flat(linked.qiate)[:, 49], want, atol=1e-3)


@pytest.mark.parametrize("term", ["t:z", "moderation(t, z, u)"])
@pytest.mark.parametrize("slope", [0.0, 0.4])
def test_a_link_is_told_apart_from_moderators(term, slope):
    data = DATA.assign(y=np.random.default_rng(0).poisson(np.exp(0.5 * Z + T * (0.7 + slope * Z))))
    found = fitted(f"y ~ t + z + u + {term}", data, families={"y": "poisson"}).qiate("y", "t")
    assert found.heterogeneous == bool(slope)
    assert ("link function alone" in present(found.answer).sentences[0]) == (not slope)


def test_subgroups_the_treated_and_the_untreated():
    data = DATA.assign(t=np.where(T == 1, 'say "yes"', "no"), side=np.where(Z > 0, "high", "low"))
    model, values = fitted("y ~ b*t + z + c*t:z", data, draws=250), ("no", 'say "yes"')
    b, c = model.parameter("b").mean(), model.parameter("c").mean()
    assert model.att("y", "t", values).mean() == pytest.approx(b + c * Z[T == 1].mean())
    assert model.atu("y", "t").mean() == pytest.approx(b + c * Z[T == 0].mean())
    assert model.cate("y", "t", by="side").mean() == pytest.approx([b + c * Z[Z <= 0].mean(), b + c * Z[Z > 0].mean()])
    assert model.cate("y", "t", condition={"z": 2}).mean() == pytest.approx(b + 2 * c)
    assert model.att("y", "t").causal


@pytest.mark.parametrize(
    ("effects", "groups"),
    [([*range(10)], [-1, -1, *[0] * 6, 1, 1]), ([0] * 9 + [1], [-1] * 9 + [1]), ([0] + [1] * 9, [-1] + [1] * 9)],
)
def test_ties_stay_together(effects, groups):
    assert list(end_groups(np.array(effects, float), np.ones(10))) == groups


def test_moderation_finds_curves_in_each_arm_and_level():
    rng = np.random.default_rng(2)
    arm, region = rng.choice(["a", "b", "c"], ROWS), rng.choice(["N", "S", "W"], ROWS)
    truth = {"b": 2 * np.tanh(2 * Z), "c": 1 + 2.0 * (region == "W")}
    y = U**2 + sum((arm == name) * effect for name, effect in truth.items()) + 0.5 * E
    data = pd.DataFrame({"arm": arm, "region": region, "z": 1e4 + 100 * Z, "u": U, "y": y})
    model = fitted("y ~ moderation(arm, z, u, region, smooth=true)", data)
    for name, effect in truth.items():
        assert np.sqrt(np.mean((model.qiate("y", "arm", ("a", name)).answer.per_row - effect) ** 2)) < 0.25
        assert model.parameter(f"y ~ arm[{name}]").mean() == pytest.approx(model.ate("y", "arm", ("a", name)).mean())


def test_a_curved_baseline_is_no_heterogeneity():
    data = DATA.assign(y=Z**2 + T + E)
    assert fitted("y ~ t + z + t:z", data, draws=250).qiate("y", "t").heterogeneous
    assert not fitted("y ~ t + z + moderation(t, z)", data).qiate("y", "t").heterogeneous


def test_moderation_is_the_same_in_pymc():
    import pymc as pm

    data = DATA.assign(y=DATA.y + T * U, region=np.tile(["N", "S", "W"], ROWS // 3))
    model = pathmc.model("z ~ u\ny ~ moderation(t, z, u, region, smooth=true)", data)
    predictor = model.built.nodes["y"].main
    beta = np.random.default_rng(0).normal(size=predictor.width)
    held = pm.do(model.pymc_model, {"z": Z + 1, "beta_y": beta, "sigma_y": 1e-9})
    want = predictor.evaluate({**model.built.sample.values, ("z", 0): Z + 1}, {"beta_y": beta[None]})[0]
    np.testing.assert_allclose(pm.draw(held["y"], mode="FAST_COMPILE"), want, atol=1e-6)


def test_bad_questions_are_named():
    model = fitted("y ~ t + z + t:z", DATA, draws=250)
    for ask, words in [
        (lambda: model.qiate("y", "t", quantiles=0), "number of quantiles"),
        (lambda: model.qiate("y", "t", bandwidth=0), "above zero"),
        (lambda: model.qiate("y", "t", (1, 1)), "the same"),
        (lambda: model.qiate("y", "t", (0, pathmc.current("t"))), "two fixed values"),
        (lambda: model.qiate("y", "t", newdata=DATA[["u"]]), "needs a column 'z'"),
        (lambda: model.cate("y", "t"), "for whom"),
        (lambda: model.att("y", "z", (0, 1)), "No row has"),
        (lambda: pathmc.model("y ~ moderation(t, z, t)", DATA), "twice"),
    ]:
        with pytest.raises(pathmc.PathError, match=words):
            ask()


def patients(seed, men=-0.5, women=-2.5):
    """Only sex changes the effect. Height goes with sex, and age with nothing."""
    age, height, error = noise(800, 3, seed)
    female, t = flips(0 * age, seed + 100), flips(0 * age, seed + 200)
    data = {"sex": np.where(female, "female", "male"), "age": 45 + 12 * age, "height": 178 - 13 * female + 6 * height}
    return pd.DataFrame(data).assign(t=t, pain=0.3 * age + t * np.where(female, women, men) + error)


@pytest.mark.parametrize("term", ["t:sex + t:age + t:height", "moderation(t, sex, age, height, smooth=true)"])
@pytest.mark.parametrize("seed", range(3))
def test_only_traits_that_matter_are_named(term, seed):
    data = patients(seed)
    found = fitted(f"pain ~ t + sex + age + height + {term}", data, draws=250).qiate("pain", "t")
    assert found.answer.telling == ("sex",)
    assert list(found.rows()["effect_group"] == "bottom") == list(data.sex == "female")
    assert list(profile_table(found.answer)["Trait"]) == ["the share with sex = male"]
    assert "average age" not in " ".join(present(found.answer).sentences)


def test_a_moderator_is_named_even_if_its_average_is_the_same_at_both_ends():
    data = DATA.assign(t=flips(0 * Z), y=lambda rows: 2 * rows.t * np.minimum(Z**2, 2) + E)
    assert fitted("y ~ moderation(t, z, u, smooth=true)", data, draws=250).qiate("y", "t").answer.telling == ("z",)


def test_groups_are_named_by_what_happens_to_them():
    found = fitted("pain ~ t + sex + t:sex", patients(0), draws=250).qiate("pain", "t").answer
    sentences = present(found).sentences
    assert group_names(found) == ("falls most", "between", "falls least")
    assert sentences[1].startswith("The change in pain is -2.")
    assert "top" not in " ".join(sentences)
    assert list(profile_table(found).iloc[0, [1, 3]]) == ["0%", "100%"]


def test_no_clear_difference_says_what_was_tried():
    data = patients(1, women=-0.5).assign(name=lambda rows: rows.index.map("p{}".format), site="one")
    model = fitted("pain ~ moderation(t, sex, age)", data, draws=250)
    finding = present(model.qiate("pain", "t").answer).sentences[0]
    assert finding.startswith("The data show no clear difference by sex and age in the effect on pain")
    assert other_columns(model.built) == ["height"]


def test_the_bands_cover_a_moderator_that_only_sometimes_stands_out():
    covered, names = [], ", ".join(NAMES)
    for seed in range(12):
        data = made_up(1000, 500 + seed, 0.2)
        found = fitted(f"y ~ moderation(t, {names})", data, draws=250).qiate("y", "t", quantiles=20)
        table, truth = found.summary().loc["qiate"], np.quantile(1 + 0.2 * data.x2, found.levels)
        covered.append(np.mean((table["lower"] <= truth) & (truth <= table["upper"])))
    assert np.mean(covered) > 0.88


def test_a_ready_made_product_is_the_interaction_that_it_stands_for():
    data = DATA.assign(tz=T * Z)
    ready, typed = (fitted(f"y ~ t + z + u + {term}", data, draws=250) for term in ("tz", "t:z"))
    found, wanted = (model.qiate("y", "t", quantiles=5).answer for model in (ready, typed))
    assert (found.source, found.tried, found.telling) == ("moderators", ("z",), ("z",))
    np.testing.assert_allclose(found.draws.mean(axis=(0, 1)), wanted.draws.mean(axis=(0, 1)), atol=0.05)
    assert found.verdict.causal.holds
    assert usual_moderators(ready.built, "t", "y") == ["z", "u"]
    assert ready.ate("y", "t", among="tz > 0").verdict.causal.holds is None
