import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from msgspec.structs import replace
from scipy.special import expit

import pathmc_core as pathmc
from pathmc_core.engine.round_values import curve_values, span, starting_values
from pathmc_core.engine.values import Over, as_it_is, plus_percent
from pathmc_core.model.notice import Note
from pathmc_core.model.variables import as_numbers
from pathmc_core.present.badges import badges
from pathmc_core.present.presentation import Presentation, present
from pathmc_core.questions.arms import Arms
from pathmc_core.questions.contrast import Contrast
from pathmc_core.questions.effects.mediation import Mediation
from pathmc_core.questions.estimators import BothEstimators
from pathmc_core.questions.parameter import Parameter
from pathmc_core.questions.prediction import Prediction
from pathmc_core.questions.ratings import Ratings
from pathmc_core.questions.registry import question_from_json, question_to_json
from pathmc_core.questions.slope import Slope
from pathmc_core.trust.verdict import Flag, Verdict

WEIGHT = "Weight (kg)"
STEP = Contrast(outcome=WEIGHT, variable="x", values=(4.0, 6.0))


@pytest.fixture(scope="module")
def frame():
    rng, n = np.random.default_rng(1), 900
    x, arm, sex = rng.normal(5, 1, n), rng.choice(["none", "A", "B"], n), rng.choice(["f", "m"], n)
    m = x + rng.normal(size=n)
    columns = {
        WEIGHT: 40 + m - 2 * (arm == "A") + x * (sex == "m") + rng.normal(size=n),
        "buy": np.where(rng.random(n) < expit(x - 5), "yes", "no"),
        "stars": np.digitize(x - 5 + rng.logistic(size=n), [-1, 0, 1]) + 1,
        "debt": x - 20 + rng.normal(size=n),
        "spend": (rng.random(n) < expit(x - 5)) * rng.gamma(4, 5, n),
    }
    return pd.DataFrame({"x": x, "arm": arm, "sex": sex, "m": m, "w": rng.uniform(1, 5, n) * (1 + (m > 5))} | columns)


@pytest.fixture(scope="module")
def model(frame):
    spec = f"m ~ a*x\n`{WEIGHT}` ~ m + arm + x + sex + x:sex\nbuy ~ x + sex\nstars ~ x\ndebt ~ x\nspend ~ x"
    return fitted(spec, frame, families={"buy": "bernoulli", "stars": "ordinal", "spend": "hurdle_gamma"})


def fitted(spec, frame, **options):
    model = pathmc.model(spec, frame, **options)
    model.fit(draws=500)
    return model


def show(model, question, threshold=None):
    assert question_from_json(question_to_json(question)) == question
    return present(model.ask(question), threshold)


def told(pattern, shown):
    """The number that the first sentence has in place of {}."""
    found = re.search(re.escape(pattern).replace(r"\{\}", r"(-?[\d,.]+)"), shown.sentences[0])
    assert found, shown.sentences[0]
    return float(found[1].replace(",", ""))


def test_a_causal_contrast_is_told_in_the_columns_name_and_unit(model, frame):
    shown = show(model, STEP, 3.0)
    expected = 2 * smf.ols(f"Q('{WEIGHT}') ~ x + sex + arm", frame).fit().params["x"]
    assert told("Changing x from 4 to 6 causes a rise of {} kg", shown) == pytest.approx(expected, abs=0.1)
    above = (model.ask(STEP).draws > 3).mean()
    assert 0.02 < above < 0.98
    assert f"above 3 kg is {above:.0%}" in shown.sentences[1]


def test_a_fall_in_a_chance_is_in_percentage_points(model, frame):
    question = Contrast(outcome="buy", variable="x", values=(as_it_is("x"), plus_percent("x", -10)))
    logit = smf.logit("yes ~ x + sex", frame.assign(yes=(frame.buy == "yes") * 1)).fit(disp=0)
    expected = 100 * (logit.predict(frame) - logit.predict(frame.assign(x=0.9 * frame.x))).mean()
    shown = show(model, question, -1.0)
    assert told("Lowering x by 10% in every row causes a fall of {} percentage points", shown) == pytest.approx(
        expected, abs=0.2
    )
    assert "below -1 percentage points is over 99%" in shown.sentences[1]


