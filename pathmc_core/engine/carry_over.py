"""A change that is made in every period, with what lags and adstock pass on to later rows.

This is the g-formula over the fitted rows. Earlier values of a variable that is set are known, so they are shifted into
place and the usual engine answers. Earlier values of a recomputed variable differ in each draw, so the periods are
walked in order: each row's mean is passed on where all that follows is a straight line in it, and a simulated value
otherwise. A row that the model does not use keeps its own values, and passes those on.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from pathmc_core.engine.integration import Integration
from pathmc_core.engine.jobs import Job, finite
from pathmc_core.engine.propagate import Tile
from pathmc_core.engine.workload import each_tile
from pathmc_core.engine.worlds import Route, Slot, Target, Walked, World
from pathmc_core.fit.settings import Progress
from pathmc_core.model.build import Model
from pathmc_core.model.derived import flow_of
from pathmc_core.model.families.continuous import Continuous
from pathmc_core.model.ops import Key
from pathmc_core.spec.expression import Apply, Reference, references
from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.stats.tiles import spans

# Simulations in each draw: enough to make this many rows, within the bounds.
SIMULATED_ROWS, FEWEST_SIMULATIONS, MOST_SIMULATIONS = 12_000, 4, 16
# The values that one thread holds for all periods, and for one.
WALK_CELLS, PERIOD_CELLS = 1 << 22, 1 << 20


def carried_keys(model: Model, target: Target, changed: Collection[str], kept: Collection[str] = ()) -> set[Key]:
    """The earlier values that a change in every period moves, and that the target depends on."""
    if not model.dag.lagged:
        return set()
    flow = flow_of(model)
    named = {(each.name, each.lag) for each in references(target.expression)}
    upstream = flow.before([name for name, _ in named], [*changed, *kept], over_time=True) - {*changed, *kept}
    read = named.union(*(model.nodes[name].keys for name in upstream & model.nodes.keys()))
    moved = flow.after(changed, kept, over_time=True)
    return {key for key in read if key[1] and key[0] in moved}


def carried(job: Job) -> Job:
    """The same job with its worlds kept up in every period. Its population is every row that is changed."""
    rows = job.population
    first = job.worlds[0]
    flow = flow_of(rows.model)
    keys = carried_keys(rows.model, job.target, first.set, first.kept)
    fixed = {*first.set, *first.kept}
    recomputed = flow.after(first.set, first.kept, over_time=True) & rows.model.nodes.keys() - fixed
    walked = frozenset(key for key in keys if flow.before([key[0]], fixed) & recomputed)
    before = {key: rows.model.sample.predecessors(rows.places, key) for key in keys}

    def shifted(key: Key, world: World) -> Floats:
        route = Route(job.fit.params, Target(Reference(key[0])), world, rows) if key[0] not in world.set else None
        now = route.inputs[route.reads[key[0], 0]] if route else world.set[key[0]]
        return np.where(before[key] >= 0, now[before[key]], rows.values[key])

    worlds = [replace(w, earlier={key: shifted(key, w) for key in keys - walked}, walked=walked) for w in job.worlds]
    if not walked:
        return replace(job, worlds=worlds)
    return Walk(job.fit, job.target, rows, worlds, job.measure, job.factor, before={key: before[key] for key in walked})


@dataclass(frozen=True, eq=False)
class _Period:
    # Its rows, once for each simulation, and where each goes among all simulated rows.
    rows: Ints
    places: Ints
    # For each world: the target's tile, then those of what is passed on.
    tiles: list[list[Tile]]


@dataclass(frozen=True, eq=False, kw_only=True)
class Walk(Job):
    """A job whose rows depend on what became of earlier ones."""

    before: Mapping[Key, Ints]

    @cached_property
    def _names(self) -> list[str]:
        return sorted({name for name, _ in self.before})

    def _integration(self, target: Target, world: World) -> Integration:
        return Integration(Route(self.fit.params, target, world, self.population))

    @cached_property
    def simulates(self) -> bool:
        passed = (self._integration(Target(Reference(name)), self.worlds[0]) for name in self._names)
        return any(each.bends_the_past for each in (self.integrations[0], *passed))

    @cached_property
    def _passing(self) -> list[list[Integration]]:
        """For each world: one joint route to simulate, or one for each mean."""
        names = tuple(map(Reference, self._names))
        targets = [Target(Apply("sum", names))] if self.simulates else [Target(name) for name in names]
        plain = None if self.target.part else self.target.name
        return [
            [own if plain and target.name == plain else self._integration(target, world) for target in targets]
            for world, own in zip(self.worlds, self.integrations, strict=True)
        ]

    @property
    def jumps(self) -> bool:
        """Whether a simulated value moves in steps, so that a tiny nudge shows nothing."""
        families = (step.node.family for step in self._passing[0][0].route.steps)
        return self.simulates and any(family.has_noise and not isinstance(family, Continuous) for family in families)

    @cached_property
    def _simulations(self) -> int:
        wanted = np.clip(SIMULATED_ROWS // len(self.population), FEWEST_SIMULATIONS, MOST_SIMULATIONS)
        return int(wanted) if self.simulates else 1

    @cached_property
    def _cost(self) -> int:
        remembered = sum(places[0].size for places in self.before.values())
        return remembered + self.integrations[0].cost + sum(1 if self.simulates else e.cost for e in self._passing[0])

    @property
    def work(self) -> int:
        return len(self.population) * self._simulations * self.fit.n_draws * len(self.worlds) * self._cost

    def sums(self, weights: sparse.csr_array, progress: Progress | None = None) -> Floats:
        weights = weights * self.factor
        periods = self._periods()

        def work(draws: slice) -> Floats:
            with np.errstate(all="ignore"):
                means = [self._means(world, periods, draws) for world in range(len(self.worlds))]
                if self.measure.of_averages:
                    return self.measure.compute(*(each @ weights.T for each in means))
                return self.measure.compute(*means) @ weights.T

        widest = max(len(period.rows) for period in periods) * self._cost
        size = min(WALK_CELLS // (len(self.population) * self._simulations), PERIOD_CELLS // widest)
        return finite(np.concatenate(each_tile(work, spans(self.fit.n_draws, size), progress, "Following the periods")))

    def _periods(self) -> list[_Period]:
        panel = self.population.model.sample.panel
        count = len(self.population)
        assert panel is not None
        times = panel.period[self.population.places]
        order = np.argsort(times, kind="stable")
        found = []
        for own in np.split(order, np.flatnonzero(np.diff(times[order])) + 1):
            places = (own + count * np.arange(self._simulations)[:, None]).ravel()
            rows = places % count
            tiles = []
            for target, passing in zip(self.integrations, self._passing, strict=True):
                bound = {
                    each: Tile(each, {slot: column[rows] for slot, column in each.route.inputs.items()}, len(rows))
                    for each in {target, *passing}
                }
                tiles.append([bound[each] for each in (target, *passing)])
            found.append(_Period(rows, places, tiles))
        return found

    def _means(self, world: int, periods: list[_Period], draws: slice) -> Floats:
        """The target in one world, as (draws, rows)."""
        params = self.fit.params
        count = draws.stop - draws.start
        means = np.empty((count, self._simulations * len(self.population)))
        passed = {name: np.zeros_like(means) for name in self._names}
        # Every world meets the same noise, so that little of it is left in their difference.
        rng = np.random.default_rng([self.fit.settings.seed, draws.start])
        for period in periods:
            earlier: dict[Slot, Floats] = {}
            for key, before in self.before.items():
                rows = before[period.rows]
                places = (rows.T + period.places - period.rows).T
                own = self.population.values[key][period.rows]
                earlier[Walked(key)] = np.where(rows >= 0, passed[key[0]][:, places], own)
            target, *passing = period.tiles[world]
            means[:, period.places] = mean = target.mean(params, draws, earlier)
            if self.simulates:
                found = passing[0].simulate(params, (count, len(period.rows)), rng, draws, earlier, coupled=True)
            else:
                values = (mean if tile is target else tile.mean(params, draws, earlier) for tile in passing)
                found = dict(zip(self._names, values, strict=True))
            for name in self._names:
                passed[name][:, period.places] = found[name]
        return means.reshape(count, self._simulations, -1).mean(axis=1)
