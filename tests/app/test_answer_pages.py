import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from playwright.sync_api import expect

from pathmc_core.data.examples.generated import FARE_ELASTICITY_WITHIN, fares
from pathmc_core.model.recipe import Panel, Pooling
from pathmc_core.questions.contrast import Contrast
from pathmc_core.questions.slope import Slope
from tests.project.seeding import sample_frame


def choose(app, label, option):
    app.open_menu(app.main.get_by_role("combobox", name=re.compile(label)))
    app.page.get_by_role("option", name=option, exact=True).click()
    app.settle()


def press(app, text):
    app.main.get_by_text(text, exact=True).first.click()
    app.settle()


def download(app, name):
    with app.page.expect_download() as saved:
        app.main.get_by_role("button", name=name).first.click()
    return saved.value


def test_what_fares_five_percent_higher_do_to_total_revenue(app):
    frame = fares().frame
    recipe = {
        "families": {"passengers": "lognormal"},
        "panel": Panel(unit="route", time="year"),
        "pooling": Pooling(intercept="fixed"),
    }
    app.open("contrasts", app.server.seed(frame, "passengers ~ log(fare)", fit=True, recipe=recipe))
    choose(app, "What to measure", "Combined with another variable")
    choose(app, "How", "Change each row by %")
    press(app, "Total, not average")
    expect(
        app.main.get_by_text(re.compile("Raising fare by 5% .* causes a fall .* total passengers × fare"))
    ).to_be_visible()

    estimate, lower, upper = pd.read_csv(download(app, "Download CSV").path()).iloc[0, :3]
    revenue = (frame.fare * frame.passengers).sum()
    within = smf.ols("np.log(passengers) ~ np.log(fare) + C(route)", frame).fit().params["np.log(fare)"]
    assert estimate == pytest.approx(revenue * (1.05 ** (1 + within) - 1), rel=0.03)
    # Three standard deviations, of which a 94% interval spans 3.76.
    assert abs(estimate - revenue * (1.05 ** (1 + FARE_ELASTICITY_WITHIN) - 1)) < 3 * (upper - lower) / 3.76
    assert np.sign(lower) == np.sign(upper) == -1


def test_from_a_curve_to_a_report_that_opens_offline(app, browser, tmp_path):
    name = "![](http://localhost:9/x) <b>a*b*</b>"
    pins = [Slope(outcome="y", variable=name), Contrast(outcome="y", variable="region", values=("North", "South"))]
    frame = sample_frame().rename(columns={"x": name})
    project = app.server.seed(frame, f"y ~ `{name}` + region", fit=True, pins=pins)
    app.open("predictions", project)
    choose(app, "Colours", "region")
    expect(app.main.locator(".xtitle")).to_have_text(name)
    assert download(app, "Save as PNG").path().read_bytes().startswith(b"\x89PNG")
    assert "Expected y" in download(app, "Save as SVG").path().read_text()
    press(app, "Add to report")
    app.go("Slopes").sees("Each extra unit of")
    app.go("Predictions").sees("In the report")

    app.go("Report")
    # A double click, by whose second half the next answer's button lies under the pointer.
    app.page.locator(".st-key-pin-0").get_by_role("button", name="Remove").click()
    app.settle().page.mouse.down(click_count=2)
    app.page.mouse.up(click_count=2)
    assert len(app.settle().server.saved(project).report.pins) == 2
    app.sidebar.get_by_role("button", name="Undo").click()
    app.settle().page.locator(".st-key-pin-1").get_by_role("button", name="Remove").click()
    app.settle().page.locator(".st-key-pin-1").get_by_role("button", name="Up").click()
    app.settle().page.locator(".st-key-pin-1").get_by_role("spinbutton").fill("1.5")
    app.page.keyboard.press("Enter")
    app.settle().main.get_by_role("textbox", name="Title").fill("For the board")
    download(app, "Download report").save_as(tmp_path / "report.html")

    with browser.new_context(offline=True) as context:
        page, requests, errors = context.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.goto((tmp_path / "report.html").as_uri())
        expect(page.locator("h1")).to_have_text("For the board")
        expect(page.locator(".findings li")).to_contain_text(["expected value of y", f"Each extra unit of {name}"])
        expect(page.locator("#answer-2")).to_contain_text("above 1.5 is over 99%")
        expect(page.locator(".js-plotly-plot .xtitle")).to_have_count(2)
        expect(page.locator(".diagram svg")).to_contain_text(name)
        assert (requests, errors) == ([page.url], [])
        assert page.locator('.modebar-btn[data-title*="hare"], .modebar-btn[data-title*="loud"]').count() == 0
        with page.expect_download() as saved:
            page.get_by_role("button", name="Save as PNG").first.click()
        assert saved.value.path().read_bytes().startswith(b"\x89PNG")


def test_a_change_is_told_in_the_same_period_and_in_all(app):
    tv, noise = np.random.default_rng(0).gamma(2, 25, 156), np.random.default_rng(1).normal(0, 10, 156)
    stock = np.convolve(tv, 0.7 ** np.arange(52))[:156]
    frame = pd.DataFrame({"week": np.arange(156), "tv": tv, "tv_sq": tv**2, "sales": 500 + stock + noise})
    spec, recipe = "sales ~ adstock(tv, decay=0.7) + tv_sq", {"panel": Panel(time="week")}
    app.open("contrasts", app.server.seed(frame, spec, fit=True, recipe=recipe))
    choose(app, "How", "Change each row by %")
    for words in ("in the same period", "In all, with the change made in every period", "tv_sq is a square of tv"):
        expect(app.main.get_by_text(re.compile(words)).first).to_be_visible()
    press(app, "Total, not average")
    expect(app.main.get_by_text(re.compile("The total covers 156 rows"))).to_be_visible()
    assert pd.read_csv(download(app, "Download CSV").path()).iloc[0, 0] == pytest.approx(0.05 * stock.sum(), rel=0.08)
