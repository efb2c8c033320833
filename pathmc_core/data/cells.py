"""One column of text, with what it could mean worked out once for each distinct value."""

import re
from contextlib import suppress
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pathmc_core.data.dates import Dates, parse_dates
from pathmc_core.data.numbers import Numbers, among, matching, parse_numbers

# Blank among numbers, dates and the answers of a known scale. In other text, NA may be North America.
MISSING = (
    r"(?i)^([-–—−.?*/_:]+|\.[a-z]"
    r"|[(<\[]?(n[./]? ?[ad]\.?|nan|nat|null|nil|none|missing|blank|empty|unknown|unk)[)>\]]?"
    r"|not (available|applicable|recorded|reported|known|answered)|no (data|answer|response|value)|undefined"
    r"|refused|skipped|don['’]?t know|prefer not to (say|answer)|tb[dc]|k\. ?a\.|s/[do]|\\n|[-+]?inf(inity)?"
    r"|#(n/a|nv|div/0!|value!|ref!|num!|null!|name\?|wert!))$"
)
# What programs write for a blank, in any column.
PROGRAM_BLANKS = (
    "#N/A",
    "N/A",
    "n/a",
    "NaN",
    "nan",
    "NULL",
    "null",
    "<NA>",
    "\\N",
    "#NULL!",
    "#VALUE!",
    "#DIV/0!",
    "#REF!",
)
_QUICK_BLANKS = ("NA", ".", *PROGRAM_BLANKS)
_WHOLE = re.compile(r"-?\d{1,15}")
_DECIMAL = re.compile(r"-?\d+(\.\d+)?([eE][-+]?\d+)?")
_COULD_BE_GROUPED = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?")
_SAMPLE = 200
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Cells:
    """`plain` holds the values if they are numbers or dates as programs write them; the rest serves other columns."""

    def __init__(self, text: pa.ChunkedArray) -> None:
        self.text = text
        self.plain, self.plain_words = _cast(text)
        if self.plain is None:
            _ = self._encoded  # now, while columns are worked on side by side

    @cached_property
    def _encoded(self) -> tuple[pa.Array, np.ndarray]:
        values, codes = _distinct(self.text)
        tidied = tidy_text(values)
        if tidied.equals(values):
            return values, codes
        merged = pc.dictionary_encode(tidied)
        return merged.dictionary, np.append(merged.indices.fill_null(-1).to_numpy(), -1)[codes]

    @property
    def values(self) -> pa.Array:
        """The distinct texts, tidied."""
        return self._encoded[0]

    @property
    def codes(self) -> np.ndarray:
        """Each row's position in `values`, or -1."""
        return np.require(self._encoded[1], requirements="W")

    def by_row(self, by_value: np.ndarray, blank: object) -> np.ndarray:
        return np.append(by_value, np.array(blank, dtype=by_value.dtype)).take(self._encoded[1])

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self._encoded[1] + 1, minlength=len(self.values) + 1)[1:]

    @cached_property
    def filled(self) -> np.ndarray:
        if self.plain is None:
            return self._encoded[1] >= 0
        return self.text.is_valid().to_numpy() if self.text.null_count else np.ones(len(self.text), dtype=bool)

    def rows_matching(self, pattern: str) -> np.ndarray:
        """Which rows hold words that match."""
        found = np.zeros(0, dtype=bool) if self.plain is not None else matching(self.values, pattern)
        return self.by_row(found, False) if found.any() else np.zeros(len(self.text), dtype=bool)

    @cached_property
    def missing(self) -> np.ndarray:
        return matching(self.values, MISSING)

    @cached_property
    def numbers(self) -> Numbers | None:
        """None if a sample shows that this is no column of numbers."""
        return parse_numbers(self.values) if self._has_digits and parse_numbers(self._sample).found.any() else None

    @cached_property
    def dates(self) -> Dates | None:
        return parse_dates(self.values) if self._has_digits and parse_dates(self._sample).found.any() else None

    @cached_property
    def _sample(self) -> pa.Array:
        return self.values.take(np.arange(0, len(self.values), 1 + len(self.values) // _SAMPLE))

    @property
    def _has_digits(self) -> bool:
        return bool(matching(self._sample, r"\d").any())


def tidy_text(texts: pa.Array) -> pa.Array:
    """Without outer or invisible spaces or ="007" wrappers, with accents composed; null if nothing is left."""
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        texts = pc.replace_substring_regex(pc.utf8_normalize(texts, "NFC"), r"\p{Zs}", " ")
        texts = pc.replace_substring_regex(texts, r"[\x{200b}\x{200e}\x{200f}\x{2060}\x{feff}]", "")
    if pc.any(pc.starts_with(texts, '="')).as_py():
        texts = pc.replace_substring_regex(texts, '^="(.*)"$', r"\1")
    texts = pc.ascii_trim(texts, " \t\r\n\x1a")
    empty = pc.equal(texts, "")
    return pc.if_else(empty, None, texts) if empty.true_count else texts


def _distinct(text: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """The distinct texts in the order of the file, and each row's position among them, or -1."""
    if len(text) > _SAMPLE and not text.null_count and len(text[:_SAMPLE].unique()) == _SAMPLE:
        # Sorting numbers shows that IDs all differ in a fraction of the time that a hash table takes to fill.
        marks = np.sort(np.concatenate([_fingerprints(chunk) for chunk in text.chunks if len(chunk)]))
        if (marks[1:] != marks[:-1]).all():
            return text.combine_chunks(), np.arange(len(text), dtype=np.int32)
    encoded = pc.dictionary_encode(text).combine_chunks()
    return encoded.dictionary, encoded.indices.fill_null(-1).to_numpy()


def _fingerprints(texts: pa.StringArray) -> np.ndarray:
    """A number made from each text's first and last eight bytes, so equal texts have equal numbers."""
    _, offsets, letters = texts.buffers()
    edges = np.frombuffer(offsets, np.int32)[texts.offset :][: len(texts) + 1]
    padded = letters.to_pybytes() + bytes(8)
    eights = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))
    taken = np.minimum(np.diff(edges), 8)
    spare = (64 - 8 * taken).astype(np.uint64)
    first, last = (eights[at] << spare for at in (edges[:-1], edges[1:] - taken))
    return first.byteswap() * _MIXER + last


def _cast(text: pa.ChunkedArray) -> tuple[np.ndarray | None, list[str]]:
    """The column converted by pyarrow, where that can mean only one thing, and the words in it that became blanks."""
    start = [cell for cell in text[:_SAMPLE].to_pylist() if cell is not None]
    sample = [cell for cell in start if cell not in _QUICK_BLANKS]
    target = _plain_type(sample)
    if target is None:
        return None, []
    if len(sample) == len(start) and (values := _converted(text, target)) is not None:
        return values, []
    words = among(text, _QUICK_BLANKS)
    values = _converted(pc.if_else(words, None, text), target) if words.any() else None
    return values, pc.unique(text.filter(words)).to_pylist()


def _plain_type(sample: list[str]) -> pa.DataType | None:
    if not sample:
        return None
    if all(map(_WHOLE.fullmatch, sample)):
        return pa.int64()
    if all(map(_DECIMAL.fullmatch, sample)):
        proves_point = any("." in cell and not _COULD_BE_GROUPED.fullmatch(cell) for cell in sample)
        return pa.float64() if proves_point else None
    return pa.timestamp("us") if all(map(_ISO_DATE.fullmatch, sample)) else None


def _converted(text: pa.ChunkedArray, target: pa.DataType) -> np.ndarray | None:
    with suppress(pa.ArrowInvalid):
        values = text.cast(target)
        if target == pa.float64() and not pc.all(pc.is_finite(values)).as_py():
            return None
        if target == pa.int64():
            padded = pc.any(pc.and_(pc.starts_with(text, "0"), pc.not_equal(values, 0))).as_py()
            if padded or pc.max(values).as_py() >= 10**15:
                return None
        return np.require(values.to_numpy(), requirements="W")
    return None
