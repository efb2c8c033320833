import csv
import io

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from pathmc_core.data.options import AmbiguousFileError, ReadOptions
from pathmc_core.data.read import read_table
from pathmc_core.errors import PathError

SEEDED = settings(derandomize=True, deadline=None, max_examples=60, database=None)
WORDS = '| |a|é|NA|yes|No|Total|mean|kg|# c|Source: x|"|---|\0|date'
VALUES = "0|1|2|007|1.5|1,5|1.234|(3)|5%|$4|1e999|2019|2020|45000|01/02/2024|13-01-24|2024-02-30|2024-01-05|3 p"
CELLS = st.sampled_from([*WORDS.split("|"), *VALUES.split("|")])
TABLES = st.builds(
    lambda rows, separator, end: end.join(map(separator.join, rows)).encode(),
    st.lists(st.lists(CELLS, max_size=4), max_size=7),
    st.sampled_from(",;\t "),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
OPTIONS = st.builds(
    ReadOptions,
    header_row=st.none() | st.integers(-1, 3),
    first_row=st.none() | st.integers(-1, 8),
    last_row=st.none() | st.integers(-1, 8),
    blank_strays=st.booleans(),
    drop_flags=st.booleans(),
    keep_rows=st.tuples(st.integers(0, 4)),
    types=st.dictionaries(st.sampled_from(["a", "column_1"]), st.sampled_from(["number", "category", "date"])),
)


@SEEDED
@given(st.binary(max_size=60) | TABLES, OPTIONS)
def test_any_bytes_give_a_table_or_a_path_error_and_questions_end(data, options):
    for _ in range(20):
        try:
            table = read_table(data, options=options)
        except AmbiguousFileError as error:
            if "encoding" in error.question:
                return
            options = error.choices[0].options
        except PathError:
            return
        else:
            assert set(table.frame.dtypes.astype(str)) <= {"int64", "float64", "category", "datetime64[us]"}
            assert table.frame.columns.is_unique
            assert len(table.frame) == table.receipt.rows > 0
            assert table.receipt.lines()
            return
    raise AssertionError("the questions never end")


@SEEDED
@given(
    st.lists(st.integers(-(10**10), 10**10), min_size=1, max_size=8),
    st.sampled_from([("", "."), (",", "."), (".", ","), ("\u00a0", ","), ("'", ".")]),
    st.sampled_from(",;\t"),
    st.sampled_from(["{}", "{} €", "${}"]),
)
def test_amounts_in_any_style_are_read_exactly(cents, marks, separator, style):
    amounts = np.array(cents) / 100
    cells = [style.format(f"{x:,.2f}".translate({ord(","): marks[0], ord("."): marks[1]})) for x in amounts]
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows([("shop", "amount"), *(("a", cell) for cell in cells)])
    np.testing.assert_array_equal(read_table(out.getvalue().encode()).frame.amount, amounts)


@SEEDED
@given(
    st.lists(st.dates(pd.Timestamp("1950-01-01").date(), pd.Timestamp("2035-01-01").date()), min_size=1, max_size=6),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m/%d/%y", "%y-%m-%d", "%d %b %Y", "%B %d %Y"]),
)
def test_dates_are_read_rightly_or_asked_about(days, spelling):
    data = "\n".join(["day,x", *(f"{day:{spelling}},1" for day in days)]).encode()
    try:
        readings = [read_table(data)]
    except AmbiguousFileError as error:
        readings = [read_table(data, options=choice.options) for choice in error.choices]
    assert days in [table.frame.day.dt.date.tolist() for table in readings]
