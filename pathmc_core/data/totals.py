"""Rows that summarise others, whatever they are called: totals and averages at either end, and subtotals.

The numbers decide. A label such as Total, or a blank where every other row has a name, only lowers the evidence needed,
since Total is also a company and Average a rating. Where the evidence is weak, the analyst is asked.
"""

from itertools import islice, pairwise, product
from typing import Literal

import numpy as np

from pathmc_core.data.cells import Cells
from pathmc_core.data.options import ReadOptions, ask_if_data
from pathmc_core.data.other_rows import words_among_values
from pathmc_core.data.sums import CERTAIN, DOUBTFUL, NO_MATCH, mean_chance, statistic_chance, subtotal_rows, sum_chance

_TOTAL = r"(grand |sub-? ?|overall )?(totals?|totaal|totale|sum|summe|gesamt\pL*|insgesamt|zwischensumme|合計|合计)"
_TOTAL_LABEL = rf"(?i)^{_TOTAL}($|[ :(])| totals?:?$"
_SUMMARY_LABEL = (
    r"(?i)^(average|avg|mean|median|mittelwert|durchschnitt|overall|all|count|(min|max)(imum)?"
    r"|sd|(std?\.?|standard) ?dev(iation)?)[.:]?$"
)
_LABEL_COLUMNS = 4
_MOST_AT_TOP, _MOST_AT_FOOT = 2, 6
_MOST_GROUPS_TRIED = 50
_SAMPLE = 5_000
# Among fewer rows, Average may well be a rating with a middling value.
_SCALE_POINTS = 5
# The chance of an accidental match at which a row goes if it also looks unlike the others.
_TELLING = 0.05
# Rows of data often lie near the mean, and hardly ever near the sum.
_MEANS_ARE_LIKELIER = 50

type _Verdict = Literal["summary", "doubtful", "data"]


@np.errstate(over="ignore", invalid="ignore")  # a vast value matches nothing
def find_summaries(columns: list[Cells], data: np.ndarray, numbers: np.ndarray, options: ReadOptions) -> np.ndarray:
    """Which of the rows in `data` summarise others. `numbers` say where in the file each row was."""
    table = _Table(columns, data)
    found = table.worded.copy()
    rows = np.flatnonzero(data)
    if table.has_labelled_subtotals(rows):
        found |= table.total
    elif subtotals := table.subtotals(rows):
        ask_if_data(tuple(numbers[subtotals].tolist()), "each the sum of a group of rows next to it", options)
    verdicts = table.ends(np.flatnonzero(data & ~found) if found.any() else rows)
    found[[row for row, verdict in verdicts.items() if verdict == "summary"]] = True
    # Below a summary at the foot, a label can be believed. Above it, Max may be a person.
    foot = rows[-_MOST_AT_FOOT:][::-1]
    foot = foot[np.logical_and.accumulate(table.labelled[foot] | found[foot])][::-1]
    found[foot] = np.logical_or.accumulate(found[foot])
    for row, verdict in verdicts.items():
        if verdict == "doubtful" and not found[row]:
            unsound = "labelled as a total, but its numbers are not the sums of the others"
            ask_if_data((int(numbers[row]),), unsound if table.total[row] else "like a summary of the others", options)
    return found


