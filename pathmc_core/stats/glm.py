"""Generalised linear models by iteratively reweighted least squares (IRLS), and score tests of further columns.

Each Newton step is a weighted regression of the working response on the columns. Levels for groups of rows are
projected out within that regression, so that thousands of them cost no more than one column.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate, pairwise, starmap
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.stats.groups import demeaned
from pathmc_core.stats.least_squares import ROUNDING, basis_of, chi_square, span, unexplained
from pathmc_core.stats.sandwich import cr1_covariance, leverage_on_means

type Kind = Literal["gaussian", "studentt", "logit", "poisson", "negbinomial", "gamma"]

NEWTON_STEPS = 25
HALVINGS = 20
LEAST_CURVATURE = 1e-6
SHAPES = np.geomspace(0.02, 200, 10)


@dataclass(frozen=True, eq=False)
class Response:
    """What a regression explains. For a logit, `y` is a share from 0 to 1."""

    kind: Kind
    y: Floats
    weights: Floats
    offset: Floats | float = 0.0
    # Each group of each grouping has a level of its own.
    groupings: Sequence[Ints] = ()
    clusters: Ints | None = None

    def within(self, columns: Floats, weights: Floats) -> Floats:
        return demeaned(columns, self.groupings, weights) if self.groupings else columns

    def mean(self, eta: Floats) -> Floats:
        if self.kind in ("gaussian", "studentt"):
            return eta
        return special.expit(eta) if self.kind == "logit" else np.exp(eta.clip(-300, 300))

    def loss(self, eta: Floats, shape: float) -> float:
        """Minus the log-likelihood, up to its scale and a constant."""
        y = self.y
        match self.kind:
            case "gaussian":
                each = (y - eta) ** 2 / 2
            case "studentt":
                each = np.log1p((y - eta) ** 2 / shape)
            case "logit":
                each = np.logaddexp(0, eta) - y * eta
            case "poisson":
                each = self.mean(eta) - y * eta
            case "negbinomial":
                each = (y + shape) * np.logaddexp(0, eta - np.log(shape)) - y * (eta - np.log(shape))
            case "gamma":
                each = y / self.mean(eta) + eta
        return float(self.weights @ each)

    def derivatives(self, eta: Floats, shape: float) -> tuple[Floats, Floats, Floats]:
        """Each row's score, the curvature for a Newton step, and the expected information."""
        y = self.y
        mean = self.mean(eta)
        ones = np.ones(len(eta))
        match self.kind:
            case "gaussian":
                return y - mean, ones, ones
            case "studentt":
                trust = shape / (shape + (y - mean) ** 2)
                return trust * (y - mean), trust, ones
            case "logit":
                return y - mean, mean * (1 - mean), mean * (1 - mean)
            case "poisson":
                return y - mean, mean, mean
            case "negbinomial":
                share = shape / (shape + mean)
                return share * (y - mean), (y + shape) * share * (1 - share), share * mean
            case "gamma":
                return y / mean - 1, y / mean, ones


class ScoreTest(NamedTuple):
    statistic: float = 0.0
    # How many of the tested columns are new.
    df: int = 0
    # Both without their signs: with the response, and on the link's scale in standard deviations.
    partial_correlation: float = 0.0
    slope: float = 0.0

    @property
    def p_value(self) -> float:
        return float(special.chdtrc(self.df, self.statistic)) if self.df else 1.0


@dataclass(frozen=True, eq=False)
class Glm:
    response: Response
    basis: Floats
    eta: Floats
    score: Floats
    information: Floats

    @property
    def mean(self) -> Floats:
        return self.response.mean(self.eta)

    @property
    def spent(self) -> int:
        """The coefficients and the levels."""
        return self.basis.shape[1] + sum(int(groups.max()) for groups in self.response.groupings)

    @property
    def noise(self) -> float:
        """The residuals' standard deviation over the response's."""
        return float(np.std(self.response.y - self.mean) / (np.std(self.response.y) + 1e-300))

    @property
    def is_separated(self) -> bool:
        """Whether a coefficient is on its way to infinity, which shows as Newton steps that do not shrink."""
        if self.response.kind in ("gaussian", "studentt", "gamma"):
            return False
        basis = self._working[1]
        step = basis @ (basis.T @ (self.response.weights * self.score))
        return bool(np.abs(step[self.information > LEAST_CURVATURE]).max(initial=0) > 0.5)

    @cached_property
    def _working(self) -> tuple[Floats, Floats]:
        """The working weights, and columns that are orthonormal under them."""
        weights = self.response.weights * np.maximum(self.information, LEAST_CURVATURE)
        within = self.response.within(self.basis, weights)
        return weights, span(within, weights, np.ones(within.shape[1])) / np.sqrt(weights.sum())

    @property
    def leverage(self) -> Floats:
        weights, basis = self._working
        own = sum(leverage_on_means(groups, None, weights) for groups in self.response.groupings)
        return np.minimum(weights * (basis**2).sum(axis=1) + own, 1)

    def score_tests(self, blocks: Sequence[Floats]) -> Iterator[ScoreTest]:
        """Rao's test of adding each block of centred columns.

        The statistic is the smaller of two: by the sandwich, which allows for uneven scatter and clusters, and by the
        model's own variance, which a skewed score in a few rows does not fool.
        """
        weights, basis = self._working
        response = self.response
        columns = np.hstack(blocks)
        rest = response.within(columns, weights)
        rest = rest - basis @ ((basis.T * weights) @ rest)
        sizes = np.sqrt(weights @ columns**2 / weights.sum())
        scores = response.weights * self.score
        squares = scores @ self.score + 1e-300
        dispersion = squares / weights.sum() * len(scores) / max(len(scores) - self.spent, 1)
        # Clusters that have levels of their own lose no degrees of freedom by them.
        spent = self.spent if response.clusters is None else self.basis.shape[1]
        for at in starmap(slice, pairwise(accumulate((block.shape[1] for block in blocks), initial=0))):
            new = span(rest[:, at], weights, sizes[at])
            if not new.shape[1]:
                yield ScoreTest()
                continue
            total = scores @ new
            modelled = dispersion * (new.T * (weights * response.weights)) @ new
            sandwich = cr1_covariance(new * scores[:, None], response.clusters, spent)
            statistic = min(chi_square(total, modelled), chi_square(total, sandwich))
            size = float(np.linalg.norm(total) / np.sqrt(squares))
            yield ScoreTest(statistic, len(total), min(size / len(scores) ** 0.5, 1.0), size / weights.sum() ** 0.5)


