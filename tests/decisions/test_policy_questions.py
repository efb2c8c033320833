"""The questions of the Policies page, their words, and the manual."""

import re

import numpy as np
import pytest
from msgspec.structs import replace
from numpy.testing import assert_allclose

from components.policy import offers
from pathmc_core import PathError, TimeSchedule, previous, where
from pathmc_core.decisions.policy.contract import readable
from pathmc_core.decisions.policy.menu import as_menu
from pathmc_core.decisions.policy.records import (
    Policy,
    PolicyContrast,
    PolicyRuns,
    PolicyTrajectories,
    Setup,
    ThresholdSweep,
)
from pathmc_core.decisions.policy.timeline import timeline_of
from pathmc_core.present.policy.words import policy_sentence
from pathmc_core.present.presentation import present
from pathmc_core.questions.registry import question_from_json, question_to_json
from pathmc_core.spec.expression_parser import parse_expression
from tests.decisions.panels import NOTHING_ADDED, RESPONSIVE, START, fit, fitted, frame, run, with_practice

SETUP = Setup(treatment="water", outcome="growth", initial=START, simulations=64, seed=7, window=("2", "9"))
RULE, SCHEDULE = Policy(name="Rule", rule=str(RESPONSIVE)), Policy(name="Schedule", schedule=(1.0, 0.0) * 5)


def test_a_contrast_question_gives_the_apis_paired_numbers():
    answer = fitted().ask(PolicyContrast(setup=SETUP, policy=RULE, baseline=SCHEDULE))
    paired = run(RESPONSIVE) - run(TimeSchedule(SCHEDULE.schedule))
    for position, name in enumerate(("growth", "water")):
        total = paired.aggregate_time(name, window=(2, 9))
        assert_allclose(answer.totals[:, 0, position], total.draws(), atol=1e-12)
        assert_allclose(answer.errors[0, position], np.sqrt((total.simulation_mcse() ** 2).mean()), rtol=1e-5)
    words = " ".join(present(answer).sentences)
    assert re.search("total growth changes by.*total water changes by", words)
    assert not re.search("best|winner|causes", words)


def test_a_sweep_changes_the_chosen_threshold_only():
    policy = Policy(name="Rule", rule="if heat > -0.5 and 0.5 < previous(stress) then 1 else 0")
    answer = fitted().ask(ThresholdSweep(setup=SETUP, policy=policy, position=1))
    assert 0.5 in answer.entries
    assert (np.diff(answer.totals[..., 1].mean(axis=0)) < 0).all()
    last = run(parse_expression(f"where(heat > -0.5 and previous(stress) > {answer.entries[-1]}, 1, 0)"))
    assert_allclose(answer.totals[:, -1, 0], last.aggregate_time("growth", window=(2, 9)).draws())


def test_single_trajectories_obey_the_rule():
    answer = fitted().ask(PolicyTrajectories(setup=SETUP, policy=RULE, unit="3"))
    water, stress = (answer.draws[0][:, answer.cells["variable"] == name] for name in ("water", "stress"))
    assert (water[:, 1:] == (stress[:, :-1] > 0.5)).all()
    assert len(np.unique(stress[:, 0])) == 4


def test_a_first_answer_says_that_it_uses_fewer_draws():
    answer = fitted().ask(PolicyRuns(setup=replace(SETUP, draws=50), policies=(RULE,)))
    assert answer.draws.shape == (2, 25, 2)
    assert "50 of the 200 draws" in answer.notices[0].text


def test_a_model_with_adstock_compares_schedules_but_refuses_rules():
    model = fit("growth ~ b*adstock(water, decay=0.5)", pooling=NOTHING_ADDED)
    setup, never = replace(SETUP, initial={}, window=None), Policy(name="Never", rule="0")
    answer = model.ask(PolicyContrast(setup=setup, policy=Policy(name="As observed"), baseline=never))
    observed = model.predictions("growth").mean("unit").draws() - model.parameter("growth ~ 1").draws()
    assert_allclose(answer.totals[:, 0, 0], 10 * observed)
    with pytest.raises(PathError, match="transform"):
        model.ask(PolicyRuns(setup=setup, policies=(Policy(name="Rule", rule="previous(growth)"),)))


def test_every_question_is_saved_and_shown_with_awkward_names():
    names = {"water": "<b>x</b>", "stress": "a*b", "growth": "Gain (€)", "time": "![](x)"}
    data = frame().assign(time=lambda rows: "Week " + rows.time.astype(str)).rename(columns=names)
    model = fit("`a*b` ~ lag(`<b>x</b>`)\n`Gain (€)` ~ `a*b`", data, panel={"unit": "plant", "time": "![](x)"})
    policies = offers.starting_policies(timeline_of(model.built), "<b>x</b>")
    setup = Setup(treatment="<b>x</b>", outcome="Gain (€)", simulations=8, window=("Week 2", "Week 10"))
    for question in (
        PolicyRuns(setup=setup, policies=policies),
        PolicyContrast(setup=setup, policy=policies[0], baseline=policies[2]),
        ThresholdSweep(setup=setup, policy=policies[0]),
        PolicyTrajectories(setup=setup, policy=policies[0], unit="1"),
    ):
        assert question_from_json(question_to_json(question)) == question
        shown = present(model.ask(question))
        assert shown.verdict.causal.holds is None
        assert all(
            "<b>" not in figure.to_json().replace("\\u003c", "<").replace("\\u003e", ">") for figure in shown.figures
        )


def test_only_what_is_known_before_the_action_is_offered():
    timeline = timeline_of(with_practice().built)
    assert {name for name, lag in readable(timeline, "water") if not lag} == {"stress", "heat", "time"}
    assert offers.treatments(timeline.model, "growth")[0] == "water"
    assert "not known before" in offers.fault(timeline, "water", Policy(name="Late", rule="growth > 1"))
    assert offers.fault(timeline, "water", Policy(name="Unfinished", rule="if stress >"))
    assert offers.fault(timeline, "water", RULE) is None


@pytest.mark.parametrize(
    ("policy", "sentence"),
    [
        (RULE, "If previous stress is above 0.5, water 1, otherwise 0."),
        (
            Policy(name="", rule="if a > 1 and b <= 2 then 2 else if a < 0 or b = 1 then 1 else 0"),
            "If a is above 1 and b is at most 2, water 2; else if a is below 0 or b is 1, water 1, otherwise 0.",
        ),
        (Policy(name="", rule="2 * a"), "Set water to: 2 times a."),
        (Policy(name="", rule="1"), "Always water 1."),
        (SCHEDULE, "Period by period, water 1, 0, and so on in turn."),
        (Policy(name="", schedule=(1, 1, 1, 0)), "Period by period, water 1 for 3 periods, then 0."),
    ],
)
def test_a_policy_is_read_back_as_a_sentence(policy, sentence):
    assert policy_sentence(policy, "water", {}) == sentence


def test_menus_rebuild_a_rule_or_decline_it():
    a, b = previous("a") > 1, previous("b") < 2
    rule = where(a | b | a, 2, where(a & b, 1, 0))
    assert str(as_menu(rule).rule()) == str(rule)
    assert as_menu(where(a | (b & a), 1, 0)) is None
    assert as_menu(where(a, previous("a"), 0)) is None
