import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

from pathmc_core.model.build import build_model
from pathmc_core.model.catalog import quantities
from pathmc_core.model.in_step import Aside, in_step
from pathmc_core.model.priors import check_prior, distributions_for, prior
from pathmc_core.model.recipe import Panel, Pooling, Recipe
from pathmc_core.present.prior_curve import prior_range, similar_prior
from pathmc_core.spec.parser import parse_spec
from pathmc_core.spec.sizes import set_size, size_of

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(RNG.normal(size=(120, 3)), columns=["x", "z", "y"]).assign(
    count=RNG.poisson(1.5, 120),
    n=20,
    yes=RNG.integers(0, 2, 120),
    store=np.arange(120) % 20,
    price=RNG.uniform(1, 2, 120),
    said=RNG.choice(["no", "yes"], 120),
)
CHOSEN = Recipe(
    spec="M ~ x\ny ~ b*z + M\ncount ~ x",
    families={"y": "studentt", "count": "poisson"},
    latent=("M",),
    priors={"b": prior("normal", mu=1, sigma=2), "count ~ x": prior("normal", mu=0, sigma=1)},
    panel=Panel(unit="store"),
    pooling=Pooling(slopes=("z",)),
)


def typed(recipe, *texts, aside=Aside()):  # noqa: B008
    for text in texts:
        recipe, aside = in_step(replace(recipe, spec=text), aside, FRAME, lambda each: build_model(each, FRAME))
    return recipe, aside


def test_retyping_a_model_letter_by_letter_loses_no_choice():
    assert typed(CHOSEN, *(CHOSEN.spec[:end] for end in range(len(CHOSEN.spec) + 1)))[0] == CHOSEN


@pytest.mark.parametrize("text", ["count ~ x", "y ~ x", "y ~ z", "yes ~ y"])
def test_choices_for_what_is_gone_never_stop_the_build(text):
    assert list(build_model(typed(CHOSEN, text)[0], FRAME).nodes) == text.split()[:1]


@pytest.mark.parametrize(
    ("text", "families"),
    [
        ("count ~ x\nyes ~ x\ny ~ x", {"count": "negbinomial", "yes": "bernoulli", "y": "gaussian"}),
        ("count ~ x + trials(n)", {"count": "binomial"}),
        ("count ~ x\ngate(count) ~ 1", {"count": "hurdle_gamma"}),
        ("yes ~ z\ny ~ yes\nyes ~~ y", {"yes": "gaussian", "y": "gaussian"}),
        ("count ~ a*x\ny ~ b*count\nab := a*b", {"count": "negbinomial", "y": "gaussian"}),
        ("price ~ x\ny ~ log(price)", {"price": "lognormal", "y": "gaussian"}),
        ("said ~ z\ny ~ said\nsaid ~~ y", {"said": "gaussian", "y": "gaussian"}),
    ],
)
def test_suggested_families_follow_the_text(text, families):
    assert typed(Recipe(), "count ~ z\nyes ~ z\nprice ~ z", text)[0].families == families


def test_a_chosen_family_does_not_follow_the_text():
    recipe, aside = typed(Recipe(), "count ~ x")
    recipe = replace(recipe, families={"count": "poisson"})
    assert typed(recipe, "count ~ x\ncount ~~ z", aside=aside)[0].families == {"count": "poisson"}


@pytest.mark.parametrize(
    ("before", "column", "after"),
    [
        ("y ~ x # note\nz ~ x", "n tries", "y ~ x + trials(`n tries`) # note\nz ~ x"),
        ("y ~ trials(n) + x", "m", "y ~ trials(m) + x"),
        ("y ~ n + trials(n) # note", None, "y ~ n # note"),
        ("y ~ trials(n)", None, "y ~ 1"),
        ("y ~ x", None, "y ~ x"),
    ],
)
def test_trials_are_written_into_the_text(before, column, after):
    assert set_size(before, "y", "trials", column) == after
    assert size_of(parse_spec(after), "y", "trials") == column


def test_every_shape_that_the_prior_editor_offers_can_be_set():
    recipe = Recipe(spec="y ~ b*x + b*z + C(yes) + hsgp(price)")
    settable = [each for each in quantities(build_model(recipe, FRAME)) if each.prior]
    assert len(settable) >= 6
    for quantity in settable:
        for shape in distributions_for(quantity.support):
            chosen = similar_prior(quantity.prior, shape)
            check_prior(quantity.name, chosen, quantity.support)
            kept, _ = typed(replace(recipe, priors={quantity.label or quantity.name: chosen}), recipe.spec)
            assert {each.name: each.prior for each in quantities(build_model(kept, FRAME))}[quantity.name] == chosen


def test_a_priors_range_is_its_middle_94_percent():
    assert prior_range(prior("uniform", lower=0, upper=100)) == "3.0 to 97"
