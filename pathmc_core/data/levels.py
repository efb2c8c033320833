"""The order of a column's labels: the first is the reference level, the last the event of a two-label outcome."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# Each scale runs from low to high; `|` separates ways of saying one point.
YES_NO = "no|n|false|f|nein|non|nee|falsch|faux|falso, yes|y|true|t|ja|oui|si|sí|sim|wahr|vrai|verdadero"
_MIDDLE = "neutral|neither|undecided|unsure|not sure"
_DEGREES = ("extremely|completely|totally", "strongly|very", "", "mostly|moderately|fairly", "somewhat", "slightly")
POLES = (
    ("disagree", "agree"),
    ("dissatisfied", "satisfied"),
    ("unsatisfied", "satisfied"),
    ("unlikely", "likely"),
    ("unimportant", "important"),
    ("unhappy", "happy"),
    ("difficult", "easy"),
    ("oppose", "support"),
)


def bipolar(low: str, high: str, degrees: Sequence[str] = _DEGREES) -> str:
    def side(word: str) -> list[str]:
        return ["|".join(f"{degree} {word}|{word} {degree}" for degree in d.split("|")) for d in degrees]

    middle = f"{_MIDDLE}|neither {low} nor {high}|neither {high} nor {low}|neither {high} or {low}"
    return ", ".join([*side(low), middle, *reversed(side(high))])


_SCALES = (
    YES_NO,
    "no, maybe, yes",
    "off, on",
    "absent, present",
    "negative, neutral|mixed, positive",
    "fail|failed|failure, pass|passed|success|succeeded",
    "lost|loss|lose, draw|tie, won|win",
    "alive|survived, dead|died|deceased",
    "stayed|retained|active, left|churned|churn|cancelled|canceled",
    "rejected|denied|declined, accepted|approved|admitted",
    "healthy|well, sick|ill",
    "old, new",
    "before|pre|baseline, during|mid|midline, after|post|endline, follow up|followup",
    "none, very low, low, medium|mid|moderate|middle|average, high, very high",
    "very small|xs, small|s, medium|m, large|l, very large|xl, xxl",
    "none, minimal, mild, moderate, severe, very severe",
    "terrible, very poor|very bad, poor|bad, fair|average|ok|okay|neutral, good, very good, excellent",
    "much worse, worse, somewhat worse, same|about the same|no change, somewhat better, better, much better",
    (
        "never, almost never|very rarely, rarely|seldom, occasionally, sometimes, often|frequently, "
        "usually|very often, almost always, always"
    ),
    "never, yearly, quarterly, monthly, weekly, daily",
    "not at all, slightly|a little, somewhat, moderately, quite a bit, very|very much|a lot, extremely",
    *(bipolar(low, high) for low, high in POLES),
)
_MONTHS = (
    "jan|january|januar|jän|jänner|janv|janvier|ene|enero|gen|gennaio|janeiro|januari, "
    "feb|february|februar|févr|février|febrero|febbraio|fev|fevereiro|februari, "
    "mar|march|mär|mrz|märz|mars|marzo|março|mrt|maart, apr|april|avr|avril|abr|abril|aprile, "
    "may|mai|mayo|mag|maggio|maio|mei, jun|june|juni|juin|junio|giu|giugno|junho, "
    "jul|july|juli|juil|juillet|julio|lug|luglio|julho, aug|august|août|ago|agosto|augustus, "
    "sep|sept|september|septembre|septiembre|set|settembre|setembro, "
    "oct|october|okt|oktober|octobre|octubre|ott|ottobre|out|outubro, nov|november|novembre|noviembre|novembro, "
    "dec|december|dez|dezember|déc|décembre|dic|diciembre|dicembre|dezembro"
)
_WEEKDAYS = "mon|monday, tue|tues|tuesday, wed|wednesday, thu|thur|thurs|thursday, fri|friday, sat|saturday, sun|sunday"
_REFERENCE = "^(control|ctrl|placebo|untreated|unexposed|holdout|baseline|none|usual care|no|not|non|did not)( |$)"
MOST_SCALE_POINTS = 40
MOST_SORTED = 20_000


def ranks_of(scale: str) -> dict[str, int]:
    return {word.strip(): rank for rank, point in enumerate(scale.split(",")) for word in point.split("|")}


MONTH_RANKS = ranks_of(_MONTHS)
WEEKDAY_RANKS = ranks_of(_WEEKDAYS)
YES_NO_RANKS = ranks_of(YES_NO)
_SCALE_RANKS = [ranks_of(scale) for scale in _SCALES]


def folded(label: str) -> str:
    return " ".join(label.casefold().replace("_", " ").replace("-", " ").split())


def is_control(label: str) -> bool:
    return bool(re.match(_REFERENCE, folded(label)))


def scale_ranks(labels: Sequence[str], scales: Iterable[dict[str, int]] = _SCALE_RANKS) -> list[int] | None:
    """Each label's rank, if all of them belong to one known scale such as disagree..agree."""
    if not 0 < len(labels) <= MOST_SCALE_POINTS:
        return None
    words = [folded(label) for label in labels]
    return next(([scale[word] for word in words] for scale in scales if set(words) <= scale.keys()), None)


def label_order(labels: pa.Array) -> np.ndarray:
    """The positions that put distinct labels in order: by a known scale, or else naturally with controls first."""
    if len(labels) <= MOST_SCALE_POINTS:
        words = labels.to_pylist()
        if ranks := scale_ranks(words, [*_SCALE_RANKS, MONTH_RANKS, WEEKDAY_RANKS]):
            return np.lexsort((words, ranks))
    if len(labels) > MOST_SORTED:
        return np.arange(len(labels))  # so many labels are IDs, whose order means nothing
    key = pc.utf8_lower(labels)
    place = pc.invert(pc.match_substring_regex(pc.replace_substring_regex(key, "[_-]", " "), _REFERENCE))
    not_lowest = pc.invert(pc.match_substring_regex(key, r"^(<|≤|under |below |less than |up to )\D?\d"))
    highest = pc.match_substring_regex(key, r"^(>|≥|over |above |more than )\D?\d")
    # Padding every run of digits to one width makes "week 2" sort before "week 10".
    key = pc.replace_substring_regex(key, r"(\d),(\d{3})", r"\1\2")
    key = pc.replace_substring_regex(key, r"(^|[^\d.])(\d+)", r"\1" + "0" * 12 + r"\2")
    key = pc.replace_substring_regex(key, r"(^|[^\d.])0*(\d{13})", r"\1\2")
    table = pa.table({"place": place, "not_lowest": not_lowest, "highest": highest, "key": key, "label": labels})
    return pc.sort_indices(table, [(name, "ascending") for name in table.column_names]).to_numpy()


def ordered_levels(values: Iterable[Any]) -> list[Any]:
    """The distinct values that occur, blanks apart, in order. A Categorical keeps the order that it has."""
    series = pd.Series(values if isinstance(values, pd.Series | pd.Categorical | np.ndarray) else list(values))
    if isinstance(series.dtype, pd.CategoricalDtype):
        return series.cat.remove_unused_categories().cat.categories.tolist()
    distinct = series.dropna().drop_duplicates().infer_objects()
    if not pd.api.types.is_string_dtype(distinct.dtype):
        return distinct.sort_values().tolist()
    labels = pa.array([str(value) for value in distinct], pa.string())
    numbers = pd.to_numeric(distinct, errors="coerce")
    order = np.argsort(numbers.to_numpy(), kind="stable") if numbers.notna().all() else label_order(labels)
    return distinct.iloc[order].tolist()
