"""The reader's options as flags of a command, and back."""

import re
import shlex
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator
from typing import Any, get_args

import msgspec

from pathmc_core.data.number_lists import row_numbers
from pathmc_core.data.options import DateOrder, DecimalMark, Kind, ReadOptions, chosen
from pathmc_core.errors import DataError


def _column_and_kind(text: str) -> tuple[str, str]:
    column, _, kind = text.rpartition("=")
    if not column or kind not in get_args(Kind):
        raise ArgumentTypeError(f"write COLUMN=KIND, where KIND is one of {', '.join(get_args(Kind))}")
    return column, kind


def _row_numbers(text: str) -> list[int]:
    try:
        return list(row_numbers(text))
    except DataError as error:
        raise ArgumentTypeError(str(error)) from error


_ROW: dict[str, Any] = {"type": int, "metavar": "ROW"}
_ROWS: dict[str, Any] = {"type": _row_numbers, "action": "extend", "metavar": "5,31-33"}
# By the option that each flag is named after.
_FLAGS: dict[str, dict[str, Any]] = {
    "encoding": {"help": "such as utf-8 or cp1250"},
    "separator": {"type": lambda text: text.replace("\\t", "\t"), "help": "one character; \\t is a tab"},
    "sheet": {"help": "the name of a workbook's sheet"},
    "header_row": _ROW | {"help": "the row of column names, counted from 1; 0 for none"},
    "first_row": _ROW | {"help": "the first row of data"},
    "last_row": _ROW | {"help": "the last row of data"},
    "keep_rows": _ROWS | {"help": "rows that are data, though they look like totals or notes"},
    "drop_rows": _ROWS | {"help": "rows to leave out"},
    "decimal": {"choices": get_args(DecimalMark), "help": "the decimal mark"},
    "date_order": {"choices": get_args(DateOrder), "help": "the order of day, month and year"},
    "types": {"type": _column_and_kind, "action": "append", "metavar": "COLUMN=KIND", "help": "once for each column"},
    "fractions": {"action": "append", "metavar": "COLUMN", "help": "read 12%% as 0.12; once for each column"},
    "blank_strays": {"action": "store_true", "help": "read words among numbers or dates as blanks"},
    "drop_flags": {"action": "store_true", "help": "read '79.4 p' as 79.4"},
}


def add_reading_flags(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("how to read the newer file", "Needed only if the command asks a question.")
    for name, settings in _FLAGS.items():
        group.add_argument(_flag(name), **settings)


def reading_options(given: Namespace) -> ReadOptions:
    values = {name: value for name in _FLAGS if (value := getattr(given, name)) is not None}
    return msgspec.convert(values | {"types": dict(values.get("types", ()))}, ReadOptions)


def as_flags(options: ReadOptions) -> str:
    return " ".join(word for name, value in chosen(options).items() if name in _FLAGS for word in _words(name, value))


def _words(name: str, value: Any) -> Iterator[str]:
    if value is True:
        yield _flag(name)
    elif name.endswith("_rows"):
        yield f"{_flag(name)}={','.join(map(str, value))}"
    else:
        items = map("=".join, value.items()) if name == "types" else value if isinstance(value, tuple) else [value]
        yield from (f"{_flag(name)}={_quoted(str(item).replace('\t', '\\t'))}" for item in items)


def _quoted(text: str) -> str:
    """In double quotes, which Windows knows too, unless a Unix shell would act on what is inside them."""
    if re.search(r'["$`!]', text):
        return shlex.quote(text)
    return text if re.fullmatch(r"[\w.=-]+", text) else f'"{text}"'


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
