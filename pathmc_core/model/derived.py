"""A model's ready-made squares, products and logarithms, and the arrows that they add to its diagram.

The fit takes such a column as it is. Whatever moves one of its sources afterwards must work it out again.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import networkx as nx

from pathmc_core.errors import QueryError, listed
from pathmc_core.graph.dag import reach
from pathmc_core.model.build import Model
from pathmc_core.model.ops import HISTORY, Array, Key, Params, Values
from pathmc_core.model.outcome import Outcome
from pathmc_core.model.terms.base import Factor, Wrapping
from pathmc_core.model.terms.column import Column
from pathmc_core.model.terms.media import Adstock
from pathmc_core.stats.arrays import Floats
from pathmc_core.stats.derived import Derived, derived_columns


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
        changed, known, found = set(changed), set(known), {}
        for name, derived in self.derived.items():
            for lag in {lag for _, lag in changed} - {HISTORY}:
                sources = [(source, lag) for source in derived.sources]
                if (name, lag) not in changed and changed & set(sources) and changed | known >= set(sources):
                    found[name, lag] = sources
                    changed.add((name, lag))
        return found


_flows: WeakKeyDictionary[Model, Flow] = WeakKeyDictionary()


def flow_of(model: Model) -> Flow:
    if model not in _flows:
        graph, kept = nx.DiGraph(model.dag.graph), {}
        for name, derived in derived_columns(*_numbers(model)).items():
            # A column that leads to its own source is a cause, whatever the arithmetic.
            if reach(graph.succ, [name]).isdisjoint(derived.sources):
                graph.add_edges_from((source, name) for source in derived.sources)
                kept[name] = derived
        order = tuple(nx.lexicographical_topological_sort(graph, key=model.dag.order.index))
        _flows[model] = Flow(kept, graph, nx.compose(graph, model.dag.over_time), order)
    return _flows[model]


def _numbers(model: Model) -> tuple[dict[str, Floats], list[str]]:
    """The variables that arithmetic can use, in the table's order, and those that may be its results."""
    sample = model.sample
    measured = [
        sample.variables[name] for name in sample.source if name in sample.variables and name in model.dag.graph
    ]
    usable = [each for each in measured if len(each.levels) <= 2 or each.levels == each.numbers]
    results = [each.name for each in usable if each.kind == "number" and each.name not in model.outcomes]

    def column(name: str) -> Floats:
        return sample.values[name, 0] if (name, 0) in sample.values else sample.whole(name)[sample.rows]

    return {each.name: column(each.name) for each in usable if results}, results


@dataclass(frozen=True, eq=False)
class _WorkedOut(Factor):
    derived: Derived
    sources: tuple[Factor, ...]

    @property
    def inputs(self) -> tuple[Factor, ...]:
        return self.sources

    def value(self, values: Values, params: Params) -> Array:
        return self.derived(*(source.value(values, params) for source in self.sources))


def written_out(outcome: Outcome, derived: Mapping[str, Derived], names: Collection[str]) -> Outcome:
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
