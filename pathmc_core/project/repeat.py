"""A saved analysis done again, on the same data or on a newer file."""

from pathlib import Path

from msgspec.structs import replace

from pathmc_core.data.options import ReadOptions
from pathmc_core.data.read import file_contents
from pathmc_core.fit.run import fit_model
from pathmc_core.project.archive import unpack
from pathmc_core.project.records import Project
from pathmc_core.project.reporting import reported_variants
from pathmc_core.project.staleness import staleness
from pathmc_core.project.workspace import Workspace


def repeat(
    workspace: Workspace, project_file: bytes, data_file: Path | None = None, answers: ReadOptions | None = None
) -> Project:
    """Open a project file, with a fit of each model that its report answers from or compares."""
    project = saved = unpack(workspace, project_file)
    if data_file is not None:
        data = workspace.take_file(project, data_file.name, file_contents(data_file), answers)
        project = workspace.store.change(project.id, lambda old: replace(old, data=data, fits={}))
    for name, variant in project.variants.items():
        variant_id, inputs = variant.id, project.inputs(name)
        is_compared = variant_id in saved.fits and not staleness(saved.fits[variant_id].inputs, saved.inputs(name))
        if not (is_compared or name in reported_variants(project)) or workspace.fitted(project, name):
            continue
        # The report shows the model as last fitted, not as it may since have been half rewritten.
        if last := saved.fits.get(variant_id):
            inputs = replace(last.inputs, data=inputs.data, outdated=False)
        fit = fit_model(workspace.model(project.id, inputs.recipe, inputs.data), inputs.settings)
        workspace.keep_fit(project.id, variant_id, inputs, fit)
    return workspace.store.load(project.id)
