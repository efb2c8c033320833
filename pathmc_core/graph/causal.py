"""The graph on which identification is judged: a Dag with its hidden causes and its past drawn in as nodes."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import networkx as nx

from pathmc_core.graph.dag import Dag, reach
from pathmc_core.spec.inspect import factor_text
from pathmc_core.spec.nodes import Call, Name

type Node = Hashable
# Which exogenous variables may be related: only as drawn; all; or all but two that are each named in a `~~`.
type Links = Literal["drawn", "free", "mostly free"]


@dataclass(frozen=True)
class Hidden:
    """An unmeasured common cause: that of a `~~` pair if `drawn`, else of the variables with no equation."""

    names: tuple[str, ...]
    drawn: bool = True


@dataclass(frozen=True)
class CausalGraph:
    arrows: nx.DiGraph
    # What can be adjusted for, causes first.
    measured: tuple[str, ...]

    def ancestors(self, nodes: Iterable[Node], avoiding: Collection[Node] = ()) -> set[Node]:
        return reach(self._parents, nodes, avoiding)

    def descendants(self, nodes: Iterable[Node], avoiding: Collection[Node] = ()) -> set[Node]:
        return reach(self._children, nodes, avoiding)

    @cached_property
    def _parents(self) -> dict[Node, list[Node]]:
        return {node: list(parents) for node, parents in self.arrows.pred.items()}

    @cached_property
    def _children(self) -> dict[Node, list[Node]]:
        return {node: list(children) for node, children in self.arrows.succ.items()}

    @cached_property
    def hidden(self) -> set[Node]:
        return set(self.arrows) - set(self.measured)

    @cached_property
    def _hidden_links(self) -> dict[Node, list[Node]]:
        links: dict[Node, list[Node]] = {node: [] for node in self.arrows}
        for cause, effect in self.arrows.out_edges(self.hidden):
            links[cause].append(effect)
            links[effect].append(cause)
        return links

    def district(self, nodes: Iterable[Node], within: set[Node]) -> set[Node]:
        """All that is tied to the nodes by a chain of hidden causes inside `within`, an ancestral set."""
        return reach(self._hidden_links, nodes, self._parents.keys() - within)

    def parents(self, nodes: Iterable[Node]) -> set[Node]:
        return {parent for node in nodes for parent in self._parents[node]}

    def ordered(self, nodes: Collection[Node]) -> tuple[str, ...]:
        """The measured ones among the nodes, causes first."""
        return tuple(name for name in self.measured if name in nodes)

    def without(self, arrows: Iterable[tuple[Node, Node]]) -> CausalGraph:
        graph = self.arrows.copy()
        graph.remove_edges_from(arrows)
        return replace(self, arrows=graph)

    def separated(self, left: Iterable[Node], right: Iterable[Node], given: Iterable[Node]) -> bool:
        return bool(nx.is_d_separator(self.arrows, set(left), set(right), set(given)))

    def on_paths(self, treatments: Collection[str], outcome: str) -> set[Node]:
        """The nodes on the causal paths from the treatments to the outcome: the outcome too, the treatments not."""
        return (self.descendants(treatments) & self.ancestors([outcome], treatments)) - set(treatments)


def past_values(dag: Dag) -> dict[str, tuple[str, int | None]]:
    """The names under which earlier values appear in sets and paths, such as "lag(x)", with variable and lag.

    The lag is None for all the earlier values that an adstock carries over.
    """
    return {_past_name(dag, *arrow): (arrow[0], None if arrow[:2] in dag.carried else arrow[2]) for arrow in dag.lagged}


def _past_name(dag: Dag, parent: str, child: str, lag: int) -> str:
    name = factor_text(Call("lag", (Name(parent),), (("k", float(lag)),) if lag > 1 else ()))
    if (parent, child) in dag.carried:
        name = f"earlier {parent}"
    while name in dag.graph:
        name += "′"
    return name


def causal_graph(dag: Dag, links: Links = "free") -> CausalGraph:
    """One period of the graph unrolled in time.

    Residuals are independent between periods, so the whole past acts only through the lagged values. Letting those
    be related in any way, to each other and to the exogenous variables, covers every longer unrolling.
    """
    graph = nx.DiGraph(dag.graph)
    graph.add_edges_from((_past_name(dag, *arrow), arrow[1]) for arrow in dag.lagged)
    graph.add_edges_from((Hidden(pair), name) for pair in dag.covariances for name in pair)
    past = past_values(dag)
    for group in _related_groups(dag, tuple(past), links):
        if len(group) > 1:
            cause = Hidden(group[:1], drawn=False)
            graph.add_edges_from((cause, name) for name in group)
    return CausalGraph(graph, (*past, *(name for name in dag.order if name not in dag.latent)))


def named_exogenous(dag: Dag) -> tuple[str, ...]:
    """The exogenous variables that are in a `~~`."""
    named = {name for pair in dag.covariances for name in pair}
    return tuple(name for name in dag.exogenous if name in named)


def _related_groups(dag: Dag, past: tuple[str, ...], links: Links) -> list[tuple[str, ...]]:
    if links == "drawn":
        return [(name, *past) for name in dag.exogenous] or [past]
    named = named_exogenous(dag) if links == "mostly free" else ()
    free = (*past, *(name for name in dag.exogenous if name not in named))
    return [(name, *free) for name in named] or [free]


def is_linear(dag: Dag, arrows: Iterable[tuple[Node, Node]], nonlinear: Collection[str]) -> bool:
    """Whether each arrow is one slope, the same for everybody. `nonlinear` lists outcomes with a curved link."""
    return not any(arrow in dag.bent or arrow[1] in nonlinear for arrow in arrows)


def causal_arrows(graph: CausalGraph, treatments: Collection[str], outcome: str) -> list[tuple[str, str]]:
    """The arrows that make up the causal paths from the treatments to the outcome."""
    inner = graph.on_paths(treatments, outcome)
    return [
        (tail, head) for tail, head in graph.arrows.edges if head in inner and (tail in inner or tail in treatments)
    ]
