"""A treatment or an input recorded as two labels behaves as its 0/1 twin does."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from msgspec import structs
from numpy.testing import assert_allclose

from components.policy import offers
from pathmc_core import PathError, TimeSchedule, TreatmentPolicy, current, previous, where
from pathmc_core.decisions.policy import trial
from pathmc_core.decisions.policy.kernel import kernel_for
from pathmc_core.decisions.policy.labels import acting_label
from pathmc_core.decisions.policy.records import Policy, PolicyContrast, PolicyRuns, Setup, ThresholdSweep
from pathmc_core.decisions.policy.scenario import Conditions, policy_scenario
from pathmc_core.decisions.policy.simulate import Runner, make_runner
from pathmc_core.decisions.policy.step import make_step
from pathmc_core.decisions.policy.timeline import timeline_of
from pathmc_core.model.variables import Variable
from pathmc_core.present.presentation import present
from tests.decisions.panels import PERIODS, SPEC, fit, frame, run

WITH_SHADE = SPEC + " + shade\nwater ~ lag(stress)"
DRY = previous("stress") > 0.5


def table():
    return frame().assign(shade=lambda rows: (rows.plant + rows.time) % 3 // 2)


def as_labels(data):
    return data.assign(water=np.where(data.water, "yes", "no"), shade=np.where(data.shade, "shaded", "open"))


@cache
def labelled():
    return fit(WITH_SHADE, as_labels(table()), draws=500, families={"water": "bernoulli"})


@cache
def twin():
    return fit(WITH_SHADE, table(), draws=500, families={"water": "bernoulli"})


def growth(model, action):
    """Under the twin's draws, since an indicator's default prior differs from a number's."""
    shared = replace(model.subject.fit, params=twin().subject.fit.params)
    scenario = policy_scenario(shared, "water", action, Conditions(initial={"water": 1, "stress": 0.0}, simulations=8))
    return make_runner(scenario).averages(slice(0, 20))


@pytest.mark.parametrize(
    ("in_labels", "in_numbers"),
    [
        (where(DRY, "yes", "no"), where(DRY, 1, 0)),
        (where(DRY, 1, "no"), where(DRY, 1, 0)),
        (DRY & (current("shade") == "open"), DRY & (current("shade") == 0)),
        (where(previous("water") != "yes", "yes", "no"), 1 - previous("water")),
        (1 - previous("water"), 1 - previous("water")),
        (["yes", "no"] * 5, [1, 0] * 5),
        ([1, 0] * 5, [1, 0] * 5),
        (None, None),
    ],
    ids=str,
)
def test_labels_give_the_numbers_of_their_twin(in_labels, in_numbers):
    assert_allclose(growth(labelled(), in_labels), growth(twin(), in_numbers), atol=1e-12)


def test_fitted_apart_the_twins_agree():
    def gain(model, on, off, **options):
        always, never = (run(value, model, **options) for value in (on, TimeSchedule([off] * PERIODS)))
        assert_allclose(always.mean("water"), 1)
        return (always - never).aggregate_time("growth")

    ours = gain(labelled(), "yes", "no", initial={"water": "no", "stress": 0.0}, set={"shade": "open"})
    theirs = gain(twin(), 1, 0, set={"shade": 0})
    assert ours.mean() == pytest.approx(theirs.mean(), abs=0.3 * theirs.draws().std())
    assert any("0 for “no” and 1 for “yes”" in notice.text for notice in ours.notices)


def test_labels_compile():
    step = make_step(policy_scenario(labelled().subject.fit, "water", where(DRY, "yes", "no"), Conditions()))
    compiled = Runner(step, kernel_for(step, compile_now=True))
    assert compiled.kernel is not None
    assert_allclose(compiled.averages(slice(0, 2)), Runner(step).averages(slice(0, 2)), atol=1e-12)


