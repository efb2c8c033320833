import numpy as np
import pandas as pd
import pytest

import pathmc_core as pathmc
from pathmc_core.present.equations import equations_latex

SPEC = "t ~ z; y ~ t; t ~~ y"


def nudged(rows=4000):
    rng = np.random.default_rng(0)
    z, (hidden, e) = rng.integers(0, 2, rows), rng.normal(size=(2, rows))
    t = 1 * (1.5 * z + hidden > 0.7)
    return pd.DataFrame({"z": z, "t": t, "y": t + hidden + e})


def fitted(frame, spec=SPEC, **options):
    model = pathmc.model(spec, frame, **options)
    model.fit(draws=500)
    return model


@pytest.mark.parametrize("families", [None, {"t": "gaussian", "y": "gaussian"}])
@pytest.mark.parametrize("two_outcomes", [False, True])
def test_an_instrument_for_two_labels_agrees_with_two_stage_least_squares(families, two_outcomes):
    numbers = nudged()
    numbers["y"] = 1 * (numbers.y > 0.5) if two_outcomes else numbers.y
    labelled = numbers.assign(**{name: numbers[name].map({0: "no", 1: "yes"}) for name in "ty"[: 1 + two_outcomes]})
    z, x = (np.column_stack([numbers[name], np.ones(len(numbers))]) for name in "zt")
    solver = np.linalg.solve(z.T @ x, z.T)
    error = np.linalg.norm(solver[0] * (numbers.y - x @ solver @ numbers.y))
    model = fitted(labelled, families=families)
    effect = model.ate("y", "t", values=("no", "yes"))
    assert effect.mean() == pytest.approx(solver[0] @ numbers.y, abs=0.2 * error)
    assert effect.draws().std() == pytest.approx(error, rel=0.15)
    assert (effect.causal, effect.answer.is_probability) == (True, two_outcomes)
    assert model.ate("y", "t", values=("yes", "no")).mean() == pytest.approx(-effect.mean())


def test_labels_answer_as_their_codes_do():
    numbers = nudged(600)
    coded, labelled = fitted(numbers), fitted(numbers.assign(t=numbers.t.map({0: "no", 1: "yes"})))
    for ask in (lambda m: m.ate("y", "z"), lambda m: m.ate("t", "z"), lambda m: m.att("y", "t")):
        assert ask(labelled).mean() == pytest.approx(ask(coded).mean())
    with pytest.raises(pathmc.QueryError, match="by itself"):
        labelled.ate('y * (t == "yes")', "z")
    assert set(labelled.sample_posterior_predictive(5)["t"].to_numpy().ravel()) == {"no", "yes"}
    assert labelled.predictive_check("t").remedies == []
    assert "yes" in "".join(equations_latex(labelled.built))
