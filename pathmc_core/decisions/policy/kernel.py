"""A step compiled by PyTensor and Numba, and the loop that runs it. Every number is an input."""

import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
from cachetools import LRUCache

from pathmc_core.decisions.policy.noise import pool_of
from pathmc_core.decisions.policy.step import Slots, Step
from pathmc_core.model.ops import Array
from pathmc_core.model.terms.column import Column

type Kernel = Callable[..., None]

# Simulations that advance together. As a constant, it lets the compiler see that the rows of a buffer never overlap.
LANES = 256
# A larger step takes longer to compile than to run on NumPy.
MOST_INPUTS = 150

_kernels: LRUCache[Hashable, Kernel] = LRUCache(64)
_compiling = threading.Lock()


def kernel_for(step: Step, compile_now: bool) -> Kernel | None:
    """None if the step is more than sums of products with pooled noise, or if its kernel is not made yet."""
    scenario = step.scenario
    numbers = list(step.numbers(slice(1)))
    families = [outcome.family for outcome in scenario.equations.values() if outcome]
    terms = [term for bound in step.bounds for term, _ in bound.moving]
    if (
        len(scenario.noisy) < len(families)
        or any(pool_of(family) is None for family in families)
        or not all(isinstance(factor, Column) for term in terms for factor in term.factors)
        or len(numbers) + len(scenario.carried) > MOST_INPUTS
    ):
        return None
    centres = [effect.centre for bound in step.bounds for effect in bound.units]
    structure = (scenario.variables, list(scenario.equations), scenario.carried, str(step.rule))
    key = repr((structure, numbers, families, centres))
    if compile_now:
        with _compiling:
            if key not in _kernels:
                _kernels[key] = _compile(step, numbers)
    return _kernels.get(key)


def _compile(step: Step, numbers: Sequence[Hashable]) -> Kernel:
    import pytensor.tensor as pt

    scenario = step.scenario
    slots: Slots = {key: pt.dscalar() for key in (*numbers, *scenario.carried)}
    noise = {name: pt.dscalar() for name in scenario.equations if name in scenario.noisy}
    inputs = [*slots.values(), *noise.values()]
    step.advance(slots, lambda name, family, state: family.from_noise(state, noise[name]), pt)
    outputs = [*step.carry(slots).values(), *(slots[name, 0] for name in scenario.variables)]
    counts = len(numbers), len(scenario.carried), len(noise), len(scenario.variables)
    return _loop(_on_scalars(inputs, outputs), *counts)


def _on_scalars(inputs: list[Array], outputs: list[Array]) -> Any:
    """The graph as a Numba function of plain numbers, which the compiler can inline and vectorise."""
    import pytensor.scalar as ps
    from pytensor.graph.fg import FunctionGraph
    from pytensor.link.numba.dispatch import numba_funcify

    scalars = {variable: ps.float64() for variable in inputs}

    def scalar(variable: Array) -> Array:
        if variable not in scalars:
            node = variable.owner
            scalars[variable] = node.op.scalar_op(*map(scalar, node.inputs)) if node else ps.constant(variable.data[()])
        return scalars[variable]

    return numba_funcify(FunctionGraph(list(map(scalar, inputs)), list(map(scalar, outputs))))


def _period(advance: Any, n_numbers: int, n_carried: int, n_read: int, n_reported: int) -> Any:
    """Advances `lanes`, which has a row for each carried value, each noise and each reported variable.

    Indices are unsigned because Numba's check for negative ones keeps a loop from being vectorised.
    """
    import numba
    from numba.cpython.unsafe.tuple import tuple_setitem

    blank = (0.0,) * (n_numbers + n_read)

    @numba.njit(error_model="numpy", inline="always")
    def period(numbers: Array, lanes: Array, count: int) -> None:
        arguments = blank
        for k in range(n_numbers):
            arguments = tuple_setitem(arguments, k, numbers[k])
        for lane in range(count):
            for k in range(n_read):
                arguments = tuple_setitem(arguments, n_numbers + k, lanes[np.uintp(k * LANES + lane)])
            results = advance(*arguments)
            for k in range(n_carried):
                lanes[np.uintp(k * LANES + lane)] = results[k]
            for k in range(n_reported):
                lanes[np.uintp((n_read + k) * LANES + lane)] = results[n_carried + k]

    return period


def _loop(advance: Any, n_numbers: int, n_carried: int, n_noises: int, n_reported: int) -> Kernel:
    import numba

    n_read = n_carried + n_noises
    period = _period(advance, n_numbers, n_carried, n_read, n_reported)
    signature = "void(f8[:, :, :, ::1], f8[:, ::1], f8[::1], i4[:, :, :, ::1], f8[::1], f8[:, :, :, ::1])"

    @numba.njit(signature, nogil=True, error_model="numpy")
    def run(numbers: Array, start: Array, pool: Array, places: Array, weights: Array, sums: Array) -> None:
        lanes = np.zeros((n_read + n_reported) * LANES)
        simulations = sums.shape[3]
        for draw, block, unit in np.ndindex(len(sums), -(-simulations // LANES), len(weights)):
            first = block * LANES
            count = min(LANES, simulations - first)
            weight = weights[unit]
            for lane in range(n_carried * LANES):
                lanes[lane] = start[lane // LANES, unit]
            for time in range(sums.shape[2]):
                for k in range(n_noises):
                    noise = pool[places[k, draw, time, unit] + first :]
                    for lane in range(count):
                        lanes[np.uintp((n_carried + k) * LANES + lane)] = noise[lane]
                period(numbers[:, draw, time, unit], lanes, count)
                for k in range(n_reported):
                    total = sums[draw, k, time, first:]
                    for lane in range(count):
                        total[lane] += weight * lanes[np.uintp((n_read + k) * LANES + lane)]

    return run
