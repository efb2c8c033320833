"""Values that no row comes near."""

from collections.abc import Iterable, Iterator

import numpy as np

from pathmc_core.model.variables import Variable, short_text
from pathmc_core.stats.arrays import Floats
from pathmc_core.thresholds import MOST_BEYOND, NEAR_THE_DATA
from pathmc_core.trust.verdict import Concern


def beyond_the_data(variable: Variable, settings: Iterable[Floats]) -> Iterator[Concern]:
    """Each setting is a stored value for all rows, or one for each."""
    low, high = variable.low - NEAR_THE_DATA * variable.sd, variable.high + NEAR_THE_DATA * variable.sd
    if any(np.mean((values < low) | (values > high)) > MOST_BEYOND for values in settings):
        seen = "" if variable.kind == "date" else f" ({short_text(variable.low)} to {short_text(variable.high)})"
        words = f"This takes {variable.name} beyond the data{seen}, where no row can show what would happen."
        yield Concern(words, decisive=True)
