"""What the policies share: the horizon, the starting state, what is reported and how long to simulate."""

import pandas as pd
import streamlit as st
from msgspec.structs import replace

from components.policy import draft, offers
from components.policy.draft import choose, pick_number
from pathmc_core.decisions.policy.answers import state_names, typical_start
from pathmc_core.decisions.policy.noise import MOST_SIMULATIONS
from pathmc_core.decisions.policy.records import Policy, Setup, Start
from pathmc_core.decisions.policy.timeline import Timeline
from pathmc_core.present.escape import escape_markdown
from pathmc_core.present.glossary import explain
from pathmc_core.present.policy.words import horizon_sentence, start_sentence

FIRST, SAME, EACH = "Each unit's first measurement", "The same for all", "Edit for each unit"
_REDUCTIONS = {"sum": "Total over the periods", "mean": "Average of the periods", "last": "The last period"}


def edit_setup(timeline: Timeline, setup: Setup, policies: list[Policy]) -> Setup:
    key = draft.form_key(setup.treatment)
    states = state_names(timeline.model, policies)
    summary = st.container()
    with st.expander("Starting state, periods and simulations", key="policies-setup-open"):
        starts = {name: _edit_start(timeline, name, setup.initial.get(name), f"{key}-start-{name}") for name in states}
        # A start that no rule reads just now is kept for when one does again.
        initial = {name: start for name, start in (setup.initial | starts).items() if start is not None}
        setup = _edit_reporting(timeline, replace(setup, initial=initial), key)
    if offers.has_gaps(timeline):
        complete = st.checkbox(
            "Simulate only the complete units",
            setup.complete_units,
            key=f"{key}-complete",
            help="The simulation replays inputs that have no equation, and some units lack them in some periods.",
        )
        setup = replace(setup, complete_units=complete)
    firsts = {name: typical_start(timeline, name) for name in states}
    summary.caption(escape_markdown(f"{horizon_sentence(timeline)} {start_sentence(setup.initial, firsts)}"))
    return setup


def _edit_start(timeline: Timeline, name: str, start: Start | None, key: str) -> Start | None:
    left, right = st.columns(2)
    with left:
        now = FIRST if start is None else EACH if isinstance(start, dict) else SAME
        how = choose(f"{name} before the first period", [FIRST, SAME, EACH], f"{key}-how", start=now)
    with right:
        if how == SAME:
            value = start if isinstance(start, float) else typical_start(timeline, name)
            return float(pick_number(f"Starting {name}", value, f"{key}-value", step=0.1))
        if how == EACH:
            given = start if isinstance(start, dict) else {}
            units = timeline.unit_texts
            values = [given.get(unit, first) for unit, first in zip(units, timeline.first_values(name), strict=True)]
            frame = pd.DataFrame({timeline.unit: units, f"starting {name}": values})
            edited = draft.edit_numbers(frame, f"{key}-{hash(tuple(units))}-table")
            return dict(zip(units, edited.iloc[:, 1].astype(float).tolist(), strict=True))
    return None


def _edit_reporting(timeline: Timeline, setup: Setup, key: str) -> Setup:
    periods = timeline.period_texts
    cells = st.columns(3)
    whole = periods[0], periods[-1]
    first, last = setup.window if setup.window and set(setup.window) <= set(periods) else whole
    with cells[0]:
        reduction = choose(
            "Report", list(_REDUCTIONS), f"{key}-report", start=setup.reduction, words=_REDUCTIONS.__getitem__
        )
        simulations = st.number_input(
            "Simulations in each draw",
            2,
            MOST_SIMULATIONS,
            setup.simulations,
            key=f"{key}-simulations",
            help="How often chance is played out for each plausible set of the model's numbers.",
        )
    with cells[1]:
        first = choose(f"From {timeline.time}", periods, f"{key}-from", start=first)
        seed = st.number_input("Seed", 0, value=setup.seed, key=f"{key}-seed", help=explain("seed"))
    with cells[2]:
        last = choose(f"To {timeline.time}", periods, f"{key}-to", start=last)
    window = None if (first, last) == whole else (first, last)
    return replace(setup, reduction=reduction, window=window, simulations=simulations, seed=seed)
