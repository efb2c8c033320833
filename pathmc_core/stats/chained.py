"""Multiple imputation by chained equations that agree with the analysis (substantive-model-compatible, or SMC-FCS).

Regressing a blank confounder on the outcome would fill in straight lines where the data bend, and undo the adjustment.
So columns are taken in causal order, and each later one gets an equation with the curves and products that the data
call for. A blank's candidates are drawn from its own equation, and one is chosen by how likely it makes the row's later
columns. Its present value is a candidate too, which makes the choice an exact Gibbs step. Before each sweep the
equations are fitted again under Bayesian-bootstrap weights, so that the fillings differ by what is unknown of them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from pathmc_core.stats.arrays import Floats, Ints, Mask
from pathmc_core.stats.conditionals import Category, Number
from pathmc_core.stats.dictionary import Dictionary, Term
from pathmc_core.stats.partialling import Controls
from pathmc_core.stats.tiles import spans

CANDIDATES = 12
# A far-out outcome needs a far-out cause, which few candidates would miss. So while the chain warms up, the tenth of
# the rows that are hardest to fit get ten times as many, and the hundredth a hundred times.
WARMING_EFFORTS, EAGER_SWEEPS = (1, 10, 100), 3
# Rows come in random order. So many are searched for curves, and so many teach the equations.
SEARCHED_ROWS, TAUGHT_ROWS = 5_000, 50_000
ROWS_PER_TERM, MOST_TERMS = 20, 20
# Between two fillings the chain runs until so small a share of the first is remembered, or for so many sweeps.
REMEMBERED, MOST_SWEEPS_BETWEEN = 0.15, 12
# Rows times candidates times columns that are scored at once, to bound the memory.
MOST_TRIED_CELLS = 1 << 20

type Equation = Category | Number


@dataclass(frozen=True, eq=False)
class Column:
    # Each row's place among the distinct `values`, or -1 for a blank.
    codes: Ints
    values: Floats
    is_category: bool

    @property
    def width(self) -> int:
        return len(self.values) - 1 if self.is_category else 1

    def encoded(self, codes: Ints) -> Floats:
        """(rows, width): the number, or an indicator for each level but the first."""
        if self.is_category:
            return (codes[:, None] == np.arange(1, len(self.values))).astype(float)
        return self.values[codes, None]

    def filled_at_random(self, rng: np.random.Generator) -> Ints:
        return np.where(self.codes < 0, rng.choice(self.codes[self.codes >= 0], len(self.codes)), self.codes)


def impute(columns: Sequence[Column], roots: int, weights: Floats, count: int) -> Iterator[list[Ints]]:
    """`count` fillings, each with every column's codes. The first `roots` columns have no order among themselves."""
    chain = _Chain(columns, roots, weights / weights.mean())
    between = chain.sweeps_to_forget()
    complete = np.logical_and.reduce([column.codes >= 0 for column in columns])
    # Random values blur every relation, so at first their rows hardly count. Curves are sought again once they fit.
    for trusted in (complete, np.ones(len(weights), bool)):
        chain.find_terms(trusted)
        for sweep in range(between + 1):
            chain.sweep(np.where(trusted | (sweep > 0), 1.0, 0.01), WARMING_EFFORTS if sweep < EAGER_SWEEPS else [1])
    for _ in range(count):
        for _ in range(between):
            chain.sweep()
        yield [codes.copy() for codes in chain.codes]


