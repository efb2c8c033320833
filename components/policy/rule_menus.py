"""A rule, built from menus."""

from dataclasses import replace

import numpy as np
import streamlit as st

from components.policy import draft, offers
from components.policy.draft import choose, pick_number
from pathmc_core.decisions.policy.contract import readable
from pathmc_core.decisions.policy.labels import has_two_labels, label_of
from pathmc_core.decisions.policy.menu import COMPARISONS, JOINS, Branch, Condition, Menu
from pathmc_core.decisions.policy.timeline import Timeline
from pathmc_core.model.ops import Key
from pathmc_core.model.variables import Variable
from pathmc_core.spec.expression import Reference, evaluate, expression_words
from pathmc_core.spec.operators import OPERATORS

_ROW = [2, 5, 4, 3, 1]


def edit_menu(timeline: Timeline, treatment: str, menu: Menu, key: str, acting: str | None, reacts: bool) -> Menu:
    """Where the model allows no rule that `reacts`, no condition can be added."""
    branches = [
        _edit_branch(timeline, treatment, branch, f"{key}-{position}", "Else if" if position else "If")
        for position, branch in enumerate(menu.branches)
    ]
    kept = tuple(branch for branch in branches if branch.conditions)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        label = f"{'Otherwise' if menu.branches else 'Always'} set {treatment} to"
        otherwise = _pick_action(timeline, treatment, label, menu.otherwise, f"{key}-otherwise")
        if reacts and st.button(
            "Add a branch", key=f"{key}-add", icon=":material/add:", type="tertiary", on_click=draft.refill_after_run
        ):
            kept += offers.starting_menu(timeline, treatment, acting).branches
    return Menu(kept, otherwise)


def _edit_branch(timeline: Timeline, treatment: str, branch: Branch, key: str, opening: str) -> Branch:
    known = readable(timeline, treatment)
    conditions = []
    join = branch.join
    with st.container(border=True):
        for position, condition in enumerate(branch.conditions):
            lead, *cells = st.columns(_ROW, vertical_alignment="bottom")
            with lead:
                if position == 1:
                    join = choose("Join", JOINS, f"{key}-join", start=join)
                else:
                    st.markdown(f"**{join if position else opening}**")
            conditions.append(_edit_condition(timeline, known, condition, cells, f"{key}-{position}"))
        with st.container(horizontal=True, vertical_alignment="bottom"):
            value = _pick_action(timeline, treatment, f"Then set {treatment} to", branch.value, f"{key}-value")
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


def _edit_condition(
    timeline: Timeline, known: list[Key], condition: Condition, cells: list, key: str
) -> Condition | None:
    with cells[0]:
        reads = choose(
            "Measurement",
            known,
            f"{key}-reads",
            start=condition.reads,
            words=lambda reads: expression_words(Reference(*reads)),
            help="Only what is known before the action is offered.",
        )
    if labelled := _labelled(timeline, reads[0]):
        # A typed rule may test a label in other ways, such as "above 0".
        passing = evaluate(condition.expression(), lambda *_: np.array(labelled.numbers))
        comparison = "=="
        cells[1].markdown(_test_words(comparison))
        with cells[2]:
            threshold = _pick_label(labelled, "Value", float(passing.argmax()), f"{key}-label")
    else:
        with cells[1]:
            comparison = choose("Test", COMPARISONS, f"{key}-test", start=condition.comparison, words=_test_words)
        with cells[2]:
            threshold = pick_number("Value", condition.threshold, f"{key}-threshold", step=0.1)
    removed = cells[3].button(
        ":material/close:", key=f"{key}-remove", help="Remove this condition", on_click=draft.refill_after_run
    )
    return None if removed else Condition(reads, comparison, threshold)


def _labelled(timeline: Timeline, name: str) -> Variable | None:
    variable = timeline.model.sample.variables.get(name)
    return variable if variable and has_two_labels(variable) else None


def _pick_label(variable: Variable, label: str, start: float, key: str) -> float:
    return choose(label, [0.0, 1.0], key, start=start, words=lambda number: str(label_of(variable, number)))


def _pick_action(timeline: Timeline, treatment: str, label: str, start: float, key: str) -> float:
    if labelled := _labelled(timeline, treatment):
        with st.container(width=220):
            return _pick_label(labelled, label, start, f"{key}-label")
    return pick_number(label, start, key, width=220)


def _test_words(comparison: str) -> str:
    return OPERATORS[comparison].words.format("", "").strip()
