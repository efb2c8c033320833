"""The list of policies: each is read back as a sentence, and opens into menus, a formula or a table."""

import pandas as pd
import streamlit as st
from msgspec.structs import replace

from components.policy import draft, offers
from components.policy.rule_menus import edit_menu
from pathmc_core.decisions.policy.labels import has_two_labels, in_labels, label_of
from pathmc_core.decisions.policy.records import Policy
from pathmc_core.decisions.policy.timeline import Timeline
from pathmc_core.model.variables import level_text
from pathmc_core.present.escape import escape_markdown
from pathmc_core.present.policy.words import policy_sentence

MOST_POLICIES = 6
_FORMULA_HELP = (
    "For instance `if previous(stress) > 0.5 and heat > 0 then 1 else 0`, or `max(0, 2 * previous(stress))`. "
    "A name by itself is this period's value. Put a name with spaces in backticks."
)


def edit_policies(
    timeline: Timeline, treatment: str, policies: tuple[Policy, ...], acting: str | None, reacts: bool
) -> tuple[Policy, ...]:
    key = draft.form_key(treatment)
    own = [policy for policy in policies if not policy.is_practice]
    edited = [
        _edit_policy(timeline, treatment, policy, position, acting, reacts) for position, policy in enumerate(own)
    ]
    kept = [policy for policy in edited if policy is not None]
    with st.container(horizontal=True, vertical_alignment="center"):
        for label, new in (("Add a rule", offers.new_rule), ("Add a schedule", offers.new_schedule)):
            full = len(kept) >= MOST_POLICIES
            if st.button(label, icon=":material/add:", disabled=full, on_click=draft.refill_after_run):
                kept.append(offers.named_apart(new(timeline, treatment, acting), kept))
        if practice := offers.practice(timeline, treatment):
            explanation = _sentence(timeline, treatment, practice)
            label = f"Compare with “{practice.name}”"
            shown = len(own) < len(policies)
            if st.checkbox(label, shown, key=f"{key}-practice", help=explanation):
                kept.append(practice)
    return tuple(kept)


def _sentence(timeline: Timeline, treatment: str, policy: Policy) -> str:
    return escape_markdown(policy_sentence(policy, treatment, timeline.model.sample.variables))


def _edit_policy(
    timeline: Timeline, treatment: str, policy: Policy, position: int, acting: str | None, reacts: bool
) -> Policy | None:
    key = f"{draft.form_key(treatment)}-{position}"
    with st.container(border=True, key=f"policy-{position}", gap="xsmall"):
        heading = st.container()
        with st.expander("Edit", key=f"policy-{position}-open"):
            with st.container(horizontal=True, vertical_alignment="bottom"):
                name = st.text_input("Name", policy.name, max_chars=60, key=f"{key}-name").strip() or policy.name
                removed = st.button(
                    "Remove policy", key=f"{key}-remove", icon=":material/delete:", on_click=draft.refill_after_run
                )
            if policy.schedule is None:
                policy = replace(
                    policy, name=name, rule=_edit_rule(timeline, treatment, policy, position, acting, reacts)
                )
            else:
                policy = replace(policy, name=name, schedule=_edit_schedule(timeline, treatment, policy.schedule, key))
        if fault := offers.fault(timeline, treatment, policy):
            heading.error(escape_markdown(f"{name} is left out of the results. {fault}"), icon=":material/error:")
        else:
            heading.markdown(f"**{escape_markdown(name)}:** {_sentence(timeline, treatment, policy)}")
    return None if removed else policy


def _edit_rule(
    timeline: Timeline, treatment: str, policy: Policy, position: int, acting: str | None, reacts: bool
) -> str:
    key = f"{draft.form_key(treatment)}-{position}"
    menu = offers.menu_of(timeline, treatment, policy)
    # A rule that menus cannot show is typed, and stays so until it is simple enough again.
    switch = f"policy-{position}-typed"
    if menu is None:
        st.session_state[switch] = True
    typed = st.toggle("Type it as a formula", key=switch, disabled=menu is None, on_change=draft.refill)
    if typed or menu is None:
        labelled = menu and in_labels(timeline.model.sample.variables, menu.rule(), treatment)
        rule = str(labelled) if menu and str(labelled) != str(menu.rule()) else policy.rule
        text = st.text_input("Formula", rule or "", key=f"{key}-formula", help=_FORMULA_HELP)
        return (policy.rule or "") if text == rule else text
    edited = edit_menu(timeline, treatment, menu, key, acting, reacts)
    return str(edited.rule()) if edited != menu else policy.rule or ""


def _edit_schedule(timeline: Timeline, treatment: str, values: tuple[float, ...], key: str) -> tuple[float, ...]:
    count = len(timeline.periods)
    if len(values) != count:
        resized = st.button(f"Repeat or cut it to {count:,} periods", key=f"{key}-fit", on_click=draft.refill_after_run)
        return (values * count)[:count] if resized else values
    st.caption("Double-click a value to change it, or paste a column from a spreadsheet.")
    variable = timeline.model.sample.variables[treatment]
    labels = list(map(level_text, variable.levels)) if has_two_labels(variable) and set(values) <= {0, 1} else []
    shown = [label_of(variable, value) for value in values] if labels else values
    frame = pd.DataFrame({timeline.time: timeline.period_texts, treatment: shown})
    edited = draft.edit_numbers(frame, f"{key}-{count}-{bool(labels)}-schedule", labels)[treatment]
    return tuple((variable.encode(edited) if labels else edited.astype(float)).tolist())
