"""Forward selection of an equation's squares, products and curves, by score tests.

A candidate is a monomial in the causes, such as a²b, and comes with all that it contains (a, a², ab), so that the
equation does not depend on where a cause's zero lies. Each step adds the candidate whose p-value is furthest below its
share of the error rate. A smooth curve is tried only when no monomial is called for, since it is slower to fit,
and a cube stands in for it once no more are allowed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations, product
from math import prod

import numpy as np
from scipy import special

from pathmc_core.model.families.base import Family
from pathmc_core.model.sketch import Sketch, Trial
from pathmc_core.spec.inspect import term_key
from pathmc_core.spec.nodes import Call, Factor, Spec, Term
from pathmc_core.stats.arrays import Floats
from pathmc_core.thresholds import ROWS_PER_COLUMN, STILL_NEEDED_P, TERM_LEVELS

MOST_STEPS = 12
# An outcome with no noise left cannot be fitted, and a curve with next to none needs NUTS.
LEAST_NOISE, LEAST_NOISE_ROUND_A_CURVE = 1e-5, 0.01
# So many products of two causes are tested in full at each step, after a rough look at them all.
SHORTLIST = 8
MOST_PRODUCT_COLUMNS = 12
# The least that a monomial's spread may be of its size, for the build to tell it from its lower terms.
LEAST_SPREAD = 1e-6


@dataclass(frozen=True, eq=False)
class Cause:
    factor: Factor
    # Centred and scaled; a category's leave out one level.
    columns: Floats
    # Its spread over its size.
    spread: float
    highest_power: int
    may_curve: bool
    is_treatment: bool


# Each cause in it, with its power.
type Monomial = tuple[tuple[Cause, int], ...]


def term_of(monomial: Monomial) -> Term:
    """The language has no cube, so x³ is x:square(x)."""
    factors: list[Factor] = []
    for cause, power in monomial:
        factors += [cause.factor] * (power % 2) + [Call("square", (cause.factor,))] * (power // 2)
    return Term(tuple(factors))


def curve_of(factor: Factor) -> Term:
    return Term((Call("hsgp", (factor,)),))


def p_values(trial: Trial, blocks: Sequence[Floats], whole: bool = True) -> Floats:
    """Of adding each block to every regression. With `whole`, a block that is partly there already gets 1."""
    found = np.array([list(fit.score_tests([block[rows] for block in blocks])) for rows, fit in trial.regressions])[
        ..., :2
    ]
    statistics, df = found.sum(axis=0).T
    usable = (found[..., 1] == [block.shape[1] for block in blocks]).all(axis=0) if whole else df > 0
    return np.where(usable, special.chdtrc(np.maximum(df, 1), statistics), 1.0)


def room_in(trial: Trial) -> int:
    """How many more columns the rows can bear. For a logit, the rows that count are those with the rarer answer."""
    rooms = []
    for rows, fit in trial.regressions:
        response = fit.response
        count = len(np.unique(rows))
        rarer = min(response.weights @ response.y, response.weights @ (1 - response.y))
        count = min(count, 2 * int(rarer)) if response.kind == "logit" else count
        rooms.append((count - fit.spent) // ROWS_PER_COLUMN)
    return min(rooms)


@dataclass
class Selection:
    sketch: Sketch
    family: Family
    spec: Spec
    causes: Sequence[Cause]
    # The pairs of causes that the analyst's own terms already join in a way that is no plain product.
    joined: set[frozenset[Cause]]
    most_curves: int
    most_columns: int
    monomials: list[Monomial] = field(default_factory=list)
    curves: list[Cause] = field(default_factory=list)
    # Whether the data call for a curve beyond those allowed.
    lacks_a_curve: bool = False

    def __post_init__(self) -> None:
        equation = self.sketch.equation(self.spec)
        self._present = {term_key(term) for term in (equation.terms if equation else ())}
        self._refused: set[Monomial] = set()
        self._columns = cache(_columns)

    def run(self) -> None:
        trial = self._trial(self.monomials, self.curves)
        for _ in range(MOST_STEPS):
            used = sum(self._columns(each).shape[1] for each in self.monomials)
            room = min(room_in(trial), self.most_columns - used)
            added = self._best_monomials(trial, room)
            curves = [] if added else self._best_curves(trial, room)
            self.lacks_a_curve = bool(curves) and not self._may_curve
            if self.lacks_a_curve or not (added or curves):
                break
            before = trial
            trial = self._trial(self.monomials + added, self.curves + curves)
            if trial.noise < (LEAST_NOISE_ROUND_A_CURVE if curves else LEAST_NOISE):
                break
            # A cell with one answer in all its rows has no coefficient, and would send the fit to NUTS.
            if added and _is_separated(trial) and not _is_separated(before):
                self._refused.add(added[-1])
                trial = before
                continue
            self.monomials = self.monomials + added
            self.curves = self.curves + curves
            self._present |= {term_key(term_of(each)) for each in added}
        self._prune()

    @property
    def _may_curve(self) -> bool:
        return len(self.curves) < self.most_curves

    def _trial(self, monomials: list[Monomial], curves: list[Cause]) -> Trial:
        blocks = [*map(self._columns, monomials), *map(self._curve_columns, curves)]
        return self.sketch.trial(self.family, self.spec, np.hstack(blocks) if blocks else None)

    def _prune(self) -> None:
        """An early choice may only have stood in for a later one. The highest powers are tried first."""
        if len(self.monomials) + len(self.curves) < 2:
            return
        for monomial in sorted(self.monomials, key=lambda each: -sum(power for _, power in each)):
            rest = [each for each in self.monomials if each != monomial]
            if any(all(dict(other).get(cause, 0) >= power for cause, power in monomial) for other in rest):
                continue
            if p_values(self._trial(rest, self.curves), [self._columns(monomial)])[0] > STILL_NEEDED_P:
                self.monomials = rest

    def _has(self, monomial: Monomial) -> bool:
        return term_key(term_of(monomial)) in self._present

    def _lacking(self, monomial: Monomial) -> list[Monomial]:
        """It and all that it contains, lowest first, less what the equation has."""
        powers = product(*(range(power + 1) for _, power in monomial))
        parts = (tuple((cause, k) for (cause, _), k in zip(monomial, each, strict=True) if k) for each in powers)
        return [part for part in parts if part and not self._has(part)]

    def _candidates(self, trial: Trial) -> Iterator[tuple[Monomial, float]]:
        """Each with the p-value that it must beat."""
        pairs = [
            (a, b)
            for a, b in combinations(self.causes, 2)
            if frozenset((a, b)) not in self.joined and a.columns.shape[1] * b.columns.shape[1] <= MOST_PRODUCT_COLUMNS
        ]
        lines = {cause.factor for cause in self.causes}
        products = {key for key in self._present if len(key) == 2 and key <= lines}
        present = [(a, b) for a, b in pairs if frozenset((a.factor, b.factor)) in products]
        others = [(a, b) for a, b in pairs if not (a.is_treatment or b.is_treatment or (a, b) in present)]
        powers = (2,) if self._may_curve else (2, 3)
        kinds: dict[str, list[Monomial]] = {
            "treatment": [((a, 1), (b, 1)) for a, b in pairs if a.is_treatment or b.is_treatment],
            "square": [((a, k),) for a in self.causes for k in powers if a.highest_power >= k and a not in self.curves],
            "product": [((a, 1), (b, 1)) for a, b in _shortlist(others, trial)],
            "bend": [
                ((a, k), (b, 1))
                for pair in present
                for a, b in (pair, pair[::-1])
                for k in range(2, a.highest_power + 1)
            ],
        }
        for kind, monomials in kinds.items():
            level = TERM_LEVELS[kind] / max(len(others if kind == "product" else monomials), 1)
            for monomial in monomials:
                is_new = not self._has(monomial) and monomial not in self._refused
                if is_new and prod(cause.spread**k for cause, k in monomial) > LEAST_SPREAD:
                    yield monomial, level

    def _best_monomials(self, trial: Trial, room: int) -> list[Monomial]:
        offers = ((self._lacking(monomial), level) for monomial, level in self._candidates(trial))
        blocks = ((parts, level, np.hstack(list(map(self._columns, parts)))) for parts, level in offers)
        if not (fitting := [offer for offer in blocks if offer[2].shape[1] <= room]):
            return []
        ratios = p_values(trial, [block for *_, block in fitting]) / [level for _, level, _ in fitting]
        return fitting[ratios.argmin()][0] if ratios.min() < 1 else []

    def _curve_columns(self, cause: Cause) -> Floats:
        return self.sketch.columns(curve_of(cause.factor)).astype(float)

    def _best_curves(self, trial: Trial, room: int) -> list[Cause]:
        """One or none."""
        causes = [cause for cause in self.causes if cause.may_curve and cause not in self.curves]
        if not causes or self._curve_columns(causes[0]).shape[1] > room:
            return []
        found = p_values(trial, list(map(self._curve_columns, causes)), whole=False)
        return [causes[found.argmin()]] if found.min() < TERM_LEVELS["curve"] / len(causes) else []


def _is_separated(trial: Trial) -> bool:
    return any(fit.is_separated for _, fit in trial.regressions)


def _columns(monomial: Monomial) -> Floats:
    columns = np.ones((len(monomial[0][0].columns), 1))
    for cause, power in monomial:
        columns = (columns[:, :, None] * cause.columns[:, None, :] ** power).reshape(len(columns), -1)
    return columns - columns.mean(axis=0)


def _shortlist(pairs: list[tuple[Cause, Cause]], trial: Trial) -> list[tuple[Cause, Cause]]:
    """The pairs whose products go most with the scores. Two matrix products give that for every pair at once."""
    if len(pairs) <= SHORTLIST:
        return pairs
    causes = list(dict.fromkeys(cause for pair in pairs for cause in pair))
    stacked = np.hstack([cause.columns for cause in causes])
    place = {cause: i for i, cause in enumerate(causes)}
    owners = np.repeat(np.eye(len(causes)), [cause.columns.shape[1] for cause in causes], axis=0)
    statistics = np.zeros((len(causes), len(causes)))
    for rows, fit in trial.regressions:
        columns = stacked[rows]
        scored = columns * (fit.response.weights * fit.score)[:, None]
        statistics += owners.T @ ((scored.T @ columns) ** 2 / ((scored**2).T @ columns**2 + 1e-300)) @ owners
    df = len(trial.regressions) * np.outer(owners.sum(axis=0), owners.sum(axis=0))
    strength = (statistics - df) / np.sqrt(df)
    return sorted(pairs, key=lambda pair: -strength[place[pair[0]], place[pair[1]]])[:SHORTLIST]