def fit_glm(columns: Floats, response: Response) -> Glm:
    """With an intercept. The columns may be collinear."""
    basis = basis_of(columns, response.weights)
    shape = 1.0
    level = float(np.average(response.y, weights=response.weights))
    offset = np.broadcast_to(response.offset, len(basis))
    eta = offset - np.average(offset, weights=response.weights)
    if response.kind in ("gaussian", "studentt"):
        eta = _stepped(basis, response, eta, response.y - eta, response.weights)
    else:
        level = max(level, 1e-9)
        eta = eta + (special.logit(min(level, 1 - 1e-9)) if response.kind == "logit" else np.log(level))
        eta = _newton(basis, response, eta, shape)
    if response.kind in ("studentt", "negbinomial"):
        shape = _shape(response, eta)
        eta = _newton(basis, response, eta, shape)
    score, _, information = response.derivatives(eta, shape)
    return Glm(response, basis, eta, score, information)


def ridge_logit(design: Floats, y: Floats, weights: Floats, ridge: float) -> Floats:
    """The coefficients, for predicting other rows. The first column is the intercept, which the ridge leaves alone."""
    response = Response("logit", y, weights)
    penalty = np.r_[ROUNDING, np.full(design.shape[1] - 1, ridge)]
    coefficients = np.r_[special.logit(np.average(y, weights=weights)), np.zeros(len(penalty) - 1)]

    def loss(at: Floats) -> float:
        return response.loss(design @ at, 1.0) + float(penalty @ at**2) / 2

    least = loss(coefficients)
    for _ in range(NEWTON_STEPS):
        score, curvature, _ = response.derivatives(design @ coefficients, 1.0)
        gradient = design.T @ (weights * score) - penalty * coefficients
        step = np.linalg.solve((design.T * (weights * curvature)) @ design + np.diag(penalty), gradient)
        if (found := _downhill(loss, coefficients, step, least)) is None:
            break
        step, least = found
        coefficients = coefficients + step
        if step @ gradient < 1e-4:
            break
    return coefficients


def _downhill(loss: Callable[[Floats], float], at: Floats, step: Floats, height: float) -> tuple[Floats, float] | None:
    """The step, halved until it does not raise the loss above `height`, and the loss there; None if it always does.

    With a rare answer and a long-tailed column, a whole Newton step can overshoot and never return.
    """
    for _ in range(HALVINGS):
        if (lower := loss(at + step)) <= height:
            return step, lower
        step = step / 2
    return None


def _stepped(basis: Floats, response: Response, eta: Floats, residual: Floats, weights: Floats) -> Floats:
    """`eta` plus all that the columns and the levels explain of the working residual."""
    within = response.within(np.column_stack([residual, basis]), weights)
    return eta + residual - unexplained(within[:, 0], within[:, 1:], weights)


def _newton(basis: Floats, response: Response, eta: Floats, shape: float) -> Floats:
    loss = response.loss(eta, shape)
    for _ in range(NEWTON_STEPS):
        score, curvature, _ = response.derivatives(eta, shape)
        curvature = np.maximum(curvature, LEAST_CURVATURE)
        step = _stepped(basis, response, eta, score / curvature, response.weights * curvature) - eta
        if (found := _downhill(partial(response.loss, shape=shape), eta, step, loss)) is None:
            break
        step, lower = found
        eta, loss, gain = eta + step, lower, loss - lower
        if gain < 1e-6 * len(eta):
            break
    return eta


def _shape(response: Response, eta: Floats) -> float:
    """For a Student-t, 4 degrees of freedom times its squared scale; for a count, the likeliest shape."""
    if response.kind == "studentt":
        residual = response.y - eta
        return 4 * float(max(np.median(np.abs(residual)) / 0.74, 1e-3 * residual.std(), 1e-100)) ** 2
    ways = (special.gammaln(response.y + SHAPES[:, None]) - special.gammaln(SHAPES[:, None])) @ response.weights
    heights = ways - [response.loss(eta, shape) for shape in SHAPES]
    if (top := int(heights.argmax())) in (0, len(SHAPES) - 1):
        return float(SHAPES[top])
    # The peak of the parabola through the best point and its neighbours.
    left, middle, right = heights[top - 1 : top + 2]
    return float(SHAPES[top] * (SHAPES[1] / SHAPES[0]) ** ((right - left) / (4 * middle - 2 * (left + right))))
