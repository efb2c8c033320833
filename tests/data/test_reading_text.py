import csv
import io

import numpy as np
import pandas as pd
import pytest

from pathmc_core.data import limits
from pathmc_core.data.options import AmbiguousFileError, ReadOptions
from pathmc_core.data.read import read_table
from pathmc_core.errors import DataError

CLEAN = (
    "city,day,sales,visits,promo\n"
    "Köln,2024-01-13,1204.5,1200,no\n"
    "São Paulo,2024-02-02,-80.25,35,yes\n"
    "NA,2024-03-30,22151,7,yes\n"
    "Köln,2024-04-04,0.5,98,no\n"
)
HEADER, *ROWS = CLEAN.splitlines(keepends=True)


def read(text, encoding="utf-8", **options):
    return read_table(text.encode(encoding), options=ReadOptions(**options))


def column(*cells, **options):
    out = io.StringIO()
    csv.writer(out).writerows([("id", "x"), *enumerate(cells)])
    return read(out.getvalue(), **options).frame.x


def answers(text):
    """The question that a file raises, and the table that each answer gives."""
    with pytest.raises(AmbiguousFileError) as raised:
        read(text)
    return raised.value.question, [read_table(text.encode(), options=c.options).frame for c in raised.value.choices]


def test_a_clean_file_follows_the_frame_conventions():
    frame = read(CLEAN).frame
    assert frame.dtypes.astype(str).tolist() == ["category", "datetime64[us]", "float64", "int64", "category"]
    assert frame.iloc[2].tolist() == ["NA", pd.Timestamp("2024-03-30"), 22151, 7, "yes"]
    assert frame.promo.cat.categories.tolist() == ["no", "yes"]
    assert isinstance(frame.index, pd.RangeIndex)


