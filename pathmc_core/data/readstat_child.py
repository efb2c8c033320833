"""A script that turns an SPSS or Stata file on standard input into an Arrow stream on standard output.

A damaged file can crash or hang the C library that reads these formats, so it never runs in the server's process.
Arguments: the program, an encoding or "", and the most cells to read. Of a larger table, only the metadata is sent.
"""

import io
import json
import sys
from functools import partial
from typing import Any

import pyarrow as pa
import pyreadstat


def main(program: str, encoding: str, most_cells: str) -> None:
    reader: Any = pyreadstat.read_sav if program == "SPSS" else pyreadstat.read_dta
    # The library knows only some of the formats that declare a date, and fails on one impossible day.
    read = partial(reader, encoding=encoding or None, disable_datetime_conversion=True)
    data = sys.stdin.buffer.read()
    frame, about = read(io.BytesIO(data), metadataonly=True, user_missing=True)
    rows = about.number_rows or 0
    most_rows = int(most_cells) // about.number_columns
    if rows <= most_rows:
        frame, _ = read(io.BytesIO(data), row_limit=most_rows + 1)
    described = {
        "rows": max(rows, len(frame)),
        "missing": about.missing_ranges,
        "labels": {name: list(labels.items()) for name, labels in about.variable_value_labels.items()},
        "measures": about.variable_measure,
        "displays": about.original_variable_types,
        "singles": [name for name, stored in about.readstat_variable_types.items() if stored == "float"],
    }
    table = pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata(
        {"about": json.dumps(described, default=str)}
    )
    with pa.ipc.new_stream(sys.stdout.buffer, table.schema) as stream:
        stream.write_table(table)


if __name__ == "__main__":
    main(*sys.argv[1:])
