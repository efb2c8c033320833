"""Quantiles of the rows' mean effects, and who is at either end."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from scipy import sparse

from pathmc_core.engine.cells import rows_for
from pathmc_core.engine.jobs import Job
from pathmc_core.engine.population import Population
from pathmc_core.engine.subject import Subject
from pathmc_core.engine.values import Over
from pathmc_core.engine.workload import thinning, with_about
from pathmc_core.engine.worlds import target_of
from pathmc_core.errors import QueryError
from pathmc_core.fit.settings import Progress
from pathmc_core.model.build import Model
from pathmc_core.model.derived import flow_of
from pathmc_core.model.notice import Note, Notice
from pathmc_core.questions.contrast import Contrast
from pathmc_core.questions.described import Described, answer_described
from pathmc_core.questions.effects.bands import shrinkage_weights, widened
from pathmc_core.questions.effects.groups import end_groups, profile
from pathmc_core.questions.effects.ranks import MOST_QUANTILES, quantile_finder, quantile_levels
from pathmc_core.questions.effects.traits import alike_in, telling_variables
from pathmc_core.questions.effects.variation import Change, without_noise
from pathmc_core.questions.interpret import LEAST_DRAWS, subject_for
from pathmc_core.questions.question import Answer, Question
from pathmc_core.questions.registry import answers
from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.stats.posterior import hdi
from pathmc_core.thresholds import SURE
from pathmc_core.trust.judge import Reach, judge

# Past this many effects, rows times draws, fewer draws are ranked.
RANKED_EFFECTS = 50_000_000

# Why the effect can differ between rows: it cannot; only through a link or a curve; or through moderators.
type Source = Literal["none", "shape", "moderators"]


class Qiate(Question, tag="qiate", frozen=True, kw_only=True):
    outcome: str
    variable: str
    values: tuple[float | str, float | str]
    quantiles: int = 99
    smooth: bool = False
    bandwidth: float = 1.0
    bias_adjust: bool = True
    # To answer by regression adjustment: the treatment that the regression is built for.
    adjusted_for: str | None = None

    @property
    def contrast(self) -> Contrast:
        return Contrast(
            outcome=self.outcome, variable=self.variable, values=self.values, adjusted_for=self.adjusted_for
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class QiateAnswer(Answer):
    """The cells are the levels. `per_row` is each row's mean effect."""

    # The plain contrast, with this answer's badges.
    whole: Described
    source: Source
    # By draw: the average effect, the effect at the median, and the average in the bottom and the top group.
    average: Floats
    median: Floats
    ends: Floats
    # The chance that the top group's effect is above the bottom group's, with noise allowed for.
    evidence: float
    # Whether an interaction on the way is more than noise, and whether a link lies on the way.
    supported: bool
    linked: bool
    # What the model lets the effect vary with, and the variables that pass a test of setting the ends apart.
    tried: tuple[str, ...]
    telling: tuple[str, ...]
    # Each row's group (-1, 0 or 1), and how the groups differ in what the effect reads.
    groups: np.ndarray
    profile: pd.DataFrame
    population: Population
    # Works out each row's mean, sd, lower and upper.
    row_summary: Callable[[], pd.DataFrame]

    @property
    def heterogeneous(self) -> bool:
        """Whether the data show that moderators make the effect differ between rows."""
        return self.source == "moderators" and self.evidence > SURE and self.supported

    @property
    def link_explains(self) -> bool:
        """Whether the effect differs between rows, but no more than the link alone may make it."""
        return self.source == "moderators" and self.evidence > SURE and self.linked and not self.supported

    @property
    def from_median(self) -> Floats:
        return self.draws - self.median.reshape(*self.draws.shape[:2], 1)

    @property
    def from_opposite(self) -> Floats:
        return self.draws - self.draws[..., ::-1]

    def row_table(self, names: Sequence[str] = ("bottom", "middle", "top")) -> pd.DataFrame:
        """The rows as they were given, each with its effect and its group."""
        rows = self.population.table.iloc[self.population.places]
        found = self.row_summary().assign(group=np.array(names)[self.groups + 1])
        return pd.concat([rows, found.add_prefix("effect_").set_axis(rows.index)], axis=1)


