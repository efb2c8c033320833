"""The pieces of the Who benefits page."""

from dataclasses import dataclass
from typing import cast

import pandas as pd
import streamlit as st
from msgspec.structs import replace

from components import forms, session
from components.answer_card import show_answer, show_figure, show_presentation
from components.data_reading import ask
from components.fields import remembered
from components.mending import switch_to
from pathmc_core.data.export import to_csv_bytes
from pathmc_core.data.options import AmbiguousFileError, ReadOptions
from pathmc_core.data.read import EXTENSIONS, read_table
from pathmc_core.engine.subject import Subject
from pathmc_core.errors import listed
from pathmc_core.graph.identify import identify
from pathmc_core.model.build import Model
from pathmc_core.present.effects.qiate import SORTING, gap_figure, group_names, profile_table
from pathmc_core.present.escape import escape_markdown
from pathmc_core.present.glossary import explain
from pathmc_core.present.notes import say
from pathmc_core.present.presentation import present
from pathmc_core.project.guide import askable, compared_values
from pathmc_core.project.workspace import Fitted
from pathmc_core.questions import registry
from pathmc_core.questions.effects.mediation import settled_before
from pathmc_core.questions.effects.qiate import Qiate, QiateAnswer
from pathmc_core.questions.effects.ranks import MOST_QUANTILES
from pathmc_core.questions.effects.variation import other_columns, usual_moderators
from pathmc_core.spec.edit import add_moderation
from pathmc_core.trust.subgroups import subgroup_concerns

_OTHERS = "benefits-others"


@dataclass
class Others:
    """An uploaded population. It lives in the session alone, with its latest answer."""

    name: str
    content: bytes
    options: ReadOptions | None = None
    frame: pd.DataFrame | None = None
    latest: tuple[tuple[str, Qiate], QiateAnswer] | None = None


def question_form(model: Model) -> Qiate:
    columns = st.columns([3, 3, 2, 2])
    with columns[0]:
        outcome = forms.pick_outcome(model, "benefits-outcome")
    with columns[1]:
        variable = forms.pick_variable(model, outcome, "benefits-variable")
    values = []
    starts = compared_values(session.project(), model, variable)
    for column, label, start in zip(columns[2:], ("From", "To"), starts, strict=True):
        with column:
            values.append(forms.pick_value(model, variable, f"benefits-{label}", label, start))
    with st.expander("Options, and another population"):
        left, middle, right = st.columns(3)
        quantiles = remembered(
            left.number_input, "Points on the curve", "benefits-points", min_value=2, max_value=MOST_QUANTILES, value=99
        )
        words = "Chance alone makes estimated effects differ. This shrinks interactions by as much as it explains."
        bias_adjust = remembered(middle.toggle, "Take noise out", "benefits-adjust", value=True, help=words)
        smooth = remembered(middle.toggle, "Smooth the curve", "benefits-smooth", help="Average over nearby ranks.")
        widths = {"min_value": 0.25, "max_value": 4.0, "value": 1.0, "step": 0.25}
        bandwidth = remembered(right.slider, "Amount of smoothing", "benefits-width", disabled=not smooth, **widths)
        st.file_uploader(
            "Rank the rows of another table, which needs the model's columns but not the treatment or the outcome",
            list(EXTENSIONS),
            key=_uploader_key(),
            on_change=_take_upload,
        )
    return Qiate(
        outcome=outcome,
        variable=variable,
        values=(values[0], values[1]),
        quantiles=quantiles,
        smooth=smooth,
        bandwidth=bandwidth if smooth else 1.0,
        bias_adjust=bias_adjust,
    )


def _uploader_key() -> str:
    return f"benefits-file-{st.session_state.get('benefits-round', 0)}"


def _take_upload() -> None:
    file = st.session_state[_uploader_key()]
    st.session_state[_OTHERS] = file and Others(file.name, file.getvalue())


def _drop_upload() -> None:
    """A new key is the only way to empty an uploader."""
    st.session_state.update({_OTHERS: None, "benefits-round": st.session_state.get("benefits-round", 0) + 1})


