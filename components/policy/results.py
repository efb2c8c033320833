"""The results of the Policies page: first from a few draws, then from all."""

import streamlit as st
from msgspec.structs import replace

from components import session
from components.answer_card import show_answer
from components.fields import remembered
from components.forms import choose
from components.policy import offers
from pathmc_core.decisions.policy.records import (
    Policy,
    PolicyContrast,
    PolicyQuestion,
    PolicyRuns,
    PolicyTrajectories,
    ThresholdSweep,
)
from pathmc_core.decisions.policy.timeline import timeline_of
from pathmc_core.present.escape import escape_markdown
from pathmc_core.present.notes import say
from pathmc_core.project.workspace import Fitted
from pathmc_core.spec.expression import expression_words

RUNS, CONTRAST, SWEEP, SINGLE = "Side by side", "Contrast two", "Sweep a threshold", "Single trajectories"
_REFINED = "policies-refined"


def show_results(fitted: Fitted, runs: PolicyRuns) -> None:
    if not runs.policies:
        st.info("Add a rule or a schedule to see what it would do.", icon=":material/info:")
        return
    views = [RUNS, CONTRAST, SWEEP, SINGLE]
    view = remembered(st.segmented_control, "Results", "policies-view", options=views, default=RUNS, required=True)
    if view == SINGLE:
        show_answer(fitted, _trajectories(fitted, runs), "policies-single")
        return
    question = _contrast(runs) if view == CONTRAST else _sweep(runs) if view == SWEEP else runs
    if question is not None:
        _show_refining(fitted, question)


def _show_refining(fitted: Fitted, question: PolicyQuestion) -> None:
    """The full answer is worked out behind the first, which it then replaces. Any edit interrupts it."""
    few = offers.first_draws(fitted.fit, question.setup.simulations)
    refined = st.session_state.setdefault(_REFINED, set())
    asked = fitted.saved.posterior, repr(question)
    is_full = few is None or asked in refined
    status = st.container()
    shown = question if is_full else replace(question, setup=replace(question.setup, draws=few))
    waits = not is_full and offers.is_long(fitted.fit, question)
    # An answer that is about to be replaced must not be the one that the report keeps.
    if (answer := show_answer(fitted, shown, "policies", pin=shown if waits else question)) is None:
        return
    with st.container(border=True, key="policies-assumptions"):
        st.markdown("**These results are what would happen only if all of this holds:**")
        st.markdown("".join(f"\n- {escape_markdown(say(note))}" for note in answer.verdict.assumed))
    if is_full:
        return
    with status, session.showing_errors():
        coming = "Using them all takes a while." if waits else "The answer from all of them is on its way."
        st.caption(f"A first answer, from {answer.draws[..., 0].size:,} of the {fitted.fit.n_draws:,} draws. {coming}")
        if not waits or st.button("Use all the draws"):
            session.answer(fitted, question)
            refined.add(asked)
            st.rerun()


def _pick_policy(label: str, policies: list[Policy], key: str, start: int = 0) -> Policy:
    by_name = {policy.name: policy for policy in policies}
    return by_name[choose(label, list(by_name), key, start=policies[start].name)]


def _contrast(runs: PolicyRuns) -> PolicyContrast | None:
    if len({policy.name for policy in runs.policies}) < 2:
        st.info("A contrast takes two policies with different names. Add another above.", icon=":material/info:")
        return None
    left, right = st.columns(2)
    with left:
        policy = _pick_policy("Policy", list(runs.policies), "policies-first")
    with right:
        others = [other for other in runs.policies if other.name != policy.name]
        baseline = _pick_policy("In place of", others, "policies-second")
    return PolicyContrast(setup=runs.setup, policy=policy, baseline=baseline)


def _sweep(runs: PolicyRuns) -> ThresholdSweep | None:
    if not (rules := [policy for policy in runs.policies if policy.thresholds()]):
        st.info("No rule has a threshold yet, such as “is above 0.5”.", icon=":material/info:")
        return None
    left, right = st.columns(2)
    with left:
        policy = _pick_policy("Rule", rules, "policies-swept")
    with right:
        words = [expression_words(threshold.comparison) for threshold in policy.thresholds()]
        position = choose("Threshold", range(len(words)), f"policies-threshold-{words}", words=words.__getitem__)
    return ThresholdSweep(setup=runs.setup, policy=policy, position=position)


def _trajectories(fitted: Fitted, runs: PolicyRuns) -> PolicyTrajectories:
    timeline = timeline_of(fitted.fit.model)
    (left, right) = st.columns(2)
    with left:
        policy = _pick_policy("Policy", list(runs.policies), "policies-first")
    with right:
        unit = choose(timeline.unit, timeline.unit_texts, "policies-unit")
    return PolicyTrajectories(setup=runs.setup, policy=policy, unit=unit)
