"""Values that no row comes near."""

from collections.abc import Iterable, Iterator

import numpy as np

from pathmc_core.model.notice import Note
from pathmc_core.model.variables import Variable
from pathmc_core.stats.arrays import Floats
from pathmc_core.thresholds import MOST_BEYOND, NEAR_THE_DATA
from pathmc_core.trust.verdict import Concern


def beyond_the_data(variable: Variable, settings: Iterable[Floats]) -> Iterator[Concern]:
    """Each setting is a stored value for all rows, or one for each."""
    low, high = variable.low - NEAR_THE_DATA * variable.sd, variable.high + NEAR_THE_DATA * variable.sd
    if any(np.mean((values < low) | (values > high)) > MOST_BEYOND for values in settings):
        seen = None if variable.kind == "date" else (variable.low, variable.high)
        yield Concern(Note("beyond_the_data", name=variable.name, seen=seen), decisive=True)
