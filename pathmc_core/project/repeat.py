"""A saved analysis done again, on the same data or on a newer file."""

from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from pathmc_core.data.newer_file import carried_over
from pathmc_core.data.options import AmbiguousFileError, ReadOptions
from pathmc_core.data.read import file_contents
from pathmc_core.data.steps import Join, Step
from pathmc_core.errors import DataError, unknown
from pathmc_core.fit.run import fit_model
from pathmc_core.project.archive import unpack
from pathmc_core.project.records import Project, joined_data
from pathmc_core.project.reporting import reported_variants
from pathmc_core.project.staleness import staleness
from pathmc_core.project.workspace import Workspace


def repeat(
    workspace: Workspace,
    project_file: bytes,
    data_file: Path | None = None,
    answers: ReadOptions | None = None,
    joined: Mapping[str, Path] | None = None,
) -> Project:
    """Open a project file, with a fit of each model that its report answers from or compares.

    `joined` has newer files for steps that join one, by the name of the file that each replaces.
    """
    project = saved = unpack(workspace, project_file)
    if data_file or joined:
        data = project.required_data()
        if data_file:
            data = workspace.take_file(project, data_file.name, file_contents(data_file), answers)
        data = replace(data, steps=_rejoined(workspace, project.id, data.steps, joined or {}))
        project = workspace.store.change(project.id, lambda old: replace(old, data=data, fits={}))
    for name, variant in project.variants.items():
        variant_id = variant.id
        inputs = project.inputs(name)
        is_compared = variant_id in saved.fits and not staleness(saved.fits[variant_id].inputs, saved.inputs(name))
        if not (is_compared or name in reported_variants(project)) or workspace.fitted(project, name):
            continue
        # The report shows the model as last fitted, not as it may since have been half rewritten.
        if last := saved.fits.get(variant_id):
            inputs = replace(last.inputs, data=inputs.data, outdated=False)
        fit = fit_model(workspace.model(project.id, inputs.recipe, inputs.data), inputs.settings)
        workspace.keep_fit(project.id, variant_id, inputs, fit)
    return workspace.store.load(project.id)


def _rejoined(
    workspace: Workspace, project_id: str, steps: tuple[Step, ...], newer: Mapping[str, Path]
) -> tuple[Step, ...]:
    names = [step.file_name for step in steps if isinstance(step, Join)]
    if absent := [name for name in newer if name not in names]:
        raise DataError(unknown("joined file", absent[0], names))
    return tuple(
        _with_file(workspace, project_id, step, newer[step.file_name])
        if isinstance(step, Join) and step.file_name in newer
        else step
        for step in steps
    )


def _with_file(workspace: Workspace, project_id: str, join: Join, file: Path) -> Join:
    store = workspace.store
    content = file_contents(file)
    try:
        options = carried_over(
            store.read(project_id, joined_data(join).source_file), join.options, content, ReadOptions()
        )
        join = replace(join, file_name=file.name, source=store.put_source(project_id, content), options=options)
        workspace.table(project_id, joined_data(join))
    except AmbiguousFileError as error:  # the reading flags are the main file's
        raise DataError(f"{file.name}: {error.question} Give this file to its step on the Data page.") from error
    return join
