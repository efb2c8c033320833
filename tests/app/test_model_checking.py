"""From a model that looks wrong to one that wins the comparison, by clicks alone."""

from playwright.sync_api import expect

from pathmc_core.data.examples.generated import stores
from pathmc_core.project import edits
from pathmc_core.project.records import MainQuestion
from tests.project.seeding import sample_frame


def click(app, name):
    app.main.get_by_role("button", name=name).click()
    return app.settle()


def test_remedies_lead_from_a_line_to_a_curved_hurdle_that_ranks_first(app):
    spec, question = "budget_next ~ cohort_age + C(month_of_year) + roas", MainQuestion("roas", "budget_next")
    project = app.server.seed(stores().frame, spec, fit=True, settings={"draws": 500}, main_question=question)
    app.open("diagnostics", project)
    app.sees("The fit worked")
    app.sees("but in the data it never is")
    app.sees("The model misses the zeros")

    click(app, "Use the hurdle-gamma family")
    app.sees("Next step: let roas have a curve")
    expect(app.main.get_by_text("The model misses the zeros")).to_have_count(0)

    click(app, "Let roas have a curve")
    app.sees("Simulated data look like the real data")

    app.go("Compare")
    app.sees("'budget_next: curve in roas' predicts best")
    behind = app.main.get_by_text("clearly worse")
    expect(behind).to_contain_text(["'budget_next: hurdle-gamma' is", "'Main model' is"])
    app.sees("The models disagree, most of all where roas is")
    assert app.server.saved(project).variant("Main model").recipe == project.variant().recipe


def test_a_short_run_is_mended_and_other_rows_are_refitted(app):
    frame = sample_frame().assign(extra=lambda rows: (rows.x**2).where(rows.index >= 10))
    project = app.server.seed(frame, "y ~ x", fit=True, settings={"draws": 40}, live_fit=False)
    app.open("diagnostics", project)
    app.sees("Do not rely on this fit yet")
    click(app, "Fit again with more draws")
    app.sees("The fit worked")

    def add_unfitted(project):
        return edits.update_recipe(edits.add_variant(project, "With extra"), spec="y ~ x + extra")

    app.server.workspace.store.change(project.id, add_unfitted)
    click(app.open("compare", project), "Fit it")
    app.sees("These models use different rows")
    click(app, "Refit on the common rows")
    app.sees("The data cannot tell")
    app.sees("refitted on the 110 common rows")
