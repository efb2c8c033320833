import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from pathmc_core import PathError
from pathmc_core.present.presentation import present
from pathmc_core.questions.registry import question_from_json, question_to_json
from tests.simulated import chain, fitted, flips, noise

ROWS = 1200
MEANS = {"gaussian": lambda eta, _: eta, "bernoulli": lambda eta, _: expit(eta), "poisson": lambda eta, _: np.exp(eta)}
MEANS["hurdle_gamma"] = lambda eta, gate: expit(gate) * np.exp(eta)


def sample(family, eta, gate, spread, rng):
    if family == "gaussian":
        return rng.normal(eta, spread)
    if family == "hurdle_gamma":
        return rng.binomial(1, expit(gate)) * rng.gamma(spread, np.exp(eta) / spread)
    return rng.binomial(1, expit(eta)) if family == "bernoulli" else rng.poisson(np.exp(eta))


def predictor(model, left, **terms):
    """By hand, at the posterior mean. `x_m` stands for x:m."""
    if f"{left} ~ 1" not in model.subject.fit.quantities:
        return None
    named = {"1": 1, **{name.replace("_", ":"): value for name, value in terms.items()}}
    return sum(model.parameter(f"{left} ~ {name}").mean() * value for name, value in named.items())


@pytest.mark.parametrize(
    ("mediator", "outcome"),
    [
        ("gaussian", "bernoulli"),
        ("bernoulli", "poisson"),
        ("poisson", "bernoulli"),
        ("hurdle_gamma", "bernoulli"),
        ("gaussian", "hurdle_gamma"),
        ("bernoulli", "hurdle_gamma"),
    ],
)
def test_the_parts_match_a_simulation(mediator, outcome):
    rng = np.random.default_rng(0)
    z, x = rng.integers(0, 2, (2, ROWS)).astype(float)
    m = sample(mediator, -0.4 + 0.9 * x + 0.3 * z, x - z, 1.0 if mediator == "gaussian" else 4, rng)
    y = sample(outcome, -0.5 + 0.3 * x + 0.4 * m + 0.3 * x * m - 0.4 * z, 0.5 * m - x, 4, rng)
    data = pd.DataFrame({"z": z, "x": x, "m": m, "y": y})
    model = fitted("m ~ x + z\ny ~ x + m + x:m + z", data, draws=250, families={"m": mediator, "y": outcome})
    others = [each.name for each in model.subject.fit.quantities.values() if each.kind == "other"]
    spread, z = next((model.parameter(name).mean() for name in others if name.endswith("_m")), None), np.tile(z, 300)

    def mean(x, x_for_m):
        m = sample(mediator, *(predictor(model, left, x=x_for_m, z=z) for left in ("m", "gate(m)")), spread, rng)
        return MEANS[outcome](*(predictor(model, left, x=x, m=m, x_m=x * m, z=z) for left in ("y", "gate(y)"))).mean()

    neither, crossed, both = mean(0, 0), mean(1, 0), mean(1, 1)
    split = model.mediation("y", "x", "m")
    for part, want in (
        (split.total, both - neither),
        (split.direct, crossed - neither),
        (split.indirect, both - crossed),
    ):
        assert abs(part.mean() - want) < 0.2 * part.draws().std()
    assert split.causal


@pytest.fixture(scope="module")
def moderated():
    z, a, b = noise(ROWS, 3)
    x, w = flips(z), flips(0 * z, 2)
    m = 1 + x * (1 + w) + z + a
    data = pd.DataFrame({"x": x, "w": w, "z": z, "m": m, "y": x + m + 0.5 * x * m + b, "v": np.exp(z / 2)})
    return fitted("m ~ a*x + f*x:w + g*w + h*z\ny ~ c*x + b*m + d*x:m", data, weights="v"), data


def test_closed_forms_with_interactions_and_weights(moderated):
    model, data = moderated
    a, b, c, d, f, g, h, one = (model.parameter(name).draws() for name in [*"abcdfgh", "m ~ 1"])
    w, z = np.average(data[["w", "z"]], axis=0, weights=data.v)
    split = model.mediation("y", "x", "m")
    np.testing.assert_allclose(split.direct.draws(), c + d * (one + g * w + h * z), atol=1e-9)
    np.testing.assert_allclose(split.indirect.draws(), (b + d) * (a + f * w), atol=1e-9)
    np.testing.assert_allclose(split.total.draws(), model.ate("y", "x").draws(), atol=1e-9)
    np.testing.assert_allclose(model.effect("x -> m -> y").draws(), split.indirect.draws(), atol=1e-9)
    np.testing.assert_allclose(model.effect("x -> y").draws(), split.direct.draws(), atol=1e-9)
    for options in ({"by": "w"}, {"at": {"w": [0, 1]}}):
        found = model.mediation("y", "x", "m", **options)
        np.testing.assert_allclose(found.indirect.draws().T, [(b + d) * a, (b + d) * (a + f)], atol=1e-9)
        assert found.causal
        assert list(found.indirect.summary()["w"]) == [0, 1]
        assert "where w is 0" in present(found.answer).sentences[0]


