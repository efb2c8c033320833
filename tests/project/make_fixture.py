"""Save a project in the present format: `python -m tests.project.make_fixture`. Keep those of earlier formats.

It has every kind of term, step and pin. Its fitted values are written beside it, for later versions to reproduce.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from pathmc_core.data import steps
from pathmc_core.data.options import ReadOptions
from pathmc_core.model.recipe import Panel, Pooling
from pathmc_core.model.walk import with_latents
from pathmc_core.project import edits
from pathmc_core.project.archive import pack
from pathmc_core.project.migrations import FORMAT_VERSION
from pathmc_core.project.records import MainQuestion, Pin
from pathmc_core.project.store import Store
from pathmc_core.project.workspace import Workspace
from tests.project.seeding import fit_and_keep, seed_project

STEPS = (
    steps.MissingCodes(("x",), ("-99",)),
    steps.FilterRows("week <= 10"),
    steps.SetType("arm", "category"),
    steps.Recode("arm", {"1": "none", "2": "letter", "3": "call"}),
    steps.SetReference("arm", "none"),
    steps.SetEvent("bought", "yes"),
    steps.OrderLevels("rating", ("low", "fair", "high")),
    steps.AddColumn("size", "exp(z / 2)"),
)
PANEL = Panel(unit="store", time="week")
EFFECT = {"outcome": "y", "treatment": "x"}
BY_X = {"outcome": "y", "variable": "x", "values": [0, 1]}
CONTRAST = {"kind": "contrast", "outcome": "y", "variable": "arm", "values": ["none", "call"]}
WATERING = {"treatment": "water", "outcome": "stress", "simulations": 4}
RULE = {"name": "When needed", "rule": "where(previous(stress) > 0.2, 1, 0)"}
SCHEDULE = {"name": "Always", "schedule": [1] * 10}

# Each variant's recipe, and the questions that are pinned to it.
VARIANTS = {
    "Paths": (
        {
            "spec": "m ~ a*x + z\ny ~ b*m + x + arm + z + x:z\nrating ~ x\nbought ~ x\nvia := a*b",
            "families": {"rating": "ordinal", "bought": "bernoulli"},
        },
        [
            CONTRAST,
            {"kind": "arms", "contrast": CONTRAST},
            {"kind": "bothestimators", "of": CONTRAST},
            {"kind": "ratings", "of": {"kind": "slope", "outcome": "rating", "variable": "x"}},
            {"kind": "mediation", "mediators": ["m"], **BY_X},
            {"kind": "patheffect", "via": ["m"], **BY_X},
            {"kind": "qiate", "quantiles": 5, **BY_X},
            {"kind": "parameter", "name": "via"},
            {"kind": "pathcoefficients"},
            {"kind": "convergence"},
            {"kind": "chains", "name": "y ~ m"},
            {"kind": "predictivecheck", "outcome": "y"},
            {"kind": "findeffect", "study": {"confounders": ["z"], **EFFECT}},
            *({"kind": kind, **EFFECT} for kind in ("identifiability", "diagramcheck", "overlap", "sensitivity")),
        ],
    ),
    "Curves": (
        {
            "spec": "spent ~ hsgp(x, m=6) + log(size) + C(arm, coding='zero_sum')\n"
            "y ~ hsgp(z, m=5, by=arm) + square(x) + fourier(week, n=1, period=7)\nm ~ x + moderation(x, z)",
            "families": {"spent": "hurdle_gamma"},
        },
        [
            {"kind": "prediction", "outcome": "spent", "over": {"grid": {"x": [-1, 0, 1]}}},
            {"kind": "slope", "outcome": "y", "variable": "z"},
        ],
    ),
    "Instrument": (
        {"spec": "m ~ x\ny ~ m\nm ~~ y"},
        [{"kind": "instrumentstrength", "outcome": "y", "treatment": "m"}],
    ),
    "Carry-over": (
        {
            "spec": "interest ~ x + 1*z\ny ~ interest + logistic_saturation(adstock(size, l_max=3))",
            "latent": ("interest",),
            "panel": PANEL,
        },
        [],
    ),
    "Stores": (
        {"spec": "y ~ law + x", "panel": PANEL, "pooling": Pooling(slopes=("x",), periods=True)},
        [{"kind": "beforeandafter", "outcome": "y", "treatment": "law"}],
    ),
    "Policies": (
        {"spec": "stress ~ lag(stress) + water", "panel": PANEL},
        [
            {"kind": "freerun", "outcome": "stress"},
            {"kind": "policyruns", "setup": WATERING, "policies": [RULE, SCHEDULE]},
            {"kind": "policycontrast", "setup": WATERING, "policy": RULE, "baseline": SCHEDULE},
            {"kind": "policytrajectories", "setup": WATERING, "policy": RULE, "unit": "S1"},
            {"kind": "thresholdsweep", "setup": WATERING, "policy": RULE},
        ],
    ),
}


def table():
    rng = np.random.default_rng(0)
    store, week = np.indices((12, 11)).reshape(2, -1)
    x, z, *noise = rng.normal(size=(6, len(store)))
    m, law = x + 0.5 * z + noise[0], (store < 6) & (week >= 5)
    columns = {
        "store": [f"S{each}" for each in store],
        "week": week + 1,
        "x": np.where(week == 10, -99, x),
        "z": z,
        "m": m,
        "arm": rng.integers(1, 4, len(store)),
        "law": law.astype(int),
        "y": m + 0.5 * x + np.sin(z) + law + store / 6 + noise[1],
        "spent": rng.gamma(5, np.exp(np.sin(x))) * (noise[2] > -0.7),
        "rating": np.array(["low", "fair", "high"])[np.digitize(x + noise[3], [-0.6, 0.6])],
        "bought": np.where(rng.logistic(x) > 0, "yes", "no"),
        "water": rng.integers(0, 2, len(store)),
        "stress": rng.normal(size=len(store)),
    }
    return pd.DataFrame(columns).round(3)


def fitted_values(fit):
    """The posterior mean of each linear predictor, in every tenth row."""
    model = fit.model
    values = with_latents(model.nodes.values(), model.sample.values, fit.params)
    predictors = (predictor for outcome in model.nodes.values() for predictor in outcome.predictors.values())
    return {each.text: each.evaluate(values, fit.params).mean(axis=0)[::10].tolist() for each in predictors}


def worked_on(project):
    project = edits.update_data(project, options=ReadOptions(decimal="point"), steps=STEPS)
    for name, (recipe, questions) in VARIANTS.items():
        project = edits.add_variant(edits.select_variant(project, "Main model"), name)
        project = edits.update_recipe(project, **recipe)
        for question in questions:
            project = edits.add_pin(project, Pin(variant=name, question=question, note=question["kind"]))
    return edits.update_report(project, title="A title", notes="Notes")


if __name__ == "__main__":
    with TemporaryDirectory() as home:
        workspace = Workspace(Store(Path(home)))
        settings, main = {"draws": 40, "chains": 2}, MainQuestion("x", "y")
        seeded = seed_project(workspace, table(), "y ~ x", settings=settings, main_question=main)
        project = workspace.store.change(seeded.id, worked_on)
        fitted = {name: fitted_values(fit_and_keep(workspace, project, name)) for name in VARIANTS}
        path = Path(__file__).parent / "fixtures" / f"version_{FORMAT_VERSION}_every_kind.pathmc"
        path.write_bytes(pack(workspace.store, project.id))
        path.with_suffix(".json").write_text(json.dumps(fitted) + "\n")
