import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from pathmc_core.fit.run import fit_model
from pathmc_core.model.build import build_model
from pathmc_core.model.recipe import Recipe
from pathmc_core.present.arrows import arrow_labels, arrow_legend
from pathmc_core.present.equations import equations_latex

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(RNG.normal(size=(300, 5)), columns=list("abcdx")).assign(
    region=RNG.choice(["North", "South", "West"], 300),
    member=RNG.choice(["no", "yes"], 300),
    y=lambda rows: 2 * rows.x + RNG.normal(size=300),
)


def test_an_arrow_carries_its_coefficient_and_interval():
    label = arrow_labels(fit_model(build_model(Recipe(spec="y ~ x + a"), FRAME)))["x", "y", 0]
    oracle = smf.ols("y ~ x + a", FRAME).fit()
    expected = [oracle.params["x"], *oracle.conf_int(0.06).loc["x"]]
    assert list(map(float, re.findall(r"[\d.]+", label))) == pytest.approx(expected, abs=0.02)


def test_an_arrow_that_no_one_number_describes_gets_a_word():
    spec = "y ~ a + a:b + square(b) + c + square(c) + region + 0.5*d + member"
    labels = {arrow[0]: text for arrow, text in arrow_labels(fit_model(build_model(Recipe(spec=spec), FRAME))).items()}
    assert labels.pop("member").startswith("yes: ")
    assert labels.pop("a").startswith("on average")
    assert labels == {"b": "varies", "c": "curve", "region": "3 groups", "d": "0.5 (fixed)"}


@pytest.mark.parametrize(("cause", "ends"), [("x", (0, 1)), ("member", ("no", "yes"))])
def test_an_arrow_with_an_interaction_carries_its_average(cause, ends):
    frame = FRAME.assign(a=FRAME.a + 3, y=FRAME.y + (FRAME.a + 3) * (FRAME.x + (FRAME.member == "yes")))
    spec = "y ~ x + member + a + x:a + member:a"
    label = arrow_labels(fit_model(build_model(Recipe(spec=spec), frame)))[cause, "y", 0]
    low, high = (smf.ols(spec, frame).fit().predict(frame.assign(**{cause: end})).mean() for end in ends)
    assert float(label.splitlines()[1]) == pytest.approx(high - low, abs=0.02)


def test_the_legend_names_the_scale():
    assert "Into member, it is in log odds" in arrow_legend(build_model(Recipe(spec="member ~ x\ny ~ x"), FRAME))


def test_equations_mark_the_latent_and_the_event_and_escape_names():
    frame = FRAME.rename(columns={"a": r"50% $\x_{1}"})
    recipe = Recipe(spec="M ~ x\nmember ~ M + k*`50% $\\x_{1}`\nhalf := k / 2", latent=("M",))
    latent, member, defined = equations_latex(build_model(recipe, frame))
    assert "[deterministic]" in latent
    assert r"P(\text{member} = \text{yes})" in member
    assert r"\textit{k} \cdot \text{50\% \$\textbackslash{}x\_\{1\}}" in member
    assert r"\text{half} &\equiv \text{k / 2}" in defined


def test_in_a_crowded_diagram_covariates_keep_their_estimates_without_intervals():
    fit = fit_model(build_model(Recipe(spec="a ~ b + c + d + x\ny ~ a + b + c + d + x"), FRAME))
    labels = arrow_labels(fit)
    assert float(labels["x", "y", 0]) == pytest.approx(fit.parameter("y ~ x").mean(), abs=0.01)
    assert " to " in labels["a", "y", 0]
    assert " to " in arrow_labels(fit, ["x"])["x", "y", 0]
