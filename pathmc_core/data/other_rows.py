"""Rows of a table that are not data: blank rows, repeated names, totals and notes."""

import numpy as np
from msgspec.structs import replace

from pathmc_core.data.cells import Cells
from pathmc_core.data.columns import likely_kind
from pathmc_core.data.numbers import among
from pathmc_core.data.options import AmbiguousFileError, Choice, ReadOptions

_TOTAL = r"(grand |sub-? ?|overall )?(totals?|totaal|totale|sum|summe|gesamt\pL*|insgesamt|zwischensumme|合計|合计)"
_TOTAL_LABEL = rf"(?i)^{_TOTAL}($|[ :(])| totals?:?$"
_SUMMARY_LABEL = r"(?i)^(average|avg|mean|median|mittelwert|durchschnitt|overall|all|count|min|max|sd|std\.? ?dev):?$"
_NOTE = (
    r"(?i)^([*†©]|```|(sources?|notes?|quelle|fuente) ?:|(generated|exported|printed|end of) |\(?\d+ (rows?|records)\b)"
)
_LABEL_COLUMNS = 4


def find_other_rows(columns: list[Cells], names: list[str], first: int, options: ReadOptions) -> dict[str, np.ndarray]:
    """For each reason, which rows it leaves out. `first` is the number in the file of the first row."""
    fill = np.zeros(len(columns[0].text), dtype=np.int16)
    for cells in columns:
        fill += cells.filled
    found = {"blank": fill == 0}
    labels = [cells for cells in columns[:_LABEL_COLUMNS] if cells.plain is None]
    if not labels:
        return found
    if all(cells.plain is None for cells in columns):
        same = [
            cells.by_row(among(cells.values, [name]), not name) for cells, name in zip(columns, names, strict=False)
        ]
        found["the names again"] = np.all(same, axis=0) & (fill > (len(columns) == 1 and not columns[0].numbers))
        found["a ruled line"] = np.all([cells.rows_matching("^[-=]{3,}$") for cells in columns], axis=0)
    if len(columns) > 1 and fill.min() <= 2:
        lone = (fill == 1) & columns[0].filled
        found["a note"] = lone & columns[0].rows_matching("^(#|//)( |$)") | _footnotes(columns, fill, lone)
    data = ~np.any(list(found.values()), axis=0)
    if data.any():
        found["a total or other summary"] = _summaries(columns, labels, data, first, options)
        found["the sums of the rows above"] = _unlabelled_total(columns, labels[0], data)
    return found


def _unlabelled_total(columns: list[Cells], label: Cells, data: np.ndarray) -> np.ndarray:
    bare = data & ~label.filled
    if bare.sum() != 1 or data.sum() < 4 or data[bare.argmax() + 1 :].any():
        return np.zeros(len(data), dtype=bool)
    return _adds_up(columns, data & ~bare, np.flatnonzero(bare), np.zeros(len(data), dtype=bool))


def _footnotes(columns: list[Cells], fill: np.ndarray, lone: np.ndarray) -> np.ndarray:
    """Nearly empty rows at the end that are set off by a blank row, read like notes, or hold words below numbers."""
    notes = np.zeros(len(fill), dtype=bool)
    marked = columns[0].rows_matching(_NOTE) & (fill <= 2)
    worded = _words_among_values(columns[0])
    wordy = columns[0].rows_matching(r"\pL")
    body = np.flatnonzero((fill > 0) & ~(lone & wordy) & ~marked)
    if len(body):
        foot = slice(body[-1] + 1, None)
        notes[foot] = np.logical_or.accumulate((marked | worded | (fill == 0))[foot]) & (fill[foot] > 0)
    return notes


def _words_among_values(cells: Cells) -> np.ndarray:
    kind = "category" if cells.plain is not None else likely_kind("", cells)
    parsed = {"number": lambda: cells.numbers, "date": lambda: cells.dates, "category": lambda: None}[kind]()
    return cells.by_row(~parsed.found & ~cells.missing, False) if parsed else np.zeros(len(cells.text), dtype=bool)


