"""Each way of deciding a treatment, from the menus to its figure and the report."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

import pathmc_core as pathmc
from benchmarks import studies
from pathmc_core.present.presentation import present
from pathmc_core.project.records import MainQuestion
from pathmc_core.project.reporting import project_report
from tests.app.test_model_page import pick, press

NUDGE, DATE, CUTOFF = "By a nudge", "From a date on", "By a cut-off"


def draw(name):
    drawn = studies.STUDIES[name][-1](np.random.default_rng(5))
    return drawn.data.round(4), drawn.roles


def choose(app, label, *names):
    for name in names:
        app.open_menu(app.settle().page.get_by_role("combobox", name=label))
        app.page.get_by_role("option", name=name, exact=True).click()
        app.main.locator("h1").click()
    app.settle()


def tick(app, label):
    app.main.get_by_text(label).first.click()
    app.settle()


def start(app, data, treatment="t"):
    project = app.server.seed(data, spec="")
    app.open("guide", project)
    choose(app, "What do you want to change", treatment)
    choose(app, "What should it affect", "y")
    return project


def is_preset(app, label):
    expect(app.main.get_by_role("radio", name=label)).to_be_checked()


def ends_as_in_python(app, project, result, legend):
    """The page and the report give the API's sentences, with the design's own figure."""
    press(app, "Find the effect")
    shown = present(result.answer)
    for sentence in shown.sentences:
        expect(app.main).to_contain_text(sentence)
    expect(app.main.get_by_text(re.compile("Causal$")).first).to_be_visible()
    expect(app.main.locator(".js-plotly-plot").last).to_contain_text(legend)
    press(app, "Add to report")
    report = project_report(app.server.workspace, app.server.saved(project))
    assert all(sentence in report for sentence in shown.sentences if "'" not in sentence)
    return shown.sentences[0]


def test_by_choice_and_the_same_on_contrasts(app):
    data, roles = draw("treated")
    project = start(app, data)
    choose(app, "What might influence both", "c0", "c1")
    is_preset(app, "By choice")
    result = pathmc.find_effect(data, "t", "y", confounders=roles["confounders"], rows="treated")
    press(app, "Find the effect")
    on_all = present(pathmc.find_effect(data, "t", "y", confounders=roles["confounders"]).answer).sentences[0]
    app.sees(on_all)
    pick(app, "Average over", "The treated rows")
    ends_as_in_python(app, project, result, "t is 1")
    app.go("Contrasts").sees(on_all)
    pick(app, "Estimator", "Structural model")
    expect(app.main).not_to_contain_text(on_all)


def test_at_random(app):
    data = draw("few_clusters")[0].astype({"t": int})
    project = start(app, data)
    choose(app, "What might influence both", "c0")
    tick(app, "At random, as in")
    result = pathmc.find_effect(data, "t", "y", confounders="c0", unit="site", decided="random")
    ends_as_in_python(app, project, result, "Difference between the groups")


def test_an_amount_within_units_and_the_same_on_slopes(app):
    data, roles = draw("prices")
    project = start(app, data)
    choose(app, "What might influence both", "heat")
    finding = ends_as_in_python(app, project, pathmc.find_effect(data, "t", "y", **roles), "median")
    app.go("Slopes").sees(finding)


@pytest.mark.parametrize(
    ("name", "legend"),
    [("staggered", "Before: should be near zero"), ("one_region", "Expected without"), ("seasonal", "As seen")],
)
def test_from_a_date(app, name, legend):
    data, roles = draw(name)
    project = start(app, data)
    is_preset(app, DATE)
    ends_as_in_python(app, project, pathmc.find_effect(data, "t", "y", **roles), legend)


def test_group_and_post_columns(app):
    data = draw("two_surveys")[0].drop(columns="t").rename(columns={"wave": "post"})
    project = start(app, data, "group")
    tick(app, DATE)
    choose(app, "Which column says when", "post")
    ends_as_in_python(app, project, pathmc.find_effect(data, "group", "y", post="post"), "Untreated group")
    is_preset(app, DATE)


def test_by_a_cutoff(app):
    data, roles = draw("wavy")
    project = start(app, data)
    is_preset(app, CUTOFF)
    ends_as_in_python(app, project, pathmc.find_effect(data, "t", "y", **roles), "Line just above")


def test_by_a_nudge_with_a_no_or_yes_treatment(app):
    data, roles = draw("letter")
    project = start(app, data)
    choose(app, "What might influence both", "age")
    tick(app, NUDGE)
    choose(app, "What nudged it", "letter")
    finding = ends_as_in_python(app, project, pathmc.find_effect(data, "t", "y", **roles), "as far as the nudge")
    app.go("Contrasts").sees(finding)


def test_a_refused_question_changes_nothing_and_a_no_stays_a_no(app):
    data = draw("prices")[0].assign(copy=lambda rows: rows.t)
    project = start(app, data)
    tick(app, "No, each row stands alone")
    choose(app, "What might influence both", "copy")
    press(app, "Find the effect")
    app.sees("can be worked out exactly from copy")
    assert app.server.saved(project).variant().recipe.spec == ""
    app.main.get_by_role("button", name="Clear all").first.click()
    press(app.settle(), "Find the effect")
    app.sees("Each extra unit of t")
    is_preset(app, "No, each row stands alone")


def test_a_typed_line_through_a_curve_is_mended_with_one_button(app):
    data = draw("treated")[0].assign(t=lambda rows: 1 * (rows.c0**2 + 2 * rows.c1 > 1) ^ (rows.index % 5 == 0))
    project = app.server.seed(data, "y ~ t + c0 + c1", fit=True, main_question=MainQuestion("t", "y"))
    app.open("contrasts", project).sees("In doubt")
    app.sees("clearly disagrees")
    press(app, "Mend the model")
    app.sees("has no clear effect on y")
    expect(app.main.get_by_text(re.compile("Causal$")).first).to_be_visible()
    saved = app.server.saved(project)
    assert (list(saved.variants), "square(c0)" in saved.variant().recipe.spec) == (
        ["Main model", "Main model, mended"],
        True,
    )
