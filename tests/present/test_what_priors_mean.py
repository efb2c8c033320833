import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from scipy.special import logit

import pathmc_core as pathmc
from pathmc_core.errors import ModelError
from pathmc_core.model.build import build_model
from pathmc_core.model.catalog import quantities
from pathmc_core.model.fingerprint import SavedDesign
from pathmc_core.model.priors import frozen, prior
from pathmc_core.model.recipe import Recipe
from pathmc_core.present.methods import priors_table
from pathmc_core.present.prior_curve import prior_figure, prior_sentence
from pathmc_core.present.prior_scale import prior_scale
from tests.project.test_choices_in_step import typed
from tests.simulated import chain, fitted, flips

RNG = np.random.default_rng(0)
DATA = pd.DataFrame({"t": RNG.integers(0, 2, 300), "income": RNG.normal(50_000, 9000, 300), "n": 30})
DATA = DATA.assign(spend=RNG.gamma(3, np.exp(1 + 0.2 * DATA.t) / 3), bought=flips(DATA.t - 1.0))
DATA = DATA.assign(g=RNG.choice(list("abc"), 300), k=RNG.binomial(30, 0.1, 300), stars=RNG.integers(1, 6, 300))
DATA = DATA.assign(some=DATA.spend * DATA.bought)
FAMILIES = {"spend": "gamma", "bought": "bernoulli", "k": "binomial", "stars": "ordinal", "some": "hurdle_gamma"}
FIRM = prior("normal", mu=0, sigma=0.01)


def stated(outcome, term, low, high):
    """The fit after entering this range on the Priors tab."""
    spec, options, name = f"{outcome} ~ t + income", {"families": {outcome: FAMILIES[outcome]}}, f"{outcome} ~ {term}"
    bare = pathmc.model(spec, DATA, **options).built
    scale = prior_scale(bare, next(each for each in quantities(bare) if each.name == name))
    return scale, fitted(spec, DATA, priors={name: scale.prior("normal", low, high)}, **options)


def test_a_percentage_that_is_entered_is_the_percentage_that_the_model_gives():
    scale, model = stated("spend", "income", 9.9, 10.1)
    assert scale.title == "% change in spend, for a rise of 10000 in income"
    low, high = (model.predictions("spend", set={"income": at}).mean().mean() for at in (45_000, 55_000))
    assert high / low == pytest.approx(1.1, abs=0.001)
    assert "changes by 9.90% to 10.1%" in " ".join(priors_table(model.subject.fit)["Set by"])


def test_an_odds_ratio_that_is_entered_is_the_one_that_the_model_gives():
    _, model = stated("bought", "t", 1.49, 1.51)
    low, high = (model.predictions("bought", set={"t": t, "income": 50_000}).mean().mean() for t in (0, 1))
    assert np.exp(logit(high) - logit(low)) == pytest.approx(1.5, abs=0.02)


@pytest.mark.parametrize("outcome", FAMILIES)
def test_every_range_reads_back_as_it_was_entered(outcome):
    spec = f"{outcome} ~ t + g + log(income) + t:income" + " + trials(n)" * (outcome == "k")
    model = pathmc.model(spec, DATA, families={outcome: FAMILIES[outcome]}).built
    for quantity in (each for each in quantities(model) if each.prior):
        assert prior_sentence(model, quantity, quantity.prior)
        scale = prior_scale(model, quantity)
        assert (scale is None) == (quantity.kind == "other")
        for shape in ("normal", "studentt", "uniform") if scale else ():
            chosen = scale.prior(shape, 2, 30)
            assert scale.shown(frozen(chosen).ppf([0.03, 0.97])) == pytest.approx([2, 30])
            assert "2.00" in scale.sentence(chosen)
            curve = prior_figure(quantity, chosen, scale).data[1]
            assert np.trapezoid(curve.y, curve.x) == pytest.approx(0.94, abs=0.01)


@pytest.mark.parametrize(
    ("outcome", "term", "ends", "words"),
    [
        ("spend", "t", (-100, 5), "above -100%"),
        ("bought", "t", (0, 2), "above 0"),
        ("bought", "1", (5, 100), "between"),
        ("spend", "t", (5, 5), "below the high"),
        ("spend", "income", (1e20, 1e30), "impossibly far"),
    ],
)
def test_an_impossible_range_is_refused(outcome, term, ends, words):
    with pytest.raises(ModelError, match=words):
        stated(outcome, term, *ends)


