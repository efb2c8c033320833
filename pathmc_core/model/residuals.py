"""Correlated residuals, in which only the pairs written with `~~` are correlated.

Each member's residual is its own innovation plus multiples of the earlier members'. A written pair has a free
multiple; any other pair has the multiple that makes its covariance zero. Every value gives a valid covariance.
"""

from dataclasses import dataclass

import numpy as np

from pathmc_core.model.ops import Array, Params
from pathmc_core.model.priors import Parameter, prior
from pathmc_core.stats.arrays import Floats


def sigma_name(outcome: str) -> str:
    return f"sigma_{outcome}"


@dataclass(frozen=True)
class Residuals:
    members: tuple[str, ...]
    # Positions among the members, the later one first.
    pairs: tuple[tuple[int, int], ...]

    def correlation_name(self, i: int, j: int) -> str:
        return f"{self.members[j]} ~~ {self.members[i]}"

    def _link_name(self, i: int, j: int) -> str:
        return f"link_{self.members[j]}_{self.members[i]}"

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        # For a lone pair this is the LKJ prior with eta = 2.
        lkj = prior("studentt", nu=4, mu=0, sigma=0.5)
        return tuple(Parameter(self._link_name(*pair), lkj, "link between residuals", "real") for pair in self.pairs)

    def _multiples(self, params: Params) -> list[list[Array]]:
        rows: list[list[Array]] = []
        for i in range(len(self.members)):
            row: list[Array] = []
            for j in range(i):
                cancelling = -sum(a * b for a, b in zip(row, rows[j], strict=False))
                row.append(params[self._link_name(i, j)] if (i, j) in self.pairs else cancelling)
            rows.append([*row, 1.0])
        return rows

    def complete(self, params: Params) -> dict[str, Array]:
        """From sigmas of innovations: the sigmas of whole residuals, and the correlations."""
        rows = self._multiples(params)
        norms = [sum(entry**2 for entry in row) ** 0.5 for row in rows]
        found = {sigma_name(name): params[sigma_name(name)] * norms[i] for i, name in enumerate(self.members)}
        for i, j in self.pairs:
            shared = sum(a * b for a, b in zip(rows[i], rows[j], strict=False))
            found[self.correlation_name(i, j)] = shared / (norms[i] * norms[j])
        return found

    def root(self, params: Params) -> list[list[Array]]:
        """The rows of the covariance's Cholesky factor."""
        rows = self._multiples(params)
        units = (
            params[sigma_name(name)] / sum(e**2 for e in row) ** 0.5
            for name, row in zip(self.members, rows, strict=True)
        )
        return [[unit * entry for entry in row] for unit, row in zip(units, rows, strict=True)]

    def root_matrices(self, params: Params) -> Floats:
        """The same as (draws, members, members)."""
        rows = self.root(params)
        matrices = np.zeros((len(rows[0][0]), len(rows), len(rows)))
        for i, row in enumerate(rows):
            matrices[:, i, : i + 1] = np.concatenate(row, axis=-1)
        return matrices