def test_another_reference_level_changes_no_answer():
    data, rule = as_labels(table()), where(DRY, "yes", "no")
    specs = (
        f"stress ~ lag(stress) + lag(water)\ngrowth ~ stress + {term}" for term in ("water", 'C(water, ref="yes")')
    )
    usual, turned = (run(rule, fit(spec, data, draws=300)).aggregate_time("growth") for spec in specs)
    assert turned.mean() == pytest.approx(usual.mean(), abs=0.3 * usual.draws().std())


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        (where(DRY, "yess", "no"), "Did you mean 'yes'"),
        (where(DRY, 0.5, 0), "must give one of those"),
        (previous("stress"), "must give one of those"),
        (1 + previous("water"), "must give one of those"),
        (0.5, "must give one of those"),
        (TimeSchedule([2] * PERIODS), "never '2'"),
        (current("shade") > "open", "text 'open'"),
        (current("shade") == "yes", "never 'yes'"),
    ],
    ids=str,
)
def test_what_is_no_label_is_refused(rule, cause):
    with pytest.raises(PathError, match=cause):
        run(TreatmentPolicy("p", "water", rule), labelled())


def test_labels_that_could_pass_for_their_codes_are_refused():
    data = frame().assign(water=lambda rows: pd.Categorical(rows.water + 1))
    with pytest.raises(PathError, match="categorical"):
        run(1, fit(data=data))


def test_the_page_s_questions_run_on_labels():
    model, setup = fit(data=as_labels(table())), Setup(treatment="water", outcome="growth", simulations=8)
    timeline = timeline_of(model.built)
    typed = Policy(name="Typed", rule='if previous(stress) > 0.5 and previous(water) == "no" then "yes" else "no"')
    policies = (*offers.starting_policies(timeline, "water"), typed)
    assert [offers.fault(timeline, "water", policy) for policy in policies] == [None] * 4
    runs = model.ask(PolicyRuns(setup=setup, policies=policies))
    assert runs.totals[0, 1:3, 1] == pytest.approx([PERIODS / 2, PERIODS * frame().water.mean()])
    assert '"yes"' in " ".join(present(runs).sentences)
    used = model.ask(ThresholdSweep(setup=setup, policy=typed)).totals[..., 1].mean(axis=0)
    assert used[0] > used[-1]


@pytest.mark.parametrize(
    ("name", "labels", "acting"),
    [
        ("action", ("serviced", "skipped"), "serviced"),
        ("water", ("no", "yes"), "yes"),
        ("arm", ("control", "drug"), "drug"),
        ("state", ("checked", "unchecked"), "checked"),
        ("promo", ("promoted", "regular"), "promoted"),
        ("plan", ("A", "B"), "B"),
    ],
)
def test_the_action_is_not_taken_from_the_alphabet(name, labels, acting):
    assert acting_label(Variable(name, "labels", labels, (0.0, 1.0))) == acting


def test_the_action_is_what_is_triggered_counted_and_named():
    model = fit(data=frame().assign(water=lambda rows: np.where(rows.water, "serviced", "skipped")))
    setup = Setup(treatment="water", outcome="growth", simulations=8)
    policies = (*offers.starting_policies(timeline_of(model.built), "water"), Policy(name="All", rule='"serviced"'))
    runs = model.ask(PolicyRuns(setup=setup, policies=policies))
    assert runs.totals[0, 2:, 1] == pytest.approx([PERIODS * frame().water.mean(), PERIODS])
    shown = present(runs)
    assert "water “serviced”, otherwise “skipped”." in shown.sentences[1]
    assert "the number of periods where water is “serviced”" in shown.sentences[0]
    assert not re.search(r"counts as|water (is )?[01]\b", " ".join([*shown.sentences, *shown.remarks, *shown.warnings]))
    other = model.ask(PolicyRuns(setup=structs.replace(setup, acting="skipped"), policies=policies))
    assert_allclose(other.totals[..., 1], PERIODS - runs.totals[..., 1], atol=1e-9)
    assert_allclose(other.totals[..., 0], runs.totals[..., 0])


def test_identical_rules_do_not_differ_when_only_one_is_compiled(monkeypatch):
    compiled = iter([False, True])

    def runner(scenario, _):
        step = make_step(scenario)
        return Runner(step, kernel_for(step, compile_now=True)) if next(compiled) else Runner(step)

    monkeypatch.setattr(trial, "make_runner", runner)
    one, two = (Policy(name=rule, rule=f"if {rule} then 1 else 0") for rule in ("stress > 0.5", "0.5 < stress"))
    setup = Setup(treatment="water", outcome="growth", simulations=8, draws=50)
    found = twin().ask(PolicyContrast(setup=setup, policy=one, baseline=two))
    assert not found.draws.any()
    assert present(found).sentences[1] == "The two do exactly the same."
    assert found.notices[0].text == "This answer uses 50 of the 1,000 draws."
