"""The answers to the questions about policies."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs

from pathmc_core.decisions.policy.assumptions import require_structural, scenario_notices, verdict_over_time
from pathmc_core.decisions.policy.labels import in_numbers
from pathmc_core.decisions.policy.menu import Threshold, thresholds, with_threshold
from pathmc_core.decisions.policy.records import (
    Policy,
    PolicyContrast,
    PolicyQuestion,
    PolicyRuns,
    PolicyTrajectories,
    Setup,
    ThresholdSweep,
)
from pathmc_core.decisions.policy.scenario import lag_states
from pathmc_core.decisions.policy.simulate import trajectories
from pathmc_core.decisions.policy.support import DecisionSupport
from pathmc_core.decisions.policy.timeline import Timeline, shifted, timeline_of
from pathmc_core.decisions.policy.trial import Trial, draws_used, scenario_for, try_policies, typical_error
from pathmc_core.engine.round_values import rounded
from pathmc_core.engine.subject import Subject
from pathmc_core.errors import QueryError, unknown
from pathmc_core.fit.settings import Progress
from pathmc_core.model.build import Model
from pathmc_core.model.notice import Note, Notice
from pathmc_core.questions.question import Answer
from pathmc_core.questions.registry import answers
from pathmc_core.spec.expression import Expression, evaluate, references
from pathmc_core.stats.arrays import Floats
from pathmc_core.trust.judge import standing_notices

TRAJECTORIES = 4
# Past this share of the posterior sd, the noise of the simulations widens an interval by about 15%.
NOISY_SHARE = 0.5


@dataclass(frozen=True, eq=False, kw_only=True)
class PolicyAnswer(Answer):
    """The cells are the outcome's and the treatment's totals for each entry: a policy, a difference or a threshold."""

    entries: tuple[Any, ...]
    timeline: Timeline
    # The average first measurement of each state.
    firsts: dict[str, float]
    # By draw, entry, outcome or treatment, and period.
    paths: Floats
    # The Monte Carlo error within a draw, by entry and outcome or treatment.
    errors: Floats
    supports: tuple[DecisionSupport | None, ...]

    @property
    def totals(self) -> Floats:
        """By draw, entry, and outcome or treatment."""
        return self.draws.reshape(-1, len(self.entries), 2)


@answers(PolicyRuns)
def answer_runs(subject: Subject, question: PolicyRuns, progress: Progress | None = None) -> PolicyAnswer:
    trials = _named_trials(subject, question.setup, question.policies, progress)
    names = [policy.name for policy in question.policies]
    return _answer(subject, question, names, trials, _support_notices(question.policies, trials))


@answers(PolicyContrast)
def answer_contrast(subject: Subject, question: PolicyContrast, progress: Progress | None = None) -> PolicyAnswer:
    policies = question.asked
    ours, theirs = trials = _named_trials(subject, question.setup, policies, progress)
    difference = Trial(
        _less(ours.paths, theirs.paths),
        _less(ours.totals, theirs.totals),
        _less(ours.departures, theirs.departures, 1e-6),
        None,
        ours.notices,
    )
    name = f"{question.policy.name} minus {question.baseline.name}"
    return _answer(subject, question, [name], [difference], _support_notices(policies, trials))


def _less(ours: Floats, theirs: Floats, rounding: float = 1e-10) -> Floats:
    """Two runs may add up the same numbers in another order. What that leaves is no difference."""
    sizes = np.abs(ours).max(axis=(0, *range(2, ours.ndim)), keepdims=True)
    return np.where(np.abs(ours - theirs) > rounding * sizes, ours - theirs, 0)


@answers(ThresholdSweep)
def answer_sweep(subject: Subject, question: ThresholdSweep, progress: Progress | None = None) -> PolicyAnswer:
    require_structural(subject)
    rule = question.policy.action()
    if not isinstance(rule, Expression) or not 0 <= question.position < len(thresholds(rule)):
        raise QueryError(f"{question.policy.name} has no such threshold. Choose a rule that compares with a number.")
    threshold = thresholds(rule)[question.position]
    values = _sweep_values(scenario_for(subject.fit, question.setup, question.policy).timeline, threshold)
    policies = [Policy(name=f"threshold {v:g}", rule=str(with_threshold(rule, threshold, v))) for v in values]
    trials = try_policies(subject.fit, question.setup, policies, progress, alike=True)
    notices = zip(values, _support_notices(policies, trials), strict=True)
    weak = [value for value, notice in notices if notice.level == "warning"]
    warning = Notice(Note("thresholds_hardly_seen", thresholds=weak), "warning")
    return _answer(subject, question, values, trials, [warning] if weak else [])


def _sweep_values(timeline: Timeline, threshold: Threshold) -> list[float]:
    """The rule's own threshold, and round ones across what was observed."""
    measured = in_numbers(timeline.model, threshold.measured)
    seen = evaluate(measured, lambda name, lag: shifted(timeline.table(name), lag, [np.nan] * lag)) * 1.0
    seen = np.ravel(seen)[np.isfinite(np.ravel(seen))]
    own = float(threshold.number.value)
    if not len(seen) or not np.ptp(seen):
        raise QueryError(f"{threshold.measured} never varies in the data, so there is no range to sweep.")
    steps = np.quantile(seen, np.linspace(0.04, 0.96, SWEEP_STEPS), method="nearest")
    rounded = np.round(steps, 1 - int(np.floor(np.log10(seen.std())))) + 0.0
    return sorted({own, *(value for value in rounded.tolist() if abs(value - own) > 0.1 * seen.std())})