class _Chain:
    """The table as it is filled now, as codes and as numbers."""

    def __init__(self, columns: Sequence[Column], roots: int, weights: Floats) -> None:
        self.columns = columns
        self.roots = roots
        self.weights = weights
        self.rng = np.random.default_rng(0)
        self.codes = [column.filled_at_random(self.rng) for column in columns]
        self.table = np.hstack([column.encoded(codes) for column, codes in zip(columns, self.codes, strict=True)])
        self.starts = list(accumulate((column.width for column in columns), initial=0))
        self.sources = np.repeat(np.arange(len(columns)), np.diff(self.starts))
        self.dictionary = Dictionary(self.table[:SEARCHED_ROWS].copy(), self.sources)
        self.terms = list[Term]()
        self.last = len(columns) - 1

    def sweeps_to_forget(self) -> int:
        """A sweep remembers the last by about the root of the share of blanks among the rows that are like a blank."""
        table = self.table[:SEARCHED_ROWS]
        share = 1e-6
        for j, column in enumerate(self.columns[:-1]):
            if (blank := column.codes[:SEARCHED_ROWS] < 0).any():
                others = table[:, self.sources != j]
                model = Category.fit(others, blank.astype(np.intp), 2, np.ones(len(blank)))
                share = max(share, model.chances(others[blank])[:, 1].mean())
        return int(min(np.ceil(2 * np.log(REMEMBERED) / np.log(share)), MOST_SWEEPS_BETWEEN))

    def find_terms(self, trusted: Mask) -> None:
        """Every equation gets the terms of all, as in double selection."""
        for j in range(self.roots, len(self.columns)):
            rows = np.flatnonzero(trusted & (self.columns[j].codes >= 0))[:SEARCHED_ROWS]
            start = self.starts[j]
            most = min((len(rows) - start) // ROWS_PER_TERM, MOST_TERMS) // self.columns[j].width
            if start and most > 0:
                earlier = np.asfortranarray(self.table[rows, :start])
                dictionary = Dictionary(earlier, self.sources[:start])
                for target in self.table[rows, start : self.starts[j + 1]].T:
                    controls = Controls.of(self._inputs(j, self.table[rows]), self.weights[rows], [])
                    self.terms += dictionary.select(target, controls, None, most)

    def sweep(self, trust: Floats | float = 1.0, efforts: Sequence[int] = (1,)) -> None:
        weights = self.weights * trust * self.rng.exponential(size=len(self.weights))
        later = {j: self._fit(j, weights) for j in range(self.roots, len(self.columns))}
        for j, column in enumerate(self.columns):
            if len(blank := np.flatnonzero(column.codes < 0)):
                own = later.get(j) or self._fit(j, weights)
                following = {k: equation for k, equation in later.items() if k > j}
                fits = np.zeros(len(blank))
                for effort in efforts if following else [1]:
                    count = effort * CANDIDATES if following else 1
                    worst = np.argsort(fits, kind="stable")[: -(-len(blank) // effort)]
                    for tile in spans(len(worst), MOST_TRIED_CELLS // (count * len(self.sources))):
                        fits[worst[tile]] = self._redraw(j, blank[worst[tile]], count, own, following)

    def _inputs(self, j: int, table: Floats) -> Floats:
        """What column j is regressed on, in some rows of the table."""
        if j < self.roots:
            return table[:, (self.sources < self.roots) & (self.sources != j)]
        terms = [term for term in self.terms if all(factor.column < self.starts[j] for factor in term)]
        return np.hstack([table[:, : self.starts[j]], self.dictionary.evaluator(table)(terms)])

    def _fit(self, j: int, weights: Floats) -> Equation:
        column = self.columns[j]
        # Nothing follows the last column, so its own filled values have nothing to teach.
        rows = np.flatnonzero((column.codes >= 0) | (j < self.last))[:TAUGHT_ROWS]
        inputs = self._inputs(j, self.table[rows])
        if column.is_category:
            return Category.fit(inputs, self.codes[j][rows], len(column.values), weights[rows])
        uneven = slice(self.starts[self.roots], self.starts[j])
        return Number.fit(inputs, self.codes[j][rows], column.values, weights[rows], uneven)

    def _redraw(self, j: int, rows: Ints, count: int, own: Equation, following: dict[int, Equation]) -> Floats:
        """Returns how well the fresh candidates fit each row.

        To redraw the rows whose chosen value fits worst would keep only the lucky draws, and shrink the scatter.
        """
        column = self.columns[j]
        place = slice(self.starts[j], self.starts[j + 1])
        candidates = own.draw(self._inputs(j, self.table[rows]), count, self.rng)
        if following:
            candidates[:, 0] = self.codes[j][rows]
        each = rows.repeat(count)
        tried = self.table[each]
        tried[:, place] = column.encoded(candidates.ravel())
        scores: Floats = np.zeros(len(each))
        for k, equation in following.items():
            tells = (self.columns[k].codes[each] >= 0) | (k < self.last)
            scores += tells * equation.log_density(self._inputs(k, tried), self.codes[k][each])
        scores = scores.reshape(candidates.shape)
        # The largest of log weights plus Gumbel noise is a draw by those weights.
        chosen = np.arange(len(rows)), (scores + self.rng.gumbel(size=scores.shape)).argmax(axis=1)
        self.codes[j][rows] = candidates[chosen]
        self.table[rows, place] = column.encoded(candidates[chosen])
        return np.logaddexp.reduce(scores[:, 1:], axis=1) - np.log(count)
