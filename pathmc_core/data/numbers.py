"""Numbers as people write them: either decimal mark, grouped thousands, signs, currencies and percentages."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pathmc_core.data.options import DecimalMark

_CURRENCY = (
    r"(?:[A-Z]{1,2})?\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR"
    r"|kr\.?|zł|Kč|Ft|Fr\.|Rs\.?"
)
MEASURES: tuple[str, ...] = (
    "kg",
    "g",
    "lb",
    "lbs",
    "km",
    "cm",
    "mm",
    "mi",
    "ml",
    "°C",
    "°F",
    "kWh",
    "min",
    "sec",
    "ms",
    "hrs",
)
MEASURES += ("m²", "m2", "mg", "hours", "days", "weeks", "months", "years")
_NUMBER = (
    rf"^(?P<open>\()?(?P<sign>[-+])? ?(?P<before>{_CURRENCY}|%)? ?(?P<inner>[-+(])? ?"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*(?:[.,]--?|[\d.,]))?)(?P<power>[eE][-+]?\d{1,3})?(?P<last>[-)])?"
    rf" ?(?P<after>{_CURRENCY}|%|{'|'.join(MEASURES)})?(?P<close>\))?$"
)
# What statistics offices put after a number to say that it is provisional, estimated or the like.
FLAG = r" ?[*†‡]+| ?[(\[][a-zA-Z]{1,3}[)\]]| [a-z]{1,3}| [A-Z]"
_MARKS: dict[DecimalMark, tuple[str, str]] = {"point": (".", ","), "comma": (",", ".")}


@dataclass(frozen=True)
class Numbers:
    """Each text's value under each decimal mark, NaN where it is no number, and the sign or unit written with it."""

    readings: dict[DecimalMark, np.ndarray]
    units: pa.Array

    @property
    def found(self) -> np.ndarray:
        return ~np.isnan(self.readings["point"]) | ~np.isnan(self.readings["comma"])

    @property
    def ambiguous(self) -> np.ndarray:
        return np.abs(self.readings["point"] - self.readings["comma"]) > 0

    @property
    def proven(self) -> set[DecimalMark]:
        """The marks that some value needs: 2.5 needs a point, while 2.500 and 25 need neither."""
        found = self.found
        return {
            mark
            for mark, other in zip(_MARKS, reversed(_MARKS), strict=True)
            if np.isnan(self.readings[other][found]).any()
        }

    def read(self, mark: DecimalMark) -> np.ndarray:
        """Values that have one reading get it, and the others are read with `mark`."""
        return np.where(np.isnan(self.readings[mark]), np.fmax(*self.readings.values()), self.readings[mark])


def parse_numbers(texts: pa.Array) -> Numbers:
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        # Only full-width forms are folded, since the same folding would turn a footnoted 5² into 52.
        texts = pc.if_else(matching(texts, "^[＄-ｅ -~]+$"), pc.utf8_normalize(texts, "NFKC"), texts)
        texts = pc.replace_substring_regex(pc.replace_substring_regex(texts, "[−–—‐‑﹣]", "-"), "[’ʼ]", "'")
    parts = pc.extract_regex(texts, _NUMBER)

    def joined(*names: str) -> pa.Array:
        return pc.binary_join_element_wise(*(pc.struct_field(parts, name) for name in names), "")

    signs = joined("open", "sign", "inner", "last", "close")
    sign = np.select([among(signs, ["", "+"]), among(signs, ["-", "()", "(-)"])], [1.0, -1.0], np.nan)
    readings = {mark: sign * _magnitudes(joined("digits"), joined("power"), *_MARKS[mark]) for mark in _MARKS}
    return Numbers(readings, joined("before", "after"))


def _magnitudes(digits: pa.Array, power: pa.Array, decimal: str, group: str) -> np.ndarray:
    grouped = rf"[1-9]\d{{0,2}}(([{group}]\d{{2,3}})*[{group}]\d{{3}}|([' ]\d{{3}})+)"
    valid = pc.match_substring_regex(digits, rf"^(\d*|{grouped})([{decimal}](\d*|--?))?$")
    # A dash in place of the cents, as in 12,-, is no minus sign.
    digits = pc.ascii_rtrim(pc.if_else(valid, digits, None), "-")
    for old, new in [(group, ""), ("'", ""), (" ", ""), (decimal, ".")]:
        digits = pc.replace_substring(digits, old, new)
    values = pc.binary_join_element_wise(digits, power, "").cast(pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(values), values, np.nan)


def among(texts: pa.Array, words: list[str] | tuple[str, ...]) -> np.ndarray:
    return pc.is_in(texts, pa.array(words, texts.type)).to_numpy(zero_copy_only=False)


def matching(texts: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(texts, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def tidy_numbers(values: np.ndarray) -> np.ndarray:
    """int64 if all are whole and none is blank, otherwise float64, so that 5 and 5.00 give the same column."""
    if values.dtype.kind in "iub":
        return values.astype(np.int64, copy=False)
    # The first values settle most columns at no cost.
    whole = all(((part == np.round(part)) & (np.abs(part) < 2**53)).all() for part in (values[:100], values))
    return values.astype(np.int64 if whole else np.float64, copy=False)


def number_text(value: float) -> str:
    return repr(float(value)).removesuffix(".0")
