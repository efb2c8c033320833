import numpy as np
import pandas as pd
import pytest

import pathmc_core as pathmc
from pathmc_core.trust.plausibility import Yardstick, fault_of

RNG = np.random.default_rng(0)
Z = RNG.normal(size=(4000, 1))


def fitted(spec, frame, **options):
    model = pathmc.model(spec, frame, **options)
    model.fit(draws=300, chains=2)
    return model


@pytest.mark.parametrize(
    ("draws", "yardstick", "fault"),
    [
        (Z, Yardstick(1, 3), None),
        (100 + Z, Yardstick(1, 3), "far"),
        (100 + Z, Yardstick(), None),
        (1000 * Z / 7, Yardstick(1, 3), None),
        (np.exp(5 * Z), Yardstick(), "outside"),
        (-np.exp(5 * Z), Yardstick(), "outside"),
        (np.exp(5 * Z - 25), Yardstick(0.5, 1), None),
        (np.full((4000, 1), 0.1), Yardstick(0, 1), None),
        (np.full((4000, 1), 1e308), Yardstick(), "far"),
    ],
)
def test_the_rule(draws, yardstick, fault):
    assert fault_of(np.hstack([Z, draws]), yardstick, 0.94) == fault


@pytest.fixture(scope="module")
def gifts():
    rng = np.random.default_rng(1)
    last, t = rng.lognormal(3, 0.7, 1500), rng.integers(0, 2, 1500)
    frame = pd.DataFrame({"t": t, "last": last, "m": t + rng.normal(size=1500), "y": last * rng.gamma(4, 0.25, 1500)})
    frame.loc[0, "last"] = 1500
    return frame


ASKED = {
    "contrast": lambda m: m.ate("y", "t"),
    "total": lambda m: m.ate("y", "t", total=True),
    "slope": lambda m: m.slopes("y", "last"),
    "formula": lambda m: m.ate("y / 100", "t"),
    "rows": lambda m: m.predictions("y").mean(),
    "row contrasts": lambda m: m.comparisons("y", "t", average_by=None).summary(),
    "mediation": lambda m: m.mediation("y", "t", "m"),
    "who benefits": lambda m: m.qiate("y", "t"),
    "do": lambda m: m.do({"t": 1}).mean("y"),
    "simulated": lambda m: m.do({"t": 1}, kind="predictive"),
}


@pytest.mark.parametrize("asked", ASKED)
def test_a_long_tail_under_a_log_link_is_named_and_its_log_mends_it(gifts, asked):
    with pytest.raises(pathmc.QueryError, match=r"no sensible answer.*log\(\) of last.*gaussian"):
        ASKED[asked](fitted("m ~ t; y ~ t + m + last", gifts, families={"y": "gamma"}))
    ASKED[asked](fitted("m ~ t; y ~ t + m + log(last)", gifts, families={"y": "gamma"}))


def test_large_sound_answers_stand(gifts):
    frame = gifts.assign(tiny=gifts["last"] / 1e9, people=RNG.uniform(1, 3, len(gifts)))
    frame["cases"] = RNG.poisson(2 * frame.people)
    slope = np.polyfit(frame.tiny, frame.y, 1)[0]
    assert fitted("y ~ tiny", frame).ate("y", "tiny").mean() == pytest.approx(slope, rel=0.05)
    power = fitted("y ~ t + log(last)", frame, families={"y": "gamma"})
    assert power.do({"last": 1e6}).mean() == pytest.approx(1e6, rel=0.5)
    ratio = power.comparisons("y", "last", contrast=(0.01, 1000), comparison="ratio_of_means")
    assert ratio.mean() == pytest.approx(1e5, rel=0.5)
    total = power.comparisons("y", "last", contrast=(10, 110), total=True)
    assert total.mean() == pytest.approx(100 * len(frame), rel=0.1)
    rate = fitted("cases ~ t + exposure(people)", frame, families={"cases": "poisson"})
    assert rate.do({"people": 100_000}).mean() == pytest.approx(200_000, rel=0.05)


@pytest.mark.parametrize("kind", ["mean", "predictive"])
def test_a_count_that_feeds_on_itself_is_no_answer(kind):
    rng, (unit, time) = np.random.default_rng(0), np.indices((60, 8)).reshape(2, -1)
    y = rng.poisson(np.exp(1.5 + 0.7 * rng.normal(size=60))[unit] * rng.gamma(4, 0.25, 480))
    frame, panel = pd.DataFrame({"unit": unit, "time": time, "t": unit % 2, "y": y}), {"unit": "unit", "time": "time"}
    with pytest.raises(pathmc.QueryError, match="earlier y"):
        fitted("y ~ lag(y) + t", frame, families={"y": "negbinomial"}, panel=panel).do(
            {"t": 1}, kind=kind, simulate_over="time"
        )


def test_a_product_of_coefficients_through_a_link_says_that_it_is_no_effect(gifts):
    for family, warned in (("gaussian", False), ("gamma", True)):
        notices = fitted("m ~ a*t; y ~ b*m; ab := a*b", gifts, families={"y": family}).parameter("ab").notices
        assert any("not an effect" in notice.text for notice in notices) == warned
