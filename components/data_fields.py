"""Fields that the forms for steps share. Each starts from the step that is being edited, as far as the table allows."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd
import streamlit as st

from pathmc_core.data.categories import as_labels
from pathmc_core.data.kinds import is_rating

_MOST_LEVELS = 1_000


def one(label: str, options: Iterable[Any], start: Any = None, *, placeholder: str | None = None) -> Any:
    """With a placeholder, it may be left empty. A mapping gives each option's words."""
    values = list(options)
    words = options.__getitem__ if isinstance(options, Mapping) else str
    index = values.index(start) if start in values else None if placeholder else 0
    return st.selectbox(label, values, index, words, placeholder=placeholder)


def several(label: str, options: Iterable[str], start: Sequence[str] | None = (), **look: Any) -> tuple[str, ...]:
    values = list(options)
    return tuple(st.multiselect(label, values, [each for each in start or () if each in values], wrap=True, **look))


def text(label: str, start: str | None = None, **look: Any) -> str:
    return st.text_input(label, start or "", **look).strip()


def levels_of(series: pd.Series, also: Iterable[str] = ()) -> list[str]:
    """Those that occur, or a rating's whole scale, and any that the step names already."""
    labels = as_labels(series.drop_duplicates().head(_MOST_LEVELS))
    levels = (labels if is_rating(labels.dtype) else labels.remove_unused_categories()).categories[:_MOST_LEVELS]
    return list(dict.fromkeys([*levels, *also]))