@pytest.mark.parametrize(("outcome", "term"), [("spend", "t"), ("spend", "1"), ("bought", "income"), ("some", "t")])
def test_dollars_in_place_of_a_logarithm_are_refused_by_name(outcome, term):
    def build(**given):
        options = {"families": {outcome: FAMILIES[outcome]}, "priors": {f"{outcome} ~ {term}": given}}
        return pathmc.model(f"{outcome} ~ t + income", DATA, **options)

    assert build(mu=0, sigma=1000).n_used == 300
    with pytest.raises(ModelError, match=f"prior of '{outcome} ~ {term}'.*logarithm"):
        build(mu=1000, sigma=100)


def test_a_saved_fit_opens_with_a_prior_that_would_now_be_refused():
    priors = {"bought ~ income": prior("normal", mu=1, sigma=1)}
    recipe = Recipe(spec="bought ~ income", families={"bought": "bernoulli"}, priors=priors)
    with pytest.raises(ModelError, match="impossibly far"):
        build_model(recipe, DATA)
    assert build_model(recipe, DATA, SavedDesign({"beta_bought": ("1", "income")})).n_used == 300


def test_a_prior_is_set_aside_with_its_family_and_returns_with_it():
    priors = {"price ~ x": FIRM, "sigma_price": prior("halfnormal", sigma=1), "y ~ x": FIRM}
    spec = "price ~ x\ny ~ x"
    recipe, aside = typed(Recipe(families={"price": "gaussian"}, priors=priors), spec)
    recipe, aside = typed(replace(recipe, families={"price": "lognormal"}), spec, spec, aside=aside)
    assert list(recipe.priors) == ["y ~ x"]
    assert typed(replace(recipe, families={"price": "gaussian"}), spec, aside=aside)[0].priors == priors


def test_a_prior_does_not_follow_its_label_to_another_arrow():
    recipe, aside = typed(Recipe(priors={"b": FIRM}), "y ~ b*x + z", "y ~ x + b*z")
    assert recipe.priors == {}
    assert typed(recipe, "y ~ z + b*x", aside=aside)[0].priors == {"b": FIRM}
    anew = {"b": prior("normal", mu=1, sigma=1)}
    recipe, aside = typed(replace(recipe, priors=anew), recipe.spec, recipe.spec, aside=aside)
    assert recipe.priors == anew
    assert typed(recipe, "y ~ b*x + z", aside=aside)[0].priors == {}


@pytest.mark.parametrize(
    ("terms", "name"),
    [("b*x + z", "b"), ("x + z", "y ~ x"), ("z:x + x + z", "y ~ z:x"), ("0 + x + -0.4*z", "y ~ x"), ("b*x + b*z", "b")],
)
def test_an_adjustment_model_with_the_same_equation_has_the_same_posterior(terms, name):
    priors = {name: prior("normal", mu=0, sigma=0.03), "sigma_y": prior("lognormal", mu=1, sigma=0.01)}
    model = fitted(f"x ~ z\ny ~ {terms}", chain(), priors=priors)
    adjusted = model.adjustment_model("x -> y")
    adjusted.fit()
    assert adjusted.built.recipe.priors == priors
    assert adjusted.ate(values=(0, 1)).hdi() == pytest.approx(model.ate("y", "x", values=(0, 1)).hdi(), abs=0.03)


def test_a_prior_on_a_direct_effect_is_not_put_on_the_total():
    data = chain().assign(w=lambda rows: rows.z.to_numpy()[::-1])
    priors = dict.fromkeys(["c", "y ~ z", "y ~ w", "x ~ z"], FIRM)
    model = pathmc.model("x ~ z\nm ~ x + z\ny ~ c*x + m + z + w", data, priors=priors)
    adjusted = model.adjustment_model("x -> y")
    adjusted.fit()
    effect = adjusted.ate(values=(0, 1))
    assert list(adjusted.built.recipe.priors) == ["y ~ w"]
    assert effect.mean() == pytest.approx(0.5 + 0.8 * 1.2, abs=0.2)
    assert any("the same as c and y ~ z" in notice.text for notice in effect.notices)
