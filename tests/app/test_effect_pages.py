import numpy as np
import pandas as pd
from playwright.sync_api import expect

from pathmc_core.project.records import MainQuestion
from tests.project.seeding import as_csv
from tests.simulated import chain, flips, noise

LEFT_EDGE = """(element, name) => {
  const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT), range = document.createRange();
  while (!texts.nextNode().data.includes(name));
  const start = texts.currentNode.data.indexOf(name);
  range.setStart(texts.currentNode, start);
  range.setEnd(texts.currentNode, start + name.length);
  return range.getBoundingClientRect().left;
}"""


def test_who_benefits(app):
    age, other, error = noise(800, 3)
    coached = flips(0 * age)
    frame = pd.DataFrame({"coached": np.where(coached, "yes", "no"), "<b>age</b>": 40 + 10 * age, "a*b": other})
    frame["Sales (€)"] = 5 + age + coached * (2 + age) + error
    spec, main = "`Sales (€)` ~ coached + `<b>age</b>` + `a*b`", MainQuestion("coached", "Sales (€)")
    project = app.server.seed(frame.round(3), spec, fit=True, main_question=main)
    app.open("benefits", project).sees("This model forces the curve flat")

    app.page.get_by_role("button", name="Fit a model where it varies").click()
    app.sees("differs between rows, depending on <b>age</b>.")
    app.settle().sees("average <b>age</b> is")
    app.page.get_by_role("button", name="Add to report").click()
    app.sees("In the report")
    saved = app.server.saved(project)
    assert [variant.recipe.spec == spec for variant in saved.variants.values()] == [True, False]
    assert [(pin.variant, pin.question["kind"]) for pin in saved.report.pins] == [("Effect of coached varies", "qiate")]
    with app.page.expect_download() as download:
        app.page.get_by_role("button", name="Download each row's effect").click()
    assert np.sqrt(np.mean((pd.read_csv(download.value.path())["effect_mean"] - 2 - age) ** 2)) < 0.35

    app.page.get_by_text("Options, and another population").click()
    older = {"name": "older.csv", "mimeType": "text/csv", "buffer": as_csv(frame[age > 0].iloc[:, 1:3].round(2))}
    app.main.locator("input[type=file]").set_input_files(older)
    app.sees("cannot go into the report")
    app.settle().sees("Who is at either end")
    expect(app.page.get_by_role("button", name="Add to report")).to_have_count(0)


def test_mediation(app):
    spec = "m ~ a*x + z\nevent ~ b*m + x + z\nindirect := a*b"
    main = MainQuestion("x", "event")
    project = app.server.seed(
        chain().round(3), spec, fit=True, recipe={"families": {"event": "bernoulli"}}, main_question=main
    )
    app.open("paths", project).sees("indirect is not an effect")

    app.main.get_by_text("Through what", exact=True).click()
    app.sees("causes a rise of")
    app.settle().sees("Nothing unmeasured affects both a mediator and event")
    expect(app.main.locator("g.edge path[stroke-width='3']")).to_have_count(2)
    app.page.get_by_role("button", name="Add to report").click()
    app.sees("In the report")
    assert [pin.question["mediators"] for pin in app.server.saved(project).report.pins] == [["m"]]

    app.main.get_by_text("One path", exact=True).click()
    app.sees("The path x → m → event")


def test_an_effect_can_vary_with_a_column_outside_the_model(app):
    age, error = noise(600, 2)
    drug, female = flips(0 * age), flips(0 * age, 2)
    frame = pd.DataFrame({"תרופה": drug, "age": 45 + 10 * age, "sex": np.where(female, "female", "male")})
    frame["כאב"] = 0.3 * age - drug * (0.5 + 2 * female) + error
    project = app.server.seed(frame.round(3), "כאב ~ תרופה + age", fit=True, main_question=MainQuestion("תרופה", "כאב"))
    app.open("benefits", project).sees("This model forces the curve flat")
    app.open_menu(app.main.get_by_role("combobox", name="With"))
    app.page.get_by_role("option", name="sex", exact=True).click()
    app.page.keyboard.press("Escape")
    app.settle().sees("Add sex only if settled before")
    app.page.get_by_role("button", name="Fit a model where it varies").click()
    app.sees("differs between rows, depending on sex.")
    app.settle().sees("in the group where it falls most")

    app.open("paths", project)
    app.main.get_by_text("One path", exact=True).click()
    app.settle()
    heading = app.main.get_by_role("heading", name="The path")
    cause, effect = (heading.evaluate(LEFT_EDGE, name) for name in ("תרופה", "כאב"))
    assert cause < effect
