"""Random small diagrams, and worlds that obey them, computed exactly and without the code under test."""

from itertools import chain, combinations, pairwise, product

import numpy as np

from pathmc_core.graph.dag import build_dag
from pathmc_core.spec.parser import parse_spec


def dag_of(text, latent=()):
    return build_dag(parse_spec(text), latent)


def subsets(items):
    return map(set, chain.from_iterable(combinations(items, size) for size in range(len(items) + 1)))


def random_queries(count, seed, size=6, arrows=0.45, covariances=0.17, most_treatments=2):
    """(dag, treatments, outcome, rng). The outcome is the last variable."""
    rng = np.random.default_rng(seed)
    names = [f"v{index}" for index in range(size)]
    while count:
        causes = {name: [one for one in names[:at] if rng.random() < arrows] for at, name in enumerate(names)}
        lines = [f"{name} ~ {' + '.join(some)}" for name, some in causes.items() if some]
        lines += [f"{a} ~~ {b}" for a, b in combinations(names, 2) if rng.random() < covariances]
        if causes[names[-1]]:
            dag, count = dag_of("\n".join(lines)), count - 1
            others = sorted(set(dag.order) - {names[-1]})
            chosen = rng.permutation(others)[: rng.integers(1, most_treatments + 1)]
            yield dag, [str(name) for name in chosen], names[-1], rng


def free_pairs(dag):
    return [
        pair
        for pair in combinations(dag.exogenous, 2)
        if pair not in dag.covariances and pair[::-1] not in dag.covariances
    ]


class LinearWorld:
    """Slopes on the arrows, and residual covariances on the `~~` pairs and on `also`."""

    def __init__(self, dag, rng, also=()):
        self.at = {name: index for index, name in enumerate(dag.order)}
        self.arrows, self.pairs = dag.arrows, [*dag.covariances, *also]
        slopes, links = (
            rng.uniform(0.4, 1, len(some)) * rng.choice([-1, 1], len(some)) for some in (self.arrows, self.pairs)
        )
        self.values = np.concatenate([slopes, links / 2, rng.uniform(2.5, 3.5, len(self.at))])

    def matrices(self, values=None):
        values = self.values if values is None else values
        size = len(self.at)
        slopes, residual = np.zeros((size, size), values.dtype), np.diag(values[-size:])
        for (tail, head), value in zip(self.arrows, values, strict=False):
            slopes[self.at[head], self.at[tail]] = value
        for (a, b), value in zip(self.pairs, values[len(self.arrows) :], strict=False):
            residual[self.at[a], self.at[b]] = residual[self.at[b], self.at[a]] = value
        return slopes, residual

    def covariance(self, values=None):
        slopes, residual = self.matrices(values)
        total = np.linalg.inv(np.eye(len(slopes)) - slopes)
        return total @ residual @ total.T

    def effect(self, treatments, outcome, slopes=None):
        slopes = (self.matrices()[0] if slopes is None else slopes).copy()
        rows = [self.at[name] for name in treatments]
        slopes[rows] = 0
        return np.linalg.inv(np.eye(len(slopes)) - slopes)[self.at[outcome], rows]

    def path_effect(self, path, slopes):
        return np.array([np.prod([slopes[self.at[head], self.at[tail]] for tail, head in pairwise(path)])])

    def regression(self, outcome, on, beside=()):
        columns, covariance = [self.at[name] for name in (*on, *beside)], self.covariance()
        return np.linalg.solve(covariance[np.ix_(columns, columns)], covariance[columns, self.at[outcome]])[: len(on)]

    def determines(self, quantity):
        """Whether no change of parameters that keeps the covariance moves `quantity(slopes)`."""
        nudged = self.values + 1e-20j * np.eye(len(self.values))
        seen = np.array([self.covariance(values).ravel().imag * 1e20 for values in nudged])
        wanted = np.array([quantity(self.matrices(values)[0]).imag * 1e20 for values in nudged])
        return np.allclose(seen @ np.linalg.lstsq(seen, wanted, rcond=1e-10)[0], wanted, atol=1e-7)

    def fitted_slopes(self, dag, pairs):
        """The limit of maximum likelihood when only `pairs` covary, by iterated conditional fitting."""
        covariance, size = self.covariance(), len(self.at)
        named = {name for pair in pairs for name in pair}
        free = [name for name in dag.exogenous if name not in named]
        slopes, residual, same = np.zeros((size, size)), np.diag(np.diag(covariance)), np.eye(size)
        for name in dag.order * 400:
            if name in free:
                continue
            own = self.at[name]
            parents = [self.at[one] for one in (free if name in dag.exogenous else dag.parents(name))]
            partners = [self.at[b if a == name else a] for a, b in pairs if name in (a, b)]
            rest, inverse = np.arange(size) != own, np.zeros((size, size))
            inverse[np.ix_(rest, rest)] = np.linalg.inv(residual[np.ix_(rest, rest)])
            design = np.vstack([same[parents], (inverse @ (same - slopes))[partners]])
            fit = np.linalg.lstsq(design @ covariance @ design.T, design @ covariance[own], rcond=None)[0]
            slopes[own, parents], links = fit[: len(parents)], fit[len(parents) :]
            residual[own, partners] = residual[partners, own] = links
            unexplained = covariance[own, own] - fit @ design @ covariance[own]
            residual[own, own] = unexplained + links @ inverse[np.ix_(partners, partners)] @ links
        slopes[[self.at[name] for name in dag.exogenous]] = 0
        return slopes


class BinaryWorld:
    """Yes-or-no variables with arbitrary tables, and a hidden coin behind each `~~` and behind the exogenous."""

    def __init__(self, dag, rng):
        self.dag = dag
        coins = [*dag.covariances, dag.exogenous]
        states = np.array(list(product([0, 1], repeat=len(dag.order) + len(coins)))).T
        self.value = dict(zip([*dag.order, *range(len(coins))], states, strict=True))
        self.chance = {}
        for name in dag.order:
            causes = [*dag.parents(name), *(coin for coin, members in enumerate(coins) if name in members)]
            yes = rng.uniform(0.05, 0.95, 2 ** len(causes))[self._cell(causes)]
            self.chance[name] = np.where(self.value[name], yes, 1 - yes)
        self.joint = np.prod(list(self.chance.values()), axis=0)

    def _cell(self, names):
        return sum((self.value[name] << place for place, name in enumerate(names)), 0 * self.value[self.dag.order[0]])

    def _margin(self, names):
        cell = self._cell(names)
        return np.bincount(cell, self.joint)[cell]

    def _mean(self, outcome, treatments, factors):
        weights = np.prod([*factors, *(self.value[name] for name in treatments)], axis=0)
        return np.average(self.value[outcome], weights=weights)

    def truth(self, treatments, outcome):
        """The mean outcome when every treatment is set to 1."""
        return self._mean(outcome, treatments, [self.chance[name] for name in self.dag.order if name not in treatments])

    def structural(self, treatments, outcome):
        """The same from regressions on parents: descendants are recomputed, and the rest keep their values."""
        moved = self.dag.descendants(treatments)
        parents = {name: self.dag.parents(name) for name in moved - set(treatments)}
        fitted = [self._margin([name, *causes]) / self._margin(causes) for name, causes in parents.items()]
        return self._mean(
            outcome, treatments, [self._margin([one for one in self.dag.order if one not in moved]), *fitted]
        )
