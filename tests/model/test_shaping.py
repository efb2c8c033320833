import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import pathmc_core as pathmc
from pathmc_core.model.build import build_model
from pathmc_core.model.priors import prior
from pathmc_core.model.recipe import Panel, Pooling, Recipe
from pathmc_core.model.shaping import shaped

ROWS = 1500


def causes(seed=0, rows=ROWS):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "e"])
    return rng, frame.assign(
        t=1 * (rng.random(rows) < expit(frame.a)),
        size=rng.lognormal(3, 1.2, rows),
        kind=rng.choice(["p", "q", "r"], rows),
    )


def shape(spec, frame, outcomes=("y",), **fields):
    recipe = shaped(Recipe(spec=spec, **fields), frame, outcomes, "t")
    build_model(recipe, frame)
    return recipe


@pytest.mark.parametrize(
    ("truth", "expected"),
    [
        ("t + a + b", "y ~ t + a + b + size + kind"),
        ("t + log(size)", "y ~ t + a + b + log(size) + kind"),
        ("t + a**2", "y ~ t + a + b + size + kind + square(a)"),
        ("t + sin(3*b)", "y ~ t + a + hsgp(b) + size + kind"),
        ("t + a*b", "y ~ t + a + b + size + kind + a:b"),
        ("t*(kind == 'q')", "y ~ t + a + b + size + kind + t:kind"),
    ],
)
def test_the_planted_shape_is_written_and_no_other(truth, expected):
    frame = causes()[1]
    frame["y"] = frame.eval(truth, engine="python") + frame.e
    assert shape("y ~ t + a + b + size + kind", frame).spec == expected


DRAWN = {
    "gaussian": lambda rng, eta, frame: eta + frame.e * (1 + 2 * frame.t) * np.exp(frame.b / 2),
    "bernoulli": lambda rng, eta, frame: 1 * (rng.random(len(eta)) < expit(eta)),
    "negbinomial": lambda rng, eta, frame: rng.poisson(np.exp(eta) * rng.gamma(2, 0.5, len(eta))),
    "hurdle_gamma": lambda rng, eta, frame: (rng.random(len(eta)) < expit(eta)) * rng.gamma(2, np.exp(eta)),
    "lognormal": lambda rng, eta, frame: np.exp(eta + frame.e / 2),
    "ordinal": lambda rng, eta, frame: np.digitize(3 * eta + rng.logistic(size=len(eta)), [-2, 0, 1, 3]) + 1,
}


@pytest.mark.parametrize("family", DRAWN)
def test_straight_lines_on_the_links_scale_nearly_always_come_back_unchanged(family):
    changed, recipe = 0, Recipe(spec="y ~ t + a + b + kind", families={"y": family})
    for seed in range(25):
        rng, frame = causes(seed, 600)
        frame["y"] = DRAWN[family](rng, 0.3 * frame.t + 0.5 * frame.a, frame)
        changed += shaped(recipe, frame, ["y"], "t") != recipe
    assert changed <= 3


@pytest.mark.parametrize("pooling", [None, Pooling(intercept="fixed")])
def test_what_units_share_is_no_shape(pooling):
    changed = 0
    for seed in range(15):
        rng, frame = causes(seed, 1200)
        unit = np.arange(1200) % 30
        level, noise = rng.normal(size=(2, 30))[:, unit]
        frame = frame.assign(unit=unit, a=level + frame.a / 3)
        frame["y"] = frame.t + frame.a + 2 * level**2 + noise + frame.e
        changed += shape("y ~ t + a", frame, panel=Panel(unit="unit"), pooling=pooling).spec != "y ~ t + a"
    assert changed <= 2


def test_comments_labels_and_definitions_stay_and_only_outdated_priors_go():
    rng, frame = causes()
    frame["m"] = frame.t + frame.b
    frame["y"] = rng.gamma(5, np.exp(0.3 * frame.m + 0.7 * np.log(frame["size"])))
    text = "# why\nm ~ p*t\ny ~ q*m + r*size  # spend\n  + t\nboth := p*q\n"
    priors = dict.fromkeys("pqr", prior("normal", mu=0, sigma=1))
    recipe = shape(text, frame, families={"y": "gamma"}, priors=priors)
    assert recipe.spec == text.replace("r*size", "r*log(size)")
    assert (recipe.families, set(recipe.priors)) == ({"y": "gamma"}, {"p", "q"})


def test_a_long_tail_with_zeros_never_enters_a_log_link_raw():
    rng, frame = causes()
    frame = frame.assign(size=frame["size"] * (frame.b > -1), days=rng.uniform(1, 2, ROWS))
    frame["y"] = rng.poisson(frame.days * np.sqrt(1 + frame["size"]))
    counted = {"families": {"y": "negbinomial"}, "priors": {"shape_y": prior("lognormal", mu=1, sigma=1)}}
    line = shape("y ~ t + size", frame, **counted)
    assert (line.families, line.priors) == ({"y": "gaussian"}, {})
    assert shape("y ~ t + size + exposure(days)", frame, **counted).spec == "y ~ t + hsgp(size) + exposure(days)"