def test_only_a_causal_answer_says_causes(frame):
    confounded = fitted("buy ~ x\nx ~~ buy", frame, families={"buy": "bernoulli"})
    contrast = replace(STEP, outcome="buy")
    for question in (contrast, replace(contrast, over=Over(by="sex")), Slope(outcome="buy", variable="x")):
        shown = show(confounded, question)
        assert "goes with" in shown.sentences[0]
        assert not re.search("causes|effect", shown.title + shown.sentences[0], re.IGNORECASE)
        assert "Not causal" in [badge.label for badge in badges(shown.verdict)]


def test_a_doubt_is_labelled_and_warned_of():
    why = Note("quoted", text="No overlap.")
    verdict = Verdict(Flag(True, why), Flag(True, why), Flag(None, why), "structural", why)
    assert badges(verdict)[2].label == "In doubt"
    unproved = Verdict(Flag(True, why), Flag(None, why), Flag(None, why), "structural", why)
    assert badges(unproved)[2].label == "Causal? Depends on assumptions"
    assert Presentation(title="", sentences=(), verdict=verdict).warnings == ["No overlap."]


@pytest.mark.parametrize(
    ("kind", "pattern", "compute"),
    [
        ("dydx", "Each extra unit of x causes a rise of {} percentage points", lambda d, x, y: 100 * d),
        ("dyex", "Each 1% rise in x causes a rise of {} percentage points", lambda d, x, y: d * x),
        ("eydx", "Each extra unit of x causes a rise of {}%", lambda d, x, y: 100 * d / y),
        ("eyex", "Each 1% rise in x causes a rise of {}%", lambda d, x, y: d * x / y),
    ],
)
def test_each_kind_of_slope_is_scaled_to_its_words(model, frame, kind, pattern, compute):
    logit = smf.logit("yes ~ x + sex", frame.assign(yes=(frame.buy == "yes") * 1)).fit(disp=0)
    chance = logit.predict(frame)
    expected = compute(logit.params["x"] * chance * (1 - chance), frame.x, chance).mean()
    shown = show(model, Slope(outcome="buy", variable="x", slope=kind))
    assert told(pattern, shown) == pytest.approx(expected, rel=0.03)


def test_ratios_and_direct_effects_are_named(model):
    assert "ratio of the averages" in show(model, replace(STEP, comparison="ratio_of_means")).title
    assert "average of the rows' ratios" in show(model, replace(STEP, comparison="ratio")).title
    direct = show(model, replace(STEP, set={"m": 5.0}))
    assert direct.title.startswith("Controlled direct effect")
    assert "with m held at 5" in direct.sentences[0]


def test_a_percentage_of_a_negative_outcome_is_not_told_as_a_fall_in_it(model):
    shown = show(model, replace(STEP, outcome="debt", comparison="lift_of_means"))
    assert told("causes a fall of {}%", shown) == pytest.approx(100 * 2 / 16, abs=1.5)
    assert "in the size of debt" in shown.sentences[0]
    assert "below zero" in shown.warnings[0]


def test_equal_subgroups_are_put_down_to_the_model(model):
    assert "nothing that lets it differ" in show(model, replace(STEP, outcome="m", over=Over(by="sex"))).sentences[1]
    by_sex = show(model, replace(STEP, over=Over(by="sex")))
    assert by_sex.table["Estimate (kg)"].tolist() == pytest.approx([2, 4], abs=0.3)
    assert by_sex.sentences[1].startswith("The second less the first is")
    assert "no interaction with arm" in show(model, replace(STEP, over=Over(by="arm"))).sentences[1]
    spread = show(model, replace(STEP, over=Over(each_row=True)))
    assert np.count_nonzero(spread.figures[0].data[0].y) == 2


