"""The one way a table leaves as CSV."""

import re

import pandas as pd

from pathmc_core.data.table import kind_of

# A spreadsheet set to another separator starts a new cell after a semicolon, a tab or a line break, quoted or not.
_FORMULA_START = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@＝＋－＠])")
_NUMBER = re.compile(r"[-+]?(\d[\d,]*\.?\d*|\.\d+)([eE][-+]?\d+)?%?")


def to_csv_bytes(frame: pd.DataFrame) -> bytes:
    """UTF-8 that Excel opens rightly, in which no cell or name can act as a formula. A named index is kept."""
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    safe = frame.set_axis(range(frame.shape[1]), axis=1)
    for position in safe.columns:
        if kind_of(safe[position]) == "category":
            safe[position] = safe[position].map(_inert, na_action="ignore")
    names = [_inert(" ".join(map(str, name)) if isinstance(name, tuple) else name) for name in frame.columns]
    return safe.to_csv(index=False, header=names, lineterminator="\r\n").encode("utf-8-sig", errors="replace")


def _inert(value: object) -> str:
    text = str(value)
    return text if _NUMBER.fullmatch(text) else _FORMULA_START.sub(r"\1'", text)
