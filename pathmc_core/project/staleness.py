"""How what a fit was made from differs from the project as it is now."""

from typing import Literal

from msgspec.structs import replace

from pathmc_core.errors import SpecError
from pathmc_core.model.recipe import Recipe
from pathmc_core.project.records import FitInputs
from pathmc_core.spec.parser import parse_spec

type Staleness = Literal["older data", "an older model", "older fit settings", "another version of the app"]


def staleness(then: FitInputs, now: FitInputs) -> Staleness | None:
    if then.outdated:
        return "another version of the app"
    if then.data != now.data:
        return "older data"
    if then.recipe != now.recipe and not _same_model(then.recipe, now.recipe):
        return "an older model"
    return "older fit settings" if then.settings != now.settings else None


def _same_model(then: Recipe, now: Recipe) -> bool:
    """Comments and layout make no difference."""
    try:
        return replace(then, spec=now.spec) == now and parse_spec(then.spec) == parse_spec(now.spec)
    except SpecError:
        return False
