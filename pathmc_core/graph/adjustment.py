"""What to adjust for: the generalised adjustment criterion, with `~~` as hidden common causes."""

from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from typing import Literal

from pathmc_core.errors import QueryError
from pathmc_core.graph.causal import CausalGraph, Links, Node, causal_graph, past_values
from pathmc_core.graph.dag import Dag
from pathmc_core.graph.separators import Separation

type Role = Literal["confounder", "mediator", "collider", "descendant", "harmless"]

_EXPLANATIONS: dict[Role, str] = {
    "confounder": "{z} is a confounder: it lies on a path that can link {x} and {y} other than by an effect. "
    "Adjusting for it closes that path.",
    "mediator": "{z} is a mediator: {x} affects {y} through it. Adjusting for it takes that part out of the effect.",
    "collider": "{z} is a collider, or follows from one: arrows from the side of {x} and from the side of {y} meet "
    "there. Adjusting for it opens a false link between them.",
    "descendant": "{z} is a descendant of {y} or of a mediator: it carries part of the effect of {x}. "
    "Adjusting for it distorts the effect.",
    "harmless": "{z} is harmless: adjusting for it neither removes nor adds bias in the effect of {x} on {y}.",
}


class BackDoors:
    """The non-causal paths between treatments and an outcome."""

    def __init__(self, graph: CausalGraph, treatments: Sequence[str], outcome: str) -> None:
        self.treatments = treatments
        self.outcome = outcome
        self.on_paths = graph.on_paths(treatments, outcome)
        forbidden = graph.descendants(self.on_paths) | {*treatments, outcome}
        self.allowed: set[Node] = {name for name in graph.measured if name not in forbidden}
        # Without the first arrow of each causal path, whatever still links the two ends is bias.
        self.graph = graph.without((tail, head) for tail in treatments for head in self.on_paths)

    def blocked_by(self, nodes: Iterable[Node]) -> bool:
        return self.graph.separated(self.treatments, [self.outcome], nodes)

    def is_valid(self, nodes: Collection[Node]) -> bool:
        return self.allowed.issuperset(nodes) and self.blocked_by(nodes)

    def separation(self, given: Collection[Node] = ()) -> Separation:
        return Separation(self.graph, [self.outcome], self.treatments, self.allowed, given)

    def best_set(self, given: Collection[str] = ()) -> tuple[str, ...] | None:
        """The other direct causes of the outcome and the mediators, if valid; else the valid set nearest to those."""
        if not self.allowed.issuperset(given) or (needed := self.separation(given).nearest()) is None:
            return None
        causes = self.graph.parents(self.on_paths | {self.outcome}) & self.allowed
        candidates = [causes.union(given), causes.union(given, needed)]
        return self.graph.ordered(next(filter(self.blocked_by, candidates), needed.union(given)))


def _back_doors(dag: Dag, x: str | Sequence[str], y: str, links: Links) -> BackDoors:
    treatments = dag.require(x)
    if dag.require(y)[0] in treatments:
        raise QueryError(f"'{y}' is both the treatment and the outcome. Choose two different variables.")
    doors = BackDoors(causal_graph(dag, links), treatments, y)
    doors.allowed -= {name for name, (variable, _) in past_values(dag).items() if variable in dag.latent}
    return doors


def _has_latent(dag: Dag, x: str | Sequence[str], y: str) -> bool:
    return not dag.latent.isdisjoint([*dag.require(x), y])


def adjustment_sets(dag: Dag, x: str | Sequence[str], y: str, limit: int = 200) -> list[set[str]]:
    """The minimal sets of the graph as drawn, smallest first, at most `limit`: [set()] needs none, [] has none."""
    doors = _back_doors(dag, x, y, "drawn")
    found = [] if _has_latent(dag, x, y) else islice(doors.separation().minimal(), limit)
    return [set(names) for names in sorted(map(doors.graph.ordered, found), key=lambda names: (len(names), names))]


def is_adjustment_set(dag: Dag, x: str | Sequence[str], y: str, names: Collection[str], links: Links = "drawn") -> bool:
    """Whether adjusting for these gives the effect. With links="free", exogenous variables may be related too."""
    dag.require(set(names) - past_values(dag).keys())
    return _back_doors(dag, x, y, links).is_valid(names) and not _has_latent(dag, x, y)


def optimal_adjustment_set(dag: Dag, x: str | Sequence[str], y: str, given: Collection[str] = ()) -> set[str] | None:
    """A precise set that holds `given` and is valid however the exogenous variables are related; None if none is.

    Earlier values of a panel appear under the names of `past_values`.
    """
    found = _back_doors(dag, x, y, "free").best_set(dag.require(given))
    return None if found is None or _has_latent(dag, x, y) else set(found)


def control_role(dag: Dag, x: str, y: str, z: str) -> Role:
    """What adjusting for z does to the effect of x on y."""
    if dag.require(z)[0] in (x, y):
        raise QueryError(f"'{z}' is the treatment or the outcome. Choose another variable as a control.")
    doors = _back_doors(dag, x, y, "free")
    if z in doors.on_paths:
        return "mediator"
    best = set(doors.best_set() or ())
    others = best - {z}
    if doors.blocked_by(others) and not doors.blocked_by({z, *others}):
        return "collider"
    if z not in doors.allowed and z not in dag.latent:
        return "descendant"
    drawn = _back_doors(dag, x, y, "drawn").graph
    between = z in drawn.ancestors([x, y]) and not any(drawn.separated([z], [end], []) for end in (x, y))
    return "confounder" if between or (z in best and not doors.blocked_by(others)) else "harmless"


def explain_control(dag: Dag, x: str, y: str, z: str) -> str:
    """A sentence that names the role of z and says what adjusting for it does."""
    return _EXPLANATIONS[control_role(dag, x, y, z)].format(x=x, y=y, z=z)
