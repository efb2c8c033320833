"""The choices that each variant has set aside, saved with its project. See `model/in_step.py`."""

from collections.abc import Callable
from contextlib import suppress

import msgspec
import pandas as pd
from msgspec.structs import asdict

from pathmc_core.errors import PathError
from pathmc_core.model.build import Model
from pathmc_core.model.in_step import Aside, in_step
from pathmc_core.model.recipe import Recipe
from pathmc_core.project import edits
from pathmc_core.project.records import Project
from pathmc_core.spec.parser import parse_spec

_DRAFT = "model"


def aside_of(project: Project) -> Aside:
    """That of the current variant."""
    return _asides(project).get(project.variant().id, Aside())


def keep_in_step(project: Project, frame: pd.DataFrame, build: Callable[[Recipe], Model]) -> Project:
    """The project with its current variant's choices in step, and what is set aside saved with it."""
    recipe, aside = in_step(project.variant().recipe, aside_of(project), frame, build)
    if aside != aside_of(project):
        asides = _asides(project) | {project.variant().id: aside}
        ids = [each.id for each in project.variants.values()]
        kept = msgspec.to_builtins({key: each for key, each in asides.items() if key in ids})
        project = edits.update(project, drafts=project.drafts | {_DRAFT: kept})
    return edits.update_recipe(project, **asdict(recipe))


def breakage(project: Project, recipe: Recipe, frame: pd.DataFrame, build: Callable[[Recipe], Model]) -> str | None:
    """What would go wrong if `recipe` replaced the current variant's. A fault that is there already does not count."""

    def fault(each: Recipe) -> str | None:
        try:
            if parse_spec(each.spec).equations:
                build(in_step(each, aside_of(project), frame, build)[0])
        except PathError as error:
            return str(error)
        return None

    found = fault(recipe)
    return found if found and fault(project.variant().recipe) is None else None


def _asides(project: Project) -> dict[str, Aside]:
    with suppress(msgspec.ValidationError):
        return msgspec.convert(project.drafts.get(_DRAFT, {}), dict[str, Aside])
    return {}
