"""An analyst builds two policies from the menus, contrasts them and finds them in the report."""

from playwright.sync_api import expect

from pathmc_core.data.examples.generated import greenhouse
from pathmc_core.model.recipe import Panel

SPEC = "stress ~ lag(stress) + lag(water) + heat\nwater ~ lag(stress)\ngrowth ~ stress + water + stress:water"
RECIPE = {"panel": Panel(unit="plant", time="time"), "families": {"water": "bernoulli"}}
THIRSTY = "If previous stress is above 0.5, water 1, otherwise 0."
CAREFUL = "If stress is at least 0.3 or previous stress is above 0.8, water 1, otherwise 0."


def pick(app, within, label, option, nth=0):
    app.open_menu(within.get_by_role("combobox", name=label).nth(nth))
    app.page.get_by_role("option", name=option, exact=True).click()
    app.settle()


def enter(app, within, label, text, nth=0):
    field = within.get_by_label(label, exact=True).nth(nth)
    field.fill(text)
    field.press("Enter")
    app.settle()


def press(app, within, name):
    within.get_by_role("button", name=name).first.click()
    app.settle()


def test_two_policies_from_the_menus_reach_the_report(app):
    project = app.server.seed(greenhouse(12, 15).frame, SPEC, fit=True, recipe=RECIPE, settings={"draws": 250})
    app.open("policies", project)
    app.sees("Policies for water")
    first, second = (app.page.locator(f".st-key-policy-{position}") for position in (0, 2))

    first.get_by_text("Edit", exact=True).click()
    app.open_menu(first.get_by_role("combobox", name="Measurement"))
    expect(app.page.get_by_role("option", name="previous growth", exact=True)).to_be_visible()
    expect(app.page.get_by_role("option", name="growth", exact=True)).to_have_count(0)
    app.page.keyboard.press("Escape")
    enter(app, first, "Value", "0.5")
    enter(app, first, "Name", "Thirsty")

    press(app, app.main, "Add a rule")
    second.get_by_text("Edit", exact=True).click()
    enter(app, second, "Name", "Careful")
    pick(app, second, "Measurement", "stress")
    pick(app, second, "Test", "is at least")
    enter(app, second, "Value", "0.3")
    press(app, second, "Add a condition")
    pick(app, second, "Join", "or")
    enter(app, second, "Value", "0.8", nth=1)

    app.open("policies", project)
    expect(first).to_contain_text(THIRSTY)
    expect(second).to_contain_text(CAREFUL)
    app.main.get_by_text("Contrast two").click()
    app.settle()
    pick(app, app.main, "In place of", "Careful")
    app.sees("With “Thirsty” in place of “Careful”, total growth changes by")
    app.sees("Sequential exchangeability")
    press(app, app.main, "Add to report")

    app.go("Report")
    app.sees("Thirsty against Careful")
    with app.page.expect_download() as download:
        app.main.get_by_role("button", name="Download").first.click()
    report = download.value.path().read_text()
    for text in ("Thirsty against Careful", THIRSTY, CAREFUL, "Monte Carlo error", "Sequential exchangeability"):
        assert text in report


def test_two_labels_are_chosen_and_told_as_labels(app):
    frame = greenhouse(12, 15).frame.assign(water=lambda rows: rows.water.map({1: "serviced", 0: "skipped"}))
    project = app.server.seed(frame, SPEC, fit=True, recipe=RECIPE)
    app.open("policies", project).sees("the number of periods where water is “serviced”")
    first = app.page.locator(".st-key-policy-0")
    expect(first).to_contain_text("water “serviced”, otherwise “skipped”.")
    press(app, app.main, "Add to report")
    expect(app.main).not_to_contain_text("first answer")
    assert [pin.question["setup"].get("draws") for pin in app.server.saved(project).report.pins] == [None]

    pick(app, app.main, "Which label is the action", "skipped")
    app.sees("the number of periods where water is “skipped”")
    expect(first).to_contain_text("water “skipped”, otherwise “serviced”.")
    first.get_by_text("Edit", exact=True).click()
    pick(app, first, "Measurement", "previous water")
    pick(app, first, "Value", "serviced")
    expect(first).to_contain_text('If previous water is "serviced", water “skipped”')
