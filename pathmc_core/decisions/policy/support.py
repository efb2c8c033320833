"""Whether the data has seen a policy's decisions, on the histories that the policy leads to."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import ceil

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial import KDTree

from pathmc_core.decisions.policy.labels import has_two_labels, label_of
from pathmc_core.decisions.policy.periods import PERIOD
from pathmc_core.decisions.policy.scenario import Scenario
from pathmc_core.decisions.policy.simulate import trajectories
from pathmc_core.decisions.policy.timeline import shifted
from pathmc_core.engine.workload import with_about
from pathmc_core.model.notice import Note, Notice
from pathmc_core.model.ops import HISTORY, Key
from pathmc_core.model.variables import Variable
from pathmc_core.spec.expression import Reference, expression_words
from pathmc_core.stats.arrays import Floats
from pathmc_core.stats.least_squares import slopes_of
from pathmc_core.thresholds import HARDLY_SEEN, HARDLY_SEEN_WARNING

DECISIONS = 4000
MOST_OBSERVED = 20_000
NEIGHBOURS = 50
MOST_LEVELS = 5


@dataclass(frozen=True, eq=False)
class DecisionSupport:
    treatment: str
    # Of the simulated decisions, in all and in each period.
    share: float
    by_period: pd.Series
    # The decisions that were hardly seen: period, history and action, a row each.
    examples: pd.DataFrame
    # What most of those have in common; None if there are none.
    note: Note | None

    def notice(self, whose: Note) -> Notice:
        if self.share < 0.005:
            return Notice(Note("decisions_seen", whose=whose))
        serious = self.share >= HARDLY_SEEN_WARNING
        note = Note("decisions_hardly_seen", whose=whose, share=self.share, where=self.note, serious=serious)
        return Notice(note, "warning" if serious else "info")


def sample_paths(scenario: Scenario) -> dict[str, Floats]:
    """A few simulations from draws all over the posterior, each variable as (periods, paths, units)."""
    wanted = ceil(5 * DECISIONS / np.prod(scenario.timeline.shape))
    few = replace(scenario, fit=with_about(scenario.fit, wanted), simulations=1)
    return {name: np.moveaxis(paths[:, 0], -1, 0) for name, paths in trajectories(few).items()}


def support_of(scenario: Scenario, treatment: str) -> DecisionSupport:
    timeline = scenario.timeline
    paths = sample_paths(scenario)
    keys = [*_history(scenario, treatment), (treatment, 0)]
    rng = np.random.default_rng(scenario.seed)
    tables = {name: timeline.table(name) for name, _ in keys}
    observed = np.column_stack([shifted(tables[name], lag, [np.nan] * lag).ravel() for name, lag in keys])
    observed = rng.permutation(observed[np.isfinite(observed).all(axis=1)])[:MOST_OBSERVED]

    count = paths[treatment].shape[1]
    visited = np.column_stack([_visited(scenario, key, paths.get(key[0]), count) for key in keys])
    chosen = rng.permutation(np.flatnonzero(np.isfinite(visited).all(axis=1)))[:DECISIONS]
    periods = chosen // (count * len(timeline.codes))
    unit_of = chosen % len(timeline.codes)
    rare = _hardly_seen(observed, visited[chosen])
    weights = timeline.weights[unit_of]

    decisions = pd.DataFrame(visited[chosen], columns=[expression_words(Reference(*key)) for key in keys])
    flagged, every = (np.bincount(periods, w, len(timeline.periods)) for w in (weights * rare, weights))
    by_period = pd.Series(flagged / np.where(every > 0, every, np.nan), timeline.periods.rename(timeline.time))
    examples = decisions.set_axis(by_period.index[periods])[rare].sort_index()
    share = float(flagged.sum() / every.sum()) if len(chosen) else 0.0
    variables = {
        column: timeline.model.sample.variables.get(name) for column, (name, _) in zip(decisions, keys, strict=True)
    }
    return DecisionSupport(treatment, share, by_period, examples, _where(decisions, rare, variables))


def _history(scenario: Scenario, treatment: str) -> list[Key]:
    """The last treatment, and all else known before the action that the rule or an equation reads."""
    model = scenario.fit.model
    keys = scenario.keys | (model.nodes[treatment].keys if treatment in model.nodes else frozenset())
    after = model.dag.descendants([treatment])
    skipped = {PERIOD, model.unit, scenario.timeline.time, *model.dag.latent}
    keys = frozenset((name, 1 if lag == HISTORY else lag) for name, lag in keys) | {(treatment, 1)}
    return sorted((name, lag) for name, lag in keys if name not in skipped and (lag or name not in after))


def _visited(scenario: Scenario, key: Key, paths: Floats | None, count: int) -> Floats:
    name, lag = key
    table = np.tile(scenario.timeline.table(name), count) if paths is None else paths.reshape(len(paths), -1)
    unknown = np.full(len(scenario.timeline.codes), np.nan)
    return shifted(table, lag, [np.tile(scenario.start.get((name, k + 1), unknown), count) for k in range(lag)]).ravel()


def _hardly_seen(observed: Floats, visited: Floats) -> NDArray[np.bool_]:
    """Each row holds a history, then the action."""
    if len(observed) < 3 or not len(visited):
        return np.ones(len(visited), bool)
    (seen, asked) = (observed[:, :-1], visited[:, :-1])
    (given, chosen) = (observed[:, -1], visited[:, -1])
    centre = seen.mean(axis=0)
    spread = np.where(np.ptp(seen, axis=0) > 0, seen.std(axis=0), 1)
    seen = (seen - centre) / spread
    asked = (asked - centre) / spread
    slopes = slopes_of(given - given.mean(), seen)
    leeway = np.max([np.std(given - seen @ slopes), 1e-6 * given.std(), 1e-300])
    if len(np.unique(given)) <= MOST_LEVELS:
        tolerance = 1e-6 * np.ptp(given)
        usual = np.zeros_like(slopes)
    else:
        # Amounts are compared as departures from what is usual for the history.
        tolerance = leeway
        usual = slopes
    given = given - seen @ usual
    chosen = chosen - asked @ usual
    # Histories must above all be alike in the direction that decides the treatment in the data.
    direction = 3 * slopes / max(leeway, np.std(seen @ slopes) / 3)
    seen, asked = (np.column_stack([points, points @ direction]) for points in (seen, asked))
    tree = KDTree(seen)
    # In a small table, a fixed number of neighbours would reach histories that are not alike at all.
    distances, neighbours = tree.query(asked, min(NEIGHBOURS, max(len(seen) // 5, 3)))
    alike = (np.abs(given[neighbours] - chosen[:, None]) <= tolerance).mean(axis=1)
    loneliest = np.quantile(tree.query(seen[:DECISIONS], 2)[0][:, 1], 0.99)
    return (alike < HARDLY_SEEN) | (distances[:, 0] > max(1.5 * loneliest, 0.5))


def _where(decisions: pd.DataFrame, rare: NDArray[np.bool_], variables: Mapping[str, Variable | None]) -> Note | None:
    """The action, and the part of the history in which the rare decisions stand out most."""
    if not rare.any():
        return None
    history = decisions.iloc[:, :-1]
    flagged = decisions[rare]
    gaps = ((flagged.iloc[:, :-1].mean() - history.mean()).abs() / history.std()).fillna(0)
    columns = [decisions.columns[-1], *gaps[gaps > 0.25].nlargest(1).index]
    return Note("mostly_where", spans=[_span(name, flagged[name], variables[name]) for name in columns])


def _span(name: str, values: pd.Series, variable: Variable | None) -> Note:
    if variable and has_two_labels(variable):
        return Note("at_label", name=name, label=label_of(variable, round(values.clip(0, 1).mean())))
    low, high = np.quantile(values, [0.1, 0.9], method="nearest")
    return Note("in_range", name=name, low=low, high=high)
