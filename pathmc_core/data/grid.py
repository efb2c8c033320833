"""A file's cells as text, before anything is known about names or types."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, zip_longest

import numpy as np
import pyarrow as pa

from pathmc_core.data.limits import check_shape

HEAD_ROWS = 200
COMMENT = "^(#|//)( |$)"


@dataclass(frozen=True)
class Body:
    """Columns of text, null where empty. `lengths` counts each row's cells, unless every row is complete."""

    columns: list[pa.ChunkedArray]
    lengths: np.ndarray | None = None


@dataclass(frozen=True)
class Grid:
    """The first rows, in which to find the names; every row in turn; and the columns from a given position on."""

    head: list[list[str]]
    rows: Callable[[], Iterator[list[str]]]
    body: Callable[[int], Body]


def body_of(rows: Iterable[Sequence[str]], width: int) -> Body:
    """Rows of any lengths as at least `width` columns, converted a batch at a time to keep memory small."""
    batches: list[list[pa.Array]] = []
    lengths: list[int] = []
    for batch in batched(rows, 2_000):
        lengths.extend(map(len, batch))
        width = max(width, *map(len, batch))
        check_shape(len(lengths), width)
        columns = zip_longest(*batch) if any(batch) else [[None] * len(batch)]
        batches.append([pa.array([cell or None for cell in column], pa.string()) for column in columns])
    chunks = [[b[i] if i < len(b) else pa.nulls(len(b[0]), pa.string()) for b in batches] for i in range(width)]
    return Body([pa.chunked_array(column, pa.string()) for column in chunks], np.array(lengths, dtype=int))
