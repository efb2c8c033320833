"""Whether the structural estimator survives a `~~` that is in the diagram but cannot be fitted."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import networkx as nx

from pathmc_core.errors import listed
from pathmc_core.graph.adjustment import BackDoors
from pathmc_core.graph.causal import CausalGraph, causal_arrows, causal_graph, is_linear
from pathmc_core.graph.dag import Dag, Pair, reach
from pathmc_core.graph.identify import identify


def structural_bias(
    dag: Dag,
    treatments: Sequence[str],
    outcome: str,
    unfitted: Collection[Pair],
    *,
    given: Sequence[str] = (),
    nonlinear: Collection[str] | None = None,
) -> str | None:
    """Why the estimate of an identified effect may be biased, or None if it is consistent.

    `nonlinear` lists the outcomes whose family is not linear-Gaussian; left out, any of them may be.
    """
    left_out = {frozenset(pair) for pair in unfitted}
    dropped = [pair for pair in dag.covariances if frozenset(pair) in left_out]
    if not dropped:
        return None
    as_fitted = replace(dag, covariances=tuple(pair for pair in dag.covariances if pair not in dropped))
    harmful = _harmful(dag, treatments, outcome, as_fitted.covariances, given, nonlinear)
    if not harmful and identify(as_fitted, treatments, outcome).method is None:
        # An instrument that was tied to the treatment only by a `~~` is lost with it.
        harmful = dropped if identify(dag, treatments, outcome).method else []
    if not harmful:
        return None
    pairs = "; ".join(f"{left} and {right}" for left, right in harmful)
    return (
        f"Something unmeasured drives both {pairs}, but the fit can allow for that only where both have the family "
        f"gaussian. It was made as if there were no such cause, which can bias the effect of {listed(treatments)} on "
        f"{outcome}."
    )


def joint_bias(dag: Dag, treatments: Sequence[str], outcomes: Sequence[str], unfitted: Collection[Pair]) -> str | None:
    """Why a formula of several outcomes may be biased although each is right alone: it needs their joint scatter."""
    read = dag.ancestors(outcomes) - set(treatments)
    moved = dag.descendants(treatments)
    pairs = [f"{a} and {b}" for a, b in unfitted if read.issuperset((a, b)) and not moved.isdisjoint((a, b))]
    if len(outcomes) < 2 or not pairs:
        return None
    return (
        f"A formula of {listed(outcomes)} depends on how they vary together, but the hidden cause of {pairs[0]} could "
        "not be fitted. Make the formula a column of the data, and give it an equation of its own."
    )


def subgroup_bias(
    dag: Dag, treatment: str, outcome: str, adjusted_for: Collection[str], given: Sequence[str]
) -> str | None:
    """Why one regression on the treatment and `adjusted_for` may not give the effect in subgroups that it lacks."""
    held = {treatment, *adjusted_for}
    lacking = [name for name in given if name not in held]
    graph = causal_graph(replace(dag, order=tuple(dict.fromkeys([*dag.order, *lacking]))))
    if not lacking or outcome in lacking or graph.separated([outcome], lacking, held):
        return None
    return (
        f"This regression leaves out {listed(lacking)}, which by the diagram says more about {outcome} than the "
        "regression knows. Its effects in those subgroups can be wrong: ask the whole model instead."
    )


def _harmful(
    dag: Dag,
    treatments: Sequence[str],
    outcome: str,
    fitted: Sequence[Pair],
    given: Sequence[str],
    nonlinear: Collection[str] | None,
) -> list[Pair]:
    """The unfitted pairs that tie a residual of the recomputed equations' blocks to something those read."""
    graph = causal_graph(dag)
    recomputed = set(map(str, graph.on_paths(treatments, outcome)))
    subgroup = [name for name in given if name in dag.graph and name not in treatments]
    blocks = fitted_together(dag, recomputed, fitted)
    plain_regressions = not any(recomputed.intersection(pair) for pair in fitted)
    if plain_regressions and _acts_as_adjustment(graph, treatments, outcome, subgroup):
        return []
    read = _read_by(dag, blocks) | dag.ancestors(subgroup)
    if any(name not in dag.graph for name in given):
        # A subgroup from outside the model may be related to any exogenous variable.
        read.update(dag.exogenous)
    arrows = causal_arrows(graph, treatments, outcome)
    return [
        pair
        for pair in dag.covariances
        if pair not in fitted and read.issuperset(pair) and not blocks.isdisjoint(pair)
        if nonlinear is None or not _only_added_up(dag, pair, fitted, recomputed, arrows, nonlinear)
    ]


def fitted_together(dag: Dag, names: Collection[str], pairs: Collection[Pair]) -> set[str]:
    """The names, and all that a chain of the given `~~` pairs ties to them."""
    links = nx.Graph(list(pairs))
    links.add_nodes_from(dag.order)
    return reach(links.adj, names)


def _read_by(dag: Dag, block: set[str]) -> set[str]:
    """All on which a block's fit depends. An exogenous member is fitted on the other exogenous variables."""
    return dag.ancestors(block) | set(() if block.isdisjoint(dag.exogenous) else dag.exogenous)


def _only_added_up(
    dag: Dag, pair: Pair, fitted: Sequence[Pair], recomputed: set[str], arrows: list[Pair], nonlinear: Collection[str]
) -> bool:
    """Whether two mediators are each fitted rightly alone, and only their separate means reach the outcome."""
    if not recomputed.issuperset(pair):
        return False
    if any(other in _read_by(dag, fitted_together(dag, [one], fitted)) for one, other in (pair, pair[::-1])):
        return False
    after_both = dag.descendants(pair[:1]) & dag.descendants(pair[1:])
    return is_linear(
        dag, [(tail, head) for tail, head in arrows if head in after_both and tail in recomputed], nonlinear
    )


def _acts_as_adjustment(graph: CausalGraph, treatments: Sequence[str], outcome: str, given: list[str]) -> bool:
    """Whether the chain of regressions is P(outcome | treatments, kept values), and those are a valid set."""
    doors = BackDoors(graph, treatments, outcome)
    inputs = graph.parents(doors.on_paths)
    if any(isinstance(node, str) for node in inputs & graph.hidden):
        return False
    kept = (inputs - graph.hidden - doors.on_paths - set(treatments)).union(given)
    earlier = kept.union(treatments)
    for name in graph.ordered(doors.on_paths):
        parents = graph.parents([name]) - graph.hidden
        if earlier - parents and not graph.separated([name], earlier - parents, parents):
            return False
        earlier.add(name)
    return doors.is_valid(kept)
