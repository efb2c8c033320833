"""Holding the confounders equal, whatever the shape of their influence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pathmc_core.designs.cases import MOST_CELLS, SAMPLE_ROWS, Cases, codes
from pathmc_core.errors import DataError, listed
from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.stats.dictionary import Dictionary, Term
from pathmc_core.stats.groups import changes_within
from pathmc_core.stats.learners import Folds, boosted
from pathmc_core.stats.partialling import Controls, Regression
from pathmc_core.thresholds import LEAST_CLUSTERS_TO_BEND

ROWS_PER_TERM = 10
MOST_TERMS = 60
# The treatment's own search is made for so many of its columns.
MOST_SEARCHES = 4


@dataclass(frozen=True, eq=False)
class Shapes:
    """The search for curves and products, among the confounders and the columns of interest."""

    cases: Cases
    groupings: Mapping[str, Ints]
    of_interest: Floats

    @cached_property
    def straight(self) -> Controls:
        return _straight(self.cases, list(self.groupings.values()))

    @cached_property
    def folds(self) -> Folds:
        strata = self.cases.t.astype(np.intp) if self.cases.treatment.levels else np.zeros(len(self.cases), np.intp)
        return Folds.deal(strata, self.cases.clusters)

    @cached_property
    def _sample(self) -> tuple[Dictionary, Controls, Ints | None]:
        """The first rows: their dictionary, controls and clusters."""
        head = slice(SAMPLE_ROWS)
        count = self.of_interest.shape[1]
        some = self.cases.take(head)
        controls = self.straight
        if len(some) < len(self.cases):
            controls = _straight(some, [codes(g[head]) for g in self.groupings.values()])
        columns = np.asfortranarray(np.hstack([some.covariates, self.of_interest[head]]))
        if (clusters := some.clusters) is not None and clusters.max() < LEAST_CLUSTERS_TO_BEND:
            columns[:, [j for j, each in enumerate(some.covariates.T) if not changes_within(clusters, each).any()]] = 0
        return (
            Dictionary(columns, codes(np.array([*self.cases.sources, *[""] * count])), count),
            controls,
            some.clusters,
        )

    def _most(self, controls: Controls) -> int:
        room = (len(controls.weights) - controls.spent) // ROWS_PER_TERM
        return int(min(room, MOST_TERMS, MOST_CELLS // len(self.cases)))

    def for_outcome(self, held: Floats) -> tuple[list[Term], list[tuple[Term, int]]]:
        """With `held` equal too: the terms in the confounders, and those that change a column of interest's slope."""
        dictionary, controls, clusters = self._sample
        head = slice(SAMPLE_ROWS)
        width = self.cases.covariates.shape[1]
        controls = controls.adding(held[head])
        terms = dictionary.select(self.cases.y[head], controls, clusters, self._most(controls))
        moderators = [(term[:-1], term[-1].column - width) for term in terms if term[-1].column >= width]
        return [term[:-1] if term[-1].column >= width else term for term in terms], moderators

    def for_columns(self, targets: Floats) -> list[Term]:
        dictionary, controls, clusters = self._sample
        dictionary = dictionary.without_straight()
        targets = targets[:SAMPLE_ROWS, :MOST_SEARCHES].T
        most = self._most(controls) // 2 // len(targets)
        return [term for each in targets for term in dictionary.select(each, controls, clusters, most)]

    def columns(self, terms: Sequence[Term], covariates: Floats | None = None) -> Floats:
        """In the cases' own rows, or in others."""
        return self._sample[0].evaluator(self.cases.covariates if covariates is None else covariates)(terms)

    def with_trees(self, controls: Controls, residuals: Sequence[Floats]) -> Controls:
        """The controls, with what boosted trees on the confounders find in each of these residuals."""
        found = (boosted(self.cases.covariates, rest, self.cases.weights, self.folds) for rest in residuals)
        columns = [each[0] for each in found if each is not None]
        return controls.adding(np.column_stack(columns)) if columns else controls


def _straight(cases: Cases, groupings: Sequence[Ints]) -> Controls:
    controls = Controls.of(cases.covariates, cases.weights, groupings)
    return controls.adding(cases.held) if cases.held.size else controls


def require_answerable(regression: Regression, cases: Cases, groupings: Mapping[str, Ints]) -> None:
    """The regression is on the treatment's own columns."""
    study = cases.study
    held = listed(dict.fromkeys([*groupings, *cases.sources]), 6)
    if regression.residual_df < 1 or len(cases) <= regression.controls.spent + regression.columns.shape[1]:
        raise DataError(
            f"{len(cases):,} rows are too few to hold {held or 'anything'} equal and still find an effect. Leave out "
            "some confounders, or merge their categories."
        )
    if regression.rank < regression.columns.shape[1]:
        raise DataError(
            f"'{study.treatment}' can be worked out exactly from {held}, so no rows that are alike differ in it. If "
            "one of those is a copy or a result of it, leave that one out."
        )
    require_noise(regression, cases)


def require_noise(regression: Regression, cases: Cases) -> None:
    if regression.residuals.std() <= 1e-7 * cases.y.std():
        raise DataError(
            f"'{cases.study.outcome}' can be worked out exactly from the other columns, so there is nothing to "
            "estimate. It may be a total of them, or a copy of one; leave that one out."
        )
