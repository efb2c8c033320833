"""Parquet, SPSS and Stata files, whose columns come with their types."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from msgspec.structs import replace

from pathmc_core.data.categories import as_labels, cells_of, to_category
from pathmc_core.data.cells import MISSING
from pathmc_core.data.child import run_child
from pathmc_core.data.convert import convert
from pathmc_core.data.declared import as_declared_time, as_typed_in
from pathmc_core.data.header import column_names
from pathmc_core.data.kinds import declared, declared_kind, is_rating
from pathmc_core.data.layout import NO_ROWS
from pathmc_core.data.levels import is_control, scale_ranks
from pathmc_core.data.limits import MAX_CELLS, check_shape
from pathmc_core.data.numbers import number_text, tidy_numbers
from pathmc_core.data.options import ReadOptions
from pathmc_core.data.parquet import read_parquet
from pathmc_core.data.respelling import AS_SECONDS
from pathmc_core.data.scales import on_the_scale, without_no_answers
from pathmc_core.data.table import ColumnNote, LeftOut, Receipt, Table, kind_of
from pathmc_core.errors import DataError, listed

Remarks = dict[str, list[str]]
_CHILD = Path(__file__).with_name("readstat_child.py")
_MOST_CHILD_BYTES = 8 * 10**9


def read_typed(data: bytes, options: ReadOptions, receipt: Receipt) -> Table:
    try:
        is_parquet = receipt.format == "Parquet"
        frame, remarks = read_parquet(data) if is_parquet else _labelled(data, receipt.format, options)
    except DataError:
        raise
    except MemoryError as error:
        raise DataError("The file is too large to open. Keep only the rows and columns you need.") from error
    except Exception as error:  # each library has errors of its own for a damaged file
        raise DataError(f"The {receipt.format} file is damaged. Export it again, or save it as CSV.") from error
    dropped = tuple(row for row in options.drop_rows if 1 <= row <= len(frame))
    frame = frame.reset_index(drop=True).drop([row - 1 for row in dropped]).reset_index(drop=True)
    if frame.empty:
        raise DataError(NO_ROWS)
    names, renamed = column_names([str(name) for name in frame.columns])
    columns = {}
    notes = []
    for name, (written, series) in zip(names, frame.items(), strict=True):
        values, tidied = _conventional(series)
        column = pd.Series(values, name=name)
        kind = options.types.get(name, kind_of(column))
        columns[name], converted = convert(column, kind, options, frame)
        notes.append(ColumnNote(name, kind, (*remarks.get(written, ()), *tidied, *converted)))
    left_out = (LeftOut("left out by you", dropped),) * bool(dropped)
    receipt = replace(receipt, rows=len(frame), columns=tuple(notes), remarks=tuple(renamed), left_out=left_out)
    scales = {name: said for name, (_, old) in zip(names, frame.items(), strict=True) if (said := declared_kind(old))}
    return Table(declared(pd.DataFrame(columns), scales), receipt)


def _labelled(data: bytes, program: str, options: ReadOptions) -> tuple[pd.DataFrame, Remarks]:
    """Values declared missing are read as blanks, and codes become their labels."""
    stream = run_child(_CHILD, data, _MOST_CHILD_BYTES, program, options.encoding or "", str(MAX_CELLS))
    table = pa.ipc.open_stream(stream).read_all()
    about = json.loads(table.schema.metadata[b"about"])
    check_shape(about["rows"], table.num_columns)
    frame = table.to_pandas(date_as_object=False)
    remarks: Remarks = {name: [] for name in frame.columns}
    for name, ranges in about["missing"].items():
        codes = [" to ".join(dict.fromkeys(str(r[end]).removesuffix(".0") for end in ("lo", "hi"))) for r in ranges]
        remarks[name].append(f"{listed(codes)} declared missing in the file")
    for name in about["singles"]:
        frame[name] = as_typed_in(frame[name].to_numpy(dtype=float))
    for name, pairs in about["labels"].items():
        labels = dict(pairs)
        ordinal = about["measures"].get(name) == "ordinal"
        scale = list[str]()
        if not options.earlier_rules and name not in options.types:
            frame[name], remark = without_no_answers(frame[name], labels, ordinal)
            remarks[name] += remark
            if ordinal and kind_of(frame[name]) == "number":
                scale = _whole_scale(labels, about["missing"].get(name, []))
        frame[name], remark = _with_labels(frame[name], labels, ordinal, scale)
        remarks[name] += remark
    for name, display in about["displays"].items():
        if timed := as_declared_time(frame[name], display or ""):
            frame[name] = timed[0]
            remarks[name] += timed[1]
    return declared(frame, {name: "rating" for name in about["labels"] if is_rating(frame[name].dtype)}), remarks


def _whole_scale(labels: dict[Any, str], missing: list[dict[str, float]]) -> list[str]:
    """Every answer that an ordinal column could have, whoever gave it."""
    codes = (c for c in labels if isinstance(c, int | float) and not any(r["lo"] <= c <= r["hi"] for r in missing))
    return list(dict.fromkeys(on_the_scale({code: labels[code] for code in sorted(codes)}).values()))


def _with_labels(codes: pd.Series, labels: dict[Any, str], ordinal: bool, scale: list[str]) -> tuple[Any, list[str]]:
    """Categories if every code has a label. Otherwise numbers, as in a scale that labels only its ends."""
    used = sorted(code for code in codes.dropna().unique() if code != "")
    if used and all(code in labels for code in used):
        levels = list(dict.fromkeys(labels[code] for code in used))
        if len(scale) > 2 and set(levels) <= set(scale):
            levels = scale
        elif kind_of(codes) == "number" and len(levels) > 2 and (ordinal or scale_ranks(levels)):
            levels = _declared_scale(labels, used)
        ranks = scale_ranks(levels)
        levels = [level for _, level in sorted(zip(ranks, levels, strict=True))] if ranks else levels
        if not ranks and not (ordinal and len(levels) > 2):
            levels.sort(key=lambda level: not is_control(level))
        return pd.Categorical(codes.map(labels), levels, ordered=ordinal or bool(ranks)), []
    shown = {code: labels[code] for code in used if code in labels}
    if kind_of(codes) != "number" or not shown:
        return codes, []
    absent = [code for code, label in shown.items() if code and re.match(MISSING, label) and label.lower() != "none"]
    return codes.mask(codes.isin(absent)), [
        f"{number_text(code)} is labelled '{label}'" + " and was read as blank" * (code in absent)
        for code, label in shown.items()
    ]


def _declared_scale(labels: dict[Any, str], used: list[Any]) -> list[str]:
    """With the answers that nobody gave: all of a known scale's, and otherwise those between the ones given."""
    unmissing = (code for code, label in labels.items() if not re.match(MISSING, label))
    answers = sorted({*used, *(code for code in unmissing if isinstance(code, int | float))})
    between = [code for code in answers if used[0] <= code <= used[-1]]
    known = (codes for codes in (answers, between, used) if scale_ranks([labels[code] for code in codes]))
    return list(dict.fromkeys(labels[code] for code in next(known, between)))


def _conventional(series: pd.Series) -> tuple[Any, list[str]]:
    if isinstance(series.dtype, pd.CategoricalDtype):
        # An ordered scale keeps the places of answers that nobody gave.
        labels = as_labels(series) if series.cat.ordered else as_labels(series).remove_unused_categories()
        return labels if len(labels.categories) > 2 else labels.as_unordered(), []
    content = pd.api.types.infer_dtype(series)
    if content in ("datetime64", "datetime", "date"):
        return pd.to_datetime(series).dt.tz_localize(None).dt.as_unit("us").to_numpy(), []
    if content == "timedelta64":
        return tidy_numbers(series.dt.total_seconds().to_numpy()), [AS_SECONDS]
    if content == "integer" and series.notna().all():
        return tidy_numbers(series.to_numpy(dtype=np.int64)), []
    if content in ("integer", "floating", "mixed-integer-float", "empty"):
        values = series.to_numpy(dtype=float, na_value=np.nan)
        infinite = np.isinf(values)
        return tidy_numbers(np.where(infinite, np.nan, values)), ["infinities read as blank"] * bool(infinite.any())
    return to_category(cells_of(series))
