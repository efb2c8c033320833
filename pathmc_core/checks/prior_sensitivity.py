"""Whether an answer leans on its priors, by ArviZ's power scaling: how far it moves as they are made firmer."""

from math import ceil

import numpy as np

from pathmc_core.fit.result import Fit
from pathmc_core.model.notice import Note, Notice
from pathmc_core.stats.arrays import Floats
from pathmc_core.stats.posterior import arviz_arrays
from pathmc_core.thresholds import PRIOR_DECIDING, PRIOR_LEANING

POWER = 1.01
MOST_CELLS = 3


def prior_sensitivity(draws: Floats, log_prior: Floats) -> float:
    """Of one number's draws, with the log prior of each; both as (chain, draw)."""
    # Powers this near to 1 give nearly equal weights, which need no smoothing.
    lower, upper = (np.exp((power - 1) * (log_prior - log_prior.max())) for power in (1 / POWER, POWER))
    return float(arviz_arrays().power_scale_sense(draws, lower, upper, 1 / POWER, POWER))


def prior_notices(fit: Fit, draws: Floats) -> list[Notice]:
    """For an answer's (chain, draw, cell) draws, which come from the fit or from `fit.thinned`."""
    log_prior = fit.by_chain(fit.log_prior)[:, :: ceil(fit.settings.draws / max(draws.shape[1], 1))]
    if log_prior.shape != draws.shape[:2] or not draws.size:
        return []
    spread = np.unique(np.linspace(0, draws.shape[2] - 1, MOST_CELLS).round().astype(int))
    cells = [cell for cell in np.moveaxis(draws[..., spread], -1, 0) if np.isfinite(cell).all() and _varies(cell)]
    worst = max((prior_sensitivity(cell, log_prior) for cell in cells), default=0.0)
    # The priors of unrelated parameters add Monte Carlo noise, which must not pass for sensitivity.
    worst -= 0.7 * log_prior.std() / np.sqrt(log_prior.size)
    if not worst > PRIOR_LEANING:
        return []
    if worst > PRIOR_DECIDING:
        return [Notice(Note("priors_decide"), "warning")]
    return [Notice(Note("priors_matter"))]


def _varies(draws: Floats) -> bool:
    return bool(np.ptp(draws) > 1e-9 * np.abs(draws).max())
