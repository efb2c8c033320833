"""The parts of the Compare page."""

from collections.abc import Mapping

import streamlit as st

from components import forms, session
from components.answer_card import show_presentation
from components.fields import remembered
from pathmc_core.checks.comparison import DifferentRowsError, differing_outcomes, shared_outcomes
from pathmc_core.engine.grids import axis_values
from pathmc_core.engine.values import Over
from pathmc_core.errors import PathError, listed
from pathmc_core.present.checks.comparison import comparison_presentation
from pathmc_core.present.checks.overlay import curves_presentation, effects_presentation
from pathmc_core.present.escape import escape_markdown
from pathmc_core.project.workspace import Fitted
from pathmc_core.questions.contrast import Contrast
from pathmc_core.questions.prediction import Prediction
from pathmc_core.questions.question import Answer, Question

CURVE_POINTS = 25
_AGREED = "compare-agreed-to-common-rows"


def require_variants() -> dict[str, Fitted]:
    """The chosen variants whose fits are up to date, under an offer to fit the rest."""
    session.require_table()
    variants = session.project().variants
    if len(variants) < 2:
        session.require_model()
        advice = "There is only one model so far. Add a variant on the Model page, or follow a remedy on Diagnostics."
        session.stop(advice, "model", "Go to Model")
    with st.container(horizontal=True):
        names = [
            name
            for name, each in variants.items()
            if remembered(st.checkbox, escape_markdown(name), f"compare-{each.id}", value=True)
        ]
    with st.container():
        ready = {name: fitted for name in names if (fitted := _last_fit(name)) and not fitted.stale}
        _offer_fits([name for name in names if name not in ready and _can_be_built(name)])
        if len(names) < 2:
            st.info("Tick at least two models to compare.", icon=":material/info:")
    return ready


def pick_outcome(ready: Mapping[str, Fitted]) -> str:
    models = [fitted.fit.model for fitted in ready.values()]
    outcomes = shared_outcomes(models)
    if not outcomes:
        session.stop("These models have no outcome in common. Untick some, or change them.", "model", "Go to Model")
    main = session.project().main_question
    differing = differing_outcomes(models) or outcomes
    start = main.outcome if main and main.outcome in differing else differing[0]
    return forms.choose("Outcome", outcomes, f"compare-outcome-{start}", start=start) if len(outcomes) > 1 else start


def show_ranking(ready: Mapping[str, Fitted], outcome: str) -> None:
    fits = {name: each.fit for name, each in ready.items()}
    which = {each.saved.posterior for each in ready.values()}
    agreed = which <= st.session_state.get(_AGREED, set())
    try:
        with session.progress_bar() as progress:
            shown = comparison_presentation(fits, outcome, common_rows=agreed, progress=progress)
    except DifferentRowsError as error:
        st.warning(escape_markdown(error), icon=":material/warning:")
        if st.button("Refit on the common rows", type="primary", help="The models themselves stay as they are."):
            st.session_state[_AGREED] = which
            st.rerun()
    else:
        show_presentation(shown, "ranking")


def show_overlays(ready: Mapping[str, Fitted], outcome: str) -> None:
    causes = {name: each.fit.model.causes([outcome]) for name, each in ready.items()}
    options = list(dict.fromkeys(cause for own in causes.values() for cause in own))
    if not options:
        st.caption(escape_markdown(f"None of these models gives {outcome} a cause."))
        return
    variable = forms.pick_variable(next(iter(ready.values())).fit.model, outcome, "compare-variable", options=options)
    having = {name: each for name, each in ready.items() if variable in causes[name]}
    if lacking := [f"'{name}'" for name in ready if name not in having]:
        st.caption(escape_markdown(f"In {listed(lacking)}, {variable} has no path to {outcome}."))
    model = next(iter(having.values())).fit.model
    along = Over(grid={variable: axis_values(model, variable, CURVE_POINTS)})
    if curves := _answers(having, Prediction(outcome=outcome, over=along, intervene=True)):
        show_presentation(curves_presentation(curves, variable), "curves")
    contrast = Contrast(outcome=outcome, variable=variable, values=forms.pick_values(model, variable, "compare-values"))
    if effects := _answers(having, contrast):
        show_presentation(effects_presentation(effects, contrast), "effects")


def _last_fit(name: str) -> Fitted | None:
    with session.showing_errors():
        return session.fitted(name)
    return None


def _offer_fits(names: list[str]) -> None:
    idle = [name for name in names if not ((job := session.fit_job(name)) and job.state == "active")]
    if idle:
        quoted = listed(f"'{name}'" for name in idle)
        st.info(escape_markdown(f"To be compared, {quoted} must be fitted first."), icon=":material/info:")
        if st.button("Fit them" if len(idle) > 1 else "Fit it", type="primary", icon=":material/play_arrow:"):
            with session.showing_errors():
                for name in idle:
                    session.start_fit(name)
                st.rerun()
    for name in names:
        session.show_fit_progress(name)


def _can_be_built(name: str) -> bool:
    try:
        session.model(name)
    except PathError as error:
        _tell(name, error)
        return False
    return True


def _answers(ready: Mapping[str, Fitted], question: Question) -> dict[str, Answer]:
    """From each variant that can answer; the others say why not."""
    answers = {}
    for name, fitted in ready.items():
        try:
            answers[name] = session.answer(fitted, question)
        except PathError as error:
            _tell(name, error)
    return answers


def _tell(name: str, error: PathError) -> None:
    st.error(escape_markdown(f"{name}: {error}"), icon=":material/error:")
