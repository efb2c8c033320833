"""Rows that are unlike the others, under labels that the reader cannot know."""

from unittest.mock import Mock

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from pathmc_core.data.options import AmbiguousRowsError, ReadOptions
from pathmc_core.data.read import read_table
from pathmc_core.errors import DataError

RNG = np.random.default_rng(0)
SHOPS = pd.DataFrame(
    {
        "shop": [f"Shop {letter}" for letter in "ABCDEFGHIJKL"],
        "area": ["east", "south", "west"] * 4,
        "visits": RNG.integers(50, 400, 12),
        "sales": RNG.uniform(500, 4000, 12).round(2),
        "rate": RNG.uniform(1, 9, 12).round(1),
    }
)
NAMES, *ROWS = SHOPS.to_csv(index=False, lineterminator="\n").splitlines(keepends=True)
BODY = "".join(ROWS)


def sums(label, rows=SHOPS):
    return f"{label},,{rows.visits.sum()},{rows.sales.sum():.2f},4.4\n"


def means(label):
    return f"{label},,{SHOPS.visits.mean():.0f},{SHOPS.sales.mean():.1f},{SHOPS.rate.mean():.1f}\n"


def read(text, **options):
    return read_table(text.encode(), options=ReadOptions(**options))


def choices(text, **options):
    with pytest.raises(AmbiguousRowsError) as raised:
        read(text, **options)
    return [read_table(text.encode(), options=choice.options).frame for choice in raised.value.choices]


UNASKED = {
    "total under any label": NAMES + BODY + sums("Razem"),
    "total with every cell filled": NAMES + BODY + sums("Yhteensä").replace(",,", ",kaikki,"),
    "total at the top": NAMES + sums("") + BODY,
    "total at both ends": NAMES + sums("Итого") + BODY + sums("Итого"),
    "total of unrounded amounts": NAMES + BODY + f"Somme,,,{SHOPS.sales.sum() + 0.01:.2f},\n",
    "rounded average": NAMES + BODY + means("Average"),
    "average under any label": NAMES + BODY + means("Moyenne"),
    "average, then total": NAMES + BODY + means("Media") + sums("Suma"),
    "average and total at the top": NAMES + means("Average") + sums("Total") + BODY,
    "median": NAMES + BODY + f"Median,,{SHOPS.visits.median()},{SHOPS.sales.median():.2f},\n",
    "comments as wide as the table": "# made by a, b, c, d, e\n# site: v, w, x, y, z\n#\n" + NAMES + BODY,
    "key to flags": NAMES + BODY + "\nFlags:\n:,not available\nb,break in series\np,provisional\n",
    "subtotals above their groups": "".join(
        [NAMES, sums("Total 1", SHOPS[:6]), *ROWS[:6], sums("Total 2", SHOPS[6:]), *ROWS[6:]]
    ),
    "wider total below comments": "# a, b\n" * 20 + "\n" + NAMES + sums("").replace("\n", ",Grand total\n") + BODY,
    "more titles than rows": "Quarterly figures\n" * 20 + NAMES + BODY,
    "questions below the names": NAMES + "Which shop?,Where is it?,How many came?,What was sold?,Rate us\n" + BODY,
    "second row of a survey": NAMES + ",Response,,,\n" + BODY,
    "pages": NAMES + "".join(ROWS[:6]) + "\n" + NAMES + "".join(ROWS[6:]),
    "blank rows between groups": NAMES + "\n".join("".join(ROWS[at : at + 4]) for at in (0, 4, 8)),
}


@pytest.mark.parametrize("name", UNASKED)
def test_the_table_is_found_without_a_question(name):
    pd.testing.assert_frame_equal(read(UNASKED[name]).frame, SHOPS, check_dtype=False, check_categorical=False)


DOUBTFUL = {
    "subtotals": "".join([NAMES, *ROWS[:5], sums("Nord", SHOPS[:5]), *ROWS[5:], sums("Sud", SHOPS[5:]), sums("Tout")]),
    "a top row that is nearly the sum": NAMES + sums("", SHOPS[2:]) + BODY,
    "the least values": NAMES + BODY + f"Minimum,,{SHOPS.visits.min()},{SHOPS.sales.min()},{SHOPS.rate.min()}\n",
    "a row below the total": NAMES + BODY + sums("Razem") + "Plan,,2500,30000,5\n",
}


@pytest.mark.parametrize("name", DOUBTFUL)
def test_a_doubtful_row_is_asked_about(name):
    without, kept = choices(DOUBTFUL[name])
    assert without.sales.tolist() == SHOPS.sales.tolist()
    assert len(kept) > len(SHOPS)


def test_a_total_is_found_below_numbered_rows_and_in_a_long_table():
    amounts = np.random.default_rng(1).integers(1, 99, 12_000)
    text = "id;x\n" + "".join(f"{row};{x}\n" for row, x in enumerate(amounts, 1))
    for label in ("", "Somme"):
        assert read(f"{text}{label};{amounts.sum()}\n").frame.x.tolist() == amounts.tolist()


def test_rows_of_data_are_not_taken_for_summaries():
    rng = np.random.default_rng(2)
    draws = [lambda n: rng.poisson(1, n), lambda n: rng.integers(-9, 9, n), lambda n: rng.lognormal(3, 2, n).round()]
    for _ in range(40):
        rows = rng.integers(4, 40)
        frame = pd.DataFrame({f"x{i}": draws[rng.integers(3)](rows) for i in range(rng.integers(1, 4))})
        assert len(read(frame.rename("r{}".format).to_csv(index_label="id")).frame) == rows
    doses = "block,dose\n" + "".join(f"b{block},{dose}\n" for block in range(9) for dose in (0, 20, 40, 60))
    assert len(read(doses).frame) == 36


