"""The free-running check: the model runs on its own simulated past, and is compared with what happened."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathmc_core.decisions.policy.timeline import timeline_of
from pathmc_core.engine.population import fitted_rows
from pathmc_core.engine.subject import Subject
from pathmc_core.engine.workload import each_tile, with_about
from pathmc_core.errors import QueryError, unknown
from pathmc_core.fit.settings import Progress
from pathmc_core.model.build import Model
from pathmc_core.model.families.base import MAIN
from pathmc_core.model.ops import Key, Params
from pathmc_core.model.residuals import Innovations
from pathmc_core.model.walk import Visit, walk
from pathmc_core.questions.question import Answer, Question
from pathmc_core.questions.registry import answers
from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.stats.tiles import spans
from pathmc_core.trust.judge import descriptive, standing_notices

REPLICATES = 500
TILE_VALUES = 1 << 22


class FreeRun(Question, tag="freerun", frozen=True, kw_only=True):
    outcome: str


@dataclass(frozen=True, eq=False, kw_only=True)
class FreeRunAnswer(Answer):
    """The draws are replicates of the outcome's average over the units, for each modelled period."""

    observed: Floats


@answers(FreeRun)
def answer_free_run(subject: Subject, question: FreeRun, progress: Progress | None = None) -> FreeRunAnswer:
    model = subject.model
    name = question.outcome
    timeline = timeline_of(model)
    measured = model.measured
    if name not in measured:
        raise QueryError(unknown("measured outcome", name, measured))
    fit = with_about(subject.fit, REPLICATES)
    sample = model.sample
    by_period = pd.Series(sample.rows).groupby(timeline.panel.period[sample.rows]).indices
    periods = [by_period[period] for period in sorted(by_period)]
    sources = {key: sample.predecessors(sample.rows, key) for key in sample.values if key[1] and key[0] in measured}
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


def _run(
    model: Model, params: Params, periods: list[Ints], sources: dict[Key, Ints], rng: np.random.Generator
) -> dict[str, Floats]:
    """One replicate of every fitted row for each draw. `sources` has the row behind each earlier value, or -1."""
    count = len(next(iter(params.values())))
    simulated = {name: np.zeros((count, model.n_used)) for name in model.measured}
    for rows in periods:
        values = {key: column[rows] for key, column in model.sample.values.items()}
        for key, source in sources.items():
            values[key] = np.where(source[rows] >= 0, simulated[key[0]][:, source[rows]], values[key])
        groups = {group: Innovations(group.root(params)) for group in model.plan.residuals}
        for visit, own in walk(map(Visit.of, model.nodes.values()), values, params):
            name = visit.node.name
            state = {**own, MAIN: np.broadcast_to(own[MAIN], (count, len(rows)))}
            if (group := model.plan.residuals_of(name)) is None:
                values[name, 0] = visit.node.family.draw(state, rng)
            elif name in simulated:
                values[name, 0] = groups[group].draw(rng.standard_normal((count, len(rows))), state)
            else:
                # An exogenous variable keeps its value, and passes its residual on.
                groups[group].observe(values[name, 0], state)
            if name in simulated:
                simulated[name][:, rows] = values[name, 0]
    return simulated
