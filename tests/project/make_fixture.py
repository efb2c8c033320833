"""Save a project in the present format: `python -m tests.project.make_fixture`. Keep those of earlier versions."""

from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from pathmc_core.data.options import ReadOptions
from pathmc_core.data.steps import AddColumn, SetReference
from pathmc_core.fit.run import fit_model
from pathmc_core.project import edits
from pathmc_core.project.archive import pack
from pathmc_core.project.records import FORMAT_VERSION, MainQuestion
from pathmc_core.project.store import Store
from pathmc_core.project.workspace import Workspace
from pathmc_core.query.contrast import Contrast
from tests.project.seeding import SPEC, sample_frame, seed_project


def worked_on(project):
    steps = (AddColumn("twice", "2 * x"), SetReference("region", "South"))
    project = edits.update_data(project, options=ReadOptions(decimal="point"), steps=steps)
    project = edits.update_recipe(edits.add_variant(project, "Unfitted"), spec="y ~ twice")
    project = edits.update_recipe(edits.select_variant(project, "Main model"), spec=SPEC)
    project = edits.update_pin(edits.update_report(project, title="A title", notes="Notes"), 0, note="A note")
    return replace(project, main_question=MainQuestion("x", "y"))


if __name__ == "__main__":
    with TemporaryDirectory() as home:
        workspace = Workspace(Store(Path(home)))
        question = Contrast(outcome="y", variable="x", values=(0, 1))
        seeded = seed_project(workspace, sample_frame(rows=100), "y ~ x", settings={"draws": 250}, pins=[question])
        project = workspace.store.change(seeded.id, worked_on)
        inputs = project.inputs()
        fit = fit_model(workspace.model(project.id, inputs.recipe, inputs.data), inputs.settings)
        workspace.keep_fit(project.id, project.variant().id, inputs, fit)
        path = Path(__file__).parent / "fixtures" / f"version_{FORMAT_VERSION}.pathmc"
        path.write_bytes(pack(workspace.store, project.id))