def test_a_name_that_is_also_a_label_stays_above_the_total_that_counts_it():
    for label in ("Total", "Razem"):
        assert read(NAMES + BODY.replace("Shop L", "Max") + sums(label)).frame.shop.iloc[-1] == "Max"


def test_a_first_row_with_blanks_or_a_rare_answer_is_data():
    for first in ("Shop Z,east,,,\n", "Shop Z,north,7,,\n", "Shop Z,,n/a,-,\n"):
        assert len(read(NAMES + first + BODY).frame) == 13


def test_a_question_over_several_columns_joins_their_names():
    head = "ID,Do you cycle?,How do you rate us?,,,Pets,\n,Response,Price,Speed,Care,Cat,Dog\n"
    rows = (f"{900 + i},{'Yes' if i % 2 else 'No'},{i % 5},{i % 4},{i % 3},{'Cat' * (i % 2)},Dog\n" for i in range(9))
    frame = read(head + "".join(rows)).frame
    rating = [f"How do you rate us?: {item}" for item in ("Price", "Speed", "Care")]
    assert (frame.columns.tolist(), len(frame)) == (["ID", "Do you cycle?", *rating, "Pets: Cat", "Pets: Dog"], 9)


def test_facts_between_the_names_and_a_series_are_left_out():
    facts = "Title,Prices\nCode,D7BT\nBase,\nReleased,18-02-2025\nNotes,\n"
    series = "".join(f"{2000 + i} Q1,{100.5 + i}\n" for i in range(12))
    assert read(facts + series, header_row=1).frame.Prices.tolist() == [100.5 + i for i in range(12)]


def test_each_of_several_stacked_tables_can_be_had():
    days = "Day,Users\n" + "".join(f"{day},{day % 7}\n" for day in range(300))
    text = f"{days}\n# Shops, by name\n{NAMES}{BODY}{sums('Total')}\nYears\nArea,2023,2024\neast,1,2\nwest,3,5\n"
    with pytest.raises(AmbiguousRowsError, match="several tables") as raised:
        read(text)
    tables = [read_table(text.encode(), options=choice.options).frame for choice in raised.value.choices[:-1]]
    assert [table.shape for table in tables] == [(300, 2), (12, 5), (2, 3)]
    assert tables[1].sales.tolist() == SHOPS.sales.tolist()


def test_a_table_of_words_is_not_mixed_with_its_neighbour():
    words, numbers = "name,town\nAl,Rome\nBo,Oslo\nCy,Bern\n", "x,y\n1,5\n2,7\n4,1\n3,3\n"
    for text, rows in ((f"{words}\n{numbers}", 3), (f"{numbers}\n{words}", 4)):
        with pytest.raises(AmbiguousRowsError, match="several tables") as raised:
            read(text, header_row=1)
        assert len(read_table(text.encode(), options=raised.value.choices[0].options).frame) == rows


def test_a_small_table_above_a_large_one_is_offered_too():
    with pytest.raises(AmbiguousRowsError, match="Rows 1 to 4: Area, Staff"):
        read(f"Area,Staff\neast,4\nsouth,6\nwest,5\n\n{NAMES}{BODY}")


def test_titled_tables_under_the_same_names_can_be_had_apart_or_together():
    text = "".join(["January\n", NAMES, *ROWS[:5], "\nFebruary\n", NAMES, *ROWS[5:]])
    assert [len(frame) for frame in choices(text)] == [5, 7, 12]


def test_the_first_and_last_row_can_be_given():
    table = read(NAMES + BODY, first_row=4, last_row=6)
    assert table.frame.shop.tolist() == ["Shop C", "Shop D", "Shop E"]
    assert "Left out rows 2 and 3: above the first row." in table.receipt.lines()
    with pytest.raises(DataError, match="rows 2 to 13"):
        read(NAMES + BODY, first_row=14)


def test_a_short_table_is_found_among_more_lines_of_notes():
    above, below = (
        "Extracted today\nData set:,Rents\nUnit:,Euro\n\n",
        "\nFlags:\n:,not available\nb,break\np,provisional\ne,estimate\n",
    )
    assert read(above + "town,flats,rent\nAlk,4,7.5\nBro,9,8.1\nCor,2,6\n" + below).frame.rent.tolist() == [7.5, 8.1, 6]


def test_names_that_look_like_a_comment_are_kept():
    assert read("# of visits,a,b\n3,5,1\n4,9,0\n1,2,8\n").frame.columns.tolist() == ["# of visits", "a", "b"]


def test_a_title_alone_starts_another_table():
    january, february, _ = choices(f"January\n{NAMES}{BODY}February\n{NAMES}{''.join(ROWS[:5])}")
    assert (len(january), len(february)) == (12, 5)


def test_years_over_repeated_names_tell_them_apart():
    frame = read(",2022,,2023,\nshop,sales,cost,sales,cost\nA,1,2,3,4\nB,9,7,5,6\nC,4,4,1,8\n").frame
    assert frame.columns.tolist() == ["shop", "2022: sales", "2022: cost", "2023: sales", "2023: cost"]
    assert frame["2023: sales"].tolist() == [3, 5, 1]


def test_a_file_is_read_when_pyarrow_loses_a_block(monkeypatch):
    monkeypatch.setattr("pyarrow.csv.read_csv", Mock(side_effect=pa.ArrowException("a chunk failed converting")))
    assert read(NAMES + BODY).frame.sales.tolist() == SHOPS.sales.tolist()


def test_a_long_dash_stands_for_no_cents():
    assert read("item;price\na;Fr. 12.—\nb;Fr. 7.50\n").frame.price.tolist() == [12, 7.5]
