"""The free-running check: the model runs on its own simulated past, and is compared with what happened."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathmc_core.decisions.policy.timeline import Timeline, timeline_of
from pathmc_core.engine.population import fitted_rows
from pathmc_core.engine.subject import Subject
from pathmc_core.engine.workload import each_tile, with_about
from pathmc_core.errors import QueryError, unknown
from pathmc_core.fit.settings import Progress
from pathmc_core.model.build import Model
from pathmc_core.model.families.base import State
from pathmc_core.model.ops import HISTORY, Array, Key, Params
from pathmc_core.questions.question import Answer, Question
from pathmc_core.questions.registry import answers
from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.stats.tiles import spans
from pathmc_core.trust.judge import descriptive, standing_notices

REPLICATES = 500
TILE_VALUES = 1 << 22


class FreeRun(Question, frozen=True, kw_only=True):
    outcome: str


@dataclass(frozen=True, eq=False, kw_only=True)
class FreeRunAnswer(Answer):
    """The draws are replicates of the outcome's average over the units, for each modelled period."""

    observed: Floats


@answers(FreeRun)
def answer_free_run(subject: Subject, question: FreeRun, progress: Progress | None = None) -> FreeRunAnswer:
    model, name = subject.model, question.outcome
    timeline, measured = timeline_of(model), [each for each in model.dag.endogenous if each not in model.dag.latent]
    if name not in measured:
        raise QueryError(unknown("measured outcome", name, measured))
    fit, sample = with_about(subject.fit, REPLICATES), model.sample
    by_period = pd.Series(sample.rows).groupby(timeline.panel.period[sample.rows]).indices
    periods, sources = [by_period[period] for period in sorted(by_period)], _sources(timeline)
    weights = fitted_rows(model).weights

    def averages(values: Floats) -> Floats:
        return np.stack([values[..., rows] @ weights[rows] / weights[rows].sum() for rows in periods], axis=-1)

    def replicate(draws: slice) -> Floats:
        params = {key: value[draws] for key, value in fit.params.items()}
        rng = np.random.default_rng([fit.settings.seed, draws.start])
        with np.errstate(over="ignore", invalid="ignore"):
            return averages(_run(model, params, periods, sources, rng)[name])

    tiles = spans(fit.n_draws, TILE_VALUES // model.n_used)
    parts = each_tile(replicate, tiles, progress, "Running the model on its own past")
    if not np.isfinite(draws := np.concatenate(parts)).all():
        raise QueryError(f"Left to run on its own, {name} grows without limit. Check the lags in its equation.")
    return FreeRunAnswer(
        question=question,
        cells=pd.DataFrame({timeline.time: timeline.periods[sorted(by_period)]}),
        draws=fit.by_chain(draws),
        verdict=descriptive(subject),
        quantity=name,
        observed=averages(sample.values[name, 0]),
        notices=standing_notices(subject),
    )


def _sources(timeline: Timeline) -> dict[Key, Ints]:
    """For each earlier value of an outcome, the fitted row that it comes from; -1 where the data must supply it."""
    model, sample = timeline.model, timeline.model.sample
    position = np.full(len(sample.source) + 1, -1)
    position[sample.rows] = np.arange(len(sample.rows))

    def earlier(lag: int) -> Ints:
        return position[timeline.panel.earlier(lag)[sample.rows]]

    return {
        (name, lag): np.column_stack([earlier(k + 1) for k in range(column.shape[1])])
        if lag == HISTORY
        else earlier(lag)
        for (name, lag), column in sample.values.items()
        if lag and name in model.dag.endogenous
    }


def _run(
    model: Model, params: Params, periods: list[Ints], sources: dict[Key, Ints], rng: np.random.Generator
) -> dict[str, Floats]:
    """One replicate of every fitted row for each draw."""
    count = len(next(iter(params.values())))
    simulated = {name: np.zeros((count, model.n_used)) for name in model.dag.endogenous}
    for rows in periods:
        values = {key: column[rows] for key, column in model.sample.values.items()}
        for key, source in sources.items():
            values[key] = np.where(source[rows] >= 0, simulated[key[0]][:, source[rows]], values[key])
        innovations: dict[str, Array] = {}
        for name, outcome in model.outcomes.items():
            state = dict(outcome.state(values, params))
            state["eta"] = np.broadcast_to(state["eta"], (count, len(rows)))
            if any(name in group.members for group in model.plan.residuals):
                kept = None if name in simulated else values[name, 0]
                values[name, 0] = _correlated(model, name, state, params, innovations, kept, rng)
            else:
                values[name, 0] = outcome.family.draw(state, rng) if outcome.family else state["eta"]
            if name in simulated:
                simulated[name][:, rows] = values[name, 0]
    return simulated


def _correlated(
    model: Model,
    name: str,
    state: State,
    params: Params,
    innovations: dict[str, Array],
    kept: Floats | None,
    rng: np.random.Generator,
) -> Floats:
    """A member of a `~~`, given the members before it. An exogenous one keeps its value, and passes its residual on."""
    group = next(group for group in model.plan.residuals if name in group.members)
    *loadings, own = group.root(params)[group.members.index(name)]
    shared = (loading * innovations[member] for loading, member in zip(loadings, group.members, strict=False))
    expected = sum(shared, state["eta"])
    innovations[name] = rng.standard_normal(expected.shape) if kept is None else (kept - expected) / own
    return expected + own * innovations[name] if kept is None else kept
