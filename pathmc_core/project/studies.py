"""Before-and-after studies, kept as model variants."""

from msgspec import structs

from pathmc_core.project import edits
from pathmc_core.project.guide import unused_name
from pathmc_core.project.records import Project
from pathmc_core.query.did.template import Study, study_in

NAME = "Before and after"


def studies(project: Project) -> dict[Study, str]:
    """Each study with its variant's name, oldest first."""
    return {study: name for name, variant in project.variants.items() if (study := study_in(variant.recipe))}


def add_study(project: Project, study: Study) -> Project:
    """Add a variant with the current one's weights and clusters. No model, and so no pinned answer, is changed."""
    if study in studies(project):
        return project
    base = project.variant().recipe
    recipe = study.recipe(base.weights, base.cluster if isinstance(base.cluster, str) else None)
    added = edits.update_recipe(edits.add_variant(project, unused_name(project, NAME)), **structs.asdict(recipe))
    return edits.select_variant(added, project.current) if base.spec.strip() else added
