"""The analyst's policies and their setup, kept in the project for each treatment."""

from collections.abc import Sequence
from functools import partial

import msgspec
import pandas as pd
import streamlit as st

from components import forms, session, tab
from components.fields import unremembered
from pathmc_core.decisions.policy.records import PolicyRuns
from pathmc_core.project import edits
from pathmc_core.project.examples import POLICY_DRAFTS
from pathmc_core.project.history import Origin
from pathmc_core.questions.registry import question_to_json

_REVISION, _RESHAPED, _DRAWN = "policies-revision", "policies-reshaped", "policies-drawn"

choose = partial(forms.choose, field=unremembered)
pick_number = partial(forms.pick_number, field=unremembered)


def _drafts() -> dict[str, PolicyRuns]:
    try:
        return msgspec.convert(session.project().drafts.get(POLICY_DRAFTS, {}), dict[str, PolicyRuns])
    except msgspec.ValidationError:
        return {}


def saved(treatment: str) -> PolicyRuns | None:
    return _drafts().get(treatment)


def keep(before: PolicyRuns, after: PolicyRuns) -> None:
    """Save what the form holds. If a button has added or removed fields, the page is drawn again."""
    filled = after.setup.treatment, tab.required().replacements
    if after != before:
        kept = {name: question_to_json(each) for name, each in (_drafts() | {after.setup.treatment: after}).items()}
        # What a form makes of the saved values when it is first filled in is no change of the analyst's.
        origin: Origin = "analyst" if st.session_state.get(_DRAWN) == filled else "app"
        tab.change(partial(edits.update, drafts=session.project().drafts | {POLICY_DRAFTS: kept}), origin)
    st.session_state[_DRAWN] = filled
    if st.session_state.pop(_RESHAPED, False):
        refill()
        st.rerun()


def form_key(treatment: str) -> str:
    """Starts each field's key. It changes when fields are added or removed, and on Undo, to fill all in afresh."""
    return f"policies-{tab.required().replacements}-{st.session_state.get(_REVISION, 0)}-{treatment}"


def refill() -> None:
    st.session_state[_REVISION] = st.session_state.get(_REVISION, 0) + 1


def refill_after_run() -> None:
    st.session_state[_RESHAPED] = True


def edit_numbers(frame: pd.DataFrame, key: str, labels: Sequence[str] = ()) -> pd.DataFrame:
    """A table whose first column names the rows. Its edits are counted from the frame that it opened with.

    With `labels`, each cell holds one of those in place of a number.
    """
    if key not in st.session_state:
        st.session_state[f"{key}-opened"] = frame
    opened = st.session_state[f"{key}-opened"]
    config = st.column_config
    cell = config.SelectboxColumn(options=labels, required=True) if labels else config.NumberColumn(required=True)
    numbers = dict.fromkeys(opened.columns[1:], cell)
    edited = st.data_editor(
        opened, key=key, hide_index=True, disabled=[opened.columns[0]], column_config=numbers, height=250
    )
    return edited.fillna(opened)
