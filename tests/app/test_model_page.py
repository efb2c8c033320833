import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from pathmc_core.model.recipe import Panel, Pooling
from tests.project.seeding import eventually, sample_frame


def pick(app, label, option):
    app.open_menu(app.settle().page.get_by_role("combobox", name=label))
    app.page.get_by_role("option", name=option).first.click()
    app.settle()


def press(app, name, role="button"):
    app.page.get_by_role(role, name=name).first.click()
    app.settle()


def test_estimates_follow_typing_and_a_mistake_keeps_the_last_picture(app):
    frame = sample_frame(effect=2.0, rows=2000).assign(twice=lambda rows: 2 * rows.y)
    project = app.server.seed(frame, "y ~ x", recipe={"families": {"y": "studentt"}}, settings={"draws": 250})
    diagram = app.open("model", project).page.locator(".st-key-diagram")
    expect(diagram).to_contain_text(re.compile(r"\((1\.9|2\.0)\d+ to (1\.9|2\.0)\d+\)"))

    app.editor.fill("twice ~ x")
    expect(diagram).to_contain_text(re.compile(r"\((3\.9|4\.0)\d+ to (3\.9|4\.0)\d+\)"))
    app.editor.fill("twice ~ x + regoin")
    expect(diagram).to_contain_text("last diagram without a mistake")
    expect(diagram.locator("g.node")).to_have_count(2)
    press(app, "Use region")
    expect(diagram.locator("g.node")).to_have_count(3)
    expect(diagram).to_contain_text("South: ")

    app.settle().page.reload()
    app.settle().editor.fill("y ~ x")
    eventually(lambda: app.server.saved(project).variant().recipe.families == {"y": "studentt"})


def test_menus_change_the_model_without_syntax(app):
    frame = sample_frame().assign(store=np.arange(120) % 20, **{"![](x) *a*": np.arange(120) % 7})
    project = app.server.seed(frame, "# mine\ny ~ x", live_fit=False)
    app.open("model", project)
    press(app, "Arrows")
    pick(app, "From (the cause)", "![](x) *a*")
    pick(app, "To (what it affects)", re.compile("^y$"))
    press(app, "Add the arrow")
    app.page.keyboard.press("Escape")
    press(app, "Allow for that")
    pick(app, "Family of y", "studentt")
    press(app, "Priors", "tab")
    app.page.get_by_role("spinbutton", name="Centre").fill("1.5")
    app.page.keyboard.press("Enter")
    app.sees("You have set the priors of y ~ x")
    app.page.get_by_text("Show the data that these priors expect").click()
    app.sees("What the priors expect of y")
    press(app, "Variants", "tab")
    press(app, "Add a copy")
    press(app, "Save")

    saved = app.server.saved(project)
    recipe = saved.variant().recipe
    assert list(saved.variants) == ["Main model", "Variant"]
    assert recipe.spec == "# mine\ny ~ x + `![](x) *a*`"
    assert (recipe.families, recipe.panel) == ({"y": "studentt"}, Panel(unit="store"))
    assert recipe.priors["y ~ x"].arguments["mu"] == 1.5

    # A double click, whose second half lands on the backdrop of the dialog.
    press(app, "Earlier versions")
    app.page.mouse.down(click_count=2)
    app.page.mouse.up(click_count=2)
    expect(app.settle().page.get_by_role("dialog")).to_be_visible()
    press(app, "Restore")
    expect(app.editor).to_have_text("# miney ~ x")


def test_a_panels_defaults_are_shown_and_can_be_switched_off(app):
    frame = sample_frame().assign(store=np.arange(120) % 20, year=np.arange(120) // 20)
    project = app.server.seed(frame, "y ~ x", recipe={"panel": Panel(unit="store", time="year")}, live_fit=False)
    app.open("model", project)
    press(app, "Groups and weights", role="tab")
    expect(app.page.get_by_role("radio", name="Each unit with itself")).to_be_checked()
    expect(app.page.get_by_role("checkbox", name="Each period has its own level")).to_be_checked()
    app.page.get_by_text("Each period has its own level").click()
    eventually(lambda: app.server.saved(project).variant().recipe.pooling == Pooling(intercept="none"))
    app.settle().page.get_by_text("Within and across units together").click()
    eventually(lambda: app.server.saved(project).variant().recipe.pooling == Pooling(intercept="none", within=False))


def test_weights_are_asked_about_and_priors_are_entered_as_the_page_says(app):
    frame = pd.DataFrame({"arm": [0, 0, 1, 1], "bought": [0, 1, 0, 1], "people": [9000, 1000, 8800, 1200]})
    project = app.server.seed(frame, "bought ~ arm", live_fit=False)
    app.open("model", project)
    press(app, "Groups and weights", role="tab")
    pick(app, re.compile("Weights$"), "people")
    app.sees("20,000 of 20,000 people used")
    app.page.get_by_text("How much a row matters").click()
    app.sees("4 of 4 rows used")
    app.settle().page.get_by_text("How many people gave exactly").click()
    app.sees("20,000 of 20,000 people used")

    press(app, "Priors", "tab")
    app.page.get_by_role("spinbutton", name="Low end (odds ratio)").fill("0")
    app.page.get_by_role("spinbutton", name="High end (odds ratio)").fill("2")
    press(app, "Set this prior")
    app.sees("Both ends of the odds ratio must be above 0")
    app.page.get_by_role("spinbutton", name="Low end (odds ratio)").fill("0.5")
    press(app, "Set this prior")
    app.sees("The average chance of 11% would become 5.82% to 19.8%")
    recipe = app.server.saved(project).variant().recipe
    assert (recipe.counts, recipe.weights) == ("people", None)
    assert recipe.priors["bought ~ arm"].arguments == pytest.approx({"mu": 0, "sigma": np.log(2) / 1.8808}, abs=1e-4)

    press(app, "Outcomes", "tab")
    pick(app, "Family of bought", "gaussian")
    press(app, "Priors", "tab")
    app.sees("Not in use")
    assert app.server.saved(project).variant().recipe.priors == {}