TWINS = {
    "tabs": CLEAN.replace(",", "\t"),
    "bars and old Mac line ends": CLEAN.replace(",", "|").replace("\n", "\r"),
    "declared separator": "sep=;\r\n" + CLEAN.replace(",", ";").replace("\n", "\r\n"),
    "spaces": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the names": HEADER + "".join(ROWS).replace("\n", ",\n"),
    "titles": "Sales report\nExported:,2024-05-01\n\n" + CLEAN,
    "padded titles": "Sales report,,,,\n,,,,\n" + CLEAN,
    "grouped names": "Where and when,,Results,,\n" + CLEAN,
    "blank rows and columns": "\n\n" + "".join(f",{line}\n" for line in CLEAN.splitlines(keepends=True)),
    "units": HEADER + ",,EUR,count,\n" + "".join(ROWS),
    "total": CLEAN + "Total,,23275.75,1340,\n",
    "total and mean": CLEAN + "\nTotal,,23275.75,1340,\nAverage,,5818.94,335,\n",
    "total without a label": CLEAN + ",,23275.75,1340,\n",
    "total first": HEADER + "Total,,23275.75,1340,\n" + "".join(ROWS),
    "subtotals": "".join([HEADER, *ROWS[:2], "A Total,,1124.25,1235,\n", *ROWS[2:], "B Total,,22151.5,105,\n"]),
    "footnotes": CLEAN + "\nFigures are provisional\nSource:,head office\n",
    "comments": "# made by a script, on Monday\n" + HEADER + ROWS[0] + "# checked\n" + "".join(ROWS[1:]),
    "names again": "".join([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "code fence": f"```csv\n{CLEAN}```\n",
    "Qualtrics": HEADER
    + "Where?,When?,How much?,How many?,Offer?\n"
    + '"{""ImportId"":""Q""}",' * 4
    + "x\n"
    + "".join(ROWS),
    "German": (
        "city;day;sales;visits;promo\nKöln;13.01.2024;1.204,50 €;1.200;no\nSão Paulo;02.02.2024;−80,25 €;35;yes\n"
        "NA;30.03.2024;22.151 €;7;yes\nKöln;04.04.2024;0,50 €;98;no\n"
    ),
    "American": (
        'city,day,sales,visits,promo\nKöln,1/13/24,"$1,204.50","1,200",no\nSão Paulo,2/2/24,($80.25),35,yes\n'
        'NA,3/30/24,"$22,151.00",7,yes\nKo\u0308ln,4/4/24,$.50,98,no\n'
    ),
}


@pytest.mark.parametrize("name", TWINS)
def test_a_file_as_people_save_it_equals_its_clean_twin(name):
    pd.testing.assert_frame_equal(read(TWINS[name]).frame, read(CLEAN).frame)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_usual_encodings_need_no_help(encoding):
    pd.testing.assert_frame_equal(read(CLEAN, encoding).frame, read(CLEAN).frame)


def test_one_late_accent_decides_the_encoding():
    text = "name,x\n" + "a,1\n" * 3_000_000 + "é €,2\n"
    assert read(text, "cp1252").frame.name.iloc[-1] == read(text).frame.name.iloc[-1] == "é €"


@pytest.mark.parametrize(
    ("encoding", "towns"),
    [
        ("cp1250", "Łódź Wrocław Białystok Częstochowa"),
        ("cp1250", "Plzeň Třebíč Děčín Kroměříž"),
        ("cp1251", "Тверь Казань Омск"),
        ("cp1252", "Logroño Málaga Cádiz"),
        ("cp1252", "Tromsø Bodø Ålesund"),
        ("cp1252", "Sète Nîmes Besançon"),
    ],
)
def test_windows_code_pages_are_told_apart(encoding, towns):
    text = "order,town\n" + "".join(f"{n * 7919:x}a,{town}\n" for n, town in enumerate(towns.split() * 50))
    assert read(text, encoding).frame.town.tolist() == towns.split() * 50


def test_accents_that_suit_two_code_pages_are_asked_about():
    data = "town,x\nCefalù,1\nMondovì,2\n".encode("cp1252")
    with pytest.raises(AmbiguousFileError, match="Cefalù, Mondovì") as raised:
        read_table(data)
    assert [read_table(data, options=c.options).frame.town[0] for c in raised.value.choices] == ["Cefalù", "Cefalů"]


def test_the_encoding_can_be_given():
    data = "πόλη,x\nΒόλος,1\n".encode("cp1253")
    assert read_table(data, options=ReadOptions(encoding="cp1253")).frame["πόλη"][0] == "Βόλος"


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1\u202f234,5", "−2", "3-"], [1234.5, -2, -3]),
        (["1'234.5", "12,34,567", "1e3", "１２"], [1234.5, 1234567, 1000, 12]),
        (["12,-", "2,50", "1.100,--", "-3,– €"], [12, 2.5, 1100, -3]),
        (["26:30:00", "0:00:01.5", "", "n/a"], [95400, 1.5, np.nan, np.nan]),
        (["12%", "7.5 %", "0"], [12, 7.5, 0]),
        (["1.5", "NA", "n/a ", "-", "#DIV/0!", "", "2"], [1.5, *[np.nan] * 5, 2]),
        (["1.234", "2.345"], [1.234, 2.345]),
        ([*["1.5"] * 300, "inf", "1,000"], [*[1.5] * 300, np.nan, 1000]),
        ([*["1"] * 300, "NA", "2.5"], [*[1] * 300, np.nan, 2.5]),
    ],
)
def test_numbers(cells, numbers):
    np.testing.assert_array_equal(column(*cells), numbers)


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "12"],
        [*["90210"] * 300, "02134"],
        ["12345678901234567890", "12345678901234567891"],
        ["1", "2", "3+", "3+"],
        ["1.2.10", "1.3.11"],
        ["2024-01", "2024-02"],
        ["09:30:00", "24:00:00"],
        ["5 a", "5 b", "6 a"],
        ["None", "NA", "Some"],
    ],
)
def test_codes_stay_as_written(cells):
    assert column(*cells).tolist() == cells


def test_yes_and_no_in_any_case_are_two_levels():
    values = column("Yes", "YES", "no", "Yes", "No", "No", "NA")
    assert values.cat.categories.tolist() == ["No", "Yes"]
    assert values.cat.codes.tolist() == [1, 1, 0, 1, 0, 0, -1]


