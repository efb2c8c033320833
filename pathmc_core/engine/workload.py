"""Long computations over a fit: on fewer draws, and in tiles that report their progress."""

from collections.abc import Callable, Sequence
from math import ceil

from pathmc_core.fit.result import Fit
from pathmc_core.fit.settings import Progress
from pathmc_core.stats.tiles import in_parallel


def with_about(fit: Fit, draws: int) -> Fit:
    """The fit thinned to about this many draws, if it has more."""
    return fit.thinned(ceil(fit.n_draws / max(draws, 1)))


def thinning(fit: Fit, work: float, most_work: float, least_draws: int) -> int:
    """The step between draws that brings the work within its limit, as far as that leaves enough draws."""
    return max(1, min(ceil(work / most_work), fit.n_draws // least_draws))


def each_tile[R](work: Callable[[slice], R], tiles: Sequence[slice], progress: Progress | None, words: str) -> list[R]:
    parts = []
    for part in in_parallel(work, tiles):
        parts.append(part)
        if progress:
            progress(len(parts) / len(tiles), words)
    return parts
