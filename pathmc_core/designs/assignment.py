"""What a table shows of how its treatment was decided, for whatever the analyst has not said."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import permutations

import numpy as np
import pandas as pd
from msgspec.structs import replace

from pathmc_core.data.kinds import name_words
from pathmc_core.data.structure import looks_like_time
from pathmc_core.designs.cases import SAMPLE_ROWS, check_roles, codes, is_two_valued, periods_of
from pathmc_core.designs.timing import adoption
from pathmc_core.errors import ModelError, PathError
from pathmc_core.model.recipe import Study
from pathmc_core.model.variables import as_numbers, kind_of, label_codes, level_text
from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.stats.groups import changes_within
from pathmc_core.thresholds import LEAST_CASES_A_SIDE, LEAST_SCORES_A_SIDE

MOST_GROUPS = 100
GLANCE_ROWS = 2000
_BEFORE_OR_AFTER = re.compile(r"post|after|^af|^[dy] ?\d{2,4}$")


def completed(study: Study, frame: pd.DataFrame) -> Study:
    """The study with `decided`, and what that needs, filled in."""
    check_roles(study, frame)
    decided = study.decided or ("nudge" if study.instruments else "date" if study.post else None)
    decided = decided or ("cutoff" if study.score or study.cutoff is not None else None)
    study = _without_other_routes(replace(study, decided=decided))
    if decided == "nudge" and not study.instruments:
        raise ModelError(f"Name the nudge: a column that moves {study.treatment} and has no other way to matter.")
    if decided == "cutoff":
        return _with_cutoff(study, frame)
    if decided in (None, "date") and not study.post and is_two_valued(frame[study.treatment]):
        study = _shown(study, frame)
    if study.decided == "date":
        return _with_start(study, frame)
    return replace(study, decided=study.decided or "choice")


def presets(study: Study, frame: pd.DataFrame, columns: Sequence[str]) -> Study:
    """What a glance at all of these columns suggests, before the analyst has given them roles."""
    own = {study.treatment, study.outcome, study.unit, study.time}
    others = tuple(name for name in columns if name not in own)
    if study.treatment == study.time:
        return replace(study, decided="date")
    some = frame if study.time or len(frame) <= SAMPLE_ROWS else frame.sample(SAMPLE_ROWS, random_state=0)
    with suppress(PathError):
        found = replace(completed(replace(study, confounders=others), some), confounders=())
        return completed(replace(found, cutoff=None), frame) if found.score else found
    return study


def names_a_group(study: Study, frame: pd.DataFrame) -> bool:
    """Whether the treatment's column never switches on, so that the time must say when the treatment began."""
    if study.time is None or study.treatment == study.time:
        return study.time is not None
    return is_two_valued(frame[study.treatment]) and not _starts(study, frame, _arms(study, frame))


def _without_other_routes(study: Study) -> Study:
    stray = {
        "instruments": study.instruments and study.decided != "nudge",
        "a score and a cut-off": (study.score or study.cutoff is not None) and study.decided != "cutoff",
        "a column for before and after": study.post and study.decided != "date",
    }
    if extra := next((words for words, given in stray.items() if given), None):
        raise ModelError(f"A treatment is decided in one way. For the way '{study.decided}', leave out {extra}.")
    return study


def _arms(study: Study, frame: pd.DataFrame) -> Floats:
    """0 or 1, and NaN for a blank."""
    found = label_codes(frame[study.treatment])[0]
    return np.where(found < 0, np.nan, found == found.max())


def _shown(study: Study, frame: pd.DataFrame) -> Study:
    """A treatment that starts and stays on, or that a confounder decides outright, was decided by that."""
    t = _arms(study, frame)
    if study.time and _starts(study, frame, t):
        return replace(study, decided="date")
    if study.unit and study.time:
        return study
    if pair := _group_and_period(study, frame, t):
        return replace(study, decided="date", unit=study.unit or pair[0], time=pair[1])
    if study.time or not (score := _deciding_score(study, frame, t)):
        return study
    if looks_like_time(frame[score]):
        return replace(study, decided="date", time=score)
    return study if study.decided else _with_cutoff(replace(study, decided="cutoff", score=score), frame)


def _starts(study: Study, frame: pd.DataFrame, t: Floats) -> bool:
    units = label_codes(frame[study.unit])[0] if study.unit else np.zeros(len(t), np.intp)
    return _is_adopted(units, periods_of(frame[study.time])[0], t)


def _is_adopted(units: Ints, periods: Ints, t: Floats) -> bool:
    known = (units >= 0) & (periods >= 0) & ~np.isnan(t)
    return bool(known.any()) and adoption(units[known], periods[known], t[known]) is not None