def test_a_rating_scale_is_ordered():
    values = column("Agree", "Strongly disagree", "Neutral")
    assert (values.cat.ordered, values.cat.codes.tolist()) == (True, [3, 0, 2])


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("2024/3/5", "2024-03-05"),
        ("5 March 2024", "2024-03-05"),
        ("Tuesday, March 5th, 2024", "2024-03-05"),
        ("05-Mar-24", "2024-03-05"),
        ("05MAR2024", "2024-03-05"),
        ("5. März 2024", "2024-03-05"),
        ("05.03.2024", "2024-03-05"),
        ("Mar 2024", "2024-03-01"),
        ("3/25/55 12:05 AM", "1955-03-25 00:05"),
        ("2024-03-05T14:30:15.5+02:00", "2024-03-05 14:30:15.5"),
    ],
)
def test_dates(cell, moment):
    assert column(cell, "").tolist() == [pd.Timestamp(moment), pd.NaT]


@pytest.mark.parametrize("spelling", ["{m}/1/{y}", "01/{m:02}/{y}"])
def test_regular_spacing_settles_the_date_order(spelling):
    values = column(*(spelling.format(m=m, y=y) for y in (2024, 2025) for m in range(1, 13)))
    assert values.tolist() == pd.date_range("2024-01-01", periods=24, freq="MS").tolist()


def test_another_column_settles_the_date_order():
    assert read("a,b\n01/02/2024,25/02/2024\n").frame.a[0] == pd.Timestamp("2024-02-01")


def test_an_ambiguous_date_is_asked_about():
    question, frames = answers("day,x\n01/02/2024,1\n03/04/2024,2\n")
    assert "'01/02/2024' in row 2" in question
    assert [frame.day[0].month for frame in frames] == [2, 1]


def test_an_ambiguous_number_is_asked_about():
    assert [frame.x[0] for frame in answers("k;x\na;22.151\nb;980\n")[1]] == [22.151, 22151]


def test_a_stray_word_is_asked_about_and_never_makes_a_category_silently():
    question, (numbers, text, everywhere) = answers("k,x\n" + "a,1.5\n" * 5 + "b,about 3\n")
    assert "'about 3' in row 7" in question
    assert numbers.x.isna().tolist() == everywhere.x.isna().tolist() == [False] * 5 + [True]
    assert text.x[5] == "about 3"


@pytest.mark.parametrize(
    "cells",
    [["$5", "€6"], ["1,3", "2"], ["1", "none", "2"], ["12%", "0.3"], ["13/01/2024", "01/14/2024", "15/01/2024"]],
)
def test_cells_with_two_meanings_are_asked_about(cells):
    with pytest.raises(AmbiguousFileError):
        column(*cells)


def test_flags_after_numbers_are_asked_about_once_for_all_columns():
    text = "geo\t2021\t2020\nAT\t80.1 \t1.5 p\nBE\t79.4 p\t2.5 p\nCY\t: c\t3.5 p\nDE\t7.5*\t4.5e\nEE\t2 (bep)\t[x]\n"
    question, (flagless, *_) = answers(text)
    assert "'79.4 p' in row 3" in question
    np.testing.assert_array_equal(flagless.iloc[:, 1:].T, [[80.1, 79.4, np.nan, 7.5, 2], [1.5, 2.5, 3.5, 4.5, np.nan]])


def test_percentages_among_fractions_can_be_put_on_their_scale():
    assert answers("k,x\na,0.12\nb,7%\nc,0.4\n")[1][-1].x.tolist() == [0.12, 0.07, 0.4]


def test_a_row_with_too_many_cells_is_asked_about():
    question, (without, _) = answers("name,x,y\na,1,2\nb,1,200,4\nc,5,6\n")
    assert "row 3" in question
    assert without.x.tolist() == [1, 5]


def test_a_file_without_names_is_asked_about():
    _, (nameless, named) = answers("1.5,2\n3.5,4\n")
    assert (nameless.column_1.tolist(), len(named)) == ([1.5, 3.5], 1)


