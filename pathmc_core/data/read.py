"""A file to a typed table."""

import re
from os import PathLike
from pathlib import Path
from typing import IO

from msgspec.structs import replace

from pathmc_core.data.delimited import read_delimited
from pathmc_core.data.grid import Grid
from pathmc_core.data.layout import table_from_grid
from pathmc_core.data.limits import MAX_BYTES, check_bytes
from pathmc_core.data.options import AmbiguousFileError, ReadOptions
from pathmc_core.data.scales import with_kinds
from pathmc_core.data.table import Receipt, Table
from pathmc_core.data.typed_files import read_typed
from pathmc_core.data.workbook import read_workbook
from pathmc_core.errors import DataError

__all__ = ["EXTENSIONS", "AmbiguousFileError", "ReadOptions", "read_table"]

EXTENSIONS = ("csv", "tsv", "txt", "xlsx", "xlsm", "xls", "ods", "parquet", "sav", "zsav", "dta")
# A format is known by how its files start, since names are often wrong.
_SIGNATURES = {
    "Excel": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "Parquet": rb"PAR1\x15",
    "SPSS": rb"\$FL[23]",
    "Stata": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
}

Source = str | PathLike[str] | bytes | IO[bytes] | IO[str]


def read_table(source: Source, *, name: str | None = None, options: ReadOptions | None = None) -> Table:
    """Read a CSV, Excel, Parquet, SPSS or Stata file, given as a path, as bytes or as an open file.

    A file that could mean two things raises `AmbiguousFileError`, whose choices hold the options to try again with.
    """
    options = options or ReadOptions()
    name = name or Path(str(source if isinstance(source, str | PathLike) else getattr(source, "name", ""))).name
    return with_kinds(_read(file_contents(source), name, options), options)


def _read(data: bytes, name: str, options: ReadOptions) -> Table:
    if not has_grid(data):
        return read_typed(data, options, Receipt(name=name, format=_format_of(data), decided=options))
    grid, receipt = read_grid(data, options)
    return table_from_grid(grid, options, replace(receipt, name=name))


def has_grid(data: bytes) -> bool:
    """Whether the file is rows of cells, among which the table has to be found."""
    return _format_of(data) in ("CSV", "Excel")


def read_grid(data: bytes, options: ReadOptions) -> tuple[Grid, Receipt]:
    """The cells of a CSV file or of one sheet as they stand, and what was decided to get at them."""
    if _format_of(data) == "CSV":
        grid, decided = read_delimited(data, options)
        return grid, Receipt(format="CSV", decided=decided)
    grid, decided, sheets = read_workbook(data, options)
    return grid, Receipt(format="Excel", decided=decided, sheets=sheets)


def _format_of(data: bytes) -> str:
    return next((kind for kind, signature in _SIGNATURES.items() if re.match(signature, data)), "CSV")


def file_contents(source: Source) -> bytes:
    """The bytes, unless there are too many."""
    if isinstance(source, str | PathLike):
        try:
            check_bytes(Path(source).stat().st_size)
            return Path(source).read_bytes()
        except OSError as error:
            raise DataError(f"The file '{source}' cannot be opened: {error.strerror}. Check its path.") from error
    data = source if isinstance(source, bytes) else source.read(MAX_BYTES + 1)
    check_bytes(len(data))
    return data.encode() if isinstance(data, str) else data
