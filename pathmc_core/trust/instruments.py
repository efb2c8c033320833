"""The strength of instruments: the first-stage F, conditional where one equation has several confounded causes."""

from dataclasses import dataclass

import numpy as np

from pathmc_core.graph.instruments import FirstStage
from pathmc_core.memo import memoised
from pathmc_core.model.build import Model
from pathmc_core.stats.least_squares import chi_square, slopes_of, span, unexplained
from pathmc_core.stats.partialling import Controls
from pathmc_core.stats.sandwich import cr1_covariance
from pathmc_core.trust.side_rows import all_rows, as_written, compares_within, keys_of, period_keys


@dataclass(frozen=True)
class FirstStageTest:
    confounded: str
    instruments: tuple[str, ...]
    # The smaller of the plain and the robust statistic.
    f: float
    partial_r2: float


@memoised
def first_stage_tests(model: Model, stages: tuple[FirstStage, ...]) -> tuple[FirstStageTest, ...]:
    """The weakest first."""
    found = (_test(model, stage, name) for stage in stages for name in stage.confounded)
    return tuple(sorted(found, key=lambda test: test.f))


def _test(model: Model, stage: FirstStage, name: str) -> FirstStageTest:
    rows = all_rows(model)
    weights = rows.weights
    keys = keys_of(model, stage.instruments)
    parts = as_written(model, rows, name, [*keys, *keys_of(model, stage.given), *period_keys(model, name)])
    held = rows.stacked(part for part in parts if part[0].isdisjoint(keys))
    controls = Controls.of(held, weights, rows.groupings(compares_within(model, name)))
    instruments = rows.stacked(part for part in parts if not part[0].isdisjoint(keys))
    instruments = span(controls.residuals(instruments), weights, instruments.std(axis=0))
    causes = np.column_stack([rows.values[each, 0] for each in dict.fromkeys([name, *stage.confounded])])
    causes = controls.residuals(causes)
    if (count := instruments.shape[1] - causes.shape[1] + 1) < 1:
        return FirstStageTest(name, stage.instruments, 0.0, 0.0)

    # Sanderson and Windmeijer: only the part of the first stage that the other confounded causes leave over counts.
    slopes = instruments.T @ (causes * weights[:, None])
    y = causes[:, 0] - causes[:, 1:] @ slopes_of(slopes[:, 0], slopes[:, 1:])
    score = instruments.T @ (weights * y)
    rest = unexplained(y, instruments, weights)
    variance = weights @ rest**2 / max(len(rows) - controls.spent - instruments.shape[1], 1)
    plain = (instruments.T * weights**2) @ instruments * variance
    spent = 1 + controls.basis.shape[1] + instruments.shape[1]
    robust = cr1_covariance(instruments * (weights * rest)[:, None], rows.clusters, spent)
    f = min(chi_square(score, plain), chi_square(score, robust)) / count
    partial_r2 = float(1 - weights @ rest**2 / max(float(weights @ y**2), 1e-300))
    return FirstStageTest(name, stage.instruments, f, partial_r2)
