"""Cross-fitted learners: each row's prediction comes from a fit that never saw it, nor its cluster."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy import special
from threadpoolctl import ThreadpoolController

from pathmc_core.stats.arrays import Floats, Ints, Mask
from pathmc_core.stats.glm import ridge_logit
from pathmc_core.stats.tiles import in_parallel
from pathmc_core.thresholds import LEAST_ROWS_FOR_TREES, LEAST_TREE_GAIN

FOLDS = 5
# Past this many rows, half of them teach a learner enough, and no learner reads more.
MOST_TRAINING_ROWS = 40_000
TREES = {"max_leaf_nodes": 8, "learning_rate": 0.1, "max_iter": 300, "n_iter_no_change": 8}
# On columns of mean square 1, this is a prior sd of about 0.5 for each coefficient of a logit.
LOGIT_RIDGE = 4.0


@dataclass(frozen=True, eq=False)
class Folds:
    """Rows come in random order, so the first of them are a fair sample."""

    of_row: Ints

    @classmethod
    def deal(cls, strata: Ints, clusters: Ints | None) -> "Folds":
        """Whole clusters in turn, stratum by stratum, so that every fold has its share of each."""
        count = FOLDS if len(strata) <= MOST_TRAINING_ROWS else 2
        if clusters is None or clusters.max() < count:
            clusters = np.arange(len(strata))
        stratum = np.zeros(clusters.max() + 1, np.intp)
        stratum[clusters] = strata
        fold = np.empty_like(stratum)
        fold[np.argsort(stratum, kind="stable")] = np.arange(len(stratum)) % count
        return cls(fold[clusters])

    def __iter__(self) -> Iterator[tuple[Ints, Mask]]:
        """The rows to learn from, and the rows to predict."""
        for fold in range(self.of_row.max() + 1):
            yield np.flatnonzero(self.of_row != fold)[:MOST_TRAINING_ROWS], self.of_row == fold


@cache
def _booster() -> tuple[Any, Any]:
    """Imported late, since that takes longer than most fits. Its OpenMP can be limited only once it is loaded."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    return HistGradientBoostingRegressor, ThreadpoolController().select(user_api="openmp")


def boosted(
    columns: Floats, residuals: Floats, weights: Floats, folds: Folds, last: Sequence[Floats] = ()
) -> Floats | None:
    """What gradient-boosted trees find in some residuals; None if they find nothing.

    The result is (1 + len(last), rows): with the columns as they are, then with the last of them set to each of `last`.
    """
    if len(residuals) < LEAST_ROWS_FOR_TREES or not columns.size or not residuals.any():
        return None
    booster, openmp = _booster()
    size = residuals.std()
    found = np.zeros((1 + len(last), len(residuals)))

    def learn(fold: tuple[Ints, Mask]) -> None:
        training, held_out = fold
        check, rows = training[: len(training) // 6], training[len(training) // 6 :]
        # Small trees gain nothing from threads of their own, and folds already run side by side.
        with openmp.limit(limits=1):
            trees = booster(**TREES, early_stopping=True, random_state=0).fit(
                columns[rows],
                residuals[rows] / size,
                weights[rows],
                X_val=columns[check],
                y_val=residuals[check] / size,
                sample_weight_val=weights[check],
            )
            asked = columns[held_out]
            found[0, held_out] = size * trees.predict(asked)
            for at, values in enumerate(last, 1):
                asked[:, -len(values) :] = values
                found[at, held_out] = size * trees.predict(asked)

    def helps(rows: Mask) -> bool:
        w = weights[rows]
        seen = residuals[rows]
        predicted = found[0, rows]
        return bool(w @ (seen * predicted) > np.sqrt(LEAST_TREE_GAIN * (w @ seen**2) * (w @ predicted**2)))

    pieces = list(folds)
    list(in_parallel(learn, pieces[:2]))
    if not helps(folds.of_row < 2):
        return None
    list(in_parallel(learn, pieces[2:]) if pieces[2:] else ())
    return found if helps(folds.of_row >= 0) else None


def propensity(basis: Floats, columns: Floats, received: Mask, weights: Floats, folds: Folds) -> Floats:
    """Each row's chance of a treatment: a ridge logit on `basis`, then trees on `columns` for what that leaves.

    The log odds are scaled last by how far they hold in unseen rows (Platt scaling), so noise gives no extremes.
    """
    y = received.astype(float)
    eta = np.zeros(len(received))
    if not basis.size:
        return np.full(len(y), np.average(y, weights=weights))
    design = np.column_stack([np.ones(len(y)), basis])

    def learn(fold: tuple[Ints, Mask]) -> None:
        rows, held_out = fold
        if np.ptp(y[rows]):
            slopes = ridge_logit(design[rows], y[rows], weights[rows], LOGIT_RIDGE)[1:]
            eta[held_out] = basis[held_out] @ slopes

    list(in_parallel(learn, list(folds)))
    propensities = _calibrated([eta], y, weights)
    variances = np.maximum(propensities * (1 - propensities), 0.02)
    bends = boosted(columns, (y - propensities) / variances, weights * variances, folds)
    return propensities if bends is None else _calibrated([eta, bends[0]], y, weights)


def _calibrated(scores: Sequence[Floats], y: Floats, weights: Floats) -> Floats:
    """A score that points the wrong way in unseen rows is noise, and is dropped."""
    design = np.column_stack([np.ones(len(y)), *scores])
    coefficients = ridge_logit(design, y, weights, 0.5)
    kept = [score for score, slope in zip(scores, coefficients[1:], strict=True) if slope >= 0]
    return special.expit(design @ coefficients) if len(kept) == len(scores) else _calibrated(kept, y, weights)
