"""The checks' numbers against statsmodels and closed forms."""

import gc
import weakref

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from scipy.special import expit, logit
from statsmodels.stats.multitest import multipletests

import pathmc_core as pathmc
from pathmc_core.present.presentation import present
from pathmc_core.questions import credibility as questions
from pathmc_core.questions.registry import question_from_json, question_to_json
from pathmc_core.trust.confounding import e_value
from pathmc_core.trust.diagram import diagram_tests
from tests.trust.made_up import fitted, normals

CHAIN = "m ~ x\ny ~ m"


def chain(rows=500, direct=0.0, seed=0):
    x, e1, e2 = normals(rows, 3, seed)
    return pd.DataFrame({"x": x, "m": x + e1, "y": x + e1 + direct * x + e2})


def claims(spec, data, **options):
    return diagram_tests(pathmc.model(spec, data=data, **options).built)


def test_a_claim_is_the_score_test_of_a_logistic_regression():
    x, e, u = normals(3000, 3)
    data = pd.DataFrame({"x": x, "m": 1.0 * (x + e > 0)})
    data["y"] = 1.0 * (stats.norm.cdf(u) < expit(data.m - 1 + 0.15 * x))
    (found,) = claims(CHAIN, data, families={"m": "bernoulli", "y": "bernoulli"}).tested
    peer = smf.glm("y ~ m", data, family=sm.families.Binomial()).fit().score_test(exog_extra=x[:, None])
    assert stats.chi2.isf(found.p_value, 1) == pytest.approx(float(np.ravel(peer[0])[0]), rel=0.05)


def test_strength_is_the_partial_correlation_and_holm_corrects():
    data = pd.DataFrame(normals(39, 4).T, columns=list("abcy")).assign(y=lambda d: d.y + d.a)
    table = fitted("b ~ a\nc ~ b\ny ~ c", data).test_diagram()
    worst = table.iloc[0]
    assert (worst.a, worst.b, worst.given) == ("a", "y", ("c",))
    assert worst.strength == pytest.approx(smf.ols("y ~ c", data).fit().resid.corr(smf.ols("a ~ c", data).fit().resid))
    assert np.allclose(table.corrected_p, multipletests(table.p, method="holm")[1])


def test_a_category_that_acts_through_one_level_is_caught():
    data = chain(900).assign(region=np.tile(["a", "b", "c"], 300))
    data["y"] += data.region == "b"
    (failure,) = claims("m ~ x + region\ny ~ m", data).failures
    assert failure.claim[:2] == ("region", "y")


def test_copies_of_rows_are_no_evidence_once_clustered():
    copies = pd.concat([chain(100, seed=3).assign(person=range(100))] * 60, ignore_index=True)
    assert claims(CHAIN, copies).failures
    assert not claims(CHAIN, copies, cluster="person").failures


def test_weights_undo_a_selection_on_the_outcome():
    data = chain(20_000)
    chance = np.where(data.x + data.y > 0, 0.9, 0.1)
    sample = data.assign(w=1 / chance)[np.random.default_rng(1).random(len(data)) < chance]
    assert claims(CHAIN, sample).failures
    assert not claims(CHAIN, sample, weights="w").failures


def test_right_diagrams_fail_no_more_often_than_stated():
    def counts(seed):
        return chain(300, seed=seed).assign(y=lambda d: np.random.default_rng(seed).poisson(np.exp(d.y / 2)))

    found = [claims(CHAIN, counts(seed), families={"y": "poisson"}).tested[0] for seed in range(100)]
    assert np.mean([each.fails for each in found]) <= 0.08
    assert not any(each.decisive for each in found)


def test_results_last_as_long_as_their_model():
    model = pathmc.model(CHAIN, data=chain()).built
    assert diagram_tests(model) is diagram_tests(model)
    kept = weakref.ref(diagram_tests(model))
    del model
    gc.collect()
    assert kept() is None


def selected(slope, rows=6000):
    z, u, e = normals(rows, 3)
    t = 1.0 * (stats.norm.cdf(u) < expit(slope * z))
    return pd.DataFrame({"z": z, "t": t, "y": t + z + e})


@pytest.mark.parametrize("slope", [0.5, 3, 8])
def test_overlap_matches_the_true_propensities(slope):
    found = fitted("y ~ t + z", selected(slope)).overlap("y", "t")
    assert found.share == pytest.approx(2 * stats.norm.cdf(logit(0.025) / slope), abs=0.05)


