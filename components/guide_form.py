"""The six questions from which an effect is found and a model is written."""

from contextlib import suppress
from typing import Any

import msgspec
import pandas as pd
import streamlit as st
from msgspec.structs import replace

from components import session
from components.data_panel import likely_panel
from components.fields import forget, remembered
from components.forms import choose, pick_number
from pathmc_core.designs.assignment import completed, names_a_group, presets
from pathmc_core.designs.cases import periods_of
from pathmc_core.errors import PathError
from pathmc_core.model.recipe import Decided, Panel, Study
from pathmc_core.model.variables import kind_of, level_text
from pathmc_core.present.escape import escape_markdown
from pathmc_core.present.glossary import explain
from pathmc_core.project.guide import askable, guided_question, main_study, with_question, written_for
from pathmc_core.project.records import digest

DECIDED: dict[Decided, str] = {
    "random": "At random, as in an experiment",
    "choice": "By choice, or by circumstance",
    "date": "From a date on",
    "cutoff": "By a cut-off on a score",
    "nudge": "By a nudge that was as good as random",
}
MOST_STARTS = 5000
_FORM = "guide_form_"


def questions(frame: pd.DataFrame) -> None:
    offered = askable(frame)
    start = _answers_so_far(frame)
    # The menus start again from the model whenever that gives other answers.
    key = f"{_FORM}{digest(msgspec.json.encode(start))}"
    treatment = _one("1. What do you want to change?", offered, start.treatment, f"{key}_x", explain("treatment"))
    outcome = _one("2. What should it affect?", offered, start.outcome, f"{key}_y", explain("outcome"))
    others = [name for name in offered if name not in (treatment, outcome)]
    before = f"{explain('confounder')} Choose only what was settled before the change, never what follows from it."
    confounders = _several("3. What might influence both?", others, start.confounders, f"{key}_before", before)
    others = [name for name in others if name not in confounders]
    mediators = _several("4. What lies in between?", others, start.mediators, f"{key}_between", explain("mediator"))
    panel = _repeats(list(frame.columns), start, f"{key}_rows")
    study = Study(
        treatment=treatment or "",
        outcome=outcome or "",
        confounders=confounders,
        mediators=mediators,
        unit=panel.unit,
        time=panel.time,
    )
    study = _how_decided(study, start, frame, key)
    if st.button("Find the effect", type="primary", icon=":material/play_arrow:", disabled=not (treatment and outcome)):
        with session.showing_errors():
            _ask(study, frame)
    if session.variant().recipe.spec.strip():
        st.caption("Your present model is kept: other answers make a new variant of it.", help=explain("variant"))


def _ask(study: Study, frame: pd.DataFrame) -> None:
    """A question that has no answer leaves the project as it was."""
    with st.spinner("Finding the effect"):
        recipe = written_for(session.project(), study, frame)
        if question := guided_question(with_question(session.project(), recipe), frame):
            session.answer(None, question)
        session.change(with_question, recipe)
    # Or a return to the variant that the form started from would show these answers as its own.
    forget(_FORM)
    st.rerun()


def _answers_so_far(frame: pd.DataFrame) -> Study:
    project = session.project()
    main = project.main_question
    panel = project.variant().recipe.panel or Panel()
    names = (main.treatment, main.outcome) if main else ("", "")
    return main_study(project, frame) or Study(treatment=names[0], outcome=names[1], unit=panel.unit, time=panel.time)


def _one(label: str, options: list[str], start: str | None, key: str, explanation: str) -> str | None:
    index = options.index(start) if start in options else None
    return remembered(
        st.selectbox, label, key, options=options, index=index, help=explanation, placeholder="Choose a column"
    )


def _several(label: str, options: list[str], start: tuple[str, ...], key: str, explanation: str) -> tuple[str, ...]:
    default = [name for name in start if name in options]
    look: dict[str, Any] = {"help": explanation, "placeholder": "Nothing, or choose columns", "wrap": True}
    return tuple(remembered(st.multiselect, label, key, options=options, default=default, **look))


def _optional(label: str, columns: list[str], start: str | None, key: str, explanation: str) -> str | None:
    return choose(label, ["", *columns], key, start=start, words=lambda name: name or "None", help=explanation) or None


