import re

import numpy as np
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

    press(app, "Earlier versions")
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