def test_a_curve_shows_what_is_held_the_data_and_the_extrapolation(model, frame):
    over = Over(grid={"x": span(model.built, "x", frame.x.min(), 12.0)}, others="typical")
    question = Prediction(outcome="buy", over=over, intervene=True)
    shown, seen = show(model, question), model.ask(question).observed
    assert f"sex at {frame.sex.mode()[0]}" in shown.remarks[0]
    assert [(shape.x0, shape.x1) for shape in shown.figures[0].layout.shapes] == [(frame.x.max(), 12)]
    assert shown.table["Outside the data"].tolist() == (shown.table.x > frame.x.max()).tolist()
    bins = (frame.buy == "yes").groupby(pd.qcut(frame.x, 20)).mean()
    assert seen.means == pytest.approx(bins.to_numpy())
    assert shown.figures[0].data[-1].y == pytest.approx(100 * bins.to_numpy())


def test_the_data_behind_a_hurdles_parts(model, frame):
    positive = frame[frame.spend > 0]
    expected = {"positive": len(positive) / len(frame), "mean_positive": positive.spend.mean()}
    for part, mean in expected.items():
        seen = model.ask(Prediction(outcome="spend", part=part, over=Over(grid={"x": (4.0, 6.0)}))).observed
        assert np.average(seen.means, weights=seen.counts) == pytest.approx(mean)


def test_every_arm_against_the_control_with_weighted_raw_means(frame):
    weighted = fitted(f"`{WEIGHT}` ~ arm + m", frame, weights="w")
    table = show(weighted, Arms(contrast=Contrast(outcome=WEIGHT, variable="arm", values=("none", "A")))).table
    table = table.set_index("Arm").rename({"none (control)": "none"})
    wls = smf.wls(f"Q('{WEIGHT}') ~ C(arm, Treatment('none')) + m", frame, weights=frame.w).fit()
    assert table.loc[["A", "B"], "Estimate (kg)"].tolist() == pytest.approx(wls.params.iloc[1:3].tolist(), abs=0.03)
    for arm, rows in frame.groupby("arm"):
        assert table.loc[arm, "Rows"] == len(rows)
        assert table.loc[arm, "Raw mean (kg)"] == pytest.approx(np.average(rows[WEIGHT], weights=rows.w))


def test_a_ratings_shares(model, frame):
    shares = 100 * frame.stars.value_counts(normalize=True).sort_index()
    each, higher = (
        show(model, Ratings(of=Prediction(outcome="stars"), or_higher=flag)).table for flag in (False, True)
    )
    assert each["Estimate (%)"].tolist() == pytest.approx(shares.tolist(), abs=1)
    assert higher.stars.tolist() == ["2 or higher", "3 or higher", "4 or higher"]
    assert higher["Estimate (%)"].tolist() == pytest.approx((100 - shares.cumsum())[:3].tolist(), abs=1)
    shift = show(model, Ratings(of=replace(STEP, outcome="stars"))).table
    assert shift["Estimate (percentage points)"].sum() == pytest.approx(0, abs=1e-6)


def test_two_estimators_side_by_side(model):
    shown = show(model, BothEstimators(of=STEP))
    adjusted = model.adjustment_model(f"x -> {WEIGHT}")
    adjusted.fit(draws=500)
    expected = [each.ate(WEIGHT, "x", (4, 6)).mean() for each in (model, adjusted)]
    assert shown.table["Estimate (kg)"].tolist() == pytest.approx(expected)
    assert [badge.label for badge in badges(shown.verdict)][2:] == ["Causal", "Two estimators"]
    held = show(model, BothEstimators(of=replace(STEP, set={"sex": "f"})))
    assert held.verdict.causal.holds is False
    assert "Only the structural model" in held.warnings[0]


