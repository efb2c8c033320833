"""Several tables in one file, one below the other."""

import numpy as np
from msgspec.structs import replace

from pathmc_core.data.cells import Cells
from pathmc_core.data.grid import COMMENT
from pathmc_core.data.head import Head, preview
from pathmc_core.data.header import Header
from pathmc_core.data.options import AmbiguousRowsError, Choice, ReadOptions

_MOST_GAPS = 500
_MOST_OFFERED = 30


def ask_which_table(
    columns: list[Cells], fill: np.ndarray, numbers: np.ndarray, header: Header, given: ReadOptions
) -> None:
    """Another table starts where a blank row, a comment or a title is followed by a row of names."""
    gap = (fill == 0) | columns[0].rows_matching(COMMENT)
    if (lone := fill == 1).any():
        gap |= lone & columns[0].rows_matching(r"\pL")
    if not gap.any():
        return
    wide = np.flatnonzero((fill > 1) & ~gap & ~np.isin(numbers, header.descriptions))
    after_gap = np.flatnonzero(np.diff(np.cumsum(gap)[wide[:-1]]) > 0) + 1
    if not len(after_gap) or 2 * len(after_gap) > len(wide):  # gaps mean nothing in a double-spaced file
        return
    after_gap = after_gap[:_MOST_GAPS]
    near = wide.take(np.add.outer(after_gap, (-1, 0, 1)).ravel())
    rows = [list(row) for row in zip(*(c.text.take(near).fill_null("").to_pylist() for c in columns), strict=True)]
    head = Head(rows)
    titled = np.diff(np.cumsum(fill > 0)[wide])[after_gap - 1] > 1
    starts = [i for i in range(len(after_gap)) if _are_new_names(head, 3 * i + 1, header.cells, bool(titled[i]))]
    if not starts:
        return
    names = [header.row, *numbers[wide[after_gap[starts]]].tolist()]
    ends = numbers[[*wide[after_gap[starts] - 1], -1]].tolist()
    shown = [preview(header.cells), *(head.preview(3 * i + 1) for i in starts)]
    whole = replace(given, header_row=header.row, last_row=ends[-1])
    tables = [
        Choice(
            f"Rows {row or 1:,} to {end:,}: {words}",
            replace(whole, header_row=row, first_row=given.first_row if row == header.row else None, last_row=end),
        )
        for row, end, words in zip(names, ends, shown, strict=True)
    ]
    raise AmbiguousRowsError(
        "The file seems to hold several tables, one below the other. Which one do you want?",
        [*tables[:_MOST_OFFERED], Choice("They are all one table", whole)],
    )


def _are_new_names(head: Head, row: int, names: list[str], titled: bool) -> bool:
    """The same names with no title of their own only head another page of one table."""
    if list(filter(None, head.text[row])) == list(filter(None, names)):
        return titled
    periods = head.period[row] & ~head.period[row + 1]
    named = ~head.value[row] | (periods & (periods.sum() > 1))
    over_values = (head.word[row] | periods) & head.value[row + 1]
    values_end = head.value[row - 1].any() and not head.value[row + 1].any()
    return bool(named.all() and (over_values.any() or values_end) and not head.remark[row : row + 2, 0].any())
