"""Ways in which the data's spread differs from the simulations', each with its remedy.

A finding needs a difference that chance does not explain and that is large enough to matter, so that neither small
nor huge tables raise false alarms.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pathmc_core.checks.observed_rows import smallest_gap
from pathmc_core.checks.remedies import Remedy, other_family
from pathmc_core.checks.replicates import Replicates
from pathmc_core.checks.views import cumulative, has_levels, has_spike
from pathmc_core.model.families.gaussian import GAUSSIAN
from pathmc_core.model.notice import Note
from pathmc_core.model.suggest import family_for
from pathmc_core.stats.arrays import Floats
from pathmc_core.thresholds import DISPERSION_RATIO, NEGATIVE_SHARE, RESIDUAL_SKEW, SHAPE_SHARE, TAIL_RATIO, ZERO_SHARE


@dataclass(frozen=True)
class Finding:
    note: Note
    remedy: Remedy | None = None


def all_findings(data: Replicates, curves: list[Finding]) -> list[Finding]:
    """With the missed curves, in the order in which to mend them."""
    if has_levels(data):
        return curves
    found = [*_negatives(data), *_zeros(data), *_overdispersion(data)]
    # A wrong range or a missed curve also shows as skew, tails and shape, so those wait until it is mended.
    return [*found, *curves] or [*_skew(data)] or [*_tails(data)] or [*_shape(data)]


def _stands_out(excess: Floats) -> bool:
    """Whether the data's statistic exceeds that of every simulation, and by three standard deviations."""
    return bool(excess.min() > 0 and excess.mean() > 3 * excess.std())


def _family_for_amounts(data: Replicates) -> str:
    """For an outcome that is never negative."""
    suited = family_for(data.whole)
    return suited if suited != "gaussian" else "hurdle_gamma" if data.whole.min() == 0 else "gamma"


def _change(data: Replicates, family: str | None) -> Remedy | None:
    """No long tail for a mediator that a log link reads as it is: its exponential would have no mean."""
    if family == "bernoulli" and data.model.plan.residuals_of(data.outcome):
        # Its `~~` would go unfitted, and an instrument with it.
        return None
    readers = (each for each in data.model.nodes.values() if each.family.link == "log")
    exponentiated = any(
        term.column == data.outcome for each in readers for term in each.main.terms if (data.outcome, 0) in term.keys
    )
    return other_family(data.model, data.outcome, family) if family and not exponentiated else None


def _negatives(data: Replicates) -> Iterator[Finding]:
    if data.family.link != "identity" or data.whole.min() < 0:
        return
    shares = (data.simulated < 0) @ data.weights
    if shares.mean() >= NEGATIVE_SHARE and np.mean(shares == 0) <= 0.02:
        note = Note("negatives", outcome=data.outcome, share=shares.mean())
        yield Finding(note, _change(data, _family_for_amounts(data)))


def _zeros(data: Replicates) -> Iterator[Finding]:
    if not has_spike(data) or "gate" in data.family.links:
        return
    half_bin = 0.5 if data.family.discrete else smallest_gap(data.whole) / 2
    shares = (np.abs(data.stacked) < half_bin) @ data.weights
    seen, made = shares[0], shares[1:]
    if np.sum(data.y == 0) >= 5 and seen - made.mean() >= ZERO_SHARE and _stands_out(seen - made):
        note = Note("zeros", outcome=data.outcome, seen=seen, expected=made.mean())
        yield Finding(note, _change(data, data.family.remedies.get("zeros", _family_for_amounts(data))))


def _residuals(data: Replicates) -> tuple[Floats, Floats]:
    """Of the data and of the simulations, each from its own draw's mean."""
    return data.y - data.means, data.simulated - data.means


def _overdispersion(data: Replicates) -> Iterator[Finding]:
    if "overdispersion" not in data.family.remedies:
        return
    seen, made = ((each**2 / (data.means + 0.5)) @ data.weights for each in _residuals(data))
    if (ratio := seen.mean() / made.mean()) >= DISPERSION_RATIO and _stands_out(seen - made):
        better = data.family.remedies["overdispersion"]
        note = Note("overdispersion", outcome=data.outcome, ratio=ratio, has_wider_family=bool(better))
        yield Finding(note, _change(data, better) if better else None)


def _skew(data: Replicates) -> Iterator[Finding]:
    if data.family != GAUSSIAN:
        return
    seen, made = ((r * r * r) @ data.weights / ((r * r) @ data.weights) ** 1.5 for r in _residuals(data))
    side = np.sign(seen.mean())
    # A few wild values are outliers, which these quantiles do not feel.
    low, middle, high = np.quantile(side * (data.y - data.means.mean(axis=0)), [0.05, 0.5, 0.95])
    if (
        side * seen.mean() < RESIDUAL_SKEW
        or high - middle < 1.3 * (middle - low)
        or not _stands_out(side * (seen - made))
    ):
        return
    suits_gamma = bool(side > 0 and data.whole.min() > 0)
    note = Note("skew", outcome=data.outcome, upwards=bool(side > 0), suits_gamma=suits_gamma)
    # Otherwise no family is offered: a Student-t would discount that tail, and so bias the averages.
    yield Finding(note, _change(data, "gamma") if suits_gamma else None)


def _tails(data: Replicates) -> Iterator[Finding]:
    better = data.family.remedies.get("tails")
    if better is None:
        return
    scale = data.means if data.family.link == "log" else 1.0
    relative = (each / scale for each in _residuals(data))
    seen, made = (np.sqrt(r**2 @ data.weights) / (np.abs(r) @ data.weights) for r in relative)
    if seen.mean() >= TAIL_RATIO * made.mean() and _stands_out(seen - made):
        yield Finding(Note("tails", outcome=data.outcome), _change(data, better))


def _shape(data: Replicates) -> Iterator[Finding]:
    low, high = np.quantile(data.y, [0.01, 0.99])
    view = cumulative(data, low, high)
    usual = view.simulated.mean(axis=0)
    gaps = np.abs(view.observed - usual)
    chance = np.abs(view.simulated - usual).max(axis=1)
    if gaps.max() >= SHAPE_SHARE and _stands_out(gaps.max() - chance):
        at = int(gaps.argmax())
        yield Finding(Note("shape", outcome=data.outcome, value=view.x[at], seen=view.observed[at], expected=usual[at]))
