"""Confounders that add nothing, because the others, or the units and periods, already stand for them."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from pathmc_core.designs.cases import Cases, codes
from pathmc_core.designs.findings import Found
from pathmc_core.model.notice import Note, Notice
from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.stats.groups import changes_within, demeaned
from pathmc_core.stats.least_squares import ROUNDING


def redundant(cases: Cases, groupings: Sequence[Ints]) -> tuple[list[str], list[str]]:
    """The confounders that are wholly redundant, and those of which some categories are.

    Of two that stand for each other, the one with more categories is kept, or else the one that was named first.
    """
    widths = Counter(cases.sources)
    named = cases.study.confounders
    wholly = []
    kept = list(groupings)
    for name in sorted(cases.categories, key=lambda name: -cases.categories[name].max()):
        if any(not changes_within(groups, cases.categories[name]).any() for groups in kept):
            wholly.append(name)
        else:
            kept.append(cases.categories[name])
    order = sorted(range(len(cases.sources)), key=lambda j: (-widths[cases.sources[j]], named.index(cases.sources[j])))
    columns = demeaned(cases.covariates, kept, cases.weights) / (cases.covariates.std(axis=0) + 1e-150)
    gram = (columns.T @ columns / len(cases))[np.ix_(order, order)]
    lost = Counter(cases.sources[order[j]] for j in _spanned(gram))
    wholly += [name for name in lost if lost[name] == widths[name]]
    return sorted(wholly, key=named.index), [name for name in lost if lost[name] < widths[name]]


def _spanned(gram: Floats) -> Iterator[int]:
    """The columns that earlier ones span, by the steps of a Cholesky factorisation."""
    for j in range(len(gram)):
        if gram[j, j] < ROUNDING:
            yield j
        else:
            gram[j + 1 :, j + 1 :] -= np.outer(gram[j + 1 :, j], gram[j + 1 :, j]) / gram[j, j]


def set_aside_notices(cases: Cases, found: Found) -> list[Notice]:
    study = cases.study
    levels = [
        codes(each) for name, each in ((study.unit, cases.units), (study.time, cases.periods)) if name in found.within
    ]
    names = [name for name in redundant(cases, levels)[0] if name not in found.own_courses]
    notices = [Notice(Note("set_aside", names=names, beside_levels=bool(levels)))] * bool(names)
    return notices + [Notice(Note("own_courses", names=found.own_courses))] * bool(found.own_courses)