@pytest.fixture(scope="module")
def serial():
    x, a, b, c = noise(ROWS, 4)
    m = x + a
    k = 0.5 * x + m + b
    return pd.DataFrame({"x": x, "m": m, "k": k, "y": x + m - k + c, "event": flips(m - k), "flag": flips(2 * x)})


def test_serial_mediators_multiply_along_straight_lines(serial):
    model = fitted("m ~ a*x\nk ~ d*m + e*x\ny ~ b*m + f*k + c*x", serial)
    a, b, d, e, f = (model.parameter(name).draws() for name in "abdef")
    for found, want in [
        (model.effect("x -> m -> k -> y"), a * d * f),
        (model.effect("x -> m -> y", (1, 3)), 2 * a * b),
        (model.mediation("y", "x", "k").indirect, (e + a * d) * f),
        (model.mediation("y", "x", "m").indirect, a * (b + d * f)),
        (model.mediation("y", "x", ["m", "k"]).indirect, a * (b + d * f) + e * f),
    ]:
        np.testing.assert_allclose(found.draws(), want, atol=1e-9)
        assert found.causal


def test_a_discrete_parent_off_the_path_has_one_value(serial):
    data = serial.assign(k=serial.x + 3 * serial.flag + noise(ROWS, 1, 5)[0])
    data["y"] = data.k * data.flag + data.k**2 * 0.2 + noise(ROWS, 1, 6)[0]
    model = fitted(
        "flag ~ p*x\nk ~ e*x + g*flag\ny ~ f*k + flag + d*k:flag + q*square(k)", data, families={"flag": "bernoulli"}
    )
    p, e, g, f, d, q, p0, k0 = (model.parameter(name).draws() for name in [*"pegfdq", "flag ~ 1", "k ~ 1"])
    share = expit(p0 + p)
    want = e * (f + d * share) + q * (e**2 + 2 * e * (k0 + g * share))
    np.testing.assert_allclose(model.effect("x -> k -> y").draws(), want, atol=1e-6)


def test_badges_are_earned(serial):
    curved = fitted("m ~ x\nk ~ m + x\nevent ~ m + k", serial, draws=250, families={"event": "bernoulli"})
    assert curved.mediation("event", "x", "m").causal
    witness = curved.mediation("event", "x", "k")
    assert (witness.identifiable, witness.causal) == (False, False)
    assert "causes" not in " ".join(present(witness.answer).sentences)
    assert not curved.effect("x -> m -> event").causal
    assert not curved.mediation("event", "x", "m", by="k").causal
    hidden = fitted("m ~ x\nevent ~ m + x\nm ~~ event", serial, draws=250, families={"event": "bernoulli"})
    assert not hidden.mediation("event", "x", "m").causal


def test_the_route_is_lit_and_the_question_can_be_saved(serial):
    answer = fitted("m ~ x\nk ~ m + x\ny ~ m + k + x", serial).mediation("y", "x", "k").answer
    shown = present(answer)
    assert shown.diagram.count('penwidth="3"') == 4
    assert question_from_json(question_to_json(answer.question)) == answer.question


def test_mistakes_are_named():
    model = fitted("m ~ x + z\ny ~ m + x + z", chain())
    adjusted = model.adjustment_model("x -> y")
    adjusted.fit()
    for ask, words in [
        (lambda: model.mediation("y", "x", "z"), "not on a path"),
        (lambda: model.mediation("y", "x", []), "at least one mediator"),
        (lambda: model.mediation("y", "x", "m", at={"m": 1}), "cannot be held"),
        (lambda: model.effect("x -> z -> y"), "no arrow from x to z"),
        (lambda: model.effect("x"), "Name the path"),
        (lambda: adjusted.mediation("y", "x", "m"), "leaves the mediators out"),
    ]:
        with pytest.raises(PathError, match=words):
            ask()
