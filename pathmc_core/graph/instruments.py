"""Instruments: what identifies a confounded effect when the equations along it are straight lines."""

from collections.abc import Sequence
from dataclasses import dataclass

import networkx as nx

from pathmc_core.graph.adjustment import BackDoors
from pathmc_core.graph.causal import CausalGraph, Hidden, Node
from pathmc_core.graph.dag import Dag
from pathmc_core.graph.separators import Separation


@dataclass(frozen=True)
class FirstStage:
    """Confounded causes of one variable, what may push them, and what is held fixed meanwhile."""

    confounded: tuple[str, ...]
    instruments: tuple[str, ...]
    given: tuple[str, ...]


@dataclass(frozen=True)
class Instruments:
    names: tuple[str, ...]
    # What must be held fixed for them to be valid.
    given: tuple[str, ...]
    stages: tuple[FirstStage, ...]


def find_instruments(dag: Dag, graph: CausalGraph, treatments: Sequence[str], outcome: str) -> Instruments | None:
    """Instruments for the effect, taking the causal paths to be linear."""
    single = _conditional_instruments(graph, treatments[0], outcome) if len(treatments) == 1 else None
    return single or _instruments_by_equation(dag, graph, treatments, outcome)


def _conditional_instruments(graph: CausalGraph, treatment: str, outcome: str) -> Instruments | None:
    """Variables that move the treatment and, given some others, reach the outcome in no other way."""
    doors = BackDoors(graph, [treatment], outcome)
    # A link that is merely left free may be absent, so only drawn ones make an instrument relevant.
    drawn = doors.graph.without(
        (cause, effect) for cause, effect in graph.arrows.edges if isinstance(cause, Hidden) and not cause.drawn
    )
    earlier = doors.allowed - graph.descendants([treatment])
    related = earlier & drawn.descendants(drawn.ancestors([treatment]))
    found: dict[str, frozenset[Node]] = {}
    for name in sorted(graph.ordered(related), key=lambda name: not graph.arrows.has_edge(name, treatment)):
        given = Separation(doors.graph, [outcome], [name], earlier).nearest()
        if given is not None and not drawn.separated([name], [treatment], given):
            found[name] = given
    if not found:
        return None
    given = next(iter(found.values()))
    names = tuple(name for name in found if found[name] == given)
    held = graph.ordered(given)
    return Instruments(names, held, (FirstStage((treatment,), names, held),))


def _instruments_by_equation(
    dag: Dag, graph: CausalGraph, treatments: Sequence[str], outcome: str
) -> Instruments | None:
    """Instruments for all the slopes of every equation on the causal paths, as in two-stage least squares."""
    on_paths = graph.on_paths(treatments, outcome)
    if not dag.latent.isdisjoint(on_paths | graph.parents(on_paths)):
        return None
    stages = []
    for name in graph.ordered(on_paths):
        if (stage := _first_stage(dag, graph, name)) is None:
            return None
        stages += [stage] if stage.confounded else []
    names = {name for stage in stages for name in stage.instruments}
    given = graph.parents(on_paths) - on_paths - {*treatments, *names}
    return Instruments(graph.ordered(names), graph.ordered(given), tuple(stages)) if names else None


def _first_stage(dag: Dag, graph: CausalGraph, name: str) -> FirstStage | None:
    """Each confounded parent needs a chain of arrows of its own from a variable unrelated to the residual."""
    hidden = graph.parents([name]) & graph.hidden
    tainted = graph.descendants([name, *hidden])
    parents = graph.parents([name]) - hidden
    confounded = parents & tainted
    if any((parent, name) in dag.bent for parent in confounded):
        return None
    if not confounded:
        return FirstStage((), (), ())
    source = ("source",)
    sink = ("sink",)
    clean = [node for node in graph.measured if node not in tainted and node not in parents]
    network = nx.DiGraph([(tail, head) for tail, head in graph.arrows.edges if head in tainted])
    network.add_edges_from([*((source, node) for node in clean), *((parent, sink) for parent in confounded)])
    if not clean or not nx.has_path(network, source, sink):
        return None
    if len(list(nx.node_disjoint_paths(network, source, sink))) < len(confounded):
        return None
    pushes = nx.ancestors(network, sink).intersection(clean)
    return FirstStage(graph.ordered(confounded), graph.ordered(pushes), graph.ordered(parents - confounded))
