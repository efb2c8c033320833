"""Gaussian algebra on a quadratic log-likelihood, for many values of the scales at once.

With x = (v, -1) for the dense coefficients v, and u for one unit's effects, minus twice the log-likelihood is
x'Gx + sum over units of (2 u'Cx + u'Ou). Each of G, C and O is a weighted sum over pairs of equations, the weights
being the residuals' precision matrix. Coefficients are standard normals times their scales.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from pathmc_core.model.sample import distinct_rows
from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.stats.tiles import in_parallel, spans

BATCH_CELLS = 1 << 18


@dataclass(frozen=True)
class Solved:
    """For each value of the scales: the likelihood with the coefficients integrated out, and their posterior."""

    log_marginal: Floats
    # Half the log determinant of the posterior precision.
    log_root: Floats
    # The posterior mean plus the noise, coloured by the posterior covariance; empty without noise.
    normals: Floats


@dataclass(frozen=True, eq=False)
class Quadratic:
    # G for each pair of equations.
    dense: Floats
    # C by unit, effect and equation; O by unit; and the equation that each effect belongs to.
    cross: Floats
    own: Floats
    owner: Ints
    scaled: bool

    @property
    def size(self) -> int:
        return self.dense.shape[-1] - 1 + self.own.shape[0] * self.own.shape[1]

    def solve(self, precision: Floats, scales: Floats, unit_scales: Floats, noise: Floats | None = None) -> Solved:
        """Raises LinAlgError if the quadratic has no peak."""
        if len(self.dense) == 1 and not self.scaled and not self.own.size:
            return self._solve_diagonal(precision[:, 0], noise)
        units = self.own.size if noise is not None else self._patterns[0].size
        batches = spans(len(precision), BATCH_CELLS // max(self.dense.shape[-1] ** 2, units * len(self.dense) ** 2))

        def solve(at: slice) -> Solved:
            with np.errstate(all="ignore"):
                return self._solve(precision[at], scales[at], unit_scales[at], None if noise is None else noise[at])

        parts = [(part.log_marginal, part.log_root, part.normals) for part in in_parallel(solve, batches)]
        return Solved(*map(np.concatenate, zip(*parts, strict=True)))

    @cached_property
    def _spectrum(self) -> tuple[Floats, Floats]:
        return np.linalg.eigh(self.dense[0, 0, :-1, :-1])

    def _solve_diagonal(self, weight: Floats, noise: Floats | None) -> Solved:
        """With one weight and no scales, one rotation makes every case diagonal."""
        values, vectors = self._spectrum
        precision, pull = 1 + weight * values, weight * (self.dense[0, 0, -1, :-1] @ vectors)
        if len(weight) == 1 and (precision <= 0).any():
            raise np.linalg.LinAlgError
        log_root = 0.5 * np.log(precision).sum(axis=1)
        misfit = weight[:, 0] * self.dense[0, 0, -1, -1] - (pull * pull / precision).sum(axis=1)
        normals = pull[:, :0] if noise is None else (pull / precision + noise / np.sqrt(precision)) @ vectors.T
        return Solved(-0.5 * misfit - log_root, log_root, normals)

    @cached_property
    def _patterns(self) -> tuple[Floats, Ints, Floats]:
        """Units with the same O are alike to the algebra: each distinct O, each unit's, and the summed squares of C."""
        count, effects, equations, width = self.cross.shape
        first, pattern = distinct_rows([self.own.reshape(count, effects**2)], count)
        flat = self.cross.reshape(count, effects * equations * width)[np.argsort(pattern, kind="stable")]
        squares = np.array([group.T @ group for group in np.split(flat, np.cumsum(np.bincount(pattern))[:-1])])
        squares = squares.reshape(len(squares), effects, equations, width, effects, equations, width)
        return self.own[first], pattern, squares.transpose(0, 1, 4, 2, 5, 3, 6).reshape(-1, width * width)

    def _solve(self, precision: Floats, scales: Floats, unit_scales: Floats, noise: Floats | None) -> Solved:
        count, width = len(precision), self.dense.shape[-1]
        form = precision.reshape(count, -1) @ self.dense.reshape(-1, width * width)
        log_root = np.zeros(count)
        if self.own.size:
            own, pattern, squares = self._patterns
            reach = precision[:, self.owner] * unit_scales[:, :, None]
            weights = reach[:, :, self.owner] * unit_scales[:, None, :]
            whiten = _inverse_root(np.eye(len(self.owner)) + own * weights[:, None])
            log_root -= np.log(np.diagonal(whiten, axis1=2, axis2=3)).sum(axis=2) @ np.bincount(pattern)
            covariance = np.einsum("spca,spcb->spab", whiten, whiten)
            reaches = reach[:, None, :, None, :, None] * reach[:, None, None, :, None, :]
            form -= (covariance[..., None, None] * reaches).reshape(count, -1) @ squares
        form = form.reshape(count, width, width)
        root = np.linalg.cholesky(form[:, :-1, :-1] * scales[:, :, None] * scales[:, None, :] + np.eye(width - 1))
        pull = _triangular(root, form[:, -1, :-1] * scales, "lower")
        log_root += np.log(np.diagonal(root, axis1=1, axis2=2)).sum(axis=1)
        log_marginal = -0.5 * (form[:, -1, -1] - (pull * pull).sum(axis=1)) - log_root
        if noise is None:
            return Solved(log_marginal, log_root, pull[:, :0])
        normals = _triangular(root.transpose(0, 2, 1), pull + noise[:, : width - 1], "upper")
        if self.own.size:
            x = np.column_stack([normals * scales, -np.ones(count)])
            pushes = (x @ self.cross.reshape(-1, width).T).reshape(count, *self.cross.shape[:3])
            whiten = whiten[:, pattern]
            white = noise[:, width - 1 :].reshape(count, len(pattern), -1)
            white = white - np.einsum("sgca,sga->sgc", whiten, np.einsum("sgaj,saj->sga", pushes, reach))
            normals = np.hstack([normals, np.einsum("sgca,sgc->sag", whiten, white).reshape(count, -1)])
        return Solved(log_marginal, log_root, normals)


def _inverse_root(matrices: Floats) -> Floats:
    """The inverse Cholesky factors of very many tiny matrices, by elimination across the whole batch."""
    size = matrices.shape[-1]
    rest = np.moveaxis(matrices, (-2, -1), (0, 1)).copy()
    inverse = np.zeros_like(rest)
    for j in range(size):
        if (rest[j, j] <= 0).any():
            raise np.linalg.LinAlgError
        inverse[j, j] = 1
        for i in range(j + 1, size):
            multiple = rest[i, j] / rest[j, j]
            rest[i] -= multiple * rest[j]
            inverse[i] -= multiple * inverse[j]
        inverse[j] /= np.sqrt(rest[j, j])
    return np.moveaxis(inverse, (0, 1), (-2, -1))


def _triangular(matrices: Floats, vectors: Floats, side: str) -> Floats:
    """Substitution, a row at a time across the whole batch, which beats one LAPACK call for each small matrix."""
    size = vectors.shape[1]
    if len(vectors) < size:
        pairs = zip(matrices, vectors, strict=True)
        return np.array([linalg.solve_triangular(a, b, lower=side == "lower", check_finite=False) for a, b in pairs])
    found = np.zeros_like(vectors)
    for i in range(size) if side == "lower" else reversed(range(size)):
        found[:, i] = (vectors[:, i] - np.einsum("sk,sk->s", matrices[:, i], found)) / matrices[:, i, i]
    return found
