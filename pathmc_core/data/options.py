"""The reader's decisions as the analyst can override them, and the question that an ambiguous file raises."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import asdict, replace

from pathmc_core.errors import DataError, listed

Kind = Literal["number", "category", "date"]
DecimalMark = Literal["point", "comma"]
DateOrder = Literal["dmy", "mdy", "ymd"]


class ReadOptions(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Whatever is left at its default is decided from the file. Rows are numbered from 1, as in a spreadsheet."""

    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    # 0 says that the file has no row of names.
    header_row: int | None = None
    # Rows of data lie between these two. Totals and notes among them are still left out.
    first_row: int | None = None
    last_row: int | None = None
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    keep_rows: tuple[int, ...] = ()
    drop_rows: tuple[int, ...] = ()
    types: dict[str, Kind] = {}
    # Read any word among numbers or dates as a blank, without asking.
    blank_strays: bool = False
    # Read "79.4 p" as 79.4.
    drop_flags: bool = False
    # Columns in which 12% is 0.12, and not 12.
    fractions: tuple[str, ...] = ()
    # Leave word answers off their customary scales, with Don't know among them, as projects saved earlier do.
    earlier_rules: bool = False


@dataclass(frozen=True)
class Choice:
    """One answer, with the complete options to read the file again with."""

    label: str
    options: ReadOptions


class AmbiguousFileError(DataError):
    """The file can be read in more than one way, and only the analyst knows which is right."""

    def __init__(self, question: str, choices: Sequence[Choice]) -> None:
        super().__init__(question, tuple(choices))
        self.question = question
        self.choices = tuple(choices)

    def __str__(self) -> str:
        answers = "".join(f"\n- {choice.label}: options={_as_code(choice.options)}" for choice in self.choices)
        return self.question + answers


class AmbiguousRowsError(AmbiguousFileError):
    """The doubt is over where the table lies, which a look at the file's own rows may settle."""


def ask_if_data(rows: tuple[int, ...], doubt: str, options: ReadOptions) -> None:
    """Asks about those of the rows that the analyst has neither kept nor left out. `doubt` follows "Row 5 is"."""
    if rows := tuple(sorted(set(rows) - {*options.keep_rows, *options.drop_rows})):
        noun, verb, subject, them = ("Row", "is", "it", "it") if len(rows) == 1 else ("Rows", "are", "they", "them")
        raise AmbiguousRowsError(
            f"{noun} {listed(rows)} {verb} {doubt}. {verb.capitalize()} {subject} data?",
            [
                Choice(f"No: leave {them} out", replace(options, drop_rows=(*options.drop_rows, *rows))),
                Choice(f"Yes: keep {them}", replace(options, keep_rows=(*options.keep_rows, *rows))),
            ],
        )


def chosen(options: ReadOptions) -> dict[str, Any]:
    """The options that are not left to the reader."""
    default = ReadOptions()
    return {name: value for name, value in asdict(options).items() if value != getattr(default, name)}


def _as_code(options: ReadOptions) -> str:
    return f"ReadOptions({', '.join(f'{name}={value!r}' for name, value in chosen(options).items())})"
