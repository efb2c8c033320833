"""Random menu choices on the real pages, for random models, show the badges and numbers of the API and the report."""

from collections import Counter

import numpy as np
import streamlit as st
from msgspec import structs
from streamlit.delta_generator import DeltaGenerator
from streamlit.testing.v1 import AppTest

import pathmc_core as pathmc
from components import server, session
from pathmc_core.engine.values import Formula
from pathmc_core.present.badges import badges
from pathmc_core.project.records import Pin
from pathmc_core.project.reporting import finding
from pathmc_core.questions.contrast import Contrast
from pathmc_core.questions.find_effect import FindEffect
from pathmc_core.questions.registry import question_to_json
from pathmc_core.questions.slope import Slope
from pathmc_core.spec.expression_parser import parse_expression
from tests.app.harness import ROOT
from tests.project.seeding import seed_project
from tests.random_questions import random_case

SETTINGS = {"draws": 100, "chains": 2}
# Each makes some effects unidentified, contradicted or misshapen.
FLAWS = (lambda spec: spec, lambda spec: f"{spec}\nx ~~ m", lambda spec: spec.replace("m0*x + ", ""))
SEEDS, CHOICES = (0, 1, 5, 6), 5


def page_script(path, project_id):
    import runpy

    from components import fit_status, session

    fit_status.reserve_status()
    if not session.has_project():
        session.open_project(project_id)
    runpy.run_path(path)


def choose_at_random(monkeypatch, rng):
    """From now on, each menu and switch is sometimes changed from its default."""

    def sometimes(widget, choice):
        def draw(*args, **kwargs):
            default = widget(*args, **kwargs)
            offered = (each for each in (*args, kwargs.get("options")) if isinstance(each, list | tuple))
            options = next(offered, [False, True])
            return choice(options[rng.integers(len(options))]) if options and rng.random() < 0.3 else default

        return draw

    for name in ("selectbox", "radio", "segmented_control", "checkbox", "toggle", "multiselect"):
        choice = (lambda option: [option]) if name == "multiselect" else (lambda option: option)
        for owner in (st, DeltaGenerator):
            monkeypatch.setattr(owner, name, sometimes(getattr(owner, name), choice))


def in_python(model, question):
    """By the documented methods, where they can say the same."""

    def plain(value):
        return parse_expression(value.text) if isinstance(value, Formula) else value

    if isinstance(question, FindEffect):
        names, options = (question.study.outcome, question.study.treatment), {"estimator": "shape_free"}
        if question.values is None:
            return model.slopes(*names, **options).answer
        return model.ate(*names, list(map(plain, question.values)), comparison=question.comparison, **options).answer
    if not isinstance(question, Contrast | Slope) or question.over.others != "rows":
        return model.ask(question)
    over, names = question.over, (question.outcome, question.variable)
    asked = model.adjustment_model(f"{question.variable} -> {question.outcome}") if question.adjusted_for else model
    if question.adjusted_for:
        asked.fit(**SETTINGS)
    options = {
        "conditional": {name: plain(value) for name, value in question.set.items()} | over.grid,
        "average_by": over.by or "all",
        "among": over.among and over.among.text,
        "part": question.part,
        "total": over.total,
        "estimator": "structural",
    }
    if isinstance(question, Slope):
        return asked.slopes(*names, slope=question.slope, **options).answer
    return asked.ate(*names, list(map(plain, question.values)), comparison=question.comparison, **options).answer


def test_pages_the_api_and_the_report_agree(monkeypatch):
    asked, answer, seen = [], session.answer, Counter()

    def recording(fitted, question):
        asked.append(found := answer(fitted, question))
        return found

    monkeypatch.setattr(session, "answer", recording)
    monkeypatch.setattr(session, "link", lambda *_: None)
    choose_at_random(monkeypatch, np.random.default_rng(0))
    for seed in SEEDS:
        case, workspace = random_case(seed), server.workspace()
        recipe = structs.asdict(case.model.built.recipe)
        spec = FLAWS[seed % len(FLAWS)](recipe.pop("spec"))
        project = seed_project(workspace, case.data, spec, fit=True, settings=SETTINGS, recipe=recipe)
        model = pathmc.PathModel(project.variant().recipe, workspace.table(project.id, project.data).frame)
        model.fit(**SETTINGS)
        for name in ("contrasts", "slopes", "predictions"):
            page = AppTest.from_function(page_script, args=(str(ROOT / "pages" / f"{name}.py"), project.id))
            for _ in range(CHOICES):
                asked.clear()
                assert not page.run(timeout=60).exception
                shown, wanted = [each.value for each in page.markdown if "-badge[" in each.value], []
                for found in asked:
                    in_code = in_python(model, found.question)
                    pin = Pin(variant=project.current, question=question_to_json(found.question))
                    assert finding(workspace, project, pin).presentation.verdict == found.verdict
                    assert badges(in_code.verdict) == badges(found.verdict), (spec, found.question)
                    np.testing.assert_allclose(in_code.draws, found.draws, atol=1e-9)
                    wanted += [badge.label for badge in badges(in_code.verdict)]
                assert [text.split(": ", 1)[1].removesuffix("]") for text in shown] == wanted
                seen.update(wanted)
    assert min(seen[label] for label in ("Causal", "In doubt", "Not causal")) >= 3, seen
