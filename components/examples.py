"""The examples on the Start page."""

from functools import partial
from itertools import batched

import streamlit as st

from components import session, tab
from components.server import jobs
from pathmc_core.data.export import to_csv_bytes
from pathmc_core.present.escape import escape_markdown
from pathmc_core.project.examples import EXAMPLES, Worked, as_example

CARDS_A_ROW = 3


def example_cards() -> None:
    for row in batched(EXAMPLES.items(), CARDS_A_ROW):
        for place, (name, worked) in zip(st.columns(CARDS_A_ROW), row, strict=False):
            with place.container(border=True, height="stretch", gap="xsmall", key=f"example_{name}"):
                _card(name, worked)


def _card(name: str, worked: Worked) -> None:
    example = worked.example
    st.markdown(f"**{escape_markdown(example.title)}**  \n:gray[{escape_markdown(worked.shows)}]")
    st.markdown(escape_markdown(example.description))
    st.caption(escape_markdown(example.credit))
    st.space("stretch")
    with st.container(horizontal=True, vertical_alignment="center"):
        opened = st.button("Open the example", key=f"open_example_{name}")
        file = partial(to_csv_bytes, example.frame), f"{name}.csv", "text/csv"
        st.download_button("CSV", *file, icon=":material/download:", type="tertiary", on_click="ignore")
    if opened:
        with session.showing_errors(), st.spinner("Fitting"):
            session.upload(f"{name}.csv", to_csv_bytes(example.frame), new_project=True)
            tab.change(partial(as_example, worked=worked), "app")
            for variant in reversed(worked.recipes):
                jobs().start(session.project(), variant)
            session.go("model")
