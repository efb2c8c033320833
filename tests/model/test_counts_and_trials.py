import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

import pathmc_core as pathmc
from pathmc_core.errors import DataError, ModelError
from pathmc_core.model.counts import looks_like_counts
from pathmc_core.present.presentation import present
from pathmc_core.questions.prediction import Prediction
from tests.simulated import assert_matches, fitted, flips

TEST = pd.DataFrame({"arm": [0, 0, 1, 1], "bought": [0, 1, 0, 1], "people": [9000, 1000, 8800, 1200]})
ERROR = np.sqrt((0.1 * 0.9 + 0.12 * 0.88) / 10_000)
BINOMIAL = {"families": {"orders": "binomial"}}


def tallied():
    """A table of counts, and the same people with a row each."""
    rng = np.random.default_rng(0)
    z = rng.integers(0, 3, 1500)
    t = flips(z - 1.0, 2)
    m = flips(2 * t - 1, 3)
    people = pd.DataFrame({"z": z, "t": t, "m": m, "y": rng.poisson(np.exp(0.5 * m + 0.3 * z))})
    table = people.value_counts().sort_index().rename("n").reset_index()
    return table, table.loc[table.index.repeat(table.n)].drop(columns="n").reset_index(drop=True)


def test_counts_give_the_interval_of_two_proportions():
    assert_matches(fitted("bought ~ arm", TEST, counts="people").ate("bought", "arm").draws(), 0.02, ERROR)
    assert_matches(pathmc.find_effect(TEST, "arm", "bought", counts="people").draws(), 0.02, ERROR)


def test_a_table_of_counts_answers_as_its_people_do():
    def numbers(data, **options):
        model = fitted("t ~ z\nm ~ t\ny ~ m + z", data, draws=250, families={"y": "poisson"}, **options)
        total = model.comparisons("y", "t", total=True)
        return (
            [model.n_used, *model.ate("y", "t").hdi(), total.mean(), model.loo("y").elpd.sum()],
            [model.test_diagram().to_string(), present(model.predictive_check("y")).sentences],
        )

    table, people = tallied()
    ours, theirs = numbers(table, counts="n"), numbers(people)
    assert ours[0] == pytest.approx(theirs[0])
    assert ours[1] == theirs[1]


def test_the_model_written_for_a_question_keeps_the_counts():
    table, people = tallied()
    ours = pathmc.find_effect(table, "t", "y", confounders="z", counts="n")
    theirs = pathmc.find_effect(people, "t", "y", confounders="z")
    assert ours.hdi() == pytest.approx(theirs.hdi())
    assert (ours.model.recipe.spec, ours.model.n_used) == (theirs.model.recipe.spec, 1500)
    assert ours.model.ate("y", "t").hdi() == pytest.approx(theirs.hdi())
    assert ours.model.adjustment_model("t -> y").n_used == 1500


def test_variants_of_a_table_of_counts_are_compared_as_its_people_are():
    def scores(data, **options):
        data = data.assign(m=data.m.mask((data.z == 0) & (data.y == 3)))
        models = {terms: fitted(f"y ~ {terms}", data, draws=250, **options) for terms in ("z", "z + m")}
        return pathmc.compare(models, "y", common_rows=True).elpd.to_numpy()

    table, people = tallied()
    assert scores(table, counts="n") == pytest.approx(scores(people))


def test_new_rows_are_averaged_by_their_counts():
    model, new = fitted("bought ~ arm", TEST, counts="people"), pd.DataFrame({"arm": [0, 1], "people": [1, 3]})
    assert model.ask(Prediction(outcome="bought"), new).draws.mean() == pytest.approx(0.115, abs=0.001)


def test_rows_with_no_count_are_left_out():
    model = pathmc.model("bought ~ arm", pd.concat([TEST, TEST.assign(people=[0, 0, np.nan, 0])]), counts="people")
    assert (model.n_used, model.built.n_incomplete) == (20_000, 1)


@pytest.mark.parametrize(
    ("people", "words"),
    [([1.5, 1, 1, 1], "row 1"), ([1, -1, 1, 1], "row 2"), (0, "nobody"), (10**12, "the most"), ("a", "numbers")],
)
def test_counts_that_cannot_be_people_are_refused(people, words):
    with pytest.raises(DataError, match=words):
        pathmc.model("bought ~ arm", TEST.assign(people=people), counts="people")


def test_only_a_tally_looks_like_counts():
    survey = tallied()[1].assign(n=np.arange(1500) % 900 + 1)
    averages = pd.DataFrame({"town": list("abcdef"), "pay": np.linspace(1, 2, 6), "n": [9, 50, 7, 300, 20, 11]})
    assert looks_like_counts(TEST, "people")
    assert not looks_like_counts(survey, "n")
    assert not looks_like_counts(averages, "n")


def test_counts_have_no_other_role():
    with pytest.raises(ModelError, match="no other role"):
        pathmc.model("bought ~ arm + people", TEST, counts="people")
    with pytest.raises(ModelError, match="no other role"):
        pathmc.find_effect(TEST, "arm", "bought", confounders="people", counts="people")


@pytest.mark.parametrize(("visits", "orders"), [([10_000, 10_000], [1000, 1200]), ([10_000, 8000], [1000, 1000])])
def test_a_two_row_experiment_is_two_proportions(visits, orders):
    data = pd.DataFrame({"arm": ["control", "new"], "visits": visits, "orders": orders})
    model, rates = fitted("orders ~ arm + trials(visits)", data, **BINOMIAL), data.orders / data.visits
    effect = model.ate("orders", "arm", part="rate")
    assert_matches(effect.draws(), rates[1] - rates[0], np.sqrt(np.sum(rates * (1 - rates) / data.visits)))
    assert effect.causal
    assert present(model.predictive_check("orders")).sentences


def test_a_rate_is_averaged_over_trials():
    data = pd.DataFrame({"arm": np.repeat([0, 1], 3), "phone": [0, 1, 2] * 2, "visits": [50_000, 8000, 400] * 2})
    data["orders"] = (data.visits * expit(-1.5 - 1.3 * data.phone + 0.4 * data.arm)).round()
    design = sm.add_constant(data[["arm", "phone"]])
    peer = sm.GLM(np.c_[data.orders, data.visits - data.orders], design, sm.families.Binomial()).fit()
    want = np.average(peer.predict(design.assign(arm=1)) - peer.predict(design.assign(arm=0)), weights=data.visits)
    model = fitted("orders ~ arm + phone + trials(visits)", data, **BINOMIAL)
    assert model.ate("orders", "arm", part="rate").mean() == pytest.approx(want, rel=0.01)
    total = model.comparisons("orders", "arm", part="rate", total=True)
    assert total.mean() == pytest.approx(want * data.visits.sum(), rel=0.01)
    assert model.ate("orders", "arm").mean() == pytest.approx(want * data.visits.mean(), rel=0.01)
