"""How hard the instruments push: the first-stage F, conditional where one equation has several confounded causes."""

from dataclasses import dataclass

import numpy as np

from pathmc_core.graph.instruments import FirstStage
from pathmc_core.memo import memoised
from pathmc_core.model.build import Model
from pathmc_core.stats import regression
from pathmc_core.trust.side_rows import all_rows, as_written, compares_within, keys_of, period_keys

# Staiger and Stock's rule, and Montiel Olea and Pflueger's bar for one instrument.
WEAK_BELOW = 10.0
STRONG_FROM = 23.1


@dataclass(frozen=True)
class Push:
    confounded: str
    instruments: tuple[str, ...]
    # The smaller of the plain and the robust statistic.
    f: float
    partial_r2: float


@memoised
def pushes(model: Model, stages: tuple[FirstStage, ...]) -> tuple[Push, ...]:
    """The weakest first."""
    found = (_push(model, stage, name) for stage in stages for name in stage.confounded)
    return tuple(sorted(found, key=lambda push: push.f))


def _push(model: Model, stage: FirstStage, name: str) -> Push:
    rows, instruments = all_rows(model), keys_of(model, stage.instruments)
    parts = as_written(model, rows, name, [*instruments, *keys_of(model, stage.given), *period_keys(model, name)])
    held = rows.stacked(part for part in parts if part[0].isdisjoint(instruments))
    pushing = rows.stacked(part for part in parts if not part[0].isdisjoint(instruments))
    causes = np.column_stack([rows.values[each, 0] for each in dict.fromkeys([name, *stage.confounded])])
    if within := compares_within(model, name):
        held, pushing, causes = map(rows.within, (held, pushing, causes))
    weights, basis = rows.weights, regression.basis_of(held, rows.weights)
    pushing = regression.span(regression.unexplained(pushing, basis, weights), weights, pushing.std(axis=0))
    causes = regression.unexplained(causes, basis, weights)
    if (count := pushing.shape[1] - causes.shape[1] + 1) < 1:
        return Push(name, stage.instruments, 0.0, 0.0)
    # Sanderson and Windmeijer: only the push that the other confounded causes do not already use up counts.
    slopes = pushing.T @ (causes * weights[:, None])
    y = causes[:, 0] - causes[:, 1:] @ np.linalg.lstsq(slopes[:, 1:], slopes[:, 0])[0]
    total, rest = pushing.T @ (weights * y), regression.unexplained(y, pushing, weights)
    spent = basis.shape[1] + pushing.shape[1]
    freedom: int = len(rows) - spent - rows.levels_spent(within)
    scatter = weights @ rest**2 / max(freedom, 1)
    plain = regression.chi_square(total, (pushing.T * weights**2) @ pushing * scatter)
    robust = regression.robust_covariance(pushing * (weights * rest)[:, None], rows.clusters, spent)
    f = min(plain, regression.chi_square(total, robust)) / count
    return Push(name, stage.instruments, f, float(1 - weights @ rest**2 / max(float(weights @ y**2), 1e-300)))