@answers(Qiate)
def answer_qiate(subject: Subject, question: Qiate, progress: Progress | None = None) -> QiateAnswer:
    subject = subject_for(subject, question.contrast, progress)
    _check(subject.model, question)
    whole = answer_described(subject, question.contrast)
    rows = rows_for(subject.model, Over(), subject.newdata)
    rows = rows.by_trials(question.contrast.outcome, question.contrast.part)
    target = target_of(subject.model, question.outcome)
    plain = question.contrast.job(subject, target, rows, {})
    before, after = (float(world.set[question.variable][0]) for world in plain.worlds)
    change = Change(question.variable, question.outcome, (before, after))
    step = _thinning(plain)
    (shrunk, supported) = without_noise(subject.fit, change)
    careful = replace(plain, fit=shrunk.thinned(step))
    job = careful if question.bias_adjust or shrunk is subject.fit else replace(plain, fit=subject.fit.thinned(step))

    levels = quantile_levels(question.quantiles)
    average = whole.draws[:, ::step].ravel()
    find = quantile_finder(np.append(levels, 0.5), rows.weights, question.bandwidth if question.smooth else None)
    ranked = job.by_draw(lambda effects: _summaries(effects, find, rows.weights), progress)
    question.contrast.plausible(plain)(ranked[:, :-1])
    # Shrinkage is about the spread: the average stays the one that every other page gives.
    shift = average - ranked[:, -2]
    is_flat = bool(ranked[:, -1].max() <= 1e-7 * np.abs(ranked[:, :-1]).max())
    per_row, taken = _row_means(job, change, progress)
    curves = ranked[:, :-3]
    if question.bias_adjust and not is_flat and change.is_moderated(subject.model):
        of_means, unshrunk = find(np.stack([per_row, per_row + taken]))[:, :-1]
        curves = widened(curves, of_means, unshrunk, np.random.default_rng(subject.fit.settings.seed))

    ranking = per_row if job is careful else _row_means(careful, change, progress)[0]
    groups = np.zeros(len(rows), np.intp) if is_flat else end_groups(ranking, rows.weights)
    ends = _ends(careful, groups, progress)
    evidence = 0.0 if is_flat else float(np.mean(np.diff(ends) > 0))
    read = _kept_variables(subject.model, change) if not is_flat else []

    def job_for(others: Population) -> Job:
        return replace(question.contrast.job(subject, target, others, {}), fit=with_about(shrunk, LEAST_DRAWS))

    telling = telling_variables(job_for, rows, groups, read) if evidence > SURE else []
    if regrouped := 0 < len(telling) < len(read):
        # Else the ends would be picked by the noise in the other variables too.
        alike = job_for(alike_in(rows, [name for name in read if name not in telling]))
        found = end_groups(alike.by_row(lambda draws: draws.mean(axis=0), progress), rows.weights)
        groups = found if found.any() else groups
    if regrouped or job is not careful:
        ends = _ends(job, groups, progress)
    fewer = [Notice(Note("fewer_draws", draws=job.fit.n_draws, is_curve=True))] * (step > 1)
    verdict = judge(
        subject, [question.outcome], [question.variable], read, reach=Reach.between(question.variable, question.values)
    )
    return QiateAnswer(
        question=question,
        cells=pd.DataFrame({"level": levels}),
        draws=job.fit.by_chain(curves + shift[:, None]),
        verdict=verdict,
        whole=replace(whole, verdict=verdict),
        quantity=whole.quantity,
        is_probability=whole.is_probability,
        per_row=per_row + shift.mean(),
        notices=(*fewer, *whole.notices),
        source="none" if is_flat else "moderators" if change.is_moderated(subject.model) else "shape",
        average=average,
        median=ranked[:, -3] + shift,
        ends=ends + shift[:, None],
        evidence=evidence,
        supported=supported,
        linked=change.passes_a_link(subject.model),
        tried=tuple(change.moderators(subject.model)),
        telling=tuple(telling),
        groups=groups,
        profile=profile(rows, groups, read, telling),
        population=rows,
        row_summary=lambda: _row_summary(job, shift),
    )


def _check(model: Model, question: Qiate) -> None:
    model.dag.require([question.variable, question.outcome])
    if question.variable == question.outcome:
        raise QueryError("The treatment and the outcome are the same variable. Choose two different ones.")
    if not isinstance(question.quantiles, int) or not 2 <= question.quantiles <= MOST_QUANTILES:
        raise QueryError(f"The number of quantiles must be a whole number from 2 to {MOST_QUANTILES}.")
    if not 0 < question.bandwidth < np.inf:
        raise QueryError("The bandwidth multiplies the usual amount of smoothing, so it must be above zero.")
    if question.values[0] == question.values[1]:
        raise QueryError(f"Both values of {question.variable} are the same. Choose two different ones.")


def _thinning(job: Job) -> int:
    work = max(len(job.population) * job.fit.n_draws, job.work / len(job.worlds))
    return thinning(job.fit, work, RANKED_EFFECTS, LEAST_DRAWS)


def _summaries(effects: Floats, find: Callable[[Floats], Floats], weights: Floats) -> Floats:
    """For each draw: the quantiles, then the mean and the range."""
    return np.column_stack([find(effects), effects @ weights / weights.sum(), np.ptp(effects, axis=1)])


def _row_means(job: Job, change: Change, progress: Progress | None) -> Floats:
    """Each row's mean effect, then what shrinkage took from it."""
    weights = np.stack([np.full(job.fit.n_draws, 1 / job.fit.n_draws), shrinkage_weights(job.fit, change)])
    return job.by_row(lambda draws: weights @ draws, progress)


def _ends(job: Job, groups: Ints, progress: Progress | None) -> Floats:
    """The two end groups' averages in each draw.

    The groups are fixed by the posterior mean. So, unlike two quantiles, they can come out in either order.
    """
    members = np.array([job.population.weights * (groups == end if groups.any() else 1) for end in (-1, 1)])
    return job.sums(sparse.csr_array(members / members.sum(axis=1, keepdims=True)), progress)


def _row_summary(job: Job, shift: Floats) -> pd.DataFrame:
    def summary(draws: Floats) -> Floats:
        draws = draws + shift[:, None]
        return np.vstack([draws.mean(axis=0), draws.std(axis=0), hdi(draws).T])

    return pd.DataFrame(job.by_row(summary).T, columns=["mean", "sd", "lower", "upper"])


def _kept_variables(model: Model, change: Change) -> list[str]:
    """The measured variables that keep their row's value, and so tell the rows' effects apart."""
    flow = flow_of(model)
    moved = flow.after([change.treatment])
    on_the_way = moved & flow.before([change.outcome]) - {change.treatment}
    read = {parent for name in on_the_way for parent in flow.within_period.pred[name]} - moved
    while hidden := read & model.dag.latent:
        read = read - hidden | {parent for name in hidden for parent in model.dag.parents(name)}
    return [name for name in model.dag.order if name in read]
