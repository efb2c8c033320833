"""A typed table, and the receipt that says how it came to be."""

from dataclasses import dataclass, field

import pandas as pd
from msgspec import Struct

from pathmc_core.data.options import Kind, ReadOptions
from pathmc_core.errors import listed

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "vertical bars", " ": "spaces"}
DATE_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


class ColumnNote(Struct, frozen=True):
    """What a column was read as, and whatever was done to its cells on the way."""

    name: str
    kind: Kind
    remarks: tuple[str, ...] = ()


class LeftOut(Struct, frozen=True):
    """Rows of the file that are not data, numbered from 1."""

    reason: str
    rows: tuple[int, ...]


class Receipt(Struct, frozen=True, kw_only=True):
    name: str = ""
    format: str = ""
    rows: int = 0
    # What was decided, by the reader or by the analyst; None where the file raised no such matter.
    decided: ReadOptions = ReadOptions()
    sheets: tuple[str, ...] = ()
    columns: tuple[ColumnNote, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    remarks: tuple[str, ...] = ()
    steps: tuple[str, ...] = ()
    # Whether the table is a project's saved copy, which reading the file would no longer give.
    kept: bool = False

    def lines(self) -> list[str]:
        """How the file was read, in plain sentences. The steps applied afterwards are in `steps`."""
        if not self.format:
            return []
        decided = self.decided
        how = [
            decided.sheet and f"sheet '{decided.sheet}'",
            decided.encoding and f"encoding {decided.encoding}",
            decided.separator and f"separated by {SEPARATORS.get(decided.separator, repr(decided.separator))}",
            decided.header_row and f"names in row {decided.header_row}",
            decided.decimal and f"decimal {decided.decimal}",
            decided.date_order and f"dates with the {DATE_ORDERS[decided.date_order]}",
        ]
        size = f"{counted(self.rows, 'row')} and {counted(len(self.columns), 'column')}"
        return [
            f"Read {size} from {self.name or 'the file'} ({', '.join([self.format, *(str(h) for h in how if h)])}).",
            *(f"Left out {numbered(out.rows)}: {out.reason}." for out in self.left_out),
            *self.remarks,
            *(f"{column.name}: {'; '.join(column.remarks)}." for column in self.columns if column.remarks),
        ]

    def __str__(self) -> str:
        return "\n".join([*self.lines(), *self.steps])


@dataclass(frozen=True, eq=False)
class Table:
    """Numbers are float64 or int64, text is Categorical (reference level first, event last), dates are datetime64."""

    frame: pd.DataFrame
    receipt: Receipt = field(default_factory=Receipt)


def kind_of(series: pd.Series) -> Kind:
    if pd.api.types.is_datetime64_any_dtype(series.dtype):
        return "date"
    return "number" if pd.api.types.is_numeric_dtype(series.dtype) else "category"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def numbered(rows: tuple[int, ...]) -> str:
    return f"row{'' if len(rows) == 1 else 's'} {listed(rows)}"