@pytest.mark.parametrize(("family", "logged"), [("gaussian", False), ("lognormal", True)])
def test_a_mediator_is_logged_only_if_its_family_stays_above_zero(family, logged):
    frame = causes()[1]
    frame["m"] = np.exp(frame.t / 2 + frame.b)
    frame["y"] = np.log(frame.m) + frame.e / 2
    assert ("log(m)" in shape("m ~ t; y ~ t + m", frame, families={"m": family}).spec) == logged


def test_an_instrumented_treatment_keeps_its_one_slope():
    frame = causes()[1]
    frame["t"] = frame.a + frame.b
    frame["y"] = frame.t**2 + frame.b + frame.e
    assert shape("t ~ a; y ~ t; t ~~ y", frame).spec == "t ~ a; y ~ t; t ~~ y"


@pytest.mark.parametrize(
    ("spec", "fields"),
    [
        ("y ~ t + a + a2 + kind", {}),
        ("y ~ 0 + kind + t + 0.5*b + a", {"weights": "size"}),
        ("y ~ t + kind + t:a + b", {}),
        ("y ~ t + hsgp(a) + C(kind, ref='r') + b", {}),
        ("y ~ moderation(t, a, b) + kind + size", {}),
        ("y ~ t + hsgp(a, by=kind) + kind + square(b) + b", {}),
        ("y ~ t + a + year + C(unit) + rare", {}),
        ("L ~ a + b; y ~ t + L", {"latent": ("L",)}),
        ("y ~ t + lag(y) + lag(a) + adstock(size) + a", {"panel": Panel(unit="unit", time="year")}),
        ("y ~ t + a + year + unit", {"panel": Panel(unit="unit", time="year"), "pooling": Pooling(periods=True)}),
        ("y ~ t + a + b", {"panel": Panel(unit="unit"), "pooling": Pooling(slopes=("a",))}),
        ("exact ~ t + a", {}),
        ("spent ~ t + a + size + C(unit); gate(spent) ~ size", {"families": {"spent": "hurdle_gamma"}}),
        ("spent ~ t + a + t:size + size", {"families": {"spent": "hurdle_gamma"}, "panel": Panel(unit="unit")}),
        ("wins ~ t + a + trials(tries)", {"families": {"wins": "binomial"}}),
        ("y ~ t + a", {"families": {"y": "studentt"}}),
    ],
)
def test_whatever_is_typed_still_builds(spec, fields):
    rng, frame = causes()
    frame = frame.assign(unit=np.arange(ROWS) % 100, year=2000 + np.arange(ROWS) // 100, a2=frame.a**2, tries=9)
    frame["rare"] = np.where((frame.t == 1) & (frame.b > 1), "z", frame.kind)
    eta = frame.a**2 + frame.t * (frame.a + (frame.kind == "q")) + frame.a * frame.b + (frame.year - 2007) ** 2 / 20
    frame = frame.assign(y=eta + frame.e, exact=frame.a**2, wins=rng.binomial(9, expit(eta - 2)))
    frame["spent"] = (frame.e > -1) * rng.gamma(3, np.exp(eta / 5))
    before = build_model(Recipe(spec=spec, **fields), frame)
    after = build_model(shape(spec, frame, before.dag.endogenous, **fields), frame)
    assert set(after.dag.arrows) == set(before.dag.arrows)
    assert after.n_used == before.n_used


def test_a_zero_among_many_rows_rules_out_the_logarithm():
    frame = causes(rows=40_000)[1]
    frame["y"] = np.log(frame["size"]) + frame.e
    assert "log(size)" in shape("y ~ t + size", frame).spec
    frame.loc[31_234, "size"] = 0
    assert "log(size)" not in shape("y ~ t + size", frame).spec


def test_the_shaped_models_interval_covers_where_the_straight_lines_does_not():
    covered = {"straight": 0, "shaped": 0}
    for seed in range(20):
        rng, frame = causes(seed, 1000)
        frame["t"] = 1 * (rng.random(1000) < expit(frame.a**2 - 1))
        frame["y"] = frame.t * (1 + frame.b) + frame.a**2 + frame.e
        straight = Recipe(spec="y ~ t + a + b")
        for name, recipe in {"straight": straight, "shaped": shaped(straight, frame, ["y"], "t")}.items():
            model = pathmc.PathModel(recipe, frame)
            model.fit(draws=300, chains=2)
            low, high = model.ate("y", "t").hdi()
            covered[name] += low <= 1 + frame.b.mean() <= high
    assert covered["straight"] <= 2
    assert covered["shaped"] >= 17


@pytest.mark.parametrize(("chance", "spec"), [(0.1, "y ~ t + kind + t:kind"), (0.0, "y ~ t + kind")])
def test_a_product_that_would_separate_a_logit_is_left_out(chance, spec):
    rng, frame = causes()
    frame["y"] = 1 * (rng.random(ROWS) < np.where((frame.t == 1) & (frame.kind == "q"), chance, 0.5))
    assert shape("y ~ t + kind", frame, families={"y": "bernoulli"}).spec == spec