class _Table:
    """Marks each row whose label is a total's, is any summary's and its own, or is such a word among values."""

    def __init__(self, columns: list[Cells], data: np.ndarray) -> None:
        self._columns = columns
        self._amounts = [reading for cells in columns for reading in _readings(cells)]
        self.total, self.labelled, self.worded = np.zeros((3, len(data)), dtype=bool)
        for cells in columns[:_LABEL_COLUMNS]:
            if cells.plain is None and (named := cells.rows_matching(f"{_TOTAL_LABEL}|{_SUMMARY_LABEL}") & data).any():
                self.total |= cells.rows_matching(_TOTAL_LABEL) & data
                self.labelled |= named & cells.by_row(cells.counts == 1, False)
                self.worded |= named & words_among_values(cells)

    def has_labelled_subtotals(self, rows: np.ndarray) -> bool:
        """Whether most rows labelled as totals hold the sums of the group above, the group below or the whole."""
        if not self.total.any():
            return False
        values = self._values(rows)
        is_total = self.total[rows]
        edges = [-1, *np.flatnonzero(is_total).tolist(), len(rows)]
        whole = values[~is_total]
        votes = []
        for before, at, after in islice(zip(edges, edges[1:], edges[2:], strict=False), _MOST_GROUPS_TRIED):
            groups = [values[before + 1 : at], values[at + 1 : after]]
            groups += [whole] * (before + 1 == at or after == len(rows))
            if len(groups[0]) != 1:
                votes.append(any(sum_chance(values[at], group) < NO_MATCH for group in groups))
        return 2 * sum(votes) > len(votes)

    def subtotals(self, rows: np.ndarray) -> list[int]:
        """Rows that cut the table into groups that add up to them. A grand total may stand at either end."""
        for amount, order in product(self._amounts, (rows, rows[1:], rows[::-1], rows[-2::-1])):
            cuts = list(subtotal_rows(amount, order))
            # Doses of 0, 2, 4 and 6 in every block add up too, but always to the same.
            if len(set(amount[order[cuts]])) > 1 and len(order) - cuts[-1] <= _MOST_AT_FOOT:
                groups = islice(pairwise([-1, *cuts]), _MOST_GROUPS_TRIED)
                blocks = (self._values(order[before + 1 : at + 1]) for before, at in groups)
                chances = np.array([sum_chance(block[-1], block[:-1]) for block in blocks if len(block) > 2])
                if (chances < NO_MATCH).sum() > max(1, len(chances) / 2) and np.minimum(chances, 1).prod() <= DOUBTFUL:
                    return order[cuts].tolist()
        return []

    def ends(self, rows: np.ndarray) -> dict[int, _Verdict]:
        """The first rows and the last few, held against the rest: the cut that explains the most of them is taken."""
        if len(rows) < 3:
            return {}
        ends = rows[[*range(_MOST_AT_TOP), *range(-1, -min(_MOST_AT_FOOT, len(rows) - 2) - 1, -1)]]
        unlike = self._unlike(ends, rows)
        suspect = unlike | self.labelled[ends] | self._stand_out(ends, rows)
        if not suspect.any():
            return {}
        values = self._values(rows)
        best = dict[int, _Verdict]()
        for top, foot in product(*([0, *np.flatnonzero(end) + 1] for end in np.split(suspect, [_MOST_AT_TOP]))):
            body = rows[top : len(rows) - foot]
            if len(body) < 2:
                continue
            verdicts = {
                int(ends[end]): self._judge(ends[end], body, values[top : len(rows) - foot], unlike[end])
                for end in [*range(top), *reversed(range(_MOST_AT_TOP, _MOST_AT_TOP + foot))]
            }
            verdicts = self._as_block(verdicts, top)
            best = max(best, verdicts, key=lambda each: ([*each.values()].count("summary"), bool(each)))
        return best

    def _as_block(self, verdicts: dict[int, _Verdict], top: int) -> dict[int, _Verdict]:
        """Nothing, if a row of data was cut off. A row may be unexplained only if labelled, or below a summary."""
        is_over = False
        for place, (row, verdict) in enumerate(verdicts.items()):
            if verdict == "data" and not (is_over or (place >= top and self.labelled[row])):
                return {}
            is_over |= place >= top and verdict == "summary"
        block: dict[int, _Verdict] = {row: "doubtful" if said == "data" else said for row, said in verdicts.items()}
        return block if {*verdicts.values()} != {"data"} else {}

    def _judge(self, row: int, body: np.ndarray, values: np.ndarray, unlike: bool) -> _Verdict:
        stated = self._values(np.array([row]))[0]
        labelled = self.labelled[row]
        as_sum = sum_chance(stated, values)
        as_mean = mean_chance(stated, values, 0.5 if labelled else 1)
        as_other = statistic_chance(stated, values) if labelled else NO_MATCH
        chance = min(as_sum, as_mean * _MEANS_ARE_LIKELIER, as_other)
        if labelled and (as_sum < NO_MATCH or as_mean < (NO_MATCH if len(body) >= _SCALE_POINTS else 1)):
            return "summary"
        if chance <= (_TELLING if unlike else CERTAIN) and (unlike or self._has_own_name(row)):
            return "summary"
        if labelled and self.total[row] and row > body[-1]:
            lacks = any(not cells.filled[row] and cells.filled[body].all() for cells in self._columns)
            return "summary" if lacks else "doubtful"
        if chance <= DOUBTFUL or (labelled and min(as_mean, as_other) < NO_MATCH) or (unlike and as_sum < NO_MATCH):
            return "doubtful"
        # Visitors who are counted once make a total that is less than the sum, yet far beyond any row.
        towers = (stated > 1.5 * np.nan_to_num(values).max(axis=0)) & (2 * stated > np.nansum(values, axis=0))
        is_large = len(body) > 2 and 2 * towers.sum() > np.count_nonzero(~np.isnan(stated))
        return "doubtful" if is_large and (unlike or self.total[row]) else "data"

    def _unlike(self, ends: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Which have a blank where the rows between them have a name, or a word where those have a value."""
        unlike = np.zeros(len(ends), dtype=bool)
        for position, cells in enumerate(self._columns[:_LABEL_COLUMNS]):
            if cells.plain is None and (cells.numbers or cells.dates):
                unlike |= words_among_values(cells)[ends]
            if (position == 0 or cells.plain is None) and (blank := ~cells.filled[ends]).any():
                blank[:_MOST_AT_TOP] = np.logical_and.accumulate(blank[:_MOST_AT_TOP])
                unlike |= blank & (np.count_nonzero(~cells.filled[rows]) == blank.sum() <= 2)
        return unlike

    def _stand_out(self, ends: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Which are worth the arithmetic: those beyond nearly all rows, at half of all, or at the very centre."""
        stated, sample = self._values(ends), self._values(rows[:: 1 + len(rows) // _SAMPLE])
        known = ~np.isnan(sample)
        sample = np.nan_to_num(sample)
        total = sample.sum(axis=0)
        third_largest = np.sort(np.abs(sample), axis=0)[-3]
        beyond = np.abs(stated) > (1.3 if len(sample) == len(rows) else 10) * third_largest
        half = (stated != 0) & (np.abs(2 * stated - total) < 1e-3 * np.abs(total))
        apart = np.abs(stated - total / np.maximum(known.sum(axis=0), 1)) > 0.1 * sample.std(axis=0)
        return (beyond | half).any(axis=1) | ~apart.any(axis=1) & (len(sample) == len(rows))

    def _has_own_name(self, row: int) -> bool:
        named = (cells for cells in self._columns if cells.plain is None)
        return any(cells.filled[row] and cells.counts[cells.codes[row]] == 1 for cells in named)

    def _values(self, rows: np.ndarray) -> np.ndarray:
        return np.array([amount[rows] for amount in self._amounts], dtype=float).reshape(-1, len(rows)).T


def _readings(cells: Cells) -> list[np.ndarray]:
    """A column's numbers, under each decimal mark that it may have."""
    if cells.plain is not None:
        return [] if cells.plain.dtype.kind == "M" else [cells.plain]
    if not (numbers := cells.numbers):
        return []
    marks = sorted(numbers.proven) or list(numbers.readings)[: 1 + numbers.ambiguous.any()]
    return [cells.by_row(numbers.read(mark), np.nan) for mark in marks]
