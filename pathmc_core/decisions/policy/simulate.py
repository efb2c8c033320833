"""Run scenarios a few draws at a time, and keep only what is asked for."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pathmc_core.decisions.policy import noise
from pathmc_core.decisions.policy.kernel import Kernel, kernel_for
from pathmc_core.decisions.policy.scenario import Scenario
from pathmc_core.decisions.policy.step import Slots, Step, make_step
from pathmc_core.engine.workload import each_tile
from pathmc_core.engine.worlds import Target
from pathmc_core.errors import QueryError
from pathmc_core.fit.settings import Progress
from pathmc_core.model.families.base import Family, State
from pathmc_core.model.ops import HISTORY, Array
from pathmc_core.spec.expression import Reference
from pathmc_core.stats.arrays import Floats
from pathmc_core.stats.tiles import TILE_CELLS, in_parallel, spans
from pathmc_core.trust.yardsticks import Plausible

# Draws x simulations x units x periods that NumPy gets through in about the time of a compilation.
WORTH_COMPILING = 200_000_000
TILE_VALUES = 1 << 18
MOST_PER_DRAW = 50_000_000


@dataclass(frozen=True, eq=False)
class Runner:
    step: Step
    kernel: Kernel | None = None

    def averages(self, draws: slice) -> Floats:
        """Each simulation's average over the units, as (draws, variables, periods, simulations)."""
        scenario = self.step.scenario
        timeline = scenario.timeline
        count = draws.stop - draws.start
        sums = np.zeros((count, len(scenario.variables), len(timeline.periods), scenario.simulations))
        if self.kernel:
            self.kernel(*self._kernel_inputs(draws), timeline.weights, sums)
        else:
            for time, units, slots in self.periods(draws):
                for position, name in enumerate(scenario.variables):
                    values = slots[name, 0]
                    weights = timeline.weights[units]
                    sums[:, position, time] += weights @ values if values.shape[1] > 1 else weights.sum() * values[:, 0]
        _require_finite(scenario, sums)
        return sums

    def periods(self, draws: slice) -> Iterator[tuple[int, slice, Slots]]:
        """On NumPy: every value of each period, for a few units at a time, as (draws, units, simulations)."""
        scenario = self.step.scenario
        numbers = self.step.numbers(draws)
        places = self._places(draws)
        windows = sliding_window_view(noise.pools(scenario.seed).ravel(), scenario.simulations)
        rng = np.random.default_rng([scenario.seed, 0, draws.start])
        count = draws.stop - draws.start
        for units in spans(len(scenario.timeline.codes), TILE_CELLS // (2 * count * scenario.simulations)):
            earlier = {key: scenario.start[key][None, units, None] for key in scenario.carried} | self._no_history()
            shape = count, units.stop - units.start, scenario.simulations
            for time in range(len(scenario.timeline.periods)):
                slots: Slots = earlier | {key: _at(number, time, units) for key, number in numbers.items()}
                pooled = {name: windows[place[:, time, units]] for name, place in places.items()}
                with np.errstate(over="ignore", invalid="ignore"):
                    self.step.advance(slots, _Draw(pooled, rng, shape))
                yield time, units, slots
                earlier = self.step.carry(slots) | {
                    key: _remembering(slots[key], self._now(slots, key[0], time, units))
                    for key in earlier
                    if key[1] == HISTORY
                }

    def _now(self, slots: Slots, name: str, time: int, units: slice) -> Array:
        scenario = self.step.scenario
        return (
            slots[name, 0]
            if (name, 0) in slots
            else (scenario.inputs | scenario.planned)[name][None, time, units, None]
        )

    def _no_history(self) -> Slots:
        """As in the fit, an adstock starts empty."""
        scenario = self.step.scenario
        values = scenario.fit.model.sample.values
        return {key: np.zeros((1, 1, 1, values[key].shape[1])) for key in scenario.keys if key[1] == HISTORY}

    def _places(self, draws: slice) -> dict[str, np.ndarray]:
        scenario = self.step.scenario
        found = {}
        shape = (draws.stop - draws.start, *scenario.timeline.shape)
        order = scenario.fit.model.dag.order
        for name, outcome in scenario.equations.items():
            if outcome and name in scenario.noisy and (row := noise.pool_of(outcome.family)) is not None:
                row_start = np.int32(row * noise.pools(scenario.seed).shape[1])
                found[name] = noise.places(scenario.seed, order.index(name), draws.start, shape) + row_start
        return found

    def _kernel_inputs(self, draws: slice) -> tuple[np.ndarray, ...]:
        scenario = self.step.scenario
        numbers = self.step.numbers(draws)
        shape = draws.stop - draws.start, *scenario.timeline.shape
        stacked = np.empty((len(numbers), *shape))
        for row, number in zip(stacked, numbers.values(), strict=True):
            row[:] = number[..., 0]
        start = np.array([scenario.start[key] for key in scenario.carried]).reshape(-1, shape[2])
        places = np.array(list(self._places(draws).values()), np.int32).reshape(-1, *shape)
        return stacked, start, noise.pools(scenario.seed).ravel(), places


@dataclass(frozen=True)
class _Draw:
    pooled: dict[str, Floats]
    rng: np.random.Generator
    shape: tuple[int, int, int]

    def __call__(self, name: str, family: Family, state: State) -> Floats:
        if name in self.pooled:
            return family.from_noise(state, self.pooled[name])
        return family.draw({role: np.broadcast_to(value, self.shape) for role, value in state.items()}, self.rng)


def _at(number: Floats, time: int, units: slice) -> Floats:
    return number[:, time if number.shape[1] > 1 else 0, units if number.shape[2] > 1 else slice(None)]


def _remembering(history: Floats, latest: Floats) -> Floats:
    longer = np.empty(np.broadcast_shapes(history.shape, (*latest.shape, 1)))
    longer[..., 0] = latest
    longer[..., 1:] = history[..., :-1]
    return longer


def _require_finite(scenario: Scenario, sums: Floats) -> None:
    broken = ~np.isfinite(sums.sum(axis=(0, 3)))
    if not broken.any():
        return
    time = int(broken.any(axis=0).argmax())
    name = next(name for name in scenario.equations if broken[scenario.variables.index(name), time])
    when = f"at {scenario.timeline.time} {scenario.timeline.period_texts[time]}"
    if scenario.equations[name] is None:
        raise QueryError(f"The rule has no finite value {when}. Look for a division by zero or the log of a negative.")
    raise QueryError(f"The simulated {name} grows without limit {when}. Check its lags and the values that are set.")


def require_plausible_paths(scenario: Scenario, paths: Mapping[str, Floats]) -> None:
    """`paths` has each variable's average over the units, as (draws, periods)."""
    decided = {name: paths[name] for name, outcome in scenario.equations.items() if outcome is None}
    asked = [*(scenario.inputs | scenario.planned).items(), *((key[0], each) for key, each in scenario.start.items())]
    # A rule that follows a runaway must not excuse it, so only its first decision counts.
    asked += [(name, path[:, 0]) for name, path in decided.items()]
    for name in (name for name in scenario.equations if name not in decided):
        Plausible(scenario.fit.model, Target(Reference(name)), asked, over_time=True)(paths[name])


def work_of(scenario: Scenario) -> int:
    return scenario.fit.n_draws * scenario.simulations * int(np.prod(scenario.timeline.shape))


def make_runner(scenario: Scenario, repeats: int = 1) -> Runner:
    """Compiles only if that pays over `repeats` such runs. A kernel that is there already is always used."""
    if scenario.simulations * len(scenario.timeline.periods) * len(scenario.variables) > MOST_PER_DRAW:
        raise QueryError(f"{scenario.simulations:,} simulations of so many periods do not fit in memory. Use fewer.")
    step = make_step(scenario)
    return Runner(step, kernel_for(step, compile_now=repeats * work_of(scenario) > WORTH_COMPILING))


def tiles_of(scenario: Scenario) -> list[slice]:
    """The same for all scenarios that can be compared, since the noise is seeded by tile."""
    periods, units = scenario.timeline.shape
    return spans(scenario.fit.n_draws, TILE_VALUES // (periods * max(units, scenario.simulations)))


def reduced(
    runners: Sequence[Runner], reduce: Callable[..., Sequence[np.ndarray]], progress: Progress | None = None
) -> list[np.ndarray]:
    """`reduce` takes each runner's averages for some draws, and returns arrays by draw, which are joined."""
    tiles = tiles_of(runners[0].step.scenario)

    def work(draws: slice) -> list[np.ndarray]:
        averages = [each.averages(draws) for each in runners]
        return [*(each.mean(axis=-1) for each in averages), *reduce(*averages)]

    joined = [np.concatenate(arrays) for arrays in zip(*each_tile(work, tiles, progress, "Simulating"), strict=True)]
    for scenario, paths in zip((each.step.scenario for each in runners), joined, strict=False):
        require_plausible_paths(scenario, dict(zip(scenario.variables, paths.swapaxes(0, 1), strict=True)))
    return joined[len(runners) :]


def monte_carlo_error(simulations: Floats) -> Floats:
    """Of the mean over the last axis. One simulation is only ever run where nothing is random."""
    count = simulations.shape[-1]
    return simulations.std(axis=-1, ddof=min(count - 1, 1)) / np.sqrt(count)


def trajectories(scenario: Scenario) -> dict[str, Floats]:
    """Each variable as (draws, simulations, units, periods)."""
    runner = Runner(make_step(scenario))
    shape = (scenario.simulations, *scenario.timeline.shape[::-1])
    kept = {name: np.empty((scenario.fit.n_draws, *shape)) for name in scenario.variables}

    def fill(draws: slice) -> None:
        for time, units, slots in runner.periods(draws):
            for name, paths in kept.items():
                paths[draws, :, units, time] = slots[name, 0].swapaxes(1, 2)

    list(in_parallel(fill, tiles_of(scenario)))
    return kept
