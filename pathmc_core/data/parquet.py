"""A Parquet file as a frame, with the index and the order of categories that it declares."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
import pandas.core.arrays.arrow.extension_types  # or pandas' periods would arrive as counts since 1970
import pyarrow as pa
import pyarrow.parquet

from pathmc_core.data import kinds
from pathmc_core.data.categories import as_labels, cells_of, to_category
from pathmc_core.data.cells import Cells
from pathmc_core.data.declared import are_long_ids, as_typed_in
from pathmc_core.data.limits import check_bytes, check_shape
from pathmc_core.errors import DataError

_TEXT_TYPES = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def read_parquet(data: bytes) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """The columns, and remarks on them by name."""
    layout = pyarrow.parquet.read_metadata(pa.BufferReader(data))
    check_shape(layout.num_rows, layout.num_columns)
    check_bytes(sum(layout.row_group(i).total_byte_size for i in range(layout.num_row_groups)), unpacked=True)
    # Text stays a dictionary, or one long value repeated in every row would fill the memory.
    texts = [field.name for field in layout.schema.to_arrow_schema() if field.type in _TEXT_TYPES]
    # Spark's and Impala's timestamps, if read in nanoseconds, wrap round beyond the year 2262.
    file = pyarrow.parquet.ParquetFile(pa.BufferReader(data), read_dictionary=texts, coerce_int96_timestamp_unit="us")
    table = file.read()
    about = table.schema.pandas_metadata or {}
    declared = {each.get("field_name") for each in about.get("columns", ()) if each["pandas_type"] == "categorical"}
    if b"r" in (table.schema.metadata or {}):  # R's factors
        declared = {field.name for field in layout.schema.to_arrow_schema() if pa.types.is_dictionary(field.type)}
    columns = list(_named_ranges(about.get("index_columns", []), table.num_rows))
    remarks: dict[str, list[str]] = {}
    for written, column in zip(table.column_names, table.columns, strict=True):
        is_unnamed = written.startswith("__index_level_")
        if not (is_unnamed and pa.types.is_integer(column.type)):  # such an index only numbers the rows
            name = "index" if is_unnamed else written
            values, remarks[name] = _values(name, column, written in declared)
            columns.append(pd.Series(values, name=name))
    ordered = [field.name for field in table.schema if pa.types.is_dictionary(field.type) and field.type.ordered]
    return kinds.declared(pd.concat(columns, axis=1), dict.fromkeys(ordered, "rating")), remarks


def _named_ranges(indexes: list[str | dict[str, Any]], rows: int) -> Iterator[pd.Series]:
    """pandas stores an evenly spaced index, such as years, as its two ends."""
    for index in indexes:
        if isinstance(index, dict) and index["name"] is not None:
            labels = range(index["start"], index["stop"], index["step"])
            if len(labels) == rows:
                yield pd.Series(labels, name=index["name"])


def _values(name: str, column: pa.ChunkedArray, is_category: bool) -> tuple[Any, list[str]]:
    if pa.types.is_nested(column.type):
        raise DataError(f"The column '{name}' holds lists or records. Export the table without it.")
    column.validate(full=True)
    if are_long_ids(column):
        return to_category(Cells(column.cast(pa.string())))
    if column.type in (pa.float16(), pa.float32()):
        return as_typed_in(column.to_numpy()), []
    series = (column.cast(pa.float64()) if pa.types.is_decimal(column.type) else column).to_pandas(date_as_object=False)
    if not isinstance(series.dtype, pd.CategoricalDtype):
        return as_labels(series) if is_category else series, []
    # An alphabetical order is only what pandas and R fall back on.
    if series.dtype.ordered or (is_category and not series.cat.categories.is_monotonic_increasing):
        return series, []
    return to_category(cells_of(series))
