"""A model's ready-made squares, products and logarithms, and the arrows that they add to its diagram.

The fit takes such a column as it is. Whatever moves one of its sources afterwards must work it out again.
"""

from collections.abc import Collection, Container, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import islice

import networkx as nx
import numpy as np

from pathmc_core.errors import QueryError, listed
from pathmc_core.graph.dag import reach
from pathmc_core.memo import memoised
from pathmc_core.model.build import Model
from pathmc_core.model.node import Node
from pathmc_core.model.ops import HISTORY, Array, Key, Params, Values
from pathmc_core.model.sample import Sample
from pathmc_core.model.terms.base import Factor, Wrapping
from pathmc_core.model.terms.column import Column
from pathmc_core.model.terms.media import Adstock
from pathmc_core.model.variables import as_numbers, kind_of
from pathmc_core.stats.arrays import Floats
from pathmc_core.stats.derived import Derived, derived_columns, origins

# Sources outside the model are looked for among so many of the table's columns, in so many rows.
MOST_OUTSIDE, OUTSIDE_ROWS = 60, 2000


@dataclass(frozen=True, eq=False)
class Flow:
    """What a change reaches: along the diagram's arrows, and from each source to the column derived from it."""

    derived: Mapping[str, Derived]
    within_period: nx.DiGraph
    over_time: nx.DiGraph
    # Causes first, within a period.
    order: tuple[str, ...]

    def after(self, names: Iterable[str], fixed: Iterable[str] = (), *, over_time: bool = False) -> set[str]:
        """The names, and all that they move without passing through a `fixed` variable."""
        graph = self.over_time if over_time else self.within_period
        return reach(graph.succ, [name for name in names if name in graph], set(fixed))

    def before(self, names: Iterable[str], fixed: Iterable[str] = (), *, over_time: bool = False) -> set[str]:
        graph = self.over_time if over_time else self.within_period
        return reach(graph.pred, [name for name in names if name in graph], set(fixed))

    def following(self, changed: Iterable[Key], known: Iterable[Key]) -> dict[Key, list[Key]]:
        """The derived values that follow from changed ones, each with its sources in the same period, in order."""
        changed = set(changed)
        known = set(known)
        found = {}
        for name, derived in self.derived.items():
            for lag in {lag for _, lag in changed} - {HISTORY}:
                sources = [(source, lag) for source in derived.sources]
                if (name, lag) not in changed and changed & set(sources) and changed | known >= set(sources):
                    found[name, lag] = sources
                    changed.add((name, lag))
        return found


@memoised
def flow_of(model: Model) -> Flow:
    graph = nx.DiGraph(model.dag.graph)
    kept = {}
    for name, derived in derived_columns(*arithmetic_columns(model.sample, model.dag.graph, model.nodes)).items():
        # A column that leads to its own source is a cause, whatever the arithmetic.
        if reach(graph.succ, [name]).isdisjoint(derived.sources):
            graph.add_edges_from((source, name) for source in derived.sources)
            kept[name] = derived
    order = tuple(nx.lexicographical_topological_sort(graph, key=model.dag.order.index))
    return Flow(kept, graph, nx.compose(graph, model.dag.over_time), order)


def arithmetic_columns(
    sample: Sample, names: Container[str], measured: Container[str]
) -> tuple[dict[str, Floats], list[str]]:
    """The named variables that arithmetic can use, in the table's order, and those that may be its results."""
    named = [sample.variables[name] for name in sample.source if name in sample.variables and name in names]
    usable = [each for each in named if len(each.levels) <= 2 or each.levels == each.numbers]
    results = [each.name for each in usable if each.kind == "number" and each.name not in measured]

    def column(name: str) -> Floats:
        return sample.values[name, 0] if (name, 0) in sample.values else sample.whole(name)[sample.rows]

    return {each.name: column(each.name) for each in usable if results}, results


@memoised
def tied_from_outside(model: Model, name: str) -> dict[str, list[str]]:
    """The variables that arithmetic ties to this one by way of columns that the model lacks, with those columns.

    The model cannot work such a variable out again, so it stays as it is when this one is set.
    """
    sample = model.sample
    every = slice(None, None, len(model.sample.rows) // OUTSIDE_ROWS + 1)
    columns, results = arithmetic_columns(sample, model.dag.graph, model.nodes)
    some = sample.source.iloc[sample.rows[every]]
    outside = {
        each: values
        for each in some
        if each not in sample.variables and kind_of(some[each]) == "number"
        if np.isfinite(values := as_numbers(some[each])).all()
    }
    if name not in columns or not outside:
        return {}
    table = {each: values[every] for each, values in columns.items()} | dict(islice(outside.items(), MOST_OUTSIDE))
    derived = derived_columns(table, results)
    moved = flow_of(model).after([name])
    own = origins(derived, [name])
    tied = {each: theirs | own for each in columns if each not in moved and (theirs := origins(derived, [each])) & own}
    return {each: lacking for each, sources in tied.items() if (lacking := sorted(sources & outside.keys()))}


@dataclass(frozen=True, eq=False)
class _WorkedOut(Factor):
    derived: Derived
    sources: tuple[Factor, ...]

    @property
    def inputs(self) -> tuple[Factor, ...]:
        return self.sources

    def value(self, values: Values, params: Params) -> Array:
        return self.derived(*(source.value(values, params) for source in self.sources))


def written_out(outcome: Node, derived: Mapping[str, Derived], names: Collection[str]) -> Node:
    """The same equation with the same coefficients, reading the sources of these derived columns in their place."""

    def written(factor: Factor) -> Factor:
        if isinstance(factor, Column) and factor.name in names:
            sources = (written(Column(source, factor.lag)) for source in derived[factor.name].sources)
            return _WorkedOut(derived[factor.name], tuple(sources))
        if not (stuck := sorted({name for name, _ in factor.keys if name in names})):
            return factor
        if isinstance(factor, Wrapping) and not isinstance(factor, Adstock):
            return replace(factor, inner=written(factor.inner))
        raise QueryError(
            f"{stuck[0]} is worked out from {listed(derived[stuck[0]].sources)}, and cannot follow it over time inside "
            "adstock() or moderation(). Ask for a total on the Contrasts page, or write the term without that column."
        )

    predictors = {
        role: replace(each, terms=tuple(replace(t, factors=tuple(map(written, t.factors))) for t in each.terms))
        for role, each in outcome.predictors.items()
    }
    return replace(outcome, predictors=predictors)
