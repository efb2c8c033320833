"""Whether any formula gives an effect from the observed distribution: the ID and IDC algorithms, as yes or no."""

from collections.abc import Collection

from pathmc_core.graph.causal import CausalGraph, Node


def has_formula(graph: CausalGraph, treatments: Collection[str], outcome: str, given: Collection[str] = ()) -> bool:
    """Whether P(outcome | do(treatments), given) is identified, whatever the shape of the equations."""
    done, seen = set(treatments), set(given)
    for name in given:
        # Rule 2 of the do-calculus: seeing this variable is the same as setting it.
        cut = graph.without([*graph.arrows.in_edges(done), *graph.arrows.out_edges([name])])
        if cut.separated([outcome], [name], (done | seen) - {name}):
            done.add(name)
            seen.remove(name)
    remaining = graph.ancestors([outcome, *seen], avoiding=done)
    while remaining:
        district = graph.district([next(iter(remaining))], remaining)
        if not _is_recoverable(graph, district):
            return False
        remaining -= district
    return True


def _is_recoverable(graph: CausalGraph, district: set[Node]) -> bool:
    """Tian's reduction: shrink to ancestors and districts in turn. Getting stuck short of the goal is a hedge."""
    around = graph.ancestors(district)
    while True:
        smaller = graph.ancestors(district, avoiding=set(graph.arrows) - graph.district(district, around))
        if smaller == around:
            return around - graph.hidden <= district
        around = smaller
