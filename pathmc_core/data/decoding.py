"""A text file's bytes as UTF-8."""

import codecs
import re
from itertools import islice

import chardet
from msgspec.structs import replace

from pathmc_core.data.options import AmbiguousFileError, Choice, ReadOptions

ENCODINGS = {
    "utf-8": "Unicode (UTF-8)",
    "utf-16": "Unicode (UTF-16)",
    "utf-16-be": "Unicode (UTF-16, big-endian)",
    "cp1252": "Western European (Windows)",
    "cp1250": "Central European (Windows)",
    "cp1251": "Cyrillic (Windows)",
    "cp1253": "Greek (Windows)",
    "cp1254": "Turkish (Windows)",
    "mac-roman": "Western European (Mac)",
    "cp850": "Western European (DOS)",
    "cp932": "Japanese",
    "gb18030": "Simplified Chinese",
    "cp950": "Traditional Chinese",
    "cp949": "Korean",
}
_DETECTED = ("utf-8", "utf-8-sig", "utf-16", "cp1252", "cp1250", "cp1251")
_WESTERN = "cp1252"
# How many times likelier another code page must be to raise a question, and to be taken without one. A few Western
# accents often look a little Central European.
_DOUBTFUL, _CERTAIN = 1.3, 3
_BLOCK, _OVERLAP, _MOST_BLOCKS = 2**13, 2**8, 8


def as_utf8(data: bytes, options: ReadOptions) -> tuple[bytes, str]:
    """The text, and the encoding that it was in."""
    if options.encoding is None and data.isascii():
        return data, "utf-8"
    encoding = options.encoding or _detected(data, options)
    try:
        encoding = codecs.lookup(encoding).name.removesuffix("-sig")
        text = data.decode(encoding)
        return (data if encoding == "utf-8" else text.encode()).removeprefix(codecs.BOM_UTF8), encoding
    except (LookupError, ValueError) as error:
        raise unreadable(f"The file is not {encoding} text, nor Excel, Parquet, SPSS or Stata.", options) from error


def _detected(data: bytes, options: ReadOptions) -> str:
    words = _words(data)
    found = chardet.detect_all(b" ".join(words), ignore_threshold=True, include_encodings=_DETECTED, compat_names=False)
    scores = {str(each["encoding"]): each["confidence"] for each in found}
    best = max(scores, key=scores.__getitem__)
    western = scores.get(_WESTERN, 0)
    if best.startswith("utf") or scores[best] >= _CERTAIN * western:
        return best
    differing = [word for word in words if word.decode(best, "replace") != word.decode(_WESTERN, "replace")][:3]
    if scores[best] < _DOUBTFUL * western or not differing:
        return _WESTERN
    raise AmbiguousFileError(
        "The file's accents can be read in two ways. Which spelling is right?",
        [
            Choice(f"{ENCODINGS[name]}: {b', '.join(differing).decode(name)[:70]}", replace(options, encoding=name))
            for name in (_WESTERN, best)
        ],
    )


def _words(data: bytes) -> list[bytes]:
    """The distinct words near the first accents. Digits and codes would mislead a detector of prose."""
    blocks = ((at, data[at : at + _BLOCK + _OVERLAP]) for at in range(0, len(data), _BLOCK))
    words: list[bytes] = []
    for at, block in islice(((at, block) for at, block in blocks if not block.isascii()), _MOST_BLOCKS):
        # A word at a block's edge may be cut within a character.
        words += re.split(rb"[\x00-/:-@|_]+", block)[at > 0 : -1 if at + len(block) < len(data) else None]
    return [word for word in dict.fromkeys(words) if word.isalpha() or not word.isascii()]


def unreadable(cause: str, options: ReadOptions) -> AmbiguousFileError:
    return AmbiguousFileError(
        f"{cause} If it is text, in which encoding?",
        [
            Choice(label, replace(options, encoding=name))
            for name, label in ENCODINGS.items()
            if name != options.encoding
        ],
    )
