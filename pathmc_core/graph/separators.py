"""Sets that block every path between variables, and a path that a set leaves open."""

from collections import deque
from collections.abc import Collection, Iterator

from pathmc_core.graph.causal import CausalGraph, Node
from pathmc_core.graph.dag import reach

type Separator = frozenset[Node]


class Separation:
    """Vertex cuts of the moral graph of the ancestors, which are the d-separators.

    A node for each family stands in for the links among its members, so that a search stays linear in size.
    """

    def __init__(
        self,
        graph: CausalGraph,
        near: Collection[Node],
        far: Collection[Node],
        allowed: Collection[Node],
        given: Collection[Node] = (),
    ) -> None:
        relevant = graph.ancestors([*near, *far, *given])
        self._near, self._far = set(near), set(far)
        self._allowed = relevant.intersection(allowed) - {*near, *far, *given}
        self._links: dict[Node, list[Node]] = {node: [] for node in relevant}
        for node in relevant:
            family = ("family", node)
            self._links[family] = [member for member in graph.parents([node]) | {node} if member not in given]
            for member in self._links[family]:
                self._links[member].append(family)

    def nearest(self) -> Separator | None:
        """The minimal separator closest to `near`, given `given`; None if there is no separator."""
        return self._enclosing(self._near)

    def minimal(self) -> Iterator[Separator]:
        """Every minimal separator, with polynomial delay: each is found by stepping past one node of another."""
        first = self.nearest()
        waiting = deque([] if first is None else [first])
        seen = set(waiting)
        while waiting:
            yield (separator := waiting.popleft())
            side = reach(self._links, self._near, separator)
            for node in sorted(separator, key=str):
                if (found := self._enclosing(side | {node})) is not None and found not in seen:
                    seen.add(found)
                    waiting.append(found)

    def _enclosing(self, nodes: set[Node]) -> Separator | None:
        side = reach(self._links, nodes, self._allowed)
        if side & self._far:
            return None
        fence = self._border(side)
        return frozenset(self._border(reach(self._links, self._far, fence)))

    def _border(self, side: set[Node]) -> set[Node]:
        return {other for node in side for other in self._links[node]} - side


def open_path(graph: CausalGraph, starts: Collection[str], end: str, given: Collection[Node]) -> list[Node]:
    """A shortest path from a start to `end` that `given` does not block, hidden nodes included; else empty."""
    opened = graph.ancestors(given)
    # A step is a node, and whether the path came in along an arrow that points at it.
    before: dict[tuple[Node, bool], tuple[Node, bool] | None] = {(start, False): None for start in starts}
    waiting = deque(before)
    while waiting:
        node, entered = step = waiting.popleft()
        if node == end:
            path = [step]
            while (earlier := before[path[-1]]) is not None:
                path.append(earlier)
            return [node for node, _ in reversed(path)]
        down = () if node in given else graph.arrows.succ[node]
        up = graph.arrows.pred[node] if (node in opened if entered else node not in given) else ()
        for following in [*((parent, False) for parent in up), *((child, True) for child in down)]:
            if following not in before and following[0] not in starts:
                before[following] = step
                waiting.append(following)
    return []
