import pytest

from pathmc_core.data.newer_file import carried_over
from pathmc_core.data.options import AmbiguousFileError, ReadOptions
from pathmc_core.data.read import read_table
from pathmc_core.data.steps import AddColumn
from pathmc_core.errors import DataError
from pathmc_core.model.recipe import Panel, Study
from pathmc_core.project import edits
from pathmc_core.project.records import READER_VERSION
from pathmc_core.project.workspace import Workspace
from pathmc_core.questions.find_effect import FindEffect
from tests.data.test_reading_formats import workbook
from tests.project.seeding import as_csv, fitted_by_an_earlier_reader, sample_frame, seed_project

JANUARY, FEBRUARY = "shop,sales\na,11\nb,12\nc,14\n", "shop,sales\na,21\nb,22\nc,24\nd,20\n"
STAFF = "team,staff,hours\nx,1,9\ny,2,8\n"


def next_month(old, new, answers=None, **before):
    old, new = (each.encode() if isinstance(each, str) else each for each in (old, new))
    return read_table(new, options=carried_over(old, ReadOptions(**before), new, answers or ReadOptions())).frame


def cells(text):
    return [line.split(",") for line in text.splitlines()]


@pytest.mark.parametrize(
    ("old", "new", "before"),
    [
        ("Report\n\n" + JANUARY, FEBRUARY, {"header_row": 3}),
        ("A,B\n" + JANUARY, "Report\nA,B\n" + FEBRUARY, {"header_row": 2}),
        ("A,B\n" + JANUARY, "A,B,C\n" + FEBRUARY.replace("\n", ",z\n"), {"header_row": 2}),
        (
            JANUARY.replace("a,11", "z,0\na,11"),
            "\n" + FEBRUARY.replace("a,21", "z,0\na,21"),
            {"header_row": 1, "first_row": 3},
        ),
        (f"{STAFF}\n{JANUARY}\n{STAFF}", f"{STAFF}z,3,7\n\n{FEBRUARY}\n{STAFF}", {"header_row": 5, "last_row": 8}),
    ],
)
def test_remembered_rows_follow_the_names(old, new, before):
    assert next_month(old, new, **before).sales.tolist() == [21, 22, 24, 20]


def test_a_table_that_was_cut_short_is_asked_about():
    with pytest.raises(AmbiguousFileError, match="ended 1 row before") as raised:
        next_month(JANUARY, FEBRUARY, last_row=3)
    assert [len(next_month(JANUARY, FEBRUARY, c.options, last_row=3)) for c in raised.value.choices] == [3, 4]


def test_a_remembered_encoding_gives_way_to_unicode():
    old, new = "πόλη,x\nΒόλος,1\n", "πόλη,x\nΧίος,2\n"
    for saved_as in ("cp1253", "utf-8"):
        assert next_month(old.encode("cp1253"), new.encode(saved_as), encoding="cp1253")["πόλη"][0] == "Χίος"


def test_a_remembered_sheet_holds_only_while_the_new_rows_are_on_it():
    old = workbook(Jan=cells(JANUARY), Staff=cells(STAFF))
    assert next_month(old, workbook(Jan=cells(FEBRUARY), Staff=cells(STAFF)), sheet="Jan").sales[0] == 21
    assert next_month(old, workbook(Feb=cells(FEBRUARY)), sheet="Jan").sales[0] == 21
    for sheets in ({"Staff": cells(FEBRUARY)}, {"Jan": cells(JANUARY + "e,9"), "Feb": cells(FEBRUARY)}):
        with pytest.raises(AmbiguousFileError, match="several sheets"):
            next_month(old, workbook(**{"Jan": cells(JANUARY)} | sheets), sheet="Jan")


@pytest.mark.parametrize("lost", ["region", "shop", "offer", "twice"])
def test_a_file_without_a_column_in_use_is_refused(workspace, lost):
    frame = sample_frame().assign(shop="a", offer=1, twice=2, unused=3)
    pin = FindEffect(study=Study(treatment="offer", outcome="y"))
    project = seed_project(
        workspace, frame, "y ~ region + twice + made", recipe={"panel": Panel(unit="shop")}, pins=[pin]
    )
    project = edits.update_data(project, steps=(AddColumn("made", "2 * twice"),))
    assert workspace.take_file(project, "new.csv", as_csv(frame.drop(columns="unused"))).file_name == "new.csv"
    with pytest.raises(DataError, match=f"no column '{lost}', which the model 'Main model' uses"):
        workspace.take_file(project, "new.csv", as_csv(frame.drop(columns=lost)))


def test_an_old_project_keeps_the_table_that_it_was_fitted_on(workspace):
    then = sample_frame(5.0)
    project, reopened = fitted_by_an_earlier_reader(workspace, then), Workspace(workspace.store)
    table = reopened.table(project.id, project.data)
    assert (table.receipt.kept, table.frame.y.tolist()) == (True, then.y.tolist())
    assert reopened.fitted(project).stale is None
    afresh = edits.update_data(project, reader=READER_VERSION)
    assert reopened.table(project.id, afresh.data).frame.y.tolist() == sample_frame().y.tolist()
    assert reopened.fitted(afresh).stale == "older data"


def test_an_old_project_that_reads_the_same_has_its_usual_receipt(workspace):
    project = fitted_by_an_earlier_reader(workspace, sample_frame())
    assert Workspace(workspace.store).table(project.id, project.data).receipt.format == "CSV"
