"""Rows of a table that are not data: blank rows, repeated names, titles and notes."""

import numpy as np
import pyarrow.compute as pc

from pathmc_core.data.cells import Cells
from pathmc_core.data.columns import likely_kind
from pathmc_core.data.grid import COMMENT
from pathmc_core.data.numbers import among

_NOTE = (
    r"(?i)^([*†©]|```|(sources?|notes?|quelle|fuente) ?:|(generated|exported|printed|end of) |\(?\d+ (rows?|records)\b)"
)


def fill_of(columns: list[Cells]) -> np.ndarray:
    """How many cells each row fills."""
    fill = np.zeros(len(columns[0].text), dtype=np.int16)
    for cells in columns:
        fill += cells.filled
    return fill


def find_other_rows(columns: list[Cells], names: list[str], fill: np.ndarray) -> dict[str, np.ndarray]:
    """For each reason, which rows it leaves out."""
    found = {"blank": fill == 0}
    if all(cells.plain is not None for cells in columns):
        return found
    found["the names again"] = again = _names_again(columns, names, fill)
    if all(cells.plain is None for cells in columns):
        found["a ruled line"] = np.all([cells.rows_matching("^[-=]{3,}$") for cells in columns], axis=0)
    if len(columns) > 1 and fill.min() <= 2:
        lone = (fill == 1) & columns[0].filled
        found["a note"] = lone & columns[0].rows_matching(COMMENT) | _footnotes(columns, fill, lone)
        found["a title"] = _titles(fill, again)
    return found


def _names_again(columns: list[Cells], names: list[str], fill: np.ndarray) -> np.ndarray:
    pairs = sorted(zip(columns, names, strict=False), key=lambda pair: pair[0].plain is not None)
    again = np.full(len(fill), bool(pairs))
    # A name that is a word cannot be among plain numbers, which settles most tables at no cost.
    if any(cells.plain is not None and name[:1].isalpha() for cells, name in pairs):
        return ~again
    for cells, name in pairs:
        if cells.plain is None:
            again &= cells.by_row(among(cells.values, [name]), not name)
        elif again.any():
            again &= pc.equal(cells.text, name).fill_null(not name).to_numpy()
    return again & (fill > (len(columns) == 1 and not columns[0].numbers))


def _titles(fill: np.ndarray, again: np.ndarray) -> np.ndarray:
    """Rows of one cell between a blank row and the names again."""
    titles = np.zeros(len(fill), dtype=bool)
    for names in np.flatnonzero(again):
        top = names
        while top and fill[top - 1] <= 1:
            top -= 1
        titles[top:names] = np.logical_or.accumulate(fill[top:names] == 0)
    return titles


def _footnotes(columns: list[Cells], fill: np.ndarray, lone: np.ndarray) -> np.ndarray:
    """Nearly empty rows at the end that are set off by a blank row, read like notes, or hold words below numbers."""
    notes = np.zeros(len(fill), dtype=bool)
    marked = columns[0].rows_matching(_NOTE) & (fill <= 2)
    worded = words_among_values(columns[0])
    prose = lone & columns[0].rows_matching(r"\pL")
    if any(cells.plain is not None or cells.numbers for cells in columns[2:]):
        # A key to flags has a sign and its meaning, and none of the table's numbers.
        prose |= (fill == 2) & columns[0].rows_matching(r"^\D") & columns[1].rows_matching(r"\pL")
    body = np.flatnonzero((fill > 0) & ~prose & ~marked)
    if len(body):
        foot = slice(body[-1] + 1, None)
        notes[foot] = np.logical_or.accumulate((marked | worded | (fill == 0))[foot]) & (fill[foot] > 0)
    return notes


def words_among_values(cells: Cells) -> np.ndarray:
    kind = "category" if cells.plain is not None else likely_kind("", cells)
    parsed = {"number": lambda: cells.numbers, "date": lambda: cells.dates, "category": lambda: None}[kind]()
    return cells.by_row(~parsed.found & ~cells.missing, False) if parsed else np.zeros(len(cells.text), dtype=bool)
