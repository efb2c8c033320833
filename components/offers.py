"""Changes to the text of a model. A button offers one only if the model can still be built after it."""

from collections.abc import Callable

from msgspec.structs import replace

from components import session, tab
from pathmc_core.errors import PathError
from pathmc_core.project.choices import breakage, keep_in_step


def keep_choices_in_step() -> None:
    """After a change to the text. Undo takes this back together with that change."""
    tab.change(lambda project: keep_in_step(project, session.table().frame, session.built), "app")


def objection(edit: Callable[[str], str]) -> str | None:
    """Why the current variant's text should not be replaced by `edit(text)`, if there is a reason."""
    recipe = session.variant().recipe
    try:
        changed = replace(recipe, spec=edit(recipe.spec))
    except PathError as error:
        return str(error)
    return breakage(session.project(), changed, session.table().frame, session.built)
