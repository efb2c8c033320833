"""Lists and ranges of numbers as people type them: `-99, -98`, `31-33`, `97 to 99`."""

import re

_NUMBER = r"-?(?:\d+\.?\d*|\.\d+)"
_ITEM = rf"({_NUMBER})(?:\s*(?:-|\.\.|to|thru)\s*({_NUMBER}))?"


def number_ranges(text: str) -> list[tuple[float, float]] | None:
    """Each item's lowest and highest number; None unless the text is all numbers and ranges. -99 -98 is two numbers."""
    text = re.sub(r"\s+(?=-\d)", " ,", re.sub(r"(-|\.\.|to|thru)\s+(?=-\d)", r"\1", re.sub("[−–—]", "-", text)))
    if not re.fullmatch(rf"[,;\s]*(?>{_ITEM}(?:[,;\s]+|$))+", text):
        return None
    ends = [(float(first), float(last or first)) for first, last in re.findall(_ITEM, text)]
    return [(min(pair), max(pair)) for pair in ends]