@dataclass(frozen=True, eq=False, kw_only=True)
class TrajectoriesAnswer(Answer):
    """One chain, whose draws are single simulations. The cells run over variables, then periods."""

    unit: str
    timeline: Timeline


@answers(PolicyTrajectories)
def answer_trajectories(subject: Subject, question: PolicyTrajectories, progress: Progress | None = None) -> Answer:
    require_structural(subject)
    setup = structs.replace(question.setup, draws=TRAJECTORIES, simulations=2)
    scenario = scenario_for(subject.fit, setup, question.policy, every_noise=True)
    timeline = scenario.timeline
    if question.unit not in timeline.unit_texts:
        raise QueryError(unknown(f"simulated {timeline.unit}", question.unit, timeline.unit_texts))
    names = list(dict.fromkeys([setup.outcome, setup.treatment, *(n for n, _ in sorted(scenario.read_by_rule))]))
    paths = trajectories(scenario)
    unit = timeline.unit_texts.index(question.unit)
    shown = {name: paths[name][:TRAJECTORIES, 0, unit] for name in names if name in paths}
    return TrajectoriesAnswer(
        question=question,
        cells=pd.MultiIndex.from_product([list(shown), timeline.periods]).to_frame(False, ["variable", "period"]),
        draws=np.hstack(list(shown.values()))[None],
        verdict=verdict_over_time(subject, [setup.treatment]),
        quantity=timeline.time,
        unit=timeline.unit,
        timeline=timeline,
        notices=(*_without_codes(scenario_notices(scenario)), *standing_notices(subject)),
    )


def _named_trials(subject: Subject, setup: Setup, policies: Sequence[Policy], progress: Progress | None) -> list[Trial]:
    require_structural(subject)
    if not policies or len({policy.name for policy in policies}) < len(policies):
        raise QueryError("Give at least one policy, and give each a name of its own.")
    return try_policies(subject.fit, setup, policies, progress)


def _without_codes(notices: Iterable[Notice]) -> list[Notice]:
    """These answers are told in labels, so the labels' codes need no explaining."""
    return [notice for notice in notices if notice.note.kind != "label_codes"]


def _support_notices(policies: Sequence[Policy], trials: Sequence[Trial]) -> list[Notice]:
    return [
        t.support.notice(Note("named_policy", name=policy.name, in_quotes=True))
        for policy, t in zip(policies, trials, strict=True)
        if t.support
    ]


def _answer(
    subject: Subject, question: PolicyQuestion, entries: Sequence[Any], trials: Sequence[Trial], notices: list[Notice]
) -> PolicyAnswer:
    setup = question.setup
    timeline = timeline_of(subject.model)
    fit = draws_used(subject.fit, setup)
    totals = np.stack([trial.totals for trial in trials], axis=1)
    errors = np.stack([typical_error(trial.departures) for trial in trials])
    if fit.n_draws < subject.fit.n_draws:
        notices.insert(0, Notice(Note("some_draws", used=fit.n_draws, fitted=subject.fit.n_draws)))
    if (errors[:, 0] > NOISY_SHARE * totals[..., 0].std(axis=0) + 1e-9 * np.abs(totals[..., 0]).max()).any():
        notices.append(Notice(Note("simulation_noise")))
    shared = _without_codes(dict.fromkeys(notice for trial in trials for notice in trial.notices))
    cells = pd.MultiIndex.from_product([entries, [setup.outcome, setup.treatment]])
    return PolicyAnswer(
        question=question,
        cells=cells.to_frame(False, ["entry", "variable"]),
        draws=fit.by_chain(totals.reshape(fit.n_draws, -1)),
        verdict=verdict_over_time(subject, [setup.treatment]),
        quantity=setup.outcome,
        notices=(*notices, *shared, *standing_notices(subject)),
        entries=tuple(entries),
        timeline=timeline,
        firsts={name: typical_start(timeline, name) for name in state_names(subject.model, question.asked)},
        paths=np.stack([trial.paths for trial in trials], axis=1),
        errors=errors,
        supports=tuple(trial.support for trial in trials),
    )


SWEEP_STEPS = 9


def typical_start(timeline: Timeline, name: str) -> float:
    return rounded(timeline.model, name, float(timeline.weights @ timeline.first_values(name)))


def state_names(model: Model, policies: Iterable[Policy]) -> list[str]:
    """The numbers whose values before the first period matter to the model or to a rule."""
    rules = [action for policy in policies if isinstance(action := policy.action(), Expression)]
    names = {name for name, _ in lag_states(model)} | {r.name for rule in rules for r in references(rule) if r.lag}
    return [name for name in model.dag.order if name in names and model.sample.variables[name].kind == "number"]