def _summaries(
    columns: list[Cells], labels: list[Cells], data: np.ndarray, first: int, options: ReadOptions
) -> np.ndarray:
    """A label alone is not enough, since Total is also a company and Average a rating."""
    totals, summaries, certain = np.zeros((3, len(data)), dtype=bool)
    for cells in labels:
        if (labelled := cells.rows_matching(f"{_TOTAL_LABEL}|{_SUMMARY_LABEL}") & data).any():
            totals |= cells.rows_matching(_TOTAL_LABEL) & data
            summaries |= labelled & cells.by_row(cells.counts == 1, False)
            certain |= labelled & _words_among_values(cells)
    if not (totals.any() or summaries.any()) or not (rest := data & ~totals & ~summaries).any():
        return certain
    at_foot = summaries & (np.arange(len(data)) > np.flatnonzero(rest)[-1])
    plain_rows = data & ~totals & ~at_foot
    adds_up = _adds_up(columns, plain_rows, np.flatnonzero(totals | at_foot), at_foot)
    certain |= totals if 2 * adds_up[totals].sum() > totals.sum() else at_foot & adds_up
    # Below one summary, or with blanks where every other row has a value, the label can be believed.
    gappy = np.any([~cells.filled for cells in columns if cells.filled[plain_rows].all()] or [~data], axis=0)
    certain |= at_foot & totals & gappy
    certain |= at_foot & (certain & at_foot).any()
    for row in (np.flatnonzero(at_foot & ~certain & totals) + first).tolist():
        if row not in (*options.keep_rows, *options.drop_rows):
            raise AmbiguousFileError(
                f"Row {row} is labelled as a total, but its numbers are not the sums of the rows above. Is it data?",
                [
                    Choice("No: leave it out", replace(options, drop_rows=(*options.drop_rows, row))),
                    Choice("Yes: keep it", replace(options, keep_rows=(*options.keep_rows, row))),
                ],
            )
    return certain


def _adds_up(columns: list[Cells], data: np.ndarray, rows: np.ndarray, at_foot: np.ndarray) -> np.ndarray:
    """Which of `rows` hold the sums of all rows or of those since the last total, or at the foot the means."""
    agreeing, compared, telling = np.zeros((3, len(rows)))
    since = np.append(0, rows[:-1])
    several = np.cumsum(data)[rows] - np.cumsum(data)[since] + data[since] > 1
    for cells in columns:
        readings = _readings(cells)
        agrees = np.zeros(len(rows), dtype=bool)
        for values in readings:
            known = data & ~np.isnan(values)
            running, stated = np.cumsum(np.where(known, values, 0)), values[rows]
            block = np.diff(running[rows], prepend=0)
            mean = running[-1] / known.sum() if known.any() and np.ptp(values[known]) else np.nan
            for expected in (running[-1], np.where(several, block, np.nan), np.where(at_foot[rows], mean, np.nan)):
                close = np.isclose(stated, expected, rtol=2e-3, atol=0) & (stated != 0)
                agrees |= close
                telling += (
                    close & (np.abs(stated) > 100) & np.isclose(stated, expected, rtol=1e-6) & ~np.isclose(stated, mean)
                )
        compared += bool(readings) and ~np.isnan(np.fmax.reduce(readings)[rows])
        agreeing += agrees
    result = np.zeros(len(data), dtype=bool)
    result[rows] = (agreeing > 0) & ((2 * agreeing >= compared) | (telling > 0))
    return result


def _readings(cells: Cells) -> list[np.ndarray]:
    if cells.plain is not None:
        return [] if cells.plain.dtype.kind == "M" else [cells.plain.astype(float)]
    return [cells.by_row(cells.numbers.read(mark), np.nan) for mark in cells.numbers.readings] if cells.numbers else []
