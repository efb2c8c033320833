"""The Policies page's form, from the model to the question."""

import streamlit as st
from msgspec.structs import replace

from components import session, tab
from components.forms import pick_outcome, pick_variable
from components.policy import draft, offers
from components.policy.policy_list import edit_policies
from components.policy.setup_form import edit_setup
from pathmc_core.decisions.policy.answers import state_names
from pathmc_core.decisions.policy.contract import obstacle
from pathmc_core.decisions.policy.labels import acting_label, has_two_labels, is_decidable
from pathmc_core.decisions.policy.records import Policy, PolicyRuns, Setup
from pathmc_core.decisions.policy.timeline import Timeline, timeline_of
from pathmc_core.model.build import Model
from pathmc_core.model.variables import Variable, level_text
from pathmc_core.present.escape import escape_markdown


def policies_form(model: Model) -> PolicyRuns:
    """The policies that can run. All that the analyst has entered is saved, mistakes included."""
    if not model.dag.lagged:
        session.stop(
            "Policies play out over time, so they need data with a time column and a model in which one period affects "
            "the next. This model has no such arrow. To add one, name the time column under Groups and weights, then "
            "open Arrows and tick “It acts one period later”. If nothing carries over, Contrasts has the answer.",
            "model",
            "Go to Model",
        )
    timeline = timeline_of(model)
    (left, right) = st.columns(2)
    with left:
        outcome = pick_outcome(model, "policies-outcome")
    with right:
        treatment = pick_variable(
            model, outcome, "policies-treatment", "What to decide", offers.treatments(model, outcome)
        )
    if not is_decidable(model.sample.variables[treatment]):
        advice = f"A policy sets a number, or one of two labels, and {treatment} holds neither. Code it as 0 and 1."
        session.stop(advice, "data", "Go to Data")
    saved = draft.saved(treatment)
    variable = model.sample.variables[treatment]
    acting = _pick_acting(variable, saved.setup.acting if saved else None) if has_two_labels(variable) else None
    if reason := obstacle(timeline, treatment):
        text = f"With this model you can compare fixed values and schedules, but no rule that reacts. {reason}"
        st.info(escape_markdown(text), icon=":material/info:")

    before = saved or PolicyRuns(
        setup=Setup(treatment=treatment, outcome=outcome), policies=offers.starting_policies(timeline, treatment)
    )
    policies = edit_policies(timeline, treatment, _following(timeline, before, acting), acting, reacts=reason is None)
    sound = [policy for policy in policies if not offers.fault(timeline, treatment, policy)]
    setup = edit_setup(timeline, replace(before.setup, acting=acting), sound)
    draft.keep(before, PolicyRuns(setup=setup, policies=policies))
    used = {name: start for name, start in setup.initial.items() if name in state_names(model, sound)}
    return PolicyRuns(setup=replace(setup, outcome=outcome, initial=used), policies=tuple(sound))


def _known_action(variable: Variable, saved: str | None) -> str:
    return acting_label(variable, saved if saved in [level_text(level) for level in variable.levels] else None)


def _pick_acting(variable: Variable, saved: str | None) -> str:
    labels = [level_text(level) for level in variable.levels]
    start = _known_action(variable, saved)
    explanation = "Its periods are counted as the cost, and a new rule gives it when needed."
    key = f"policies-acting-{tab.required().replacements}-{variable.name}"
    return draft.choose("Which label is the action", labels, key, start=start, help=explanation)


def _following(timeline: Timeline, before: PolicyRuns, acting: str | None) -> tuple[Policy, ...]:
    """The starting policies follow a change of the action. Those that the analyst has edited stay."""
    treatment = before.setup.treatment
    variable = timeline.model.sample.variables[treatment]
    if acting is None or acting == (earlier := _known_action(variable, before.setup.acting)):
        return before.policies
    draft.refill()
    turned = dict(
        zip(*(offers.starting_policies(timeline, treatment, each) for each in (earlier, acting)), strict=True)
    )
    return tuple(turned.get(policy, policy) for policy in before.policies)
