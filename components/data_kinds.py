"""What the columns are taken to be, where that was a guess: which numbers are codes, and how words are scored."""

from functools import partial
from itertools import takewhile

import pandas as pd
import streamlit as st
from msgspec.structs import replace

from components import session
from components.data_fields import several
from components.data_step_forms import scale_field
from components.data_steps import save_steps
from pathmc_core.data.kinds import has_earlier_rules, is_code, open_to_doubt, rating_scales, scores_text
from pathmc_core.data.steps import OrderLevels, SetKind
from pathmc_core.errors import listed
from pathmc_core.present.escape import escape_markdown
from pathmc_core.project import edits
from pathmc_core.project.records import READER_VERSION
from pathmc_core.project.step_edits import add_steps, replace_step

_MOST_SCALES = 8


@st.cache_data(max_entries=32, show_spinner=False)
def _guesses(project_id: str, data_key: str, _frame: pd.DataFrame) -> dict[str, bool]:
    return {name: is_code(_frame[name]) for name in open_to_doubt(_frame)}


def column_kinds(frame: pd.DataFrame) -> None:
    project = session.project()
    key = project.required_data().key
    guesses = _guesses(project.id, key, frame)
    scales = rating_scales(frame)
    if not (guesses or scales or (has_earlier_rules(frame) and frame.select_dtypes("category").size)):
        return
    with st.container(border=True):
        if guesses:
            _codes(guesses, key)
        for place, (levels, names) in enumerate(list(scales.items())[:_MOST_SCALES]):
            _scale(frame, levels, tuple(names), f"data_scale_{key}_{place}")
        if has_earlier_rules(frame):
            _offer_present_rules()


def _codes(guesses: dict[str, bool], key: str) -> None:
    codes = [name for name, guess in guesses.items() if guess]
    st.markdown("**Which of these numbers are codes?** A code names a group, and gets no slope.")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        label = escape_markdown(f"Codes among {listed(guesses)}, as guessed from names and values")
        chosen = several(label, guesses, codes, key=f"data_codes_{key}", placeholder="None: all are amounts")
        saved = st.button("Save as a step", key=f"data_codes_save_{key}")
    # A correction takes effect at once, and the other guesses stay on show.
    if decided := [name for name in guesses if saved or guesses[name] != (name in chosen)]:
        steps = [
            SetKind(tuple(name for name in decided if name in chosen), "code"),
            SetKind(tuple(name for name in decided if name not in chosen), "amount"),
        ]
        save_steps(lambda project: add_steps(project, *(step for step in steps if step.columns)))


def _scale(frame: pd.DataFrame, levels: tuple[str, ...], names: tuple[str, ...], key: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        words = f"**Scores of {escape_markdown(listed(names, 4))}:** {escape_markdown(scores_text(levels))}."
        st.markdown(words, width="stretch")
        with st.popover("Change", type="tertiary", icon=":material/edit:", key=key):
            chosen = scale_field(list(levels), levels, f"{key}_levels")
            if st.button("Save these scores", type="primary", key=f"{key}_save", disabled=not chosen):
                _save_scale(frame, OrderLevels(names, chosen))
            as_read = session.table(steps=0).frame
            words = "As the file has them, with answers such as Don't know as levels of their own."
            if set(names) <= set(as_read.columns) and st.button(
                "Use the answers as they are", key=f"{key}_as_is", help=words
            ):
                options = session.project().required_data().options
                options = replace(options, types=options.types | dict.fromkeys(names, "category"))
                save_steps(partial(edits.update_data, options=options))


def _save_scale(frame: pd.DataFrame, step: OrderLevels) -> None:
    """As early as the columns are what they are now, so that the formulas which score them follow."""
    data = session.project().required_data()
    names = list(step.columns)

    def is_as_now(position: int) -> bool:
        return session.table(steps=position).frame.dtypes.reindex(names).equals(frame.dtypes[names])

    at = min(takewhile(is_as_now, range(len(data.steps), -1, -1)))
    if at and isinstance(last := data.steps[at - 1], OrderLevels) and set(last.columns) == set(names):
        save_steps(lambda project: replace_step(project, data.step_ids[at - 1], step))
    else:
        save_steps(lambda project: add_steps(project, step, before=next(iter(data.step_ids[at:]), None)))


def _offer_present_rules() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(
            "This project keeps the rules that it was made with: word answers are scored over the answers that occur "
            "in the file, which may include Don't know, and a column such as school is an amount.",
            width="stretch",
        )
        if st.button("Use the present rules"):
            options = replace(session.project().required_data().options, earlier_rules=False)
            save_steps(partial(edits.update_data, options=options, reader=READER_VERSION), must_fit=0)
