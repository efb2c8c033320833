import datetime
import decimal
import io

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from pathmc_core.data import typed_files
from pathmc_core.data.options import AmbiguousFileError, ReadOptions
from pathmc_core.data.read import read_table
from pathmc_core.errors import DataError

TWIN = read_table(b"day,x,n,zip,bought\n2024-01-02,1.234,1,007,TRUE\n2024-02-03,2.345,,012,FALSE\n").frame
ROWS = [
    ["day", "x", "n", "zip", "bought"],
    [datetime.date(2024, 1, 2), 1.234, 1, "007", True],
    [datetime.date(2024, 2, 3), 2.345, None, "012", False],
]


def workbook(**sheets):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(out)
    return out.getvalue()


def test_a_sheet_with_a_title_and_a_total_equals_its_csv_twin():
    table = read_table(workbook(Notes=[["Read me"]], Sales=[["Report"], [], *ROWS, ["Total", 3.579, 1]]))
    pd.testing.assert_frame_equal(table.frame, TWIN)
    assert (table.receipt.decided.sheet, table.receipt.decided.header_row) == ("Sales", 3)


def test_a_label_merged_down_holds_for_each_row():
    book, out = (
        openpyxl.load_workbook(io.BytesIO(workbook(A=[["k", "y"], ["a", 1], [None, 2], ["b", 3]]))),
        io.BytesIO(),
    )
    book["A"].merge_cells("A2:A3")
    book.save(out)
    assert read_table(out.getvalue()).frame.k.tolist() == ["a", "a", "b"]


def test_several_sheets_are_asked_about():
    data = workbook(A=ROWS, B=[["k", "y"], ["a", 5]])
    with pytest.raises(AmbiguousFileError) as raised:
        read_table(data)
    assert read_table(data, options=raised.value.choices[1].options).frame.y.tolist() == [5]
    with pytest.raises(DataError, match="no sheet 'C'"):
        read_table(data, options=ReadOptions(sheet="C"))


def test_a_far_off_cell_is_refused_before_the_sheet_is_loaded():
    book, out = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["BXA1000000"] = 1, 2
    book.save(out)
    with pytest.raises(DataError, match="the limit is"):
        read_table(out.getvalue())


def test_parquet_follows_the_frame_conventions():
    frame = pd.DataFrame(ROWS[1:], columns=ROWS[0]).astype({"n": "Int32"})
    frame = frame.assign(x=[decimal.Decimal("1.234"), decimal.Decimal("2.345")], bought=["TRUE", "FALSE"])
    pd.testing.assert_frame_equal(read_table(frame.set_axis([7, 3]).to_parquet()).frame, TWIN)


def test_parquet_keeps_a_declared_order():
    frame = pd.DataFrame({"stage": pd.Categorical(["sow", "reap", "grow"], ["sow", "grow", "reap"], ordered=True)})
    pd.testing.assert_frame_equal(read_table(frame.to_parquet()).frame, frame)


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_value_labels_become_levels(tmp_path, write):
    frame = pd.DataFrame({"voted": [1, 2, 1], "region": [3, 1, 2], "trust": [1, 4, 99]})
    labels = {
        "voted": {1: "Yes", 2: "No"},
        "region": {1: "West", 2: "East", 3: "Mid"},
        "trust": {1: "Low", 99: "Refused"},
    }
    write(frame, tmp_path / "survey", variable_value_labels=labels)
    read = read_table(tmp_path / "survey").frame
    assert (read.voted.tolist(), read.voted.cat.categories.tolist()) == (["Yes", "No", "Yes"], ["No", "Yes"])
    assert (read.region.cat.categories.tolist(), read.region.cat.ordered) == (["West", "East", "Mid"], False)
    np.testing.assert_array_equal(read.trust, [1, 4, np.nan])


def test_codes_declared_missing_in_spss_are_blank(tmp_path):
    pyreadstat.write_sav(pd.DataFrame({"age": [30, -9, 41]}), tmp_path / "a.sav", missing_ranges={"age": [-9]})
    table = read_table(tmp_path / "a.sav")
    np.testing.assert_array_equal(table.frame.age, [30, np.nan, 41])
    assert "age: -9 declared missing in the file." in table.receipt.lines()


def test_a_reader_that_crashes_does_not_take_the_app_with_it(tmp_path, monkeypatch):
    (tmp_path / "crash.py").write_text("import os; os._exit(139)")
    monkeypatch.setattr(typed_files, "_CHILD", tmp_path / "crash.py")
    with pytest.raises(DataError, match="SPSS file is damaged"):
        read_table(b"$FL2")


@pytest.mark.parametrize("start", [b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15", b"$FL2", b"<stata_dta>"])
def test_damaged_files_are_refused(start):
    with pytest.raises(DataError, match="damaged"):
        read_table(start + bytes(range(200)))
