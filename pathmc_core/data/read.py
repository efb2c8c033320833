"""A file to a typed table."""

import io
from os import PathLike
from typing import IO

import pandas as pd

from pathmc_core.data.levels import ordered_levels
from pathmc_core.data.options import ReadOptions
from pathmc_core.data.table import ColumnNote, Receipt, Table, kind_of


def read_table(
    source: str | PathLike[str] | bytes | IO[bytes], *, name: str | None = None, options: ReadOptions | None = None
) -> Table:
    frame = pd.read_csv(io.BytesIO(source) if isinstance(source, bytes) else source)
    for column in frame.select_dtypes(exclude="number"):
        frame[column] = pd.Categorical(frame[column], ordered_levels(frame[column]))
    notes = tuple(ColumnNote(column, kind_of(frame[column])) for column in frame.columns)
    return Table(frame, Receipt(name=name or "", format="CSV", rows=len(frame), columns=notes))
