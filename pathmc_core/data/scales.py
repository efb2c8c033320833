"""Ratings in words. An answer's score is its place on the whole scale, so it does not depend on who chose what."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace

from pathmc_core.data.categories import as_labels, relabelled
from pathmc_core.data.cells import MISSING
from pathmc_core.data.kinds import declared_kind, has_earlier_rules, is_rating, with_earlier_rules
from pathmc_core.data.levels import MOST_SCALE_POINTS, POLES, YES_NO_RANKS, bipolar, folded, ranks_of, scale_ranks
from pathmc_core.data.options import ReadOptions
from pathmc_core.data.table import Table, counted, kind_of
from pathmc_core.errors import listed

type Form = dict[str, int]

_TOP, _MILD = "strongly|very|extremely|completely|totally", "somewhat|slightly"
_FAIRLY = "moderately|mostly|fairly"
_BIPOLAR_DEGREES = (
    (_TOP, ""),
    (_TOP, _MILD),
    (_TOP, _FAIRLY),
    (_TOP, "", _MILD),
    (_TOP, _FAIRLY, _MILD),
    (_TOP, "somewhat", "slightly"),
    ("extremely|completely|totally", "very|strongly", f"|{_MILD}|{_FAIRLY}"),
)
# The forms in which questionnaires use each known scale, commonest first, written as in `levels`.
_CUSTOMARY = (
    *([bipolar(low, high, degrees) for degrees in _BIPOLAR_DEGREES] for low, high in POLES),
    [
        "never, rarely|seldom|almost never, sometimes|occasionally, often|frequently|usually, always|very often",
        "never, rarely|seldom, sometimes|occasionally, often|frequently, usually|very often|almost always, always",
        "never, rarely|seldom, occasionally, sometimes, often|frequently, usually|very often, always",
    ],
    [
        "poor|bad, fair|average|ok|okay, good, very good, excellent",
        "very poor|very bad|terrible, poor|bad, fair|average|ok|okay|neutral, good, very good|excellent",
    ],
    [
        "low, medium|mid|moderate|middle|average, high",
        "very low, low, medium|mid|moderate|middle|average, high, very high",
        "none, low, medium|mid|moderate|middle|average, high",
    ],
    ["none, mild, moderate, severe", "none, mild, moderate, severe, very severe"],
    ["much worse, worse|somewhat worse, same|about the same|no change, better|somewhat better, much better"],
    ["not at all, slightly|a little, moderately|somewhat, very|quite a bit|a lot, extremely|very much"],
    ["never, monthly, weekly, daily", "never, yearly, monthly, weekly, daily"],
)
_FORMS = [[ranks_of(form) for form in forms] for forms in _CUSTOMARY]
_WORDS = [set().union(*forms) for forms in _FORMS]
_NO_OPINION = (
    r"(i )?((do not|don['’]?t) know\b.*|can(not|['’]?t) (say|choose)|(prefer|would rather) not to .*)"
    r"|dk|no opinion|does( not|n['’]t) apply"
    r"|weiss nicht|keine angabe|(je )?ne sai[st] pas|no sabe\b.*|non so|não sabe|weet (ik )?niet"
)
# The codes that surveys keep for what is no answer, whatever their language.
_SPARE_CODE = r"-\d+|[89]|9+[6-9]|77+|88+"
_UNSURE = ("not sure", "unsure")


def is_no_answer(label: str) -> bool:
    word = folded(label)
    return word not in ("none", "nil") and bool(re.match(MISSING, label) or re.fullmatch(_NO_OPINION, word))


def with_kinds(table: Table, options: ReadOptions) -> Table:
    """A table as read, with its ratings on their scales."""
    if options.earlier_rules:
        return Table(with_earlier_rules(table.frame), table.receipt)
    frame, remarks = with_scales(table.frame, [name for name in table.frame.columns if name not in options.types])
    notes = tuple(
        replace(note, remarks=(*note.remarks, remarks[note.name])) if note.name in remarks else note
        for note in table.receipt.columns
    )
    return Table(frame, replace(table.receipt, columns=notes))


def with_scales(frame: pd.DataFrame, names: Iterable[str]) -> tuple[pd.DataFrame, dict[str, str]]:
    """The frame with those columns on their whole scales, and a remark on each that lost an answer such as Don't know.

    Items that share their words share a scale, so an item with only Agree and Disagree is scored as its neighbours are.
    """
    if has_earlier_rules(frame):
        return frame, {}
    changed = frame.copy(deep=False)
    remarks = {}
    answers = {name: _answers(dtype.categories.tolist()) for name, dtype in frame.dtypes.items() if _is_short(dtype)}
    scales = {name: _scale_of(words) for name, words in answers.items()}
    shared: dict[int | None, dict[str, None]] = defaultdict(dict)
    for name, scale in scales.items():
        shared[scale] |= dict.fromkeys(answers[name])
    for name in (name for name in names if name in answers):
        labels = frame[name].array
        own = answers[name]
        scale = scales[name]
        dropped = dict.fromkeys(labels.categories.difference(own, sort=False), "")
        if declared_kind(frame[name]) == "rating":
            labels = labels.set_categories(own, ordered=len(own) > 2)
        elif scale is not None and _is_graded(shared[scale]):
            labels = relabelled(labels, dropped) if dropped else labels
            labels = labels.set_categories(_whole(labels.categories, shared[scale], _FORMS[scale]), ordered=True)
        else:
            continue
        if (lost := frame[name].notna() & labels.isna()).any():
            remarks[name] = _blanked(frame[name][lost])
        changed[name] = labels
    return changed, remarks


def without_no_answers(codes: pd.Series, labels: dict[Any, str], ordinal: bool) -> tuple[pd.Series, list[str]]:
    """The codes of a file with value labels, with a blank for Don't know and the like if the rest are a rating."""
    if kind_of(codes) == "number" and not codes.dropna().isin(labels).all():
        # A scale that labels only its ends stays numbers, among which 0 is an amount whatever it is called.
        is_scale = True
        answers = {code: label for code, label in labels.items() if not (code and is_no_answer(label))}
    else:
        answers = on_the_scale(labels)
        is_scale = len(answers) > 2 and bool(ordinal or scale_ranks(list(answers.values())))
    lost = codes.isin(labels.keys() - answers.keys())
    return (codes.mask(lost), [_blanked(codes[lost].map(labels))]) if is_scale and lost.any() else (codes, [])


