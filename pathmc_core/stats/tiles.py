"""Work on rows x draws in pieces that fit the processor's cache, on threads."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

TILE_CELLS = 1 << 16
TILE_ROWS = 4096


def spans(length: int, size: int) -> list[slice]:
    """Slices of at most `size`, all nearly as long, that cover `length`."""
    count = max(1, -(-length // max(1, size)))
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]


@cache
def _threads() -> ThreadPoolExecutor:
    # Our threads already fill the cores, and BLAS's own would spin beside them.
    ThreadpoolController().limit(limits=1, user_api="blas")
    return ThreadPoolExecutor(min(os.cpu_count() or 1, 8), "tiles")


def in_parallel[T, R](work: Callable[[T], R], pieces: Sequence[T]) -> Iterator[R]:
    """`work` on each piece, in order. The work must not call this function itself."""
    threads = _threads()
    if len(pieces) == 1:
        yield work(pieces[0])
        return
    # In batches, so that finished pieces do not pile up and a cancelled job stops soon.
    for batch in spans(len(pieces), 32):
        yield from threads.map(work, pieces[batch])


def triangle_of(count: int, columns: Callable[[slice], np.ndarray]) -> np.ndarray:
    """The R of the QR factors of a tall matrix, which is asked for a tile of its `count` rows at a time."""
    parts = list(in_parallel(lambda rows: np.linalg.qr(columns(rows), mode="r"), spans(count, 2 * TILE_ROWS)))
    return parts[0] if len(parts) == 1 else np.linalg.qr(np.vstack(parts), mode="r")