def test_overlap_of_a_number_matches_the_normal_densities():
    z, e1, e2 = normals(8000, 3)
    model = fitted("y ~ x + z", {"z": z, "x": 2 * z + e1, "y": z + e2})
    ratios = [stats.norm.pdf(at, 2 * z) / stats.norm.pdf(at, 0, 5**0.5) for at in (-1, 1)]
    assert model.overlap("y", "x", (-1, 1)).share == pytest.approx(np.mean(np.min(ratios, axis=0) < 0.05), abs=0.03)
    assert model.overlap("y", "x", (0, 50)).share == 1


@pytest.mark.parametrize(("rows", "covariates", "treated"), [(40, 20, 0.5), (3000, 3, 0.01)])
def test_a_small_or_lopsided_experiment_has_overlap(rows, covariates, treated):
    data = pd.DataFrame(normals(rows, covariates + 1).T).add_prefix("v").assign(t=np.arange(rows) < treated * rows)
    spec = "v0 ~ t + " + " + ".join(data.columns[1:-1])
    assert fitted(spec, data).overlap("v0", "t").share < 0.05


def test_first_stage_f_matches_statsmodels():
    z1, z2, w, u, e = normals(400, 5)
    data = pd.DataFrame({"z1": z1, "z2": z2, "w": w, "x": 0.3 * z1 + 0.2 * z2 + w + u * (1 + abs(z1))})
    data["y"] = data.x + w + u + e
    found = fitted("x ~ z1 + z2 + w\ny ~ x + w\nx ~~ y", data).instrument_strength("y", "x").iloc[0]
    first = smf.ols("x ~ z1 + z2 + w", data)
    want = min(first.fit(cov_type=kind).f_test("z1 = 0, z2 = 0").fvalue for kind in ("nonrobust", "HC1"))
    assert found.f == pytest.approx(want)
    assert found.partial_r2 == pytest.approx(1 - first.fit().ssr / smf.ols("x ~ w", data).fit().ssr)


