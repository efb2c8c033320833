"""A block's log density and gradient, compiled by PyTensor and Numba with the data as inputs.

Blocks of one kind share a kernel, so new data or another linear term compiles nothing.
"""

import threading
from collections.abc import Callable
from hashlib import sha256
from typing import Any

import numpy as np
from cachetools import LRUCache

from pathmc_core.model.block import Block
from pathmc_core.model.ops import Array
from pathmc_core.stats.arrays import Floats

_kernels: LRUCache[bytes, Callable[..., Any]] = LRUCache(64)
_compiling = threading.Lock()


def compile_density(block: Block) -> Callable[[Floats], tuple[float, Floats]]:
    import pytensor
    import pytensor.tensor as pt
    from pytensor.graph.traversal import graph_inputs

    data: dict[Array, np.ndarray] = {}

    def lift(array: np.ndarray) -> Array:
        shape = tuple(1 if length == 1 else None for length in array.shape)
        variable = pt.tensor(dtype=array.dtype.name, shape=shape)
        data[variable] = np.array(array, order="C")
        return variable

    with _compiling:
        position = pt.vector("position")
        log_density = block.log_density(position, lift)
        leaves = list(graph_inputs([log_density]))
        inputs = [leaf for leaf in leaves if leaf in data]
        signature = sha256(pytensor.dprint(log_density, file="str", print_type=True).encode())
        for constant in (leaf for leaf in leaves if hasattr(leaf, "data")):
            signature.update(repr(np.asarray(constant.data).tolist()).encode())
        if (key := signature.digest()) not in _kernels:
            outputs = [log_density, pytensor.grad(log_density, position)]
            # The bare Numba function keeps no state between calls, so threads can share it.
            _kernels[key] = pytensor.function([position, *inputs], outputs, mode="NUMBA").vm.jit_fn
        kernel = _kernels[key]
        arguments = [data[variable] for variable in inputs]
        kernel(np.zeros(block.size), *arguments)

    def density(point: Floats) -> tuple[float, Floats]:
        value, gradient = kernel(point, *arguments)
        return float(value), gradient

    return density
