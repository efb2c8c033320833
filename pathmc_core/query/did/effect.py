"""The effect of a treatment that units take up, at once or one after another, on those that took it up."""

from dataclasses import dataclass

import networkx as nx
import numpy as np
import pandas as pd

from pathmc_core.errors import QueryError, listed
from pathmc_core.fit.settings import Progress
from pathmc_core.graph.identify import identify
from pathmc_core.model.build import Model
from pathmc_core.model.notice import Notice
from pathmc_core.model.ops import Key
from pathmc_core.model.variables import level_text
from pathmc_core.query.credibility.repeats import parallel_trends
from pathmc_core.query.credibility.rows import all_rows, as_written
from pathmc_core.query.did.imputation import LEAST_CLUSTERS, Estimate, Imputation, Observations
from pathmc_core.query.did.timing import Timing, timing_of
from pathmc_core.query.interpret import describe_target
from pathmc_core.query.population import key_text
from pathmc_core.query.question import Answer, Flag, Question, Verdict
from pathmc_core.query.registry import answers
from pathmc_core.query.subject import Subject
from pathmc_core.query.summary import HDI_PROB
from pathmc_core.query.verdict import standing_notices
from pathmc_core.query.worlds import target_of
from pathmc_core.stats.arrays import Floats, Ints

MOST_LEADS = 6
# Later periods are pooled with this one.
LAST_STAGE = 24
MOST_PERIODS = 2000
TRENDS_DIFFER = 0.05
TRENDS_CLEARLY_DIFFER = 0.01


class BeforeAndAfter(Question, frozen=True, kw_only=True):
    outcome: str
    treatment: str


@dataclass(frozen=True, eq=False, kw_only=True)
class BeforeAndAfterAnswer(Answer):
    question: BeforeAndAfter
    # By periods since the start: since, estimate, lower, upper, units. Below zero, the effect should be none.
    events: pd.DataFrame
    # Whether the last row of `events` stands for later periods too.
    pooled_tail: bool
    # Of the hypothesis that all the effects before the start are zero; None if there are too few periods to tell.
    pre_trend_p: float | None
    unit: str
    treated_units: int
    never_treated_units: int
    starts: int


@answers(BeforeAndAfter)
def answer_before_and_after(subject: Subject, question: BeforeAndAfter, progress: Progress | None = None) -> Answer:
    model, outcome, treatment = subject.model, question.outcome, question.treatment
    model.dag.require([outcome, treatment])
    if outcome == treatment or outcome in model.dag.latent:
        raise QueryError("Choose a measured outcome that is not the treatment itself.")
    quantity, is_probability = describe_target(model, target_of(model, outcome))
    timing, controls = timing_of(model, treatment), _controls(model, treatment, outcome)
    rows, since = _observations(model, timing, outcome, controls), timing.since[timing.usable]
    compared, notices = _comparable(model, rows, since)
    rows, since = rows.take(compared), since[compared]

    treated = since >= 0
    stages = _stages(rows, np.clip(since, 0, LAST_STAGE).astype(np.intp), treated)
    fitted = Imputation(rows, treated, stages)
    overall = fitted.average(treated)
    before, pre_trend_p = _pre_trends(rows.take(~treated), since[~treated])
    at_stage = {stage: treated & (stages == stage) for stage in np.unique(stages[treated])}
    after = [_event(fitted.average(among), rows, among, stage) for stage, among in at_stage.items()]

    count, unit = subject.fit.n_draws, str(model.unit)
    draws = overall.quantiles((np.random.default_rng(subject.fit.settings.seed).permutation(count) + 0.5) / count)
    cluster = model.plan.needs.cluster or unit
    return BeforeAndAfterAnswer(
        question=question,
        cells=pd.DataFrame(index=[0]),
        draws=subject.fit.by_chain(draws[:, None]),
        verdict=_verdict(subject, question, controls, timing, pre_trend_p),
        quantity=quantity,
        is_probability=is_probability,
        notices=(*timing.notices, *notices, *standing_notices(subject, cluster)),
        events=pd.DataFrame([*before, *after], columns=["since", "estimate", "lower", "upper", "units"]),
        pooled_tail=bool(since.max() > stages[treated].max()),
        pre_trend_p=pre_trend_p,
        unit=unit,
        treated_units=len(np.unique(rows.units[treated])),
        never_treated_units=len(np.unique(rows.units[np.isinf(since)])),
        starts=len(np.unique((rows.periods - since)[treated])),
    )


def _controls(model: Model, treatment: str, outcome: str) -> list[Key]:
    """What the outcome's and the mediators' equations read, but for all that the treatment moves, now or later."""
    moved, panel = {treatment, *nx.descendants(model.dag.over_time, treatment)}, model.recipe.panel
    equations = (moved & model.dag.ancestors([outcome]) - {treatment} | {outcome}) & model.outcomes.keys()
    read = {key for name in equations for key in model.outcomes[name].keys if key in model.sample.values}
    barred = {*moved, outcome, model.unit, panel and panel.time}
    return sorted(key for key in read if key[0] not in barred and key[1] >= 0)


def _observations(model: Model, timing: Timing, outcome: str, controls: list[Key]) -> Observations:
    if (count := len(pd.unique(timing.periods))) > MOST_PERIODS:
        raise QueryError(f"There are {count:,} periods, and the most is {MOST_PERIODS:,}. Use longer periods.")
    rows = all_rows(model)
    y, trials = rows.values[outcome, 0], model.outcomes[outcome].trials
    if trials:
        raise QueryError(f"'{outcome}' counts successes out of trials. Make their share a column, and ask about that.")
    clusters = timing.units if model.sample.clusters is None else model.sample.clusters
    if (pd.Series(clusters).groupby(timing.units).nunique() > 1).any():
        raise QueryError(f"Each {model.unit} must stay in one {model.plan.needs.cluster}. Cluster by {model.unit}.")
    design = rows.stacked(as_written(model, rows, outcome, controls))
    return Observations(y, design, rows.weights, timing.units, timing.periods, clusters).take(timing.usable)


