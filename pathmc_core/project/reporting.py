"""Gathers a project's pinned answers and fits into its report."""

import platform
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date
from importlib.metadata import PackageNotFoundError, version
from typing import cast

import pandas as pd

from pathmc_core.checks.comparison import differing_outcomes
from pathmc_core.errors import PathError, ProjectError
from pathmc_core.fit.settings import Progress
from pathmc_core.model.notice import Notice
from pathmc_core.present.checks.comparison import comparison_presentation
from pathmc_core.present.notes import say
from pathmc_core.present.presentation import Presentation, Remark, present
from pathmc_core.present.report import Contents, Finding, FittedModel, render_report
from pathmc_core.present.scales import scale_of
from pathmc_core.project.records import Pin, Project
from pathmc_core.project.workspace import Fitted, Workspace
from pathmc_core.questions.described import Described
from pathmc_core.questions.find_effect import FindEffect
from pathmc_core.questions.predictive import CheckAnswer, PredictiveCheck
from pathmc_core.questions.question import Answer
from pathmc_core.questions.registry import question_from_json

# Each outcome's check takes a moment, so the summary of a very long model covers its last few.
MOST_CHECKED = 8
PACKAGES = ("pathmc-workbench", "pymc", "nutpie", "arviz-stats", "numpy", "scipy", "pandas")


def project_report(workspace: Workspace, project: Project) -> str:
    """The report as HTML."""
    fits = [loadable_fit(workspace, project, name) for name in reported_variants(project)]
    contents = Contents(
        title=project.report.title.strip() or project.name,
        notes=project.report.notes.strip(),
        made_on=date.today(),
        findings=tuple(finding(workspace, project, pin) for pin in project.report.pins),
        models=tuple(_fitted_model(workspace, project, fitted) for fitted in fits if fitted),
        variants=_variants_tried(workspace, project),
        rankings=tuple(_rankings(workspace, project)),
        versions=dict(_versions()),
    )
    return render_report(contents)


def informs_main_question(fitted: Fitted) -> bool:
    """A typed model's diagram does, if it is up to date. Otherwise the answer comes from the table as it is now."""
    return not fitted.stale and not fitted.fit.model.recipe.study


def reported_variants(project: Project) -> list[str]:
    """Those with a pinned answer; with no pins, the current one."""
    return list(dict.fromkeys(pin.variant for pin in project.report.pins)) or [project.current]


def finding(workspace: Workspace, project: Project, pin: Pin, progress: Progress | None = None) -> Finding:
    """A pin's answer from its variant's last fit, or why there is none."""
    try:
        question = question_from_json(pin.question)
        fitted = workspace.fitted(project, pin.variant)
        if isinstance(question, FindEffect):
            # It reads no draws, so it neither waits for a fit nor shares its faults.
            answer = (
                workspace.answer(project.id, fitted, question)
                if fitted and informs_main_question(fitted)
                else workspace.effect(project, question)
            )
            fitted = None
        elif fitted is None:
            raise ProjectError(f"'{pin.variant}' has not been fitted. Fit it on the Model page.")
        else:
            answer = workspace.answer(project.id, fitted, question, progress)
        shown = present(answer, pin.threshold)
    except PathError as error:
        about = pin.question.get("outcome") or pin.question.get("name")
        shown = Presentation(
            title=f"A question about {about}" if about else "A question",
            sentences=(f"This can no longer be answered. {error}",),
        )
        return Finding(presentation=shown, variant=pin.variant, note=pin.note, answered=False, marks=("No answer",))
    marks = [
        "Failed diagnostics" if fitted and fitted.fit.problems else "Has a warning" if shown.warnings else None,
        f"From {fitted.stale}" if fitted and fitted.stale else None,
    ]
    # A presenter may leave the fit's failures out of its notices, but the report may not.
    told = {note for notice in shown.notices if notice.note for note in notice.note.walk()}
    untold = [notice for notice in _failures(fitted) if notice.note not in told]
    shown = replace(shown, notices=(*stale_notices(fitted), *untold, *shown.notices))
    heeded = pin.threshold is not None or isinstance(answer, Described) or _heeds_threshold(answer, shown)
    unit = scale_of(answer).unit if heeded else None
    return Finding(presentation=shown, variant=pin.variant, note=pin.note, unit=unit, marks=tuple(filter(None, marks)))


