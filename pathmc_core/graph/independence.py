"""What a diagram claims about the data, and which of those claims an answer rests on."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import networkx as nx

from pathmc_core.graph.adjustment import is_adjustment_set
from pathmc_core.graph.causal import CausalGraph, causal_graph, past_values
from pathmc_core.graph.consistency import fitted_together, structural_bias
from pathmc_core.graph.dag import Dag
from pathmc_core.graph.identify import identify
from pathmc_core.graph.separators import Separation


class Independence(NamedTuple):
    """`a` says nothing about `b` once `given` is known. `b` has an equation, to which `a` could be added."""

    a: str
    b: str
    given: tuple[str, ...]

    @property
    def lag(self) -> int:
        return 0


class EarlierIndependence(NamedTuple):
    """The same, of an earlier value of `a`."""

    a: str
    b: str
    given: tuple[str, ...]
    lag: int = 1


type Claim = Independence | EarlierIndependence


def implied_independences(dag: Dag) -> list[Independence]:
    """One claim for each pair that some set separates, however the exogenous variables are related.

    Earlier values appear in `given` under the names of `past_values`. Claims that need what is not a column of the
    data (an adstock's past, a latent variable) are left out.
    """
    graph = causal_graph(dag)
    unusable = {name for name, (variable, lag) in past_values(dag).items() if lag is None or variable in dag.latent}
    allowed = set(graph.measured) - unusable
    modelled = set(dag.endogenous)
    names = [name for name in (*dag.exogenous, *dag.endogenous) if name in allowed]
    claims = []
    for a, b in combinations(names, 2):
        if b in modelled and not dag.graph.has_edge(a, b) and (given := _separator(graph, a, b, allowed)) is not None:
            claims.append(Independence(a, b, given))
    return claims


def earlier_independences(dag: Dag) -> list[EarlierIndependence]:
    """A run through time takes each equation to hold all of the last period that matters to it."""
    graph = causal_graph(dag)
    past = past_values(dag)
    unusable = graph.hidden | {name for name, (of, lag) in past.items() if lag is None or of in dag.latent}
    measured = [name for name in dag.order if name not in dag.latent]
    return [
        EarlierIndependence(a, b, graph.ordered(parents))
        for b in dag.endogenous
        if b in measured and unusable.isdisjoint(parents := graph.parents([b]))
        for a in measured
        if (a, b, 1) not in dag.lagged
    ]


def _separator(graph: CausalGraph, a: str, b: str, allowed: set[str]) -> tuple[str, ...] | None:
    parents = graph.parents([b])
    if allowed.issuperset(parents):
        return graph.ordered(parents)
    # Keeping b's parents where that is valid makes the test sharper: they explain part of its noise.
    for kept in (parents.intersection(allowed), set()):
        if (found := Separation(graph, [b], [a], allowed, kept).nearest()) is not None:
            return graph.ordered(found | kept)
    return None


def bears_on(
    dag: Dag, a: str, b: str, treatments: Sequence[str], outcome: str, *, nonlinear: Collection[str] = ()
) -> bool:
    """Whether a missing link between a and b, an arrow or a `~~`, would change the query's verdict or estimate."""
    dag.require([a, b])
    if not treatments or outcome in treatments:
        return False
    before = identify(dag, treatments, outcome, nonlinear=nonlinear)
    covarying = replace(dag, covariances=(*dag.covariances, (a, b)))
    if structural_bias(covarying, treatments, outcome, [(a, b)], nonlinear=nonlinear):
        return True
    for changed in [covarying, *_with_arrow(dag, a, b)]:
        after = identify(changed, treatments, outcome, nonlinear=nonlinear)
        if (after.method, after.instruments) != (before.method, before.instruments):
            return True
        if before.method == "adjustment" and not _keeps(dag, changed, treatments, outcome, before.adjust_for):
            return True
        if changed is not covarying and changed.arrows[-1][1] in _equations_used(changed, treatments, outcome):
            return True
    return False


def bears_on_set(dag: Dag, a: str, b: str, treatment: str, outcome: str, names: Collection[str]) -> bool:
    """Whether a missing link between a and b would make these the wrong variables to adjust for."""
    linked = [replace(dag, covariances=(*dag.covariances, (a, b))), *_with_arrow(dag, a, b)]
    return not all(_keeps(dag, changed, [treatment], outcome, names) for changed in linked)


def _keeps(dag: Dag, changed: Dag, treatments: Sequence[str], outcome: str, names: Collection[str]) -> bool:
    """Whether a set that was valid still is."""
    was, still = (is_adjustment_set(one, treatments, outcome, names, "free") for one in (dag, changed))
    return still or not was


def _with_arrow(dag: Dag, a: str, b: str) -> Iterator[Dag]:
    """The diagram with each arrow between the two that ends at an equation and makes no cycle."""
    for tail, head in ((a, b), (b, a)):
        if head in dag.endogenous and tail not in dag.descendants([head]):
            graph = nx.DiGraph(dag.graph)
            graph.add_edge(tail, head)
            yield replace(dag, order=tuple(nx.topological_sort(graph)), arrows=(*dag.arrows, (tail, head)))


def _equations_used(dag: Dag, treatments: Sequence[str], outcome: str) -> set[str]:
    on_paths = causal_graph(dag).on_paths(treatments, outcome)
    return fitted_together(dag, [name for name in dag.order if name in on_paths], dag.covariances)
