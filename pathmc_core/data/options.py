"""The reader's decisions as the analyst can override them, and the question that an ambiguous file raises."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from pathmc_core.errors import DataError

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
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    keep_rows: tuple[int, ...] = ()
    drop_rows: tuple[int, ...] = ()
    types: dict[str, Kind] = {}
    # Read any word among numbers or dates as a blank, without asking.
    blank_strays: bool = False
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


def _as_code(options: ReadOptions) -> str:
    default = ReadOptions()
    changed = [name for name in options.__struct_fields__ if getattr(options, name) != getattr(default, name)]
    return f"ReadOptions({', '.join(f'{name}={getattr(options, name)!r}' for name in changed)})"
