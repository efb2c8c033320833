import datetime
import decimal
import io
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import psutil
import pyreadstat
import pytest

from pathmc_core.data import typed_files
from pathmc_core.data import workbook as workbook_module
from pathmc_core.data.child import run_child
from pathmc_core.data.options import AmbiguousFileError, ReadOptions
from pathmc_core.data.read import read_table
from pathmc_core.errors import DataError
from tests.project.seeding import eventually, is_gone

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
    rows, out = [["k", "year", "y"], ["a", 2023, 1], [None, None, 2], ["b", 2024, 3]], io.BytesIO()
    book = openpyxl.load_workbook(io.BytesIO(workbook(A=rows)))
    book["A"].merge_cells("A2:A3")
    book["A"].merge_cells("B2:B3")
    book.save(out)
    assert read_table(out.getvalue()).frame.to_numpy().tolist() == [["a", 2023, 1], ["a", 2023, 2], ["b", 2024, 3]]


def test_durations_in_a_sheet_are_seconds_and_times_of_day_are_not():
    book, out = openpyxl.Workbook(), io.BytesIO()
    for row in [("long", "short", "overflowing", "clock"), (1.25, 0.25, 1.25, 0.25), (0.5, 0.5, 0.5, 0.5)]:
        book.active.append(row)
    for cells, shown in zip(book.active.columns, ["[h]:mm:ss", "[h]:mm", "h:mm", "h:mm"], strict=True):
        for cell in cells:
            cell.number_format = shown
    book.save(out)
    hours = read_table(out.getvalue()).frame
    assert (hours.iloc[:, :3] / 3600).to_numpy().tolist() == [[30, 6, 30], [12, 12, 12]]
    assert hours.clock.tolist() == ["06:00:00", "12:00:00"]


def test_several_sheets_are_asked_about():
    data = workbook(A=ROWS, B=[["k", "y"], ["a", 5]])
    with pytest.raises(AmbiguousFileError) as raised:
        read_table(data)
    assert read_table(data, options=raised.value.choices[1].options).frame.y.tolist() == [5]
    with pytest.raises(DataError, match="no sheet 'C'"):
        read_table(data, options=ReadOptions(sheet="C"))


def open_document(rows):
    names = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    table = f'<office:spreadsheet><table:table table:name="Sales">{rows}</table:table></office:spreadsheet>'
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f"<office:document-content {names}>{table}</office:document-content>")
    return out.getvalue()


def open_row(values, times=1, across=1):
    def cell(value):
        kind = {str: "string", bool: "boolean", datetime.date: "date"}.get(type(value), "float")
        field = "value" if kind == "float" else f"{kind}-value"
        text = str(value).lower() if kind == "boolean" else value
        held = "" if value is None else f'office:value-type="{kind}" office:{field}="{text}"'
        return f'<table:table-cell table:number-columns-repeated="{across}" {held}></table:table-cell>'

    return f'<table:table-row table:number-rows-repeated="{times}">{"".join(map(cell, values))}</table:table-row>'


def test_xls_and_ods_equal_their_csv_twin():
    padded = "".join(map(open_row, ROWS)) + open_row([None], times=1_000_000, across=1024)
    for source in (Path(__file__).parent / "fixtures" / "twin.xls", open_document(padded)):
        pd.testing.assert_frame_equal(read_table(source).frame, TWIN)


def test_a_sheet_that_would_fill_the_memory_is_stopped(monkeypatch):
    monkeypatch.setattr(workbook_module, "MAX_UNPACKED_BYTES", 50 * 10**6)
    with pytest.raises(DataError, match="too large to open"):
        read_table(open_document(open_row([1], times=50_000, across=1000)))


@pytest.mark.parametrize(
    ("name", "is_date"),
    [("Week ending", True), ("orderDate", True), ("day", True), ("sales_to_date", False), ("pay_month", False)],
)
def test_day_counts_are_dates_under_the_name_of_one(name, is_date):
    column = read_table(workbook(A=[[name, "y"], [45292, 1], [45299, 2]])).frame[name]
    assert column[0] == (pd.Timestamp("2024-01-01") if is_date else 45292)


@pytest.mark.parametrize("ids", [[f"A{n}" for n in range(21_000)], [f"order {n:x} of 2024" for n in range(21_000)]])
@pytest.mark.parametrize("last", [[], [0], [20_999]])
def test_many_ids_are_kept_apart_and_a_repeated_one_is_one_level(ids, last):
    written = ids + [ids[n] for n in last]
    column = read_table(pd.DataFrame({"order": written, "y": 1}).to_csv(index=False).encode()).frame.order
    assert (column.tolist(), column.cat.categories.tolist()) == (written, ids)


