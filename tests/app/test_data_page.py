from urllib.parse import parse_qs, urlparse

from playwright.sync_api import expect

from pathmc_core.data.steps import AddColumn, Join
from pathmc_core.model.recipe import Panel


def export(last_year, name="sales"):
    rows = [f"S{store};{year};{store}.{year - 1900}" for store in (1, 2, 3) for year in range(2021, last_year + 1)]
    return "\n".join(["Export", f"store;year;{name}", *rows]).encode()


def upload(app, name, content):
    app.main.locator("input[type=file]").last.set_input_files({"name": name, "mimeType": "text/csv", "buffer": content})


def click(app, name):
    app.main.get_by_role("button", name=name).click()
    app.settle()


def add_column(app, name, formula):
    for label, text in [("Name of the new column", name), ("Formula", formula)]:
        app.main.get_by_label(label, exact=True).fill(text)
        app.page.keyboard.press("Enter")
        app.settle()
    click(app, "Add step")


def test_a_file_is_asked_about_prepared_and_replaced_without_losing_anything(app):
    def saved():
        return app.server.workspace.store.load(parse_qs(urlparse(app.page.url).query)["project"][0])

    upload(app.open("data"), "march.csv", export(2023))
    click(app, "Decimal comma: it means 1121")
    app.sees("Left out row 1")
    click(app, "Yes, rows repeat")
    assert saved().variant().recipe.panel == Panel(unit="store", time="year")

    app.open_menu(app.main.get_by_role("combobox", name="Add a step"))
    app.page.get_by_role("option", name="Add a column from a formula").click()
    add_column(app, "double", "2 * salse")
    app.sees("Did you mean 'sales'?")
    assert saved().data.steps == ()
    add_column(app, "double", "2 * sales")
    before = saved().data
    assert before.steps == (AddColumn("double", "2 * sales"),)

    upload(app, "empty.csv", b"\n")
    app.sees("The file is empty")
    upload(app.settle(), "renamed.csv", export(2024, "revenue"))
    app.sees("does not fit the data")
    assert saved().data == before

    upload(app.settle(), "april.csv", export(2024))
    app.sees("Read 12 rows and 3 columns from april.csv")
    app.settle()
    project = saved()
    assert app.server.workspace.table(project.id, project.data).frame.double.iloc[-1] == 2 * 3124

    app.open_menu(app.main.get_by_role("combobox", name="Add a step"))
    app.page.get_by_role("option", name="Join a second file").click()
    app.sees("The second file")
    upload(app, "stores.csv", b"store,team\nS1,1\nS2,2\nS3,3\nS8,3\n")
    app.sees("Match rows by")
    click(app.settle(), "Add step")
    app.sees("12 of 12 rows matched; only in stores.csv: S8")
    app.sees("Which of these numbers are codes?")
    app.main.get_by_role("button", name="Remove").filter(has_text="Remove").first.dblclick()
    expect(app.main.get_by_text("Add double")).to_have_count(0)
    app.settle()
    assert [type(step) for step in saved().data.steps] == [Join]


def test_saying_that_rows_do_not_repeat_outlasts_a_refresh(app):
    upload(app.open("data"), "march.csv", export(2023))
    click(app, "Decimal comma: it means 1121")
    click(app, "No, each row stands alone")
    app.page.reload()
    app.sees("Rows are treated as independent")
    assert app.main.get_by_text("Do rows repeat?").count() == 0


def point(app, row, part):
    """The grid is a canvas whose rows are 35 pixels high, below its names."""
    grid = app.main.get_by_test_id("stDataFrame").first
    grid.scroll_into_view_if_needed()
    grid.click(position={"x": 16, "y": 35 * row + 18})
    click(app, part)


def test_the_analyst_points_at_the_table_in_the_files_own_rows(app):
    upload(app.open("data"), "export.csv", b"Made by,Ann\nshop,sold\ntest,0\na,11\nb,15\nc,12\nplan,20\n")
    app.sees("More than one row could hold the column names")
    point(app, 2, "Column names")
    app.sees("Read 5 rows and 2 columns")
    point(app, 4, "First row of data")
    app.sees("Left out row 3: above the first row")
    point(app, 6, "Last row of data")
    app.sees("Read 3 rows and 2 columns")
