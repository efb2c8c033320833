"""Whether the part of an effect that runs through chosen mediators, or along one path, is identified."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from pathmc_core.errors import QueryError, listed
from pathmc_core.graph.causal import CausalGraph, Hidden, Node, causal_arrows, causal_graph, is_linear
from pathmc_core.graph.dag import Dag, Pair
from pathmc_core.graph.identify import IF_RIGHT, Identification, Method, identify, measure_text
from pathmc_core.graph.separators import open_path

_STRONGEST_FIRST: tuple[Method, ...] = ("adjustment", "formula", "instrument")


@dataclass(frozen=True)
class _Split:
    """The treatment's children, by whether they pass the effect on along the chosen paths, along others, or both."""

    x: str
    y: str
    chosen: set[Node]
    others: set[Node]
    # The arrows whose slopes give the answer if all are linear.
    arrows: Sequence[Pair]
    part: str


def identify_mediation(
    dag: Dag,
    x: str,
    mediators: str | Sequence[str],
    y: str,
    *,
    given: Sequence[str] = (),
    nonlinear: Collection[str] = (),
) -> Identification:
    """Judge the natural direct and indirect effects. The extra assumptions are in `.assumptions`."""
    through = dag.require(mediators)
    dag.require([x, y])
    graph = causal_graph(dag)
    between = graph.on_paths([x], y) - {y}
    if stray := [name for name in through if name not in between]:
        raise QueryError(f"'{stray[0]}' is not on a path from {x} to {y}. Add the arrows, or choose another mediator.")
    if not through:
        raise QueryError(f"Name at least one mediator between {x} and {y}.")
    children = set(dag.children(x))
    chosen = graph.ancestors(through) & children
    others = graph.ancestors([y], {x, *through}) & children
    part = f"the part of the effect of {x} on {y} that runs through {listed(through)}"
    return _judge(dag, graph, _Split(x, y, chosen, others, causal_arrows(graph, [x], y), part), given, nonlinear)


def identify_path(
    dag: Dag, path: Sequence[str], *, given: Sequence[str] = (), nonlinear: Collection[str] = ()
) -> Identification:
    """Judge the effect along one chain of arrows. The extra assumptions are in `.assumptions`."""
    arrows = list(pairwise(dag.require(path)))
    if not arrows:
        raise QueryError("A path needs at least two variables, as in x -> m -> y.")
    for tail, head in arrows:
        if not dag.graph.has_edge(tail, head):
            raise QueryError(f"The model has no arrow from {tail} to {head}. Add it, or choose another path.")
    graph = causal_graph(dag)
    x = path[0]
    y = path[-1]
    side_arrows = set(causal_arrows(graph, [x], y)) - set(arrows)
    others: set[Node] = {head for tail, head in side_arrows if tail == x}
    if any(tail in path[1:] for tail, _ in side_arrows):
        others.add(path[1])
    split = _Split(x, y, {path[1]}, others, arrows, f"the effect along {' → '.join(path)}")
    return _judge(dag, graph, split, given, nonlinear)


def _judge(
    dag: Dag, graph: CausalGraph, split: _Split, given: Sequence[str], nonlinear: Collection[str]
) -> Identification:
    total = identify(dag, [split.x], split.y, given=given, nonlinear=nonlinear)
    if total.method is None and not total.open_path:
        return total
    if total.method and not split.others:
        alone = (
            f"There is no other route from {split.x} to {split.y}: the diagram assumes that, and the data have no say."
        )
        return replace(total, assumptions=(*total.assumptions, alone))
    obstacle = _obstacle(dag, graph, split, given) if total.method in ("adjustment", "formula") else total
    if obstacle is None:
        return replace(
            total,
            reason=f"{IF_RIGHT}, {split.part} can be told apart from the rest.",
            assumptions=(*total.assumptions, *_assumptions(split)),
        )
    if by_slopes := _by_slopes(dag, split, nonlinear):
        return replace(by_slopes, outcome=total.outcome, given=total.given)
    if obstacle.method is None:
        return obstacle
    return Identification(None, f"An instrument gives the whole effect, but not {split.part}.")


def _assumptions(split: _Split) -> tuple[str, ...]:
    return (
        f"Nothing unmeasured affects both a mediator and {split.y}. Randomising {split.x} does not ensure this.",
        f"Nothing that {split.x} changes, other than what is drawn, affects both a mediator and {split.y}.",
        f"The mediators act on {split.y} alike whatever brought them to their values. No experiment can check this.",
    )


def _obstacle(dag: Dag, graph: CausalGraph, split: _Split, given: Sequence[str]) -> Identification | None:
    """A recanting witness or district: something that would have to see both values of the treatment at once."""
    if witnesses := [name for name in dag.order if name in split.chosen & split.others]:
        return Identification(
            None,
            f"{witnesses[0]} passes the effect of {split.x} on to {split.y} both along the chosen route and along "
            f"another. Unless all the equations are straight lines, the data cannot isolate {split.part}.",
            to_measure=f"Ask instead for all that runs through {witnesses[0]}.",
        )
    relevant = graph.ancestors([split.y, *(name for name in given if name in dag.graph)], avoiding=[split.x])
    district = graph.district(split.chosen, relevant)
    if district.isdisjoint(split.others):
        return None
    ends = [next(name for name in dag.order if name in side & district) for side in (split.chosen, split.others)]
    cause = min(district & graph.hidden, key=lambda node: (graph.arrows.has_edge(node, ends[0]) is False, str(node)))
    if latent := [name for name in ends if name in dag.latent]:
        reason = f"{latent[0]} is never measured, so the data give the whole effect but not {split.part}."
        return Identification(None, reason, to_measure=f"Measure {latent[0]}.")
    tied = graph.without((tail, head) for tail, head in graph.arrows.edges if tail not in district & graph.hidden)
    path = open_path(tied, ends[:1], ends[1], district - graph.hidden - set(ends))
    return Identification(
        None,
        f"Hidden causes link {ends[0]} and {ends[1]}, so the data cannot isolate {split.part}.",
        open_path=tuple(str(node) for node in path if not isinstance(node, Hidden)),
        to_measure=f"{measure_text(cause)}.",
    )


def _by_slopes(dag: Dag, split: _Split, nonlinear: Collection[str]) -> Identification | None:
    """Along straight lines each path's effect is the product of its slopes, so it is enough to know each slope."""
    if not is_linear(dag, split.arrows, nonlinear):
        return None
    found = []
    for tail, head in split.arrows:
        held = [name for name in dag.parents(head) if name in dag.descendants([tail])]
        found.append(identify(dag, held, head, nonlinear=nonlinear))
        if found[-1].method is None:
            return None
    methods = {step.method for step in found}
    return Identification(
        [method for method in _STRONGEST_FIRST if method in methods][-1],
        f"{IF_RIGHT} and each step is a straight line, the same for everybody, multiplying the steps' slopes "
        f"gives {split.part}.",
        instruments=tuple(dict.fromkeys(name for step in found for name in step.instruments)),
        first_stages=tuple(dict.fromkeys(stage for step in found for stage in step.first_stages)),
        assumptions=(
            *dict.fromkeys(assumption for step in found for assumption in step.assumptions),
            f"Nothing unmeasured affects both a mediator and {split.y}, except where the diagram shows it.",
            "Each step has the same slope for everybody.",
        ),
    )
