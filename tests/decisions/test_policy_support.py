"""Support is judged on the histories that a rule visits."""

import numpy as np
import pandas as pd
import pytest

from pathmc_core import TimeSchedule, current, previous, where
from tests.decisions.panels import SPEC, fit, frame, run


def watered_by(decide, units=60, periods=10):
    rng, rows = np.random.default_rng(3), []
    stress = water = np.zeros(units)
    for time in range(1, periods + 1):
        heat = rng.normal(size=units)
        stress = 0.4 + 0.5 * stress - 0.2 * water + 0.1 * heat + rng.normal(0, 0.3, units)
        water = decide(stress, rng) * 1.0
        columns = {"heat": heat, "stress": stress, "water": water, "growth": rng.normal(1 - stress, 0.2)}
        rows.append(pd.DataFrame({"plant": range(units), "time": time} | columns))
    return fit(SPEC, pd.concat(rows))


USUAL = {"water": 0.0, "stress": 0.5}


def test_actions_inside_the_marginal_range_can_still_be_unseen():
    model = watered_by(lambda stress, rng: stress > 0.6)
    same, opposite = (run(where(current("stress") > 0.6, *values), model, initial=USUAL) for values in ((1, 0), (0, 1)))
    assert same.support.share < 0.03
    assert opposite.support.share > 0.6
    assert [notice.level for notice in opposite.notices if "hardly seen" in notice.text] == ["warning"]


def test_it_says_where_the_unseen_decisions_lie():
    model = watered_by(lambda stress, rng: (stress > 0.5) & (rng.random(len(stress)) < 0.5))
    support = run(1.0, model, initial=USUAL).support
    assert support.where.startswith("mostly where water is 1 and stress is from")
    assert (support.examples["stress"] < 0.55).mean() > 0.9
    assert support.by_period.mean() == pytest.approx(support.share, abs=0.02)
    assert run(0.0, model, initial=USUAL).support.share < 0.05


def test_a_randomised_treatment_supports_any_rule_but_not_any_history():
    model, rule = watered_by(lambda stress, rng: rng.random(len(stress)) < 0.5), where(previous("stress") > 0.5, 1, 0)
    assert run(rule, model, initial=USUAL).support.share < 0.02
    assert run(0.5, model, initial=USUAL).support.share == 1
    far = run(rule, model, initial=USUAL | {"stress": 10.0}).support.by_period
    assert far[1] == 1
    assert far[10] < 0.05


def test_a_treatment_that_never_switches_back_gives_no_support_to_alternating():
    data = frame().assign(water=lambda rows: (rows.time > rows.plant) * 1)
    model = fit("growth ~ lag(growth) + water", data)
    support = run(TimeSchedule([1, 0] * 5), model, initial={"growth": 0.8}).support
    assert support.by_period[[2, 4, 6]].mean() > 0.6


def test_an_amount_is_judged_against_what_is_usual_for_the_history():
    model = watered_by(lambda stress, rng: 2 * stress + rng.normal(0, 0.1, len(stress)))
    assert run(2 * current("stress"), model, initial=USUAL).support.share < 0.03
    assert run(2 * current("stress") + 0.6, model, initial=USUAL).support.share > 0.9