def confounded(rows=800):
    z, e1, e2, u = normals(rows, 4)
    group = np.tile(list("abcd"), rows // 4)
    x = 0.4 * z + 0.5 * (group == "b") + e1
    y = 0.3 * x + 0.5 * z + (group == "c") + e2
    return pd.DataFrame({"z": z, "group": group, "x": x, "y": y, "w": np.exp(u / 2)})


@pytest.mark.parametrize("weights", [None, "w"])
def test_sensitivity_follows_cinelli_and_hazlett(weights):
    data = confounded()

    def fit(formula):
        return smf.wls(formula, data, weights=data[weights] if weights else 1.0).fit()

    found, full = (
        fitted("y ~ x + z + group", data, weights=weights).sensitivity("y", "x", (0, 2)),
        fit("y ~ x + z + group"),
    )
    f = abs(full.tvalues["x"]) / np.sqrt(full.df_resid)
    assert found.estimate == pytest.approx(2 * full.params["x"])
    assert found.robustness == pytest.approx((np.sqrt(f**4 + 4 * f**2) - f**2) / 2)
    for name, other in (("z", "group"), ("group", "z")):
        r2_x = 1 - fit("x ~ z + group").ssr / fit(f"x ~ {other}").ssr
        r2_y = 1 - full.ssr / fit(f"y ~ x + {other}").ssr
        with_x, shared = r2_x / (1 - r2_x), r2_x**2 / (1 - r2_x) ** 2
        with_y = ((1 + np.sqrt(shared)) / np.sqrt(1 - shared)) ** 2 * r2_y / (1 - r2_y)
        left = 2 * (full.params["x"] - full.bse["x"] * np.sqrt(full.df_resid * with_y * with_x / (1 - with_x)))
        assert found.benchmarks.set_index("variable").loc[name].tolist() == pytest.approx([with_x, with_y, left])


def test_a_confounder_of_the_stated_strength_does_what_is_stated():
    data = confounded()
    found = fitted("y ~ x + z", data, robust=False).sensitivity("y", "x", (0, 1))
    rests = [smf.ols(formula, data).fit().resid for formula in ("x ~ z", "y ~ x + z", "w ~ x + y + z")]
    x, y, other = (rest / np.linalg.norm(rest) for rest in rests)

    def adjusted(r2):
        hidden = np.sqrt(r2) * x + np.sqrt(1 - r2) * (np.sqrt(r2) * y + np.sqrt(1 - r2) * other)
        return smf.ols("y ~ x + z + hidden", data.assign(hidden=hidden)).fit()

    assert adjusted(found.robustness).params["x"] == pytest.approx(0, abs=1e-9)
    assert adjusted(found.robustness_of_interval).pvalues["x"] == pytest.approx(0.06)


def test_uneven_scatter_that_widens_an_interval_leaves_it_less_robust():
    rng = np.random.default_rng(0)
    x = 1 * (np.arange(600) < 40)
    data = pd.DataFrame({"x": x, "y": x + np.where(x, 5, 0.5) * rng.permutation(np.resize([-1.0, 1.0], 600))})
    data.loc[x == 1, "y"] += 1 - data.y[x == 1].mean()
    plain, robust = (fitted("y ~ x", data, robust=each).sensitivity("y", "x", (0, 1)) for each in (False, True))
    assert smf.ols("y ~ x", data).fit(cov_type="HC2").pvalues["x"] > 0.06
    assert robust.robustness_of_interval == 0 < 0.05 < plain.robustness_of_interval


def counts():
    data = selected(1, 3000)
    return data.assign(y=np.random.default_rng(2).poisson(np.exp(0.5 * data.t + 0.3 * data.z)))


def test_e_values_match_poisson_regressions():
    assert e_value(3.9) == pytest.approx(7.26, abs=0.005) == e_value(1 / 3.9)
    found = fitted("y ~ t + z", counts(), families={"y": "poisson"}).sensitivity("y", "t")
    full, crude = (smf.poisson(formula, counts()).fit(disp=0) for formula in ("y ~ t + z", "y ~ t"))
    ratios = np.exp([full.params["t"], full.conf_int(0.06).loc["t", 0], crude.params["t"] - full.params["t"]])
    got = [found.e_value, found.e_value_of_interval, found.benchmarks.e_value[0]]
    assert got == pytest.approx(ratios + np.sqrt(ratios * (ratios - 1)), rel=0.03)


def test_controls_are_explained():
    data = chain().assign(z=normals(500, 1, 5)[0], c=normals(500, 1, 6)[0])
    model = fitted("x ~ z\nm ~ x\ny ~ m + z\nc ~ x + y", data)
    assert model.controls("y", "x", ["z", "m", "c"]).role.tolist() == ["confounder", "mediator", "collider"]
    shown = present(model.ask(questions.Identifiability(outcome="y", treatment="x", controls=("z", "m"))))
    assert shown.sentences[0].startswith("If this diagram is right")
    assert "Holding z and m equal does not give the whole effect." in shown.sentences
    assert "peripheries" in shown.diagram


@pytest.mark.parametrize("kind", ["Identifiability", "DiagramCheck", "Overlap", "Sensitivity"])
@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_each_check_is_saved_and_shown_with_names_as_text(kind, family):
    data = counts().rename(columns={"z": "<b>z</b>"}).assign(t=lambda d: d.t.map({0: "no", 1: "<i>yes</i>"}))
    model = fitted("y ~ t + `<b>z</b>`", data, families={"y": family})
    question = getattr(questions, kind)(outcome="y", treatment="t")
    assert question_from_json(question_to_json(question)) == question
    shown = present(model.ask(question))
    assert shown.sentences
    drawn = "".join(str(figure.to_dict()) for figure in shown.figures)
    assert "<b>" not in drawn
    assert "<i>" not in drawn


def test_checks_that_do_not_apply_say_why():
    model = fitted("y ~ t + z", selected(1, 300))
    for ask, words in [
        (lambda: model.instrument_strength("y", "t"), "instrument"),
        (lambda: model.overlap("y", "t", (1, 1)), "different"),
        (lambda: model.overlap("y", "t", (0, 3)), "only ever"),
        (lambda: model.sensitivity("y", "tt"), "Did you mean 't'"),
        (lambda: model.sensitivity("z", "t"), "equation"),
        (lambda: model.sensitivity("y", "t", (0, pathmc.current("t"))), "fixed values"),
    ]:
        with pytest.raises(pathmc.PathError, match=words):
            ask()
