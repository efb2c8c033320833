"""Widen the curve of effects for two errors that its draws do not show.

Sorting: a draw's own noise spreads its rows, so its curve is steeper than that of the rows' mean effects. That is right
if the truth is as rough as the prior expects, and too steep where many rows share one effect. The mean effects hold
about as much noise again, so this gap counts twice.

Shrinkage: how hard a moderator is shrunk hangs on whether it was picked as leading, from the same data. To first order,
the prior has taken from each effect its posterior covariance with the prior's score (Tukey's twicing).

Each gives a gap between two curves. As in a bias-aware interval, a gap counts as one standard deviation of an error of
either sign, so the estimate stays where it was.
"""

import numpy as np
from scipy import special

from pathmc_core.fit.result import Fit
from pathmc_core.model.terms.moderation import Moderation
from pathmc_core.questions.effects.noise import at_the_mean
from pathmc_core.questions.effects.variation import Change
from pathmc_core.stats.arrays import Floats

LEAST_KEPT = 0.25


def shrinkage_weights(fit: Fit, change: Change) -> Floats:
    """What multiplies the draws of an effect to give the part of it that the priors of moderations took away."""
    prior_score = np.zeros(fit.n_draws)
    typical = at_the_mean(fit)[1]
    for predictor in change.predictors(fit.model):
        for term, at in predictor.placed():
            for factor in (each for each in term.factors if isinstance(each, Moderation)):
                draws = fit.params[predictor.name][:, at]
                prior = np.ravel(factor.scales(typical, np.asarray)) ** 2
                prior_score += draws @ (draws.mean(axis=0) / prior / _kept_shares(draws, prior, factor))
    return (prior_score - prior_score.mean()) / fit.n_draws


def _kept_shares(draws: Floats, prior: Floats, term: Moderation) -> Floats:
    """First order is not enough for the moderators that were passed over: most of their coefficients is shrunk away."""
    passed_over = np.array(term.groups) == "varying"
    kept = 1 - draws.var(axis=0) @ passed_over / (prior @ passed_over) if passed_over.any() else 1
    return np.where(passed_over, max(kept, LEAST_KEPT), 1)


def widened(curves: Floats, of_means: Floats, unshrunk: Floats, rng: np.random.Generator) -> Floats:
    """`curves` is (draws, levels). The others are the curves of the rows' mean effects, as fitted and unshrunk."""
    normals = special.ndtri((np.arange(len(curves)) + 0.5) / len(curves))
    for gap in (2 * (curves.mean(axis=0) - of_means), unshrunk - of_means):
        curves = curves + np.outer(rng.permutation(normals), gap)
    return curves
