"""The list of saved steps, and the way to add or remove one."""

import streamlit as st
from msgspec.structs import replace

from components import session
from components.data_reading import table_of
from components.data_step_forms import FORMS
from pathmc_core.data.steps import Step, StepError
from pathmc_core.data.table import Table
from pathmc_core.present.escape import escape_markdown
from pathmc_core.project import edits


def usable_table() -> tuple[Table, StepError | None]:
    """The table after all steps, or else as it stands before the step that does not fit."""
    try:
        return session.table(), None
    except StepError as error:
        return session.table(steps=error.position), error


def steps_editor(table: Table, broken: StepError | None) -> None:
    data = session.project().required_data()
    steps, done = data.steps, table.receipt.steps
    st.subheader("Steps")
    st.caption("Steps are saved, applied again when you replace the file, and listed in the report.")
    with st.container(gap="xsmall"):
        for position, step in enumerate(steps):
            with st.container(horizontal=True, vertical_alignment="center"):
                text = escape_markdown(done[position] if position < len(done) else step.describe())
                mark = (
                    " :red-badge[does not fit]"
                    if position == len(done)
                    else " :gray-badge[not applied]" * (position > len(done))
                )
                st.markdown(f"**{position + 1}.** {text}{mark}", width="stretch")
                removed = st.button("Remove", key=f"data_remove_{position}", type="tertiary", icon=":material/close:")
            if removed:
                _save((*steps[:position], *steps[position + 1 :]), must_fit=0 if broken else len(steps) - 1)
    with st.container(border=True):
        label = f"Add a step before step {len(done) + 1}" if broken else "Add a step"
        kind = st.selectbox(label, list(FORMS), None, key=f"data_step_{data.key}", placeholder="Choose what to do")
        if kind:
            new = FORMS[kind](table.frame)
            if st.button("Add step", type="primary"):
                if new is None:
                    st.warning("Fill in the step first.")
                else:
                    _save((*steps[: len(done)], new, *steps[len(done) :]), must_fit=len(done) + 1)


def _save(steps: tuple[Step, ...], must_fit: int) -> None:
    """Nothing changes unless the first `must_fit` steps can be applied."""
    with session.showing_errors():
        table_of(replace(session.project().required_data(), steps=steps[:must_fit]))
        session.change(edits.update_data, steps=steps)
        st.rerun()
