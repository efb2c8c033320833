"""Where a newcomer could be misled or left stranded."""

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from pathmc_core.model.recipe import Panel, Pooling
from pathmc_core.project.records import MainQuestion
from tests.app.test_model_page import pick, press
from tests.simulated import noise


def test_the_menus_start_an_empty_model(app):
    project = app.server.seed(spec="")
    press(app.open("model", project), "Arrows")
    pick(app, "From (the cause)", "region")
    app.open_menu(app.page.get_by_role("combobox", name="To (what it affects)"))
    app.page.get_by_role("option", name="y", exact=True).click()
    press(app.settle(), "Add the arrow")
    assert app.server.saved(project).variant().recipe.spec.strip() == "y ~ region"


def test_a_missed_curve_stands_beside_the_answer_and_reaches_the_report(app):
    x, error = noise(400, 2)
    frame = pd.DataFrame({"ad_spend": x, "net_sales": x - x**2 + 0.3 * error}).round(3)
    main = MainQuestion("ad_spend", "net_sales")
    project = app.server.seed(frame, "net_sales ~ ad_spend", fit=True, main_question=main)
    press(app.open("report", project), "Add the answer to your main question")
    with app.page.expect_download() as download:
        app.page.get_by_role("button", name="Download report").click()
    html = download.value.path().read_text("utf-8")
    assert "Each extra unit of ad_spend" in html
    assert "follows a curve in ad_spend that the model misses" in html

    press(app.go("Ask a question"), "Let ad_spend have a curve")
    app.sees("The effect of ad_spend follows this curve.")
    expect(app.settle().main).not_to_contain_text("does not reproduce")
    # The name that a screen reader gets has no escapes.
    expect(app.go("Model").page.get_by_role("combobox", name="Family of net_sales")).to_be_visible()


def test_staggered_starts_put_the_arrow_and_the_contrast_in_doubt(app):
    store, year = np.indices((30, 8)).reshape(2, -1)
    law = (year >= np.array([2, 5, 99])[store % 3]).astype(int)
    frame = pd.DataFrame({"store": store, "year": 2010 + year, "law": law, "y": law + noise(240, 1)[0]})
    recipe = {"panel": Panel(unit="store", time="year"), "pooling": Pooling(intercept="fixed", periods=True)}
    project = app.server.seed(frame, "y ~ law", fit=True, recipe=recipe, main_question=MainQuestion("law", "y"))
    for page in ("model", "contrasts"):
        app.open(page, project).sees("In doubt")
        press(app, "Go to Ask a question", "link")
        expect(app.main.get_by_role("heading", name="Ask a question", exact=True)).to_be_visible()