def test_total_and_average_can_be_data():
    assert len(read("name,x\nAl,5\nBo,4\nMax,\n").frame) == 3
    assert len(read("firm,x\nShell,5\nTotal,7\nBP,1\nEni,4\n").frame) == 4
    assert len(read("rating,year,x\nGood,2024,5\nPoor,2024,1\nAverage,2024,8\n").frame) == 3
    assert [len(frame) for frame in answers("firm,x\nBP,5\nShell,1\nTotal,9\n")[1]] == [2, 3]


@pytest.mark.parametrize(
    ("text", "names", "first"),
    [
        ("a,a,,a_2\n1,2,3,4\n", ["a", "a_3", "column_3", "a_2"], [1, 2, 3, 4]),
        ("country,2019,2020\nFR,1.5,2\nDE,3,4\n", ["country", "2019", "2020"], ["FR", 1.5, 2]),
        ('"x","y"\n"1",5,6\n"2",7,8\n', ["column_1", "x", "y"], [1, 5, 6]),
        (",x\n0,5\n1,6\n", ["column_1", "x"], [0, 5]),
        ("a,b\n2019,2020\n1,2\n3,4\n", ["a", "b"], [2019, 2020]),
        ("x\n1,5\n2,25\n", ["x"], [1.5]),
        ("town\nNew York\nRome\n", ["town"], ["New York"]),
        ("Survey\n\nname,town\nAl,Rome\nBo,Oslo\n", ["name", "town"], ["Al", "Rome"]),
        ('"unit\nprice",note\n1,"two\nlines"\n2,x\n', ["unit price", "note"], [1, "two\nlines"]),
        ("x   y\n1   2.5\n3   4.5\n", ["x", "y"], [1, 2.5]),
        ("size,x\nm,NA\nl,2\ns,3\n", ["size", "x"], ["m", np.nan]),
        ("a,b,c\n1,2\n3,4,5\n", ["a", "b", "c"], [1, 2, np.nan]),
    ],
)
def test_names_and_first_row(text, names, first):
    frame = read(text).frame
    assert frame.columns.tolist() == names
    np.testing.assert_equal(frame.iloc[0].tolist(), first)


def test_the_receipt_says_what_was_left_out_and_rows_can_be_kept():
    text = "Report\nk;x\na;1,5\nb;n/a\nc;2\nTotal;3,5\n"
    assert read_table(text.encode(), name="r.csv").receipt.lines() == [
        (
            "Read 3 rows and 2 columns from r.csv (CSV, encoding utf-8, separated by semicolons, names in row 2, "
            "decimal comma)."
        ),
        "Left out row 1: above the column names.",
        "Left out row 6: a total or other summary.",
        "x: 'n/a' read as blank (1 cell).",
    ]
    assert read(text, keep_rows=(6,), drop_rows=(3,)).frame.k.tolist() == ["b", "c", "Total"]


def test_a_type_can_be_given():
    assert column("007", "12", types={"x": "number"}).tolist() == [7, 12]
    assert column("10", "9", types={"x": "category"}).cat.categories.tolist() == ["9", "10"]
    assert column("45356", "20240305", types={"x": "date"}).tolist() == [pd.Timestamp("2024-03-05")] * 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (" \n,,\n", "empty"),
        ("a,b\n", "no rows"),
        ('a,b\n1,x\n2,"y\n3,z\n', "Row 3 opens a quotation mark"),
        ('{"a": 1}', "JSON"),
        ("a," * 2500 + "\n", "2,501 columns"),
    ],
)
def test_refusals_name_the_cause(text, message):
    with pytest.raises(DataError, match=message):
        read(text)


def test_limits_on_rows_and_bytes(monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 3)
    with pytest.raises(DataError, match="4 rows, and the limit is 3"):
        read(CLEAN)
    monkeypatch.setattr(limits, "MAX_BYTES", 10)
    with pytest.raises(DataError, match="more than"):
        read(CLEAN)


def test_paths_and_open_files(tmp_path):
    path = tmp_path / "sales.csv"
    path.write_text(CLEAN, encoding="utf-8")
    with path.open("rb") as file:
        assert read_table(file).receipt == read_table(path).receipt == read_table(str(path)).receipt
    with pytest.raises(DataError, match="cannot be opened"):
        read_table(tmp_path / "other.csv")