def checked_outcomes(project: Project, fitted: Fitted) -> list[str]:
    """Those whose misfit would matter. Setting the treatment replaces its equation, unless a ~~ or a lag reads it."""
    main = project.variant(fitted.variant).main_question
    model = fitted.fit.model
    names = model.measured
    if main and main.outcome in names and not model.dag.covariances and not model.dag.lagged:
        names = [name for name in names if name != main.treatment or name == main.outcome]
    return names[:MOST_CHECKED]


def stale_notices(fitted: Fitted | None) -> list[Remark]:
    return (
        [Remark(f"This is from {fitted.stale}. Fit again to update it.", "warning")] if fitted and fitted.stale else []
    )


def _heeds_threshold(answer: Answer, without: Presentation) -> bool:
    return present(answer, 1.0).sentences != without.sentences


def _failures(fitted: Fitted | None) -> list[Notice]:
    return [Notice(problem, "warning") for problem in fitted.fit.problems] if fitted else []


def loadable_fit(workspace: Workspace, project: Project, name: str) -> Fitted | None:
    """A fit that cannot be loaded is explained by its pins."""
    with suppress(PathError):
        return workspace.fitted(project, name)
    return None


def _fitted_model(workspace: Workspace, project: Project, fitted: Fitted) -> FittedModel:
    receipt = None
    with suppress(PathError):
        receipt = workspace.table(project.id, fitted.saved.inputs.data).receipt
    notices = (*stale_notices(fitted), *map(Remark.of, fitted.fit.model.notices))
    misfits = dict(_misfits(workspace, project, fitted))
    return FittedModel(name=fitted.variant, fit=fitted.fit, receipt=receipt, notices=notices, misfits=misfits)


def _misfits(workspace: Workspace, project: Project, fitted: Fitted) -> Iterator[tuple[str, list[str]]]:
    """A check that cannot be made is left out."""
    for outcome in checked_outcomes(project, fitted):
        with suppress(PathError):
            check = cast(CheckAnswer, workspace.answer(project.id, fitted, PredictiveCheck(outcome=outcome), None))
            yield outcome, [say(each.note) for each in check.findings]


def _variants_tried(workspace: Workspace, project: Project) -> pd.DataFrame:
    rows = []
    for name, variant in project.variants.items():
        saved = workspace.last_fit(project, name)
        recipe = saved.inputs.recipe if saved else variant.recipe
        families = "".join(f"\n({outcome}: {family})" for outcome, family in recipe.families.items())
        rows.append(
            {
                "Name": name,
                "Model": recipe.spec.strip() + families,
                "Fitted": saved is not None,
                "Earlier versions": len(variant.earlier_specs),
                "Answers here": sum(pin.variant == name for pin in project.report.pins),
            }
        )
    return pd.DataFrame(rows)


def _rankings(workspace: Workspace, project: Project) -> Iterator[Presentation]:
    if len(project.fits) < 2:
        return
    found = (loadable_fit(workspace, project, name) for name in project.variants)
    fits = {fitted.variant: fitted.fit for fitted in found if fitted and not fitted.stale}
    models = [fit.model for fit in fits.values()]
    for outcome in differing_outcomes(models) if len(models) > 1 else ():
        try:
            yield comparison_presentation(fits, outcome)
        except PathError as error:
            yield Presentation(
                title=f"The variants' predictions of {outcome} are not compared", sentences=(str(error),)
            )


def _versions() -> Iterator[tuple[str, str]]:
    for name in PACKAGES:
        # A checkout that was never installed has no version of its own.
        with suppress(PackageNotFoundError):
            yield name, version(name)
    yield "Python", platform.python_version()
