"""One outcome's equation on a fixed sample of the rows, where a family can be tried in milliseconds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from pathmc_core.model.families.base import MAIN, Family, Scale
from pathmc_core.model.families.gaussian import GAUSSIAN
from pathmc_core.model.ops import HISTORY, Array, as_is
from pathmc_core.model.parameters import Register
from pathmc_core.model.plan import Plan
from pathmc_core.model.sample import Sample
from pathmc_core.model.terms.assemble import make_factor, make_terms, trials_of
from pathmc_core.model.terms.base import Setting, Term
from pathmc_core.model.terms.category import Category
from pathmc_core.model.terms.moderation import with_main_effects
from pathmc_core.spec import nodes
from pathmc_core.spec.inspect import calls, variables
from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.stats.glm import Glm, Kind, Response, fit_glm
from pathmc_core.stats.groups import changes_within, group_means
from pathmc_core.stats.least_squares import slopes_of

LEAST_CLUSTERS = 50
# About so many rows of its cluster come with an extreme row.
COMPANIONS = 20
# A single series is cut into so many stretches, which stand in for clusters.
STRETCHES = 20
# A category with more levels is projected out, and gets no columns.
MOST_LEVELS = 40
# A curve or a moderation stands as so many of the directions in which its prior lets it vary most.
DIRECTIONS = 8


@dataclass(frozen=True, eq=False)
class Design:
    columns: Floats
    offset: Floats
    groupings: tuple[Ints, ...]


@dataclass(frozen=True, eq=False)
class Trial:
    """A family's fit. Each regression that the equation's terms enter comes with its positions in the sample."""

    regressions: tuple[tuple[Ints, Glm], ...]
    mean: Floats

    @property
    def noise(self) -> float:
        return min(fit.noise for _, fit in self.regressions)


class Sketch:
    def __init__(self, plan: Plan, sample: Sample, outcome: str, size: int, treatment: str | None = None) -> None:
        self.plan = plan
        self.whole = sample
        self.outcome = outcome
        self.treatment = treatment
        self._made: dict[nodes.Term, Floats | Ints] = {}
        at, shares = _chosen_rows(sample, size)
        weights = shares if sample.weights is None else shares * sample.weights[at]
        self.weights: Floats = weights / weights.mean()
        self.sample = replace(
            sample,
            rows=sample.rows[at],
            values={key: column[at] for key, column in sample.values.items()},
            weights=self.weights,
            clusters=None if sample.clusters is None else _codes(sample.clusters[at]),
        )
        self.y = self.sample.values[outcome, 0]

    def equation(self, spec: nodes.Spec, part: str = "mean") -> nodes.Equation | None:
        written = (each for each in spec.equations if (each.outcome, each.part) == (self.outcome, part))
        return next(map(with_main_effects, written), None)

    def is_measured(self, spec: nodes.Spec) -> bool:
        """Whether the outcome has an equation, and it reads nothing latent."""
        terms = (term for each in spec.equations if each.outcome == self.outcome for term in each.terms)
        return bool(self.equation(spec)) and all(key in self.sample.values for term in terms for key in variables(term))

    @cached_property
    def clusters(self) -> Ints | None:
        panel = self.sample.panel
        if self.sample.clusters is not None or panel is None:
            return self.sample.clusters
        period = panel.period[self.sample.rows]
        return _codes(period * STRETCHES // (period.max() + 1))

    @cached_property
    def _units(self) -> Ints | None:
        """The units, if they are compared with themselves."""
        pooling = self.plan.pooling
        panel = self.plan.needs.panel
        values = self.sample.values
        if not (pooling and panel and panel.unit):
            return None
        units = _codes(values[panel.unit, 0])
        moving = values.get((self.treatment or "", 0), self.y)
        within = pooling.within is not False and changes_within(units, moving).any()
        return units if within or pooling.intercept == "fixed" else None

    def _grouped(self, design: Design, as_fitted: bool) -> Design:
        """With levels for periods and units. `as_fitted`, units that have none get their averages, as in the model."""
        pooling = self.plan.pooling
        panel = self.plan.needs.panel
        units = self._units
        if pooling is None or panel is None:
            return design
        if pooling.periods and panel.time:
            design = replace(design, groupings=(*design.groupings, _codes(self.sample.values[panel.time, 0])))
        if units is None:
            return design
        if as_fitted and pooling.intercept == "none":
            averages = group_means(design.columns, units)
            return replace(design, columns=np.hstack([design.columns, averages[units]]))
        return replace(design, groupings=(*design.groupings, units))

    def columns(self, term: nodes.Term) -> Floats | Ints:
        """(rows, width), with a column for every level; for a category with many, each row's code."""
        if term not in self._made:
            # A level that the text names may be missing from the sample.
            needs_all = any(call.function not in ("log", "square", "hsgp") or call.options for call in calls(term))
            needs_all |= any(self.sample.variables[name].levels for name, _ in variables(term))
            register = Register({}, frozenset())
            setting = Setting(self.whole if needs_all else self.sample, register, "", Scale(0, 1), "", make_factor)
            made = list(make_terms(nodes.Equation(self.outcome, (nodes.Term(term.factors),), False), setting))
            self._made[term] = self._evaluated(made[0], register) if made else np.zeros((len(self.y), 0))
        return self._made[term]

    def _evaluated(self, term: Term, register: Register) -> Floats | Ints:
        values = self.sample.values
        params = register.typical()
        if len(term.factors) == 1 and isinstance(first := term.factors[0], Category) and term.width > MOST_LEVELS:
            return _codes(first.inner.value(values, params))
        columns = term.columns(values, params).reshape(len(self.y), -1)
        if not term.shrunk:
            return columns
        scaled = (columns - columns.mean(axis=0)) * np.ravel(term.scales(params, as_is))
        return scaled @ np.linalg.eigh(scaled.T @ scaled)[1][:, -DIRECTIONS:]

    def _design(self, equation: nodes.Equation, extra: Floats | None = None, fixing: bool = True) -> Design:
        columns = [np.zeros((len(self.y), 0))]
        offset = np.zeros(len(self.y))
        groupings = list[Ints]()
        for term in equation.terms:
            made = self.columns(term)
            fixed = 1.0 if any(call.function == "exposure" for call in calls(term)) else term.fixed
            if made.ndim == 1:
                groupings.append(made.astype(np.intp))
            elif fixed is not None and fixing:
                offset = offset + fixed * made[:, -1]
            else:
                columns.append(made.astype(float, copy=False))
        return Design(np.hstack(columns if extra is None else [*columns, extra]), offset, tuple(groupings))

    def trial(self, family: Family, spec: nodes.Spec, extra: Floats | None = None, as_fitted: bool = False) -> Trial:
        """The equation as `spec` has it, with `extra` columns, under the family."""
        equation = self.equation(spec)
        assert equation is not None
        main = self._grouped(self._design(equation, extra), as_fitted)
        if family.is_rating:
            return self._ordinal(main)
        low, rise = (self.y.min(), np.ptp(self.y)) if family.listed_values else (0.0, 1.0)
        trials = self.sample.values[trials_of(equation) or (self.outcome, 0)] if family.size == "trials" else 1.0
        state: dict[str, Array] = {"trials": trials}
        regressions = []
        for piece in family.pieces((self.y - low) / rise):
            rows = np.arange(len(self.y)) if piece.rows is None else np.flatnonzero(piece.rows)
            design = main
            written = None if piece.role == MAIN else self.equation(spec, piece.role)
            if piece.role != MAIN:
                own = self._design(written) if written else self._design(equation, extra, fixing=False)
                design = self._grouped(own, as_fitted)
            response = piece.response / np.maximum(trials, 1)
            fit = self._fit(piece.family.quick_fit, response, design, rows, np.maximum(trials, 1e-9))
            state[piece.role] = fit.eta if piece.rows is None else _carried(fit, design, rows)
            if piece.family == GAUSSIAN:
                state["sigma"] = np.sqrt(np.average(fit.score**2, weights=self.weights[rows]))
            regressions += [] if written else [(rows, fit)]
        with np.errstate(over="ignore"):
            return Trial(tuple(regressions), low + rise * family.mean(state))

    def _fit(self, kind: Kind, y: Floats, design: Design, rows: Ints, counts: Floats | float) -> Glm:
        groupings = [_codes(groups[rows]) for groups in design.groupings]
        clusters = None if self.clusters is None else _codes(self.clusters[rows])
        weights = self.weights[rows] * counts
        return fit_glm(design.columns[rows], Response(kind, y, weights, design.offset[rows], groupings, clusters))

    def _ordinal(self, design: Design) -> Trial:
        """One logit for passing every cut, on a copy of the rows for each. A row's copies are one cluster."""
        scores = np.unique(self.y)
        count = len(self.y)
        cuts, rows = np.divmod(np.arange((len(scores) - 1) * count), count)
        response = Response(
            "logit",
            (self.y[rows] > scores[cuts]).astype(float),
            self.weights[rows],
            design.offset[rows],
            [groups[rows] for groups in design.groupings],
            rows if self.clusters is None else self.clusters[rows],
        )
        fit = fit_glm(np.hstack([design.columns[rows], np.eye(len(scores) - 1)[cuts]]), response)
        return Trial(((rows, fit),), scores[0] + np.diff(scores) @ fit.mean.reshape(-1, count))