def test_a_slope_on_a_date_is_told_per_year():
    days = pd.date_range("2020-01-01", periods=200)
    daily = fitted("y ~ day", pd.DataFrame({"day": days, "y": np.arange(200) + np.sin(np.arange(200))}))
    shown = show(daily, Slope(outcome="y", variable="day"))
    assert told("Each extra year of day causes a rise of {}", shown) == pytest.approx(365.24, abs=1)


def test_dates_are_shown_as_dates():
    days = pd.date_range("2020-01-01", periods=200)
    frame = pd.DataFrame({"day": days, "x": np.cos(np.arange(200)), "y": np.arange(200) + np.sin(np.arange(200))})
    daily = fitted("y ~ day + x", frame)
    march, may = as_numbers(pd.Series(pd.to_datetime(["2020-03-01", "2020-05-01"]))).tolist()
    change = show(daily, Contrast(outcome="y", variable="day", values=(march, may)))
    assert told("Changing day from 2020-03-01 to 2020-05-01 causes a rise of {}", change) == pytest.approx(61, abs=0.5)
    curve = show(daily, Prediction(outcome="y", over=Over(grid={"day": (march, may)}, others="typical")))
    assert "where day is 2020-05-01" in curve.sentences[0]
    assert curve.table["day"].tolist() == [pd.Timestamp("2020-03-01"), pd.Timestamp("2020-05-01")]
    held = show(daily, Prediction(outcome="y", over=Over(grid={"x": (0.0, 1.0)}, others="typical")))
    assert re.search("day at 2020-04-(09|10)", held.remarks[0])


def test_a_slope_is_also_told_for_a_step_that_suits_the_column():
    income = np.linspace(10_000, 90_000, 200)
    model = fitted("y ~ income", pd.DataFrame({"income": income, "y": 0.0003 * income + np.sin(np.arange(200))}))
    sentence = show(model, Slope(outcome="y", variable="income")).sentences[1]
    assert float(re.search(r"of 10000, that rate comes to ([\d.]+)", sentence)[1]) == pytest.approx(3, abs=0.05)


def test_an_indirect_effect_takes_a_threshold(model, frame):
    question = Mediation(outcome=WEIGHT, variable="x", values=(4.0, 6.0), mediators=("m",))
    expected = 2 * smf.ols("m ~ x", frame).fit().params["x"]
    for threshold, words in ((0.7 * expected, "over 99%"), (1.3 * expected, "under 1%")):
        assert any(
            f"is above {threshold:.6g} kg is {words}" in each for each in show(model, question, threshold).sentences
        )


def test_a_parameter(model, frame):
    expected = smf.ols("m ~ x", frame).fit().params["x"]
    assert told("estimate of a is {}", show(model, Parameter(name="a"))) == pytest.approx(expected, abs=0.015)


@pytest.mark.parametrize(
    ("question", "words"),
    [
        (Arms(contrast=STEP), "Compare two values"),
        (replace(STEP, set={"m": 5.0}, adjusted_for="x"), "leaves m out"),
        (Ratings(of=STEP), "ordinal family"),
        (BothEstimators(of=replace(STEP, over=Over(by="sex"))), "Leave out the subgroups"),
    ],
)
def test_questions_that_do_not_fit_are_refused(model, question, words):
    with pytest.raises(pathmc.PathError, match=words):
        model.ask(question)


@pytest.mark.parametrize(
    "values", [np.linspace(2001, 2020, 50), np.geomspace(1e-6, 1e-3, 50), np.r_[[0] * 47, 7, 8, 9]]
)
def test_forms_start_inside_the_data(values):
    built = pathmc.model("y ~ x", pd.DataFrame({"x": values, "y": np.sin(np.arange(50))})).built
    low, high = starting_values(built, "x")
    assert values.min() <= low < high <= values.max()
    curve = curve_values(built, "x")
    assert (curve[0], curve[-1]) == (values.min(), values.max())
