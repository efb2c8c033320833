import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pathmc_core.present.figures import band_figure, bands, forest_figure, histogram_figure
from pathmc_core.present.glossary import GLOSSARY
from pathmc_core.present.tables import cell_text, readable
from pathmc_core.present.words import chance, interval, number, percent

NORMAL = np.random.default_rng(0).normal(size=(20_000, 1))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (number(3.4567), "3.46"),
        (number(1676.3), "1,676"),
        (number(0.00012345), "0.000123"),
        (number(3.4567, 1.8), "3.5"),
        (number(1676.3, 2400), "1,700"),
        (number(2018.123, 0.2), "2,018.12"),
        (number(-1e-9, 2), "0.00"),
        (number(float("nan")), "not available"),
        (interval(2.61, 4.38), "2.6 to 4.4"),
        (percent(0.5), "50%"),
        (percent(0.1234), "12.3%"),
        (percent(1), "100%"),
        (chance(1.0), "over 99%"),
        (chance(0.0), "under 1%"),
        (chance(0.853), "85%"),
    ],
)
def test_numbers_get_sensible_digits(text, expected):
    assert text == expected


@settings(derandomize=True, deadline=None)
@given(st.floats(-1e12, 1e12), st.floats(1e-6, 1e9))
def test_rounding_is_small_beside_the_interval(value, spread):
    shown = float(number(value, spread).replace(",", ""))
    assert abs(shown - value) <= max(0.051 * spread, 1e-6 * abs(value))


def test_bands_are_the_normal_quantiles():
    assert bands(NORMAL).iloc[0].tolist() == pytest.approx([0, -1.881, 1.881, -0.674, 0.674], abs=0.08)


def test_figures_keep_text_as_text_and_hold_no_draws():
    bad, draws = "<b>x</b> $1$ %{y}", NORMAL + np.arange(4)
    labels = pd.Series([bad, bad, "b", "b"], name=bad)
    figures = [
        band_figure([1.0, 2.0] * 2, draws, x_title=bad, y_title=bad, colour=labels, panel=labels),
        band_figure([bad, "b"] * 2, draws, x_title=bad, y_title=bad, colour=labels),
        forest_figure([bad, "b"] * 2, draws, x_title=bad, colour=labels),
        histogram_figure(draws.ravel(), x_title=bad, reference=0, reference_label=bad),
    ]
    for text in (str(figure.to_plotly_json()) for figure in figures):
        assert "&lt;b&gt;x" in text
        assert not any(raw in text for raw in ("<b>", "$1$", "$ %{y}"))
    assert max(len(figure.to_json()) for figure in figures) < 10_000


def test_series_differ_by_more_than_colour():
    figure = band_figure([1.0, 2.0] * 3, NORMAL + np.arange(6), x_title="x", y_title="y", colour=list("aabbcc"))
    assert len({trace.line.dash for trace in figure.data if trace.showlegend}) == 3


def test_histogram_is_weighted_and_copes_with_one_value():
    shares = histogram_figure(np.array([0.0, 1.0]), x_title="x", weights=np.array([3.0, 1.0])).data[0].y
    assert (shares[0], shares[-1]) == (0.75, 0.25)
    assert max(histogram_figure(np.full(5, 2.0), x_title="x").data[0].y) == 1


def test_tables_round_fractions_but_not_years_or_totals():
    shown = readable(pd.DataFrame({"a": [2018.0, 1234567.8, 0.000123456, np.nan]}))
    assert [cell_text(value) for value in shown["a"]] == ["2018", "1,234,568", "0.0001235", ""]


def test_explanations_are_one_line_without_markup():
    assert not [text for text in GLOSSARY.values() if set(text) & set("\n*_`$[<~")]