def _repeats(columns: list[str], answers: Study, key: str) -> Panel:
    """What the table looks like is only a first guess: an answer that was given stands."""
    known = Panel(unit=None if answers.unit == answers.treatment else answers.unit, time=answers.time)
    found = None if answers.decided or known != Panel() else likely_panel()
    start = Panel(unit=found.unit, time=found.time) if found else known
    key = f"{key}_{start}"
    repeats = remembered(
        st.radio,
        "5. Do rows repeat?",
        options=[False, True],
        index=int(start != Panel()),
        format_func=lambda yes: "Yes, for the same units or over time" if yes else "No, each row stands alone",
        key=key,
        help="Rows of one store or person are alike. Ignoring that gives wrong and overconfident answers.",
    )
    if found:
        st.caption(escape_markdown(found.describe()))
    if not repeats:
        return Panel()
    left, right = st.columns(2)
    with left:
        unit = _optional("Whose row is it?", columns, start.unit, f"{key}_unit", explain("unit"))
    with right:
        time = _optional("When?", columns, start.time, f"{key}_time", "The column with the date or the period.")
    return Panel(unit=unit, time=time)


@st.cache_data(max_entries=64, show_spinner=False)
def _presets(
    project_id: str, data_key: str, names: tuple[str, str, str | None, str | None], _frame: pd.DataFrame
) -> Study:
    treatment, outcome, unit, time = names
    return presets(Study(treatment=treatment, outcome=outcome, unit=unit, time=time), _frame, askable(_frame))


def _how_decided(study: Study, answers: Study, frame: pd.DataFrame, key: str) -> Study:
    project = session.project()
    shown = study
    if study.treatment and study.outcome:
        shown = _presets(
            project.id, project.required_data().key, (study.treatment, study.outcome, study.unit, study.time), frame
        )
    answered = answers.decided and answers.treatment == study.treatment
    start = answers if answered else shown
    key = f"{key}_how_{study.treatment}_{start.decided}"
    decided = remembered(
        st.radio,
        "6. How was it decided who got it?",
        options=list(DECIDED),
        index=list(DECIDED).index(start.decided or "choice"),
        format_func=DECIDED.__getitem__,
        key=key,
        help="This picks the method. A nudge moves the treatment and affects the outcome in no other way.",
    )
    if not answered and shown.decided in ("date", "cutoff"):
        by = f"a cut-off on {shown.score}" if shown.score else f"the {shown.time}"
        st.caption(escape_markdown(f"In the data, {study.treatment} follows {by}."))
    study = replace(study, decided=decided)
    if not (study.treatment and study.outcome):
        return study
    details = {"date": _from_a_date, "cutoff": _by_a_cutoff, "nudge": _by_a_nudge}.get(decided)
    return details(study, start, frame, key) if details else study


def _from_a_date(study: Study, start: Study, frame: pd.DataFrame, key: str) -> Study:
    columns = [name for name in frame.columns if name != study.outcome]
    if not study.time:
        words = "A date, a period, or a column that says before or after."
        study = replace(study, time=_one("Which column says when?", columns, start.time, f"{key}_when", words))
        if not study.unit:
            words = "Leave it at None if the treatment's own column names the group, or if there is only one."
            own = None if start.unit == study.treatment else start.unit
            study = replace(study, unit=_optional("Which column names the groups?", columns, own, f"{key}_who", words))
    with suppress(PathError):
        if study.time and names_a_group(study, frame):
            periods, labels = periods_of(frame[study.time])
            later = [level_text(label) for label in labels[sorted(set(periods[periods >= 0]))[1:]]]
            first = None if start.start is None else level_text(start.start)
            label = "From when on?" if study.time == study.treatment else f"From when was {study.treatment} treated?"
            if 0 < len(later) <= MOST_STARTS:
                chosen = choose(label, later, f"{key}_start_{study.time}", start=first or later[len(later) // 2])
                return replace(study, post=study.time, start=chosen)
    return study


def _by_a_cutoff(study: Study, start: Study, frame: pd.DataFrame, key: str) -> Study:
    numbers = [name for name in askable(frame) if kind_of(frame[name]) == "number" and name != study.outcome]
    own = study.treatment if frame[study.treatment].nunique() > 2 else None
    left, right = st.columns(2)
    with left:
        words = "Choose the treatment's own column if reaching the cut-off is the treatment."
        score = _one("Which score?", numbers, start.score or own, f"{key}_score", words)
    if score is None:
        return study
    cutoff = start.cutoff if score == start.score else None
    with suppress(PathError):
        cutoff = completed(replace(study, score=score, cutoff=cutoff), frame).cutoff
    with right:
        return replace(study, score=score, cutoff=pick_number("At which value?", cutoff, f"{key}_cutoff_{score}"))


def _by_a_nudge(study: Study, start: Study, frame: pd.DataFrame, key: str) -> Study:
    taken = (study.treatment, study.outcome, *study.confounders, *study.mediators, study.unit, study.time)
    options = [name for name in askable(frame) if name not in taken]
    chosen = _several("What nudged it?", options, start.instruments, f"{key}_nudge", explain("instrument"))
    return replace(study, instruments=chosen)
