import numpy as np
import pandas as pd
import pyreadstat
import pytest
import statsmodels.formula.api as smf

import pathmc_core as pathmc
from tests.simulated import fitted, noise

ANSWERS = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]


def survey(given):
    rng = np.random.default_rng(0)
    t = rng.integers(0, 2, 2000)
    code = np.array(given)[np.digitize(t + rng.logistic(size=2000), np.linspace(-1, 2, len(given) - 1))]
    return pd.DataFrame({"t": t, "view": pd.Categorical.from_codes(code, ANSWERS, ordered=True)}), code + 1


@pytest.mark.parametrize(("given", "lowest"), [([0, 1, 3, 4], "1 = Strongly disagree"), ([1, 2, 4], "2 = Disagree")])
def test_an_answer_that_nobody_gave_keeps_its_place(given, lowest):
    data, score = survey(given)
    model, want = fitted("view ~ t", data), score[data.t == 1].mean() - score[data.t == 0].mean()
    assert model.predictions("view").mean().mean() == pytest.approx(score.mean(), abs=0.02)
    for effect in (model.ate("view", "t"), pathmc.find_effect(data, "t", "view")):
        assert effect.mean() == pytest.approx(want, abs=0.04)
        assert effect.answer.quantity == f"score of view ({lowest}, 5 = Strongly agree)"


def test_files_keep_the_declared_scale(tmp_path):
    data, score = survey([0, 1, 3, 4])
    data.to_parquet(tmp_path / "a.parquet")
    labels = {"view": dict(enumerate(ANSWERS, 1)) | {9: "Refused"}}
    pyreadstat.write_sav(data.assign(view=score), tmp_path / "a.sav", variable_value_labels=labels)
    for name in ("a.parquet", "a.sav"):
        assert list(pathmc.read_table(tmp_path / name).frame.view.cat.categories) == ANSWERS


@pytest.mark.parametrize(
    "terms", ["a:b", "0 + a:b", "c + a:b", "a:b + a:c", "a:b + b:c", "a:b:c", "a + a:b:c", "x + x:a:b", "0 + c + a:b"]
)
def test_products_of_categories_span_what_they_do_in_patsy(terms):
    rng, (x, e) = np.random.default_rng(0), noise(600, 2)
    data = pd.DataFrame(
        {name: rng.choice(list(each), 600) for name, each in {"a": "pq", "b": "uvw", "c": "kl"}.items()}
    )
    data = data.assign(x=x, y=e + (data.a == "q") * (1 + x + 3.0 * (data.b == "w")) + (data.c == "k") * (data.b == "u"))
    want = smf.ols(f"y ~ {terms}", data).fit().fittedvalues
    assert np.allclose(fitted(f"y ~ {terms}", data).predictions("y").mean(), want, atol=0.1)