def test_a_far_off_cell_is_refused():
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


def test_parquet_keeps_what_pandas_declared():
    frame = pd.DataFrame(
        {
            "plan": pd.Categorical(["new", "standard", "new"], ["standard", "new"]),
            "arm": pd.Categorical(["active", "placebo", "active"]),
            "dose": np.float32([0.1, 0.3, 123_456_792]),
            "card": pd.array([2**53 + 1, None, 2**53], "Int64"),
            "site": pd.Categorical([7, 30, 7]),
            "month": pd.period_range("2024-01", periods=3, freq="M"),
        },
        pd.RangeIndex(2018, 2021, name="year"),
    )
    read = read_table(frame.to_parquet()).frame
    assert (read.year.tolist(), read.dose.tolist()) == ([2018, 2019, 2020], [0.1, 0.3, 123_456_792])
    assert {name: read[name].cat.categories.tolist() for name in read.select_dtypes("category")} == {
        "plan": ["standard", "new"],
        "arm": ["placebo", "active"],
        "card": ["9007199254740992", "9007199254740993"],
        "site": ["7", "30"],
        "month": ["2024-01", "2024-02", "2024-03"],
    }


def test_parquet_keeps_an_index_of_dates_and_far_off_int96_dates():
    days = pd.to_datetime(["1500-01-01", "9999-12-31"]).as_unit("us")
    content = pd.DataFrame({"until": days}, days).to_parquet(use_deprecated_int96_timestamps=True)
    assert read_table(content).frame.to_dict("list") == {"until": list(days), "index": list(days)}


def test_stata_dates_and_single_precision(tmp_path):
    """pandas writes the counts since 1960; the formats are then dressed up as people have them."""
    day = pd.to_datetime(["2020-07-01", "1959-01-01"])
    frame = pd.DataFrame(dict.fromkeys(["td", "tc", "tm", "tq", "th"], day)).assign(tw=day[1])
    frame.to_stata(tmp_path / "plain.dta", convert_dates={name: name for name in frame}, write_index=False)
    counts = pd.read_stata(tmp_path / "plain.dta", convert_dates=False)
    formats = {name: f"%{name}CCYY" for name in frame} | {"td": "%-tdDD/NN/CCYY"}
    pyreadstat.write_dta(counts, tmp_path / "dressed.dta", variable_format=formats)
    assert read_table(tmp_path / "dressed.dta").frame.to_dict("list") == frame.to_dict("list")
    pd.DataFrame({"dose": np.float32([0.1, 0.3])}).to_stata(tmp_path / "single.dta", write_index=False)
    assert read_table(tmp_path / "single.dta").frame.dose.tolist() == [0.1, 0.3]


def test_spss_dates_durations_and_controls(tmp_path):
    seconds = (datetime.date(2014, 10, 1) - datetime.date(1582, 10, 14)).total_seconds()
    frame = pd.DataFrame({"day": [seconds, 1e13], "quarter": [seconds, 999e9], "took": [95400, 60], "arm": [1, 2]})
    pyreadstat.write_sav(
        frame,
        tmp_path / "a.sav",
        variable_format={"day": "EDATE10", "quarter": "QYR8", "took": "TIME8"},
        missing_ranges={"quarter": [999e9]},
        variable_value_labels={"arm": {1: "Treatment", 2: "Control"}},
    )
    table = read_table(tmp_path / "a.sav")
    assert table.frame.day.tolist() == table.frame.quarter.tolist() == [pd.Timestamp("2014-10-01"), pd.NaT]
    assert (table.frame.took.tolist(), table.frame.arm.cat.categories[0]) == ([95400, 60], "Control")
    assert "day: 1 impossible date read as blank." in table.receipt.lines()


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


def test_the_memory_guard_counts_and_stops_what_a_launcher_starts(tmp_path):
    greedy = "import os, sys, time; open(sys.argv[1], 'w').write(str(os.getpid())); held = b'x' * 10**8; time.sleep(60)"
    launcher = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {greedy!r}, sys.argv[1]])"
    (tmp_path / "launcher.py").write_text(launcher)
    with pytest.raises(MemoryError):
        run_child(tmp_path / "launcher.py", b"", 80 * 10**6, str(tmp_path / "pid"))
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(int((tmp_path / "pid").read_text()))
        eventually(lambda: is_gone(process), seconds=30)


@pytest.mark.parametrize("start", [b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15", b"$FL2", b"<stata_dta>"])
def test_damaged_files_are_refused(start):
    with pytest.raises(DataError, match="damaged"):
        read_table(start + bytes(range(200)))
