"""CSV and its relatives: bytes to a grid of text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from msgspec.structs import replace

from pathmc_core.data.decoding import as_utf8, unreadable
from pathmc_core.data.grid import COMMENT, HEAD_ROWS, Body, Grid, body_of
from pathmc_core.data.limits import check_shape
from pathmc_core.data.options import ReadOptions
from pathmc_core.errors import DataError

# In order of preference: where two fit equally well, the commas are decimal commas.
_SEPARATORS = "\t;|,"
_NO_SEPARATOR = "\x1f"
_HEAD_BYTES = 2**20


def read_delimited(data: bytes, options: ReadOptions) -> tuple[Grid, ReadOptions]:
    """The file's grid, and the options with the encoding and the separator filled in."""
    if b"\0\0\0" in data[:4096]:
        raise DataError("This file is not a table. Choose a CSV, Excel, Parquet, SPSS or Stata file.")
    data, encoding = as_utf8(data, options)
    start = data[:_HEAD_BYTES].decode(errors="ignore")
    if "\0" in start:
        raise unreadable("The file holds NUL characters, so it is damaged, no table, or UTF-16 text.", options)
    if start.lstrip().startswith(("{", "[{", "[\n", "<?xml", "<!", "<html", "<table", "%PDF")):
        raise DataError("This file is JSON, a web page or a PDF, not a table. Save the table as CSV or Excel.")
    separator = options.separator or _find_separator(start)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
        raise DataError(f"The separator must be one character, such as a comma or a tab, not {separator!r}.")
    head = _head(start, separator)
    check_shape(0, max(map(len, head), default=0))
    decided = replace(options, encoding=encoding, separator=None if separator == _NO_SEPARATOR else separator)
    return Grid(head, partial(_rows, data, separator), partial(_body, data, start, separator)), decided


def _reader(lines: Any, separator: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _head(start: str, separator: str) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(csv.Error):  # reported with its row when the body is read
        rows.extend(islice(_reader(io.StringIO(start, newline=""), separator), HEAD_ROWS))
    return rows


def _find_separator(start: str) -> str:
    if declared := re.match(r'"?sep=(.)"?[,;\t]*[\r\n]', start, re.IGNORECASE):
        return declared[1]
    lines = [line for line in start[: 2**16].splitlines()[:HEAD_ROWS] if line.strip()]
    start = start[: 2**16] if len(lines) > 20 else start

    def agreement(separator: str) -> float:
        rows = [row for row in _head(start, separator) if row]
        rows = [row for row in rows if not re.match(COMMENT, row[0])] or rows
        split = [row for row in rows if len(row) > 1]
        usual = max(Counter(map(len, split)).values(), default=0)
        if not usual:
            return 0
        return usual / len(rows) if len(rows[0]) > 1 or 2 * usual >= len(rows) or _hold_a_table(rows) else 0

    best = max(_SEPARATORS, key=agreement)
    if lines and "," not in lines[0] and all(re.fullmatch(r"[-\d. ]*(,\d+)?", line) for line in lines[1:]):
        best = _NO_SEPARATOR if best == "," else best  # one column of numbers with decimal commas
    if agreement(best):
        return best
    aligned = agreement(" ") == 1 and all(re.search(r" -?[\d.,]+( |$)", line) for line in lines[1:])
    return " " if aligned and len(lines) > 1 else _NO_SEPARATOR


def _hold_a_table(rows: list[list[str]]) -> bool:
    """Titles and notes can outnumber a short table, which shows itself by words over equally long rows of numbers."""
    numbered = [any(re.fullmatch(r"-?[\d.,]+", cell) for cell in row[1:]) for row in rows]
    return any(
        len(row) == len(rows[at + 1]) == len(rows[at + 2]) and any(map(str.isalpha, "".join(row)))
        for at, row in enumerate(rows[:-2])
        if numbered[at + 1] and numbered[at + 2]
    )


def _body(data: bytes, start: str, separator: str, first: int) -> Body:
    """pyarrow reads a rectangle with one row to a line; the csv module reads everything else."""
    reader = _reader(_lines(data), separator)
    try:
        width = len(next(islice(reader, max(first - 1, 0), None), []))
    except csv.Error:  # reported with its row below
        width = 0
    skipped = reader.line_num if first else 0
    lines = (_count(data, "\n") or _count(data, "\r")) + (not data.endswith((b"\n", b"\r"))) - skipped
    check_shape(lines, width)
    if width and separator != " " and f'{separator} "' not in start:
        names = [str(i) for i in range(width)]
        # Besides refusing ragged rows, its threads now and then lose a block on a busy machine.
        with suppress(pa.ArrowException):
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(column_names=names, skip_rows=skipped),
                pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False,
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
            if table.num_rows == lines:
                return Body(table.columns)
    return body_of(islice(_rows(data, separator), first, None), width)


def _lines(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")


def _count(data: bytes, character: str) -> int:
    """Several times as quick as `bytes.count`."""
    codes = np.frombuffer(data, np.uint8)
    block = 2**18
    return sum(int(np.count_nonzero(codes[at : at + block] == ord(character))) for at in range(0, len(codes), block))


def _rows(data: bytes, separator: str) -> Iterator[list[str]]:
    """Every row. A quote that is never closed would swallow the rows after it, so it is refused."""
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for line in _lines(data):
            taken.append(line)
            yield line

    number = 1
    try:
        for row in _reader(lines(), separator):
            if len(taken) > 1:
                list(_reader(taken, separator, strict=True))
            taken.clear()
            number += 1
            yield row
    except csv.Error as error:
        raise DataError(
            f'Row {number:,} opens a quotation mark (") that is never closed, or has a cell of more than '
            f"{csv.field_size_limit():,} characters. Mend that row and save the file again."
        ) from error