def _comparable(model: Model, rows: Observations, since: Floats) -> tuple[np.ndarray, list[Notice]]:
    """All rows but the treated ones of periods that have too few controls."""
    cluster, treated = model.plan.needs.cluster or model.unit, since >= 0
    alone = treated & (rows.clusters_in(rows.periods, ~treated) < LEAST_CLUSTERS)
    if not (treated & ~alone).any():
        raise QueryError(
            f"Whenever a {model.unit} is treated, fewer than two values of {cluster} are still untreated, so there is "
            "nothing to compare it with. Add some that are treated later, or never."
        )
    if len(np.unique(rows.clusters[treated & ~alone])) < LEAST_CLUSTERS:
        raise QueryError(
            f"Only one {cluster} is treated and can be compared, so the effect cannot be told from its own ups and "
            "downs. At least two are needed."
        )
    assert model.sample.panel is not None
    when = listed(map(level_text, model.sample.panel.period_labels[np.unique(rows.periods[alone])]), 5)
    words = f"Treated rows of the periods {when} are left out: fewer than two values of {cluster} are untreated then."
    return ~alone, [Notice(words, "warning")] if alone.any() else []


def _stages(rows: Observations, stages: Ints, treated: np.ndarray) -> Ints:
    """A stage that one cluster alone reaches joins the one before, so that its noise can be measured."""
    shared = np.unique(stages[treated & (rows.clusters_in(stages, treated) >= LEAST_CLUSTERS)])
    if not len(shared):
        return np.zeros_like(stages)
    return shared[np.maximum(np.searchsorted(shared, stages, side="right") - 1, 0)]


type _Event = tuple[int, float, float, float, int]


def _event(found: Estimate, rows: Observations, among: np.ndarray, since: int) -> _Event:
    lower, upper = found.quantiles(np.array([1 - HDI_PROB, 1 + HDI_PROB]) / 2)
    return int(since), found.value, lower, upper, len(pd.unique(rows.units[among]))


def _pre_trends(rows: Observations, since: Floats) -> tuple[list[_Event], float | None]:
    """Pretend that treatment began some periods early, and estimate its effects then, on untreated rows alone."""
    is_first = rows.periods == pd.Series(rows.periods).groupby(rows.units).transform("min").to_numpy()
    usual = np.median(-since[is_first & np.isfinite(since)])
    for leads in range(int(np.clip(2 * usual // 3, 1, MOST_LEADS)), 0, -1):
        early = (since >= -leads) & ~is_first
        stages = np.where(early, -since, 0).astype(np.intp)
        tested = early & (rows.clusters_in(rows.periods, ~early) >= LEAST_CLUSTERS)
        tested &= rows.clusters_in(stages, tested) >= LEAST_CLUSTERS
        if not tested.any():
            continue
        kept = tested | ~early
        some, tested, stages = rows.take(kept), tested[kept], stages[kept]
        fitted, each = Imputation(some, tested, stages), np.unique(stages[tested])[::-1]
        try:
            found = [fitted.average(stages == lead) for lead in each]
        except QueryError:
            continue
        events = [_event(one, some, stages == lead, -lead) for one, lead in zip(found, each, strict=True)]
        # Bonferroni holds its level with few treated units, where a Wald test does not.
        return events, min(min(one.p for one in found) * len(found), 1.0)
    return [], None


def _verdict(
    subject: Subject, question: BeforeAndAfter, controls: list[Key], timing: Timing, pre_trend_p: float | None
) -> Verdict:
    treatment, outcome, unit = question.treatment, question.outcome, str(subject.model.unit)
    parallel = parallel_trends(treatment, outcome, unit)
    if timing.on_and_off:
        causal = Flag(
            None,
            f"{treatment} mostly goes on and off, so it probably answers to how each {unit} is doing, which breaks "
            "parallel trends. For a treatment that is decided period by period, use Policies.",
        )
    elif pre_trend_p is None:
        causal = Flag(True, "If trends are parallel, this is the effect. There are too few earlier periods to check.")
    elif pre_trend_p < TRENDS_CLEARLY_DIFFER:
        causal = Flag(None, f"This needs parallel trends, but {outcome} was drifting apart before {treatment} began.")
    else:
        seen = "hint that they were not" if pre_trend_p < TRENDS_DIFFER else "do not contradict that"
        causal = Flag(True, f"If trends are parallel, this is the effect. The periods before the start {seen}.")
    assumptions = [
        parallel,
        f"No {unit} reacts before its treatment starts, or to another's treatment.",
        *[f"{treatment} does not change {listed(map(key_text, controls))}."] * bool(controls),
    ]
    if identify(subject.dag, [treatment], outcome).method != "adjustment":
        assumptions.append(f"The diagram's hidden causes stay the same within a {unit}, or hit all of them alike.")
    return Verdict(
        Flag(True, f"Each treated row is compared with what it would have been without {treatment}."),
        Flag(True, f"It is identified by an assumption that no diagram shows. {parallel}"),
        causal,
        "regression_adjustment",
        f"Difference-in-differences: a level for each {unit} and each period is fitted to untreated rows only, so "
        "those already treated never serve as controls. Priors play no part.",
        tuple(assumptions),
    )