def show_curve(fitted: Fitted, question: Qiate) -> QiateAnswer | None:
    others: Others | None = st.session_state.get(_OTHERS)
    if others is None:
        return cast(QiateAnswer | None, show_answer(fitted, question, "benefits", ask_threshold=True))
    st.info(
        escape_markdown(
            f"This is about the rows of {others.name}. That file is not saved with the project, so this answer "
            "cannot go into the report: download its tables to keep it."
        ),
        icon=":material/upload_file:",
    )
    st.button("Go back to the fitted rows", icon=":material/undo:", on_click=_drop_upload)
    with session.showing_errors():
        if answer := _answer_for(others, fitted, question):
            show_presentation(present(answer), "benefits")
        return answer
    return None


def _answer_for(others: Others, fitted: Fitted, question: Qiate) -> QiateAnswer | None:
    if others.frame is None:
        try:
            others.frame = read_table(others.content, name=others.name, options=others.options).frame
        except AmbiguousFileError as error:
            if options := ask(error, "benefits-reading"):
                others.options = options
                st.rerun()
            return None
    asked = (fitted.saved.posterior, question)
    if others.latest is None or others.latest[0] != asked:
        with session.progress_bar() as progress:
            found = registry.answer(Subject(fitted.fit, newdata=others.frame), question, progress)
        others.latest = asked, cast(QiateAnswer, found)
    return others.latest[1]


def show_details(answer: QiateAnswer) -> None:
    if answer.source == "none":
        return
    st.subheader("Who is at either end", anchor=False)
    doubt = (
        ""
        if answer.heterogeneous or answer.link_explains or answer.source == "shape"
        else " Here they may differ by chance alone."
    )
    st.caption(f"The groups are the fifths with the lowest and the highest estimate, with ties kept together.{doubt}")
    if answer.telling and not doubt:
        st.caption("Only what can be shown to matter, with the other variables held equal, is listed.")
        st.dataframe(profile_table(answer), hide_index=True, key="benefits-profile")
    st.download_button(
        "Download each row's effect",
        lambda: to_csv_bytes(answer.row_table(group_names(answer))),
        file_name="effects.csv",
        mime="text/csv",
        icon=":material/download:",
        on_click="ignore",
    )
    with st.expander("Gaps within the curve"):
        st.caption(SORTING)
        for column, opposite in zip(st.columns(2), (False, True), strict=True):
            with column:
                show_figure(gap_figure(answer, opposite), f"benefits-gap-{opposite}")


def offer_moderation(fitted: Fitted, question: Qiate, *, expanded: bool) -> None:
    model = fitted.fit.model
    treatment = question.variable
    outcome = question.outcome
    with st.expander("Let the effect vary", expanded=expanded, icon=":material/tune:"):
        outside = askable(model.sample.source[other_columns(model)])
        if not (options := settled_before(model, treatment) + outside):
            st.write(escape_markdown(f"The table has no column that is settled before {treatment}."))
            session.link("data", "Go to Data")
            return
        moderators = remembered(
            st.multiselect,
            "With",
            options=options,
            default=list(usual_moderators(model, treatment, outcome)),
            key=f"benefits-with-{treatment, outcome, options}",
            help=explain("moderator"),
        )
        if new := [name for name in moderators if name in outside]:
            _caution_about(model, new, treatment, outcome)
        with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
            clicked = st.button("Fit a model where it varies", type="primary", disabled=not moderators)
            shape = remembered(
                st.radio,
                "How",
                options=["In smooth curves", "In straight lines"],
                key="benefits-shape",
                horizontal=True,
                label_visibility="collapsed",
            )
        added = [name for name in (treatment, *moderators) if name not in model.dag.parents(outcome)]
        words = "This makes a new variant and keeps this one. Differences are shrunk unless the data support them."
        st.caption(escape_markdown(words + "".join(f" It adds the arrow {name} → {outcome}." for name in added)))
        if clicked:
            with session.showing_errors():
                recipe = session.variant().recipe
                spec = add_moderation(recipe.spec, outcome, treatment, moderators, "curves" in shape)
                switch_to(f"Effect of {treatment[:80]} varies", replace(recipe, spec=spec))


def _caution_about(model: Model, new: list[str], treatment: str, outcome: str) -> None:
    """The diagram cannot say whether a column outside it comes before the treatment."""
    words = f"Add {listed(new)} only if settled before {treatment}: holding a consequence equal spoils the effect."
    concerns = subgroup_concerns(model, [treatment], identify(model.dag, [treatment], outcome, given=new))
    st.warning(
        escape_markdown(" ".join([words, *(say(each.note) for each in concerns if each.decisive)])),
        icon=":material/warning:",
    )