def on_the_scale(labels: dict[Any, str]) -> dict[Any, str]:
    """Without Don't know and the like, or codes such as 8 or 99 that stand apart from an unbroken run of the rest."""
    labels = {code: label for code, label in labels.items() if not is_no_answer(label)}
    if not all(isinstance(code, int | float) for code in labels):
        return labels
    spare = {c for c, label in labels.items() if re.fullmatch(_SPARE_CODE, f"{c:g}") and not re.search(r"\d", label)}
    run = labels.keys() - spare
    while beside := {code for code in spare - run if {code - 1, code + 1} & run}:
        run |= beside
    is_unbroken = len(run) > 2 and max(run) - min(run) == len(run) - 1
    return {code: label for code, label in labels.items() if code in run} if is_unbroken else labels


def _blanked(answers: pd.Series) -> str:
    return f"{listed(map(repr, answers.unique()))} read as blank, being no rating ({counted(len(answers), 'cell')})"


def _is_short(dtype: object) -> bool:
    return isinstance(dtype, pd.CategoricalDtype) and len(dtype.categories) <= MOST_SCALE_POINTS


def _answers(labels: Sequence[str]) -> list[str]:
    """Not sure is the middle of a scale that has no other, and otherwise no answer."""
    answers = [label for label in labels if not is_no_answer(label)]
    sure = [label for label in answers if folded(label) not in _UNSURE]
    ranks = scale_ranks(answers)
    return answers if ranks and len(set(ranks)) == len({folded(label) for label in answers}) else sure


def _scale_of(labels: Sequence[str]) -> int | None:
    words = {folded(label) for label in labels}
    return next((scale for scale, known in enumerate(_WORDS) if words and words <= known), None)


def _is_graded(labels: Collection[str]) -> bool:
    """Low and high, or agree and disagree, are two groups until a third answer or a degree shows a scale."""
    words = {folded(label) for label in labels}
    return len(words) > 2 or any(re.match(f"({_TOP}|{_MILD}) ", word) for word in words)


def _whole(own: Sequence[str], shared: Collection[str], forms: list[Form]) -> list[str]:
    """The column's answers in order, with those that nobody gave in their places."""
    fitting = [form for form in forms if _fits(own, form) and len({form[folded(label)] for label in own}) == len(own)]
    if not fitting:
        return list(own)
    complete = (form for form in fitting if len(own) == max(form.values()) + 1)
    form = next(complete, None) or next((form for form in fitting if _fits(shared, form)), fitting[0])
    style = str.capitalize if own[0][0].isupper() else str.lower
    degrees = tuple(f"{folded(label).split()[0]} " for label in own if " " in folded(label))
    unused = sorted(form, key=lambda word: not word.startswith(degrees))
    candidates = [*own, *(label for label in shared if folded(label) in form), *map(style, unused)]
    by_place = {form[folded(label)]: label for label in reversed(candidates)}
    return [by_place[place] for place in sorted(by_place)]


def _fits(labels: Collection[str], form: Form) -> bool:
    """Whether each answer has a place in the form, shared only with other words for the same answer."""
    words = list({folded(label) for label in labels})
    if not set(words) <= form.keys():
        return False
    return len({form[word] for word in words}) == len(set(scale_ranks(words) or words))


def level_scores(series: pd.Series, table: pd.DataFrame) -> dict[str, int] | None:
    """0 and 1 for no and yes or any two labels, and 1, 2, 3 for a rating. None for other text."""
    labels = as_labels(series)
    levels = labels.categories.tolist()
    if ranks := scale_ranks(levels, [YES_NO_RANKS]):
        return dict(zip(levels, ranks, strict=True))
    if not (labels.ordered or len(levels) <= 2) or labels.categories.str.contains(r"\d").any():
        return None
    answers = [level for level in levels if not is_no_answer(level)]
    if len(answers) == 1 and _scale_of(answers) is not None and not has_earlier_rules(table):
        return None  # Agree and Don't know are not two ends
    points = [folded(level) for level in levels]
    for dtype in filter(is_rating, table.dtypes if has_earlier_rules(table) else ()):
        points = _joined(points, [folded(str(level)) for level in dtype.categories])
    if len(points) < 2:
        return None
    return {level: points.index(folded(level)) + (len(points) > 2) for level in levels}


def _joined(points: list[str], others: list[str]) -> list[str]:
    """Under the earlier rules a scale holds the answers that occur in any column."""
    if [point for point in others if point in points] == points:
        return others
    both = list(dict.fromkeys(points + others))
    if (
        len(set(points) & set(others)) > 1
        and (ranks := scale_ranks(both))
        and ranks[: len(points)] == sorted(ranks[: len(points)])
    ):
        return [point for _, point in sorted(zip(ranks, both, strict=True))]
    return points


def scored(series: pd.Series, scores: dict[str, int]) -> np.ndarray:
    labels = as_labels(series)
    return np.array([*(scores[level] for level in labels.categories), np.nan])[labels.codes]


def scoring(scores: dict[str, int]) -> str:
    return "scoring " + ", ".join(f"{level} = {score}" for level, score in scores.items())
