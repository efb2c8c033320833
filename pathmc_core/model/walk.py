"""The one forward walk: causes first, each node's predictors are worked out from the values so far.

The walk yields each node's state, and its caller settles what the node passes on: the observed value for a likelihood,
a mean or quadrature nodes for an answer, a draw for a simulation, a random variable for PyMC. A node with no noise
settles itself. Values may be NumPy arrays of any shape that broadcasts, or PyTensor variables.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pathmc_core.model.families.base import MAIN, State
from pathmc_core.model.node import Node
from pathmc_core.model.ops import Array, Key, Params, Values

type Predict = Callable[[Values, Params], Array]


@dataclass(frozen=True, eq=False)
class Visit:
    """One node's turn. An answer that needs a node in several worlds visits it once for each."""

    node: Node
    predictors: Mapping[str, Predict]
    # Where its value goes, and where it finds what it reads if not under the keys themselves.
    slot: Any
    reads: Mapping[Key, Hashable] | None = None

    @classmethod
    def of(cls, node: Node) -> "Visit":
        return cls(node, {role: each.evaluate for role, each in node.predictors.items()}, (node.name, 0))

    @classmethod
    def computed(cls, name: str, compute: Predict) -> "Visit":
        """For a value that arithmetic or a rule decides."""
        return cls(Node(name, {}), {MAIN: compute}, (name, 0))

    def state(self, found: Mapping[Any, Array], params: Params) -> State:
        node = self.node
        values = found if self.reads is None else {key: found[slot] for key, slot in self.reads.items()}
        state = {role: predict(values, params) for role, predict in self.predictors.items()}
        if node.trials:
            state["trials"] = values[node.trials]
        # A hurdle's gate is fitted in a block that knows nothing of the amounts' parameters.
        return state | {role: params[name] for role, name in node.extras.items() if name in params}


def walk(visits: Iterable[Visit], found: dict[Any, Array], params: Params) -> Iterator[tuple[Visit, State]]:
    """The visits to nodes with noise. Before the next, the caller puts in `found` whatever later nodes will read."""
    for visit in visits:
        state = visit.state(found, params)
        if visit.node.family.has_noise:
            yield visit, state
        else:
            found[visit.slot] = state[MAIN]


def with_latents(nodes: Iterable[Node], values: Values, params: Params) -> Values:
    """The values, with those of each latent variable whose coefficients are among `params`."""
    found = dict(values)
    latents = [Visit.of(node) for node in nodes if not node.is_observed and node.main.name in params]
    for visit, state in walk(latents, found, params):
        found[visit.slot] = visit.node.family.mean(state)
    return found