def _codes(values: Floats | Ints) -> Ints:
    return pd.factorize(values)[0]


def _carried(fit: Glm, design: Design, rows: Ints) -> Floats:
    """The linear predictor of a fit to some rows, in all of them. A group that it never saw gets the average level."""
    eta = fit.eta - design.offset[rows]
    weights = fit.response.weights
    columns = (design.columns - design.columns[rows].mean(axis=0)) / (design.columns.std(axis=0) + 1e-300)
    within = fit.response.within(np.column_stack([eta - eta.mean(), columns[rows]]), weights)
    found = columns @ slopes_of(within[:, 0], within[:, 1:], np.ones(columns.shape[1]))
    found += np.mean(eta - found[rows])
    for groups in design.groupings * 5:
        sums, sizes = (np.bincount(groups[rows], each, groups.max() + 1) for each in (eta - found[rows], None))
        found += (sums / np.maximum(sizes, 1))[groups]
    return found + design.offset


def _chosen_rows(sample: Sample, size: int) -> tuple[Ints, Floats]:
    """Rows at random, in whole clusters, and the share of a row that each counts for.

    An exponential goes wrong in the most extreme rows, so those always come, each counting for itself alone.
    """
    count = len(sample.rows)
    rng = np.random.default_rng(0)
    if count <= size:
        return np.arange(count), np.ones(count)
    pool = np.arange(count)
    if sample.clusters is not None:
        clusters = int(sample.clusters.max()) + 1
        pool = pool[(rng.permutation(clusters) < max(LEAST_CLUSTERS, clusters * size // count))[sample.clusters]]
    drawn = np.sort(rng.choice(pool, min(size, len(pool)), replace=False))
    ends = np.fromiter(_extremes(sample), np.intp)
    if sample.clusters is not None:
        # Alone in its unit, an extreme row would be fitted exactly by the unit's level.
        beside = np.flatnonzero(np.isin(sample.clusters, sample.clusters[ends]))
        ends = np.r_[ends, rng.choice(beside, min(len(beside), COMPANIONS * len(ends)), replace=False)]
    ends = np.setdiff1d(ends, drawn)
    return np.r_[drawn, ends], np.r_[np.ones(len(drawn)), np.full(len(ends), len(drawn) / count)]


def _extremes(sample: Sample) -> Iterator[int]:
    for (_, lag), column in sample.values.items():
        if lag != HISTORY:
            yield from (int(column.argmin()), int(column.argmax()))
