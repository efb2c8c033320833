"""Numbers in a notation of their own, respelled as plain ones: durations, flagged values and ratings."""

import datetime
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from pathmc_core.data.cells import Cells
from pathmc_core.data.numbers import FLAG, matching
from pathmc_core.data.options import AmbiguousFileError, Choice, ReadOptions
from pathmc_core.data.scales import is_no_answer

AS_SECONDS = "durations read as seconds"
_DURATION = r"^(?P<sign>[-+]?)(?P<hours>\d+):(?P<minutes>[0-5]\d):(?P<seconds>[0-5]\d(?:\.\d+)?)$"
# What no time of day has: a sign, or more than 24 hours.
_NO_CLOCK = r"^([-+]\d+|2[5-9]|[3-9]\d|\d{3,}):|^24:.*[1-9]"
_FLAGGED = rf"^(?:(-?[\d.,' ]*\d%?|:|\.\.+)(?:{FLAG})|(-?\d+[.,]\d+)[a-zA-Z]|[(\[][a-z][)\]])$"
_ANCHORED = re.compile(r"(\d\d?)(?: ?[-–=:.] ?| \()([^\W\d]\D{2,})|([^\W\d]\D{2,}) \((\d\d?)\)")
_SAMPLE, _MOST_POINTS = 200, 15


def respelled(
    columns: dict[str, Cells], numbers: np.ndarray, given: ReadOptions
) -> tuple[dict[str, Cells], dict[str, list[str]]]:
    """The columns, and remarks on those that changed. `numbers` say where in the file each row was."""
    columns = dict(columns)
    remarks = dict[str, list[str]]()
    for name, cells in columns.items():
        if cells.plain is not None or given.types.get(name, "number") != "number":
            continue
        if (seconds := _seconds(cells, name in given.types)) is not None:
            columns[name] = _with_values(cells, seconds)
            remarks[name] = [AS_SECONDS]
        elif not given.earlier_rules and (points := _points(cells)):
            changes = (f"'{old}' read as {new or 'blank'}" for old, new in points.items() if old != new)
            columns[name] = _with_values(cells, pa.array(points.values(), pa.string()))
            remarks[name] = [*changes]
        elif (bare := _without_flags(name, cells, numbers, given)) is not None:
            columns[name] = _with_values(cells, bare)
            remarks[name] = ["read without the flags after its numbers"]
    return columns, remarks


def duration_text(duration: datetime.timedelta) -> str:
    """With a sign, which tells it from a time of day."""
    minutes, seconds = divmod(abs(duration.total_seconds()), 60)
    clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
    return f"{'-' if duration.days < 0 else '+'}{clock}"


def _with_values(cells: Cells, values: pa.Array) -> Cells:
    codes = cells.codes
    return Cells(pa.chunked_array([values.take(pa.array(codes, mask=codes < 0))]))


def _seconds(cells: Cells, is_number: bool) -> pa.Array | None:
    if not matching(cells.values[:_SAMPLE], _DURATION).any():
        return None
    found = matching(cells.values, _DURATION)
    if not (is_number or matching(cells.values.filter(found), _NO_CLOCK).any()):
        return None
    parts = pc.extract_regex(cells.values, _DURATION)
    hours, minutes, seconds = (pc.struct_field(parts, i).cast(pa.float64()).to_numpy(False) for i in (1, 2, 3))
    total = np.where(matching(cells.values, "^-"), -1, 1) * (3600 * hours + 60 * minutes + seconds)
    # A fourth decimal keeps 1.234 from looking like a thousand and more.
    written = pc.replace_substring_regex(pa.array(total.round(6)).cast(pa.string()), r"(\.\d{3})$", r"\10")
    return pc.if_else(found, written, cells.values)


def _points(cells: Cells) -> dict[str, str | None]:
    """Each answer's number, in a rating such as "1 - Not at all", 2, 3, 4, "5 - Very much"."""
    answers = cells.values.to_pylist() if len(cells.values) <= _MOST_POINTS else []
    anchored = {answer: match for answer in answers if (match := _ANCHORED.fullmatch(answer))}
    points = {answer: answer for answer in answers if re.fullmatch(r"[1-9]?\d", answer)}
    if not (anchored and points and all(a in anchored or a in points or is_no_answer(a) for a in answers)):
        return {}
    points |= {a: match[1] or match[4] for a, match in anchored.items() if not is_no_answer(match[2] or match[3])}
    return {answer: points.get(answer) for answer in answers} if len(set(points.values())) == len(points) else {}


def _without_flags(name: str, cells: Cells, numbers: np.ndarray, given: ReadOptions) -> pa.Array | None:
    """Only the analyst knows whether the m of "5 m" is a flag, or makes it millions."""
    has_answer = name in given.types or given.blank_strays
    if not given.drop_flags and (has_answer or not cells.numbers):
        return None
    plain = cells.numbers.found if cells.numbers else np.zeros(len(cells.values), dtype=bool)
    flagged = np.zeros(len(plain), dtype=bool)
    flagged[~plain] = matching(cells.values.filter(~plain), _FLAGGED)
    if not flagged.any() or 2 * cells.counts[plain | flagged | cells.missing].sum() < cells.counts.sum():
        return None
    bare = pc.if_else(flagged, pc.replace_substring_regex(cells.values, _FLAGGED, r"\1\2"), cells.values)
    if given.drop_flags:
        return bare
    example = int(flagged.argmax())
    written = cells.values[example].as_py()
    row = numbers[(cells.codes == example).argmax()]
    kinds = {"Read it as numbers and leave those cells blank": "number", "Keep it as text": "category"}
    raise AmbiguousFileError(
        f"'{name}' has marks beside its numbers, such as '{written}' in row {row}. Are they flags for footnotes?",
        [
            Choice("Yes: read the numbers without them, in every column", replace(given, drop_flags=True)),
            *(Choice(label, replace(given, types={**given.types, name: kind})) for label, kind in kinds.items()),
        ],
    )
