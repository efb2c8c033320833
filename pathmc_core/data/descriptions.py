"""Rows between the names and the data: units, the wording of questions, facts about a series.

Such a row is known by being unlike those below it. It has words where they have numbers, an answer that nobody else
gave, or a blank where all of them have something, and hardly a cell that is like theirs.
"""

from itertools import pairwise

import numpy as np

from pathmc_core.data.head import Head
from pathmc_core.data.options import ReadOptions, ask_if_data

_MOST_ROWS = 20
# A word among numbers counts twice, so that it alone raises the question, and any second sign settles it.
_DOUBTFUL, _CERTAIN = 2, 3


def find_descriptions(head: Head, start: int, offset: int, options: ReadOptions) -> list[int]:
    """The numbers of such rows from position `start` on. The head begins `offset` rows into the file."""
    end = min(len(head.fill), options.last_row - offset) if options.last_row else _end_of_table(head, start)
    scores: dict[int, int] = {}
    for row in range(start, min(start + _MOST_ROWS, end - 1)):
        if head.fill[row]:
            is_units = row < start + 2 and head.is_units(row) and not head.is_data(start)
            if not (score := _CERTAIN if is_units else _unlikeness(head, row, slice(row + 1, end))):
                break
            scores[row + offset + 1] = score
    best = max(scores.values(), default=0)
    # An analyst who has said what becomes of stray words has answered already.
    if best == _DOUBTFUL and not (options.types or options.blank_strays):
        ask_if_data(tuple(scores), "unlike those below, and may describe the columns", options)
    return list(scores) if best >= _CERTAIN else []


def _end_of_table(head: Head, start: int) -> int:
    """Where words alone follow a blank row, as another table's names would."""
    rows = np.flatnonzero(head.fill[start:]) + start
    breaks = (row for above, row in pairwise(rows[2:]) if row > above + 1 and not head.value[row].any())
    return int(next(breaks, len(head.fill)))


def _unlikeness(head: Head, row: int, below: slice) -> int:
    valued = head.valued_in(below)
    word = head.word[row]
    mostly_numbers = 2 * head.number[below].sum(axis=0) > head.value[below].sum(axis=0)
    values = head.value[row] & valued & (head.number[row] == mostly_numbers)
    if 2 * values.sum() >= word.sum():
        return 0
    filled = head.filled[below]
    codes = head.codes[below]
    seen = word & (codes == head.codes[row]).any(axis=0)
    distinct = np.array([len(set(column[known])) for column, known in zip(codes.T, filled.T, strict=True)])
    count = filled.sum(axis=0)
    digits = head.matching(r"\d")
    lacking = ~head.filled[row] & (count >= 0.9 * count.max())
    # A new word says little in a column of names, where most are new.
    repeating = distinct < count if (lacking & valued).any() else 2 * distinct <= count
    numbered = ~digits[row] & (digits[below].sum(axis=0) > 0.5 * count)
    among_values = word & ~seen & valued
    among_words = word & ~seen & ~valued & (count > 0) & (repeating | numbered)
    # A column with a single answer is a tick box, whose description is that answer.
    alike = values | (seen & (distinct > 1))
    if (among_values | among_words).sum() <= 2 * alike.sum():
        return 0
    score = 2 * len(set(head.codes[row, among_values])) + among_words.sum() + lacking.sum()
    return int(score if (among_values | (lacking & valued)).any() else min(score, _DOUBTFUL))