def _group_and_period(study: Study, frame: pd.DataFrame, t: Floats) -> tuple[str, str] | None:
    """Among the confounders, a group and a period that between them decide the treatment."""

    def may_be_period(name: str) -> bool:
        if is_two_valued(frame[name]):
            return (
                study.decided == "date"
                or looks_like_time(frame[name])
                or bool(_BEFORE_OR_AFTER.search(name_words(name)))
            )
        return looks_like_time(frame[name]) and kind_of(frame[name]) != "labels"

    few = [
        name
        for name in study.confounders
        if 1 < frame[name].iloc[:: len(frame) // GLANCE_ROWS + 1].nunique() <= MOST_GROUPS
    ]
    times = [study.time] if study.time else [name for name in few if may_be_period(name)]
    groups = [study.unit] if study.unit else few
    named_first = sorted(times, key=lambda name: not _BEFORE_OR_AFTER.search(name_words(name)))
    for time in named_first:
        periods = periods_of(frame[time])[0]
        for group in (name for name in groups if name != time):
            units = label_codes(frame[group])[0]
            cells = len(pd.unique(units * (periods.max() + 1) + periods))
            differs = changes_within(codes(periods), np.nan_to_num(t)).any()
            if differs and (study.unit or 2 * cells <= len(t)) and _is_adopted(units, periods, t):
                return group, time
    return None


def _deciding_score(study: Study, frame: pd.DataFrame, t: Floats) -> str | None:
    for name in (name for name in study.confounders if kind_of(frame[name]) != "labels"):
        score = as_numbers(frame[name])
        arms = [(t == arm) & ~np.isnan(score) for arm in (0, 1)]
        sides = [score[rows] for rows in arms]
        if not (all(map(len, sides)) and any(a.max() < b.min() for a, b in permutations(sides))):
            continue
        cases = min(frame[study.unit][rows].nunique() if study.unit else rows.sum() for rows in arms)
        if cases >= LEAST_CASES_A_SIDE and min(len(pd.unique(side)) for side in sides) >= LEAST_SCORES_A_SIDE:
            return name
    return None


def _with_cutoff(study: Study, frame: pd.DataFrame) -> Study:
    two_values = is_two_valued(frame[study.treatment])
    score = study.score or (_deciding_score(study, frame, _arms(study, frame)) if two_values else study.treatment)
    if score is None:
        raise ModelError(f"Name the score whose cut-off decided {study.treatment}.")
    if score != study.treatment and not two_values:
        raise ModelError(f"A cut-off decides between two values, and '{study.treatment}' has more.")
    if study.cutoff is None and score == study.treatment:
        raise ModelError(f"Say at which value of {score} the cut-off lies.")
    cutoff = likeliest_cutoff(frame[score], _arms(study, frame)) if study.cutoff is None else study.cutoff
    return replace(study, score=score, cutoff=cutoff)


def likeliest_cutoff(column: pd.Series, t: Floats) -> float:
    """The roundest number in the gap between scores that best divides the treated from the untreated."""
    if kind_of(column) == "labels":
        raise ModelError(f"A cut-off needs a score that is a number, and '{column.name}' holds text.")
    score = as_numbers(column)
    known = np.isfinite(score) & ~np.isnan(t)
    values, at = np.unique(score[known], return_inverse=True)
    if len(values) < 2:
        raise ModelError(f"'{column.name}' is the same in every row, so it has no cut-off.")
    below = np.bincount(at).cumsum()[:-1]
    excess = np.bincount(at, t[known] - t[known].mean()).cumsum()[:-1]
    best = int(np.argmax(excess**2 / (below * (known.sum() - below))))
    low, high = values[best : best + 2]
    rounded = (round(float(end), digits) for digits in range(-15, 16) for end in (high, (low + high) / 2))
    return next((value for value in rounded if low <= value <= high), float(high))


def _with_start(study: Study, frame: pd.DataFrame) -> Study:
    """Where the treatment's column never switches on, it names the group, and the time says when it began."""
    post = study.post
    if post is None and study.time is None:
        raise ModelError("Name the column that says when each row is from, so that before can be told from after.")
    if post is None:
        if not names_a_group(study, frame):
            return study
        post = study.time
    start = study.start
    if start is None:
        if not is_two_valued(frame[post]):
            raise ModelError(f"Say at which value of {post} the treatment began.")
        periods, labels = periods_of(frame[post])
        start = level_text(labels[periods.max()])
    return replace(study, post=post, start=start, time=study.time or post)
