import csv
import io

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from pathmc_core.data.examples import generated, studies
from pathmc_core.data.export import to_csv_bytes
from pathmc_core.data.missing import SERIOUS_SHARE, ColumnCost, missing_report
from pathmc_core.data.profile import profile_column
from pathmc_core.data.read import read_table
from pathmc_core.data.structure import suggest_panel


def test_profiles_count_every_known_value():
    values = np.random.default_rng(0).normal(size=500)
    profile = profile_column(pd.Series([*values, np.nan], name="x"))
    assert (profile.blanks, list(profile.histogram)) == (1, np.histogram(values, 16)[0].tolist())
    assert profile_column(pd.Series([1, 1, 3, 5])).histogram == (2, 0, 1, 0, 1)
    assert profile_column(pd.Series(["yes", "no", "yes"])).summary == "no (reference), yes (event)"
    assert profile_column(pd.Series([np.nan])).summary == "all blank"


def test_likely_missing_codes_and_twin_labels_are_pointed_out():
    assert "letter case" in profile_column(pd.Series(["North", "north", "South"])).warning
    assert "-99" in profile_column(pd.Series([20, 35, -99, 61])).warning
    assert not profile_column(pd.Series([20, 85, 99, 61])).warning


def test_panels_are_noticed_and_plain_tables_are_not():
    def found(frame):
        suggestion = suggest_panel(frame)
        return suggestion and (suggestion.unit, suggestion.time)

    stores = generated.stores().frame
    assert found(stores) == ("store", "month")
    assert found(stores.drop(columns="month")) == ("store", None)
    assert found(stores[stores.store == 1]) == (None, "month")
    assert found(generated.fares().frame) == ("route", "year")
    assert found(studies.nhefs().frame) is found(generated.ad_spend().frame) is None


def test_the_missing_report_names_costs_and_real_differences():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"age": np.arange(1000.0), "noise": rng.normal(size=1000), "a": 1.0, "b": 1.0, "unused": np.nan}
    )
    frame.loc[800:, "a"], frame.loc[750:849, "b"] = np.nan, np.nan
    report = missing_report(frame, ["b", "a", "age"])
    assert report.dropped == 250 > SERIOUS_SHARE * report.rows
    assert report.costs == (ColumnCost("a", 200, 150), ColumnCost("b", 100, 50))
    assert [(d.column, d.kept, d.dropped) for d in report.differences] == [("age", 374.5, 874.5)]
    assert report.lines()[0] == "Blanks leave out 250 of 1,000 rows (25%)."
    assert missing_report(frame, ["age"]).lines() == []


def test_no_exported_cell_acts_as_a_formula_and_numbers_stay_numbers():
    texts = ["=1+1", "+A1", "-A1", "@x", " =1", "\t=1", "a;=1", "-2"]
    frame = pd.DataFrame({"=name": pd.Categorical(texts), "x": -1.5}, index=pd.Index(texts, name="@key"))
    rows = list(csv.reader(io.StringIO(to_csv_bytes(frame).decode("utf-8-sig"))))
    assert rows[0] == ["'@key", "'=name", "x"]
    assert [row[1] for row in rows[1:]] == ["'=1+1", "'+A1", "'-A1", "'@x", "' =1", "'\t'=1", "a;'=1", "-2"]
    assert all(row[0] == row[1] and row[2] == "-1.5" for row in rows[1:])


@pytest.mark.parametrize("make", [generated.ad_spend, generated.stores, generated.greenhouse, generated.fares])
def test_generated_examples_survive_export(make):
    pd.testing.assert_frame_equal(read_table(to_csv_bytes(make().frame)).frame, make().frame)


def test_the_studies_give_their_published_contrasts():
    nhefs, nsw = studies.nhefs().frame, studies.nsw().frame
    assert (len(nhefs), nhefs.wt82_71.count(), len(nsw)) == (1629, 1566, 445)
    assert nhefs.groupby("qsmk").wt82_71.mean().diff()[1] == pytest.approx(2.54, abs=0.01)
    assert nsw.groupby("treat").re78.mean().diff()[1] == pytest.approx(1794, abs=1)


def test_stores_follow_their_stated_mean():
    frame = generated.stores(units=4000).frame
    truth = pd.Series(generated.stores_mean_budget(frame.roas, frame.cohort_age, frame.month_of_year))
    bands = pd.qcut(frame.roas, 8)
    np.testing.assert_allclose(frame.budget_next.groupby(bands).mean(), truth.groupby(bands).mean(), rtol=0.03)
    grid = np.linspace(0, 8, 81)
    assert 3.5 <= grid[generated.stores_mean_budget(grid, 0, 1).argmax()] <= 4
    assert 0.15 < (generated.stores().frame.budget_next == 0).mean() < 0.25


def test_fares_have_their_stated_elasticities():
    frame = generated.fares(routes=2000).frame
    logs = np.log(frame[["fare", "passengers"]])
    usual = logs.groupby(frame.route).transform("mean")
    assert np.polyfit(*(logs - usual).T.to_numpy(), 1)[0] == pytest.approx(generated.FARE_ELASTICITY_WITHIN, abs=0.02)
    assert np.polyfit(*usual.T.to_numpy(), 1)[0] == pytest.approx(generated.FARE_ELASTICITY_ACROSS, abs=0.04)


def test_the_greenhouse_follows_its_stated_equations():
    frame = generated.greenhouse(units=400).frame
    frame = frame.join(frame.groupby("plant")[["stress", "water"]].shift().add_prefix("last_"))
    stress = smf.ols("stress ~ last_stress + last_water + heat", frame).fit().params
    np.testing.assert_allclose(stress, [0.3, 0.6, -0.4, 0.25], atol=0.02)
    np.testing.assert_allclose(smf.ols("growth ~ stress * water", frame).fit().params, [1, -1, -0.1, 0.6], atol=0.02)
