"""A rule, built from menus."""

from dataclasses import replace

import streamlit as st

from components.forms import choose, pick_number
from components.policy import draft
from pathmc_core.model.ops import Key
from pathmc_core.query.policy import offers
from pathmc_core.query.policy.contract import readable
from pathmc_core.query.policy.menu import COMPARISONS, JOINS, Branch, Condition, Menu
from pathmc_core.query.policy.timeline import Timeline
from pathmc_core.spec.expression import Reference, expression_words
from pathmc_core.spec.operators import OPERATORS

_ROW = [2, 5, 4, 3, 1]


def edit_menu(timeline: Timeline, treatment: str, menu: Menu, key: str, reacts: bool) -> Menu:
    """Where the model allows no rule that `reacts`, no condition can be added."""
    branches = [
        _edit_branch(timeline, treatment, branch, f"{key}-{position}", "Else if" if position else "If")
        for position, branch in enumerate(menu.branches)
    ]
    kept = tuple(branch for branch in branches if branch.conditions)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        label = f"{'Otherwise' if menu.branches else 'Always'} set {treatment} to"
        otherwise = pick_number(label, menu.otherwise, f"{key}-otherwise", width=220)
        if reacts and st.button(
            "Add a branch", key=f"{key}-add", icon=":material/add:", type="tertiary", on_click=draft.refill_after_run
        ):
            kept += offers.starting_menu(timeline, treatment).branches
    return Menu(kept, otherwise)


def _edit_branch(timeline: Timeline, treatment: str, branch: Branch, key: str, opening: str) -> Branch:
    known, conditions, join = readable(timeline, treatment), [], branch.join
    with st.container(border=True):
        for position, condition in enumerate(branch.conditions):
            lead, *cells = st.columns(_ROW, vertical_alignment="bottom")
            with lead:
                if position == 1:
                    join = choose("Join", JOINS, f"{key}-join", start=join)
                else:
                    st.markdown(f"**{join if position else opening}**")
            conditions.append(_edit_condition(known, condition, cells, f"{key}-{position}"))
        with st.container(horizontal=True, vertical_alignment="bottom"):
            value = pick_number(f"Then set {treatment} to", branch.value, f"{key}-value", width=220)
            if st.button(
                "Add a condition",
                key=f"{key}-add",
                icon=":material/add:",
                type="tertiary",
                on_click=draft.refill_after_run,
            ):
                unused = [reads for reads in known if reads not in {each.reads for each in branch.conditions}]
                conditions.append(offers.starting_condition(timeline, (unused or known)[0]))
    return replace(branch, conditions=tuple(filter(None, conditions)), value=value, join=join)


def _edit_condition(known: list[Key], condition: Condition, cells: list, key: str) -> Condition | None:
    with cells[0]:
        reads = choose(
            "Measurement",
            known,
            f"{key}-reads",
            start=condition.reads,
            words=lambda reads: expression_words(Reference(*reads)),
            help="Only what is known before the action is offered.",
        )
    with cells[1]:
        comparison = choose("Test", COMPARISONS, f"{key}-test", start=condition.comparison, words=_test_words)
    with cells[2]:
        threshold = pick_number("Value", condition.threshold, f"{key}-threshold", step=0.1)
    removed = cells[3].button(
        ":material/close:", key=f"{key}-remove", help="Remove this condition", on_click=draft.refill_after_run
    )
    return None if removed else Condition(reads, comparison, threshold)


def _test_words(comparison: str) -> str:
    return OPERATORS[comparison].words.format("", "").strip()
