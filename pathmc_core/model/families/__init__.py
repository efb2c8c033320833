"""The outcome families. A new one is a file here: see `Family`."""

from pathmc_core.model.families.base import Family
from pathmc_core.registration import import_all, with_subclasses

import_all(__name__)
_KINDS = [kind for kind in with_subclasses(Family) if "name" in vars(kind) and kind.has_noise]
FAMILIES: dict[str, Family] = {kind.name: kind() for kind in sorted(_KINDS, key=lambda kind: kind.menu_place)}
