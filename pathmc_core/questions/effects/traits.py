"""Which variables really set the rows with the highest effects apart from those with the lowest.

Ranking on estimates sorts the rows by noise as well, so the two ends can differ widely in a variable that does nothing.
The test pairs rows from the two ends and swaps one variable between them, with all others left as they are. A variable
counts if that surely narrows the gap between the ends, after a Bonferroni correction for the number tried.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse, special

from pathmc_core.engine.jobs import Job
from pathmc_core.engine.population import Population, typical_values
from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.thresholds import SURE

PAIRS = 100


def telling_variables(
    job_for: Callable[[Population], Job], rows: Population, groups: Ints, names: Sequence[str]
) -> list[str]:
    """Those of `names` that pass, the one that explains most first."""
    rng = np.random.default_rng(0)
    ends = [rows.weights * (groups == end) for end in (1, -1)]
    paired = rows.take(np.concatenate([rng.choice(len(rows), PAIRS, p=end / end.sum()) for end in ends]))
    signs = sparse.csr_array(np.repeat([[1 / PAIRS, -1 / PAIRS]], PAIRS, axis=1))

    def gap(swapped: str | None) -> Floats:
        changed = {key: np.roll(paired.values[key], PAIRS, axis=0) for key in paired.values if key[0] == swapped}
        return job_for(paired.holding(changed)).sums(signs, None)[:, 0]

    whole = gap(None)
    bar = -special.ndtri((1 - SURE) / 2 / max(len(names), 1))
    closed = {name: whole - gap(name) for name in names}
    passed = [name for name in names if closed[name].mean() > bar * closed[name].std() + 1e-6 * abs(whole.mean())]
    return sorted(passed, key=lambda name: -closed[name].mean())


def alike_in(rows: Population, names: Sequence[str]) -> Population:
    """The rows with these variables at their typical values."""
    typical = {key: row for key, row in typical_values(rows.model).items() if key[0] in names and key in rows.values}
    return rows.holding({key: np.repeat(row, len(rows), axis=0) for key, row in typical.items()})
