"""Lists and ranges of numbers as people type them: `-99, -98`, `31-33`, `97 to 99`."""

import re
from collections.abc import Iterable
from itertools import groupby

from pathmc_core.errors import DataError

MOST_ROWS_LISTED = 10_000
_NUMBER = r"-?(?:\d+(?:\.(?!\.)\d*)?|\.\d+)"
_ITEM = rf"({_NUMBER})(?:\s*(?:-|\.\.|to|thru)\s*({_NUMBER}))?"


def number_ranges(text: str) -> list[tuple[float, float]] | None:
    """Each item's lowest and highest number; None unless the text is all numbers and ranges. -99 -98 is two numbers."""
    text = re.sub(r" (and|or) ", ",", text)
    text = re.sub(r"\s+(?=-\d)", " ,", re.sub(r"(-|\.\.|to|thru)\s+(?=-\d)", r"\1", re.sub("[−–—]", "-", text)))
    if not re.fullmatch(rf"[,;\s]*(?>{_ITEM}(?:[,;\s]+|$))+", text):
        return None
    ends = [(float(first), float(last or first)) for first, last in re.findall(_ITEM, text)]
    # -97 to -99 is a range, but 2024-03 is not.
    return None if any(first > last >= 0 for first, last in ends) else [(min(pair), max(pair)) for pair in ends]


def row_numbers(text: str) -> tuple[int, ...]:
    ranges = number_ranges(re.sub(r"(?<=\d)\s*-\s*", "-", text)) if text.strip() else []
    if ranges is None or any(low < 1 or low % 1 or high % 1 for low, high in ranges):
        raise DataError(f"'{text}' is not a list of rows. Type numbers and ranges, such as 7, 31-33.")
    if sum(high - low + 1 for low, high in ranges) > MOST_ROWS_LISTED:
        raise DataError(f"At most {MOST_ROWS_LISTED:,} rows can be listed. Leave more out with a step.")
    return tuple(sorted({row for low, high in ranges for row in range(int(low), int(high) + 1)}))


def rows_listed(rows: Iterable[int]) -> str:
    """What `row_numbers` reads, with runs as ranges."""
    runs = ([row for _, row in run] for _, run in groupby(enumerate(sorted(set(rows))), lambda pair: pair[1] - pair[0]))
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
