"""A route's steps, carried out on a tile of rows and draws, with the noise of mediators integrated.

Axes, from the last:  rows, draws, the merged normal's loadings if there is one, then an axis for each source that has
nodes. A value has length 1 along any axis that it does not depend on, so it costs only as much as it varies.
"""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np
from scipy import sparse

from pathmc_core.engine.integration import Integration
from pathmc_core.engine.worlds import Slot, Step
from pathmc_core.errors import QueryError
from pathmc_core.model.families.base import MAIN, State, along, normal_nodes
from pathmc_core.model.families.gaussian import Gaussian
from pathmc_core.model.ops import Array, Params
from pathmc_core.model.residuals import Innovations
from pathmc_core.model.walk import Visit, walk
from pathmc_core.spec.expression import evaluate
from pathmc_core.stats.arrays import Floats

NEGLIGIBLE = 1e-3
# Nodes lighter than the first may add at most the second's share of an average.
FAR_TAIL, MOST_FROM_FAR_TAIL = 1e-4, 0.1


def _visit(step: Step, inputs: Mapping[Slot, Any], rows: int, sums: sparse.csr_array | None) -> Visit:
    """With every term that reads only the rows' own values worked out already."""
    if derived := step.derived:
        return Visit(step.node, {MAIN: lambda values, _: derived(*values.values())}, step, step.reads)
    values = {key: inputs[slot] for key, slot in step.reads.items() if slot in inputs}
    bounds = {role: each.bind(values, rows, step.moving) for role, each in step.node.predictors.items()}
    if sums is not None:
        bounds = {role: bound.averaged(sums, values) for role, bound in bounds.items()}
    return Visit(step.node, bounds, step, step.reads)


@dataclass
class _Noise:
    """The axes in use during one evaluation."""

    ndim: int
    normals: dict[Hashable, Array] = field(default_factory=dict)
    axes: dict[Hashable, int] = field(default_factory=dict)
    weights: dict[Hashable, Array] = field(default_factory=dict)

    def axis(self, source: Hashable) -> int:
        if source not in self.axes:
            self.axes[source] = self.ndim
            self.ndim = self.ndim + 1
        return self.axes[source]


class Tile:
    """A route bound to some rows, or to weighted sums of them."""

    def __init__(
        self, integration: Integration, inputs: Mapping[Slot, Any], rows: int, sums: sparse.csr_array | None = None
    ) -> None:
        self.integration = integration
        self.route = integration.route
        self.visits = [_visit(step, inputs, rows, sums) for step in self.route.steps]
        self.inputs = {slot: column if sums is None else sums @ column for slot, column in inputs.items()}

    def mean(self, params: Params, draws: slice, walked: Mapping[Slot, Floats] | None = None) -> Floats:
        """The target as (draws, rows), or as anything that broadcasts to that."""
        params = {name: value[draws] for name, value in params.items()}
        merged = self.integration.merged
        noise = _Noise(3 if merged else 2)
        found = {**self.inputs, **(walked or {})}
        # One axis measures the final predictor with no merged noise, then with each source at one.
        noise.normals = {source: along(np.eye(len(merged) + 1)[i], 2) for i, source in enumerate(merged, 1)}
        for visit, state in walk(self.visits, found, params):
            step: Step = visit.slot
            final = step is self.route.final
            found[step] = self._response(state) if final else self._passed_on(step, state, found, draws, noise)
        result = self._target(found)
        if self.integration.exponential:
            _require_light_tail(result, list(noise.weights.values()))
        return _integrated(result, list(noise.weights.values())) if result.ndim > 2 else result

    def simulate(
        self,
        params: Params,
        shape: tuple[int, int],
        rng: np.random.Generator,
        draws: slice = slice(None),
        walked: Mapping[Slot, Floats] | None = None,
        coupled: bool = False,
    ) -> dict[str, Floats]:
        """One joint draw, noise and all, of each recomputed variable for each draw and row."""
        params = {name: value[draws] for name, value in params.items()}
        found = {**self.inputs, **(walked or {})}
        normals: dict[Hashable, Array] = {}
        for visit, state in walk(self.visits, found, params):
            step: Step = visit.slot
            draw = step.node.family.coupled_draw if coupled else step.node.family.draw
            if step.given:
                normals |= {source: rng.standard_normal(shape) for source in step.sources if source not in normals}
                found[step] = _gaussian(step, state, found, draws, normals)
            else:
                found[step] = draw(state, rng) if step.sources else state[MAIN]
        return {name: np.broadcast_to(found[slot], shape) for (name, _), slot in self.route.reads.items()}

    def _passed_on(self, step: Step, state: State, found: Mapping[Slot, Array], draws: slice, noise: _Noise) -> Array:
        family = step.node.family
        nodes = self.integration.nodes
        if not step.sources:
            return state[MAIN]
        expanded = [source for source in step.sources if source in self.integration.expanded]
        if isinstance(family, Gaussian):
            for source in expanded:
                noise.normals[source], noise.weights[source] = normal_nodes(nodes, noise.axis(source))
            return _gaussian(step, state, found, draws, noise.normals)
        if not expanded:
            return family.mean(state)
        values, noise.weights[expanded[0]] = family.nodes(state, nodes, noise.axis(expanded[0]))
        return values

    def _response(self, state: State) -> Array:
        integration = self.integration
        return _over_normal(integration, state) if integration.merged else integration.aspect.expected(state)

    def _target(self, found: Mapping[Slot, Array]) -> Array:
        route = self.route
        if route.target.name:
            return found[route.reads[route.target.name, 0]]

        def look_up(name: str, lag: int) -> Array:
            variable = route.model.sample.variables.get(name)
            value = found[route.reads[name, lag]]
            return variable.decode(value) if variable and (name, lag) in route.model.sample.values else value

        return evaluate(route.target.expression, look_up) * 1.0


def _integrated(values: Array, weights: list[Array]) -> Floats:
    """The weighted sum over the nodes, leaving out the few at which a logarithm or a root has no value."""

    def total(array: Array) -> Floats:
        return (weighted := reduce(np.multiply, weights, array)).sum(axis=tuple(range(weighted.ndim - 2)))

    if not np.isnan(found := total(values)).any():
        return found
    if (lost := total(np.isnan(values))).max() > NEGLIGIBLE:
        raise QueryError(
            "The noise of a recomputed variable takes it to zero or below, where its logarithm has no value. Give "
            "that variable a family that stays positive, such as lognormal."
        )
    return total(np.where(np.isnan(values), 0, values)) / (1 - lost)


def _require_light_tail(values: Array, weights: list[Array]) -> None:
    joint = reduce(np.multiply, weights)
    far = reduce(np.minimum, weights) < FAR_TAIL
    shares = np.nan_to_num(np.abs(values)) * joint
    axes = tuple(range(joint.ndim - 2))
    if (np.sum(shares * far, axes) > MOST_FROM_FAR_TAIL * np.sum(shares, axes)).any():
        raise QueryError(
            "A long-tailed mediator feeds an equation with a log link, so a few extreme values decide the average "
            "and it has no stable answer. Give the mediator the family gaussian, or use its logarithm or a curve."
        )


def _gaussian(
    step: Step, state: State, found: Mapping[Slot, Array], draws: slice, normals: Mapping[Hashable, Array]
) -> Array:
    """A source with no entry in `normals` stands at its mean."""
    if step.given is None:
        return state[MAIN] + state["sigma"] * normals[step.sources[0]] if step.sources[0] in normals else state[MAIN]
    innovations = Innovations([[entry[draws] for entry in row] for row in step.given.root])
    for observed, fitted in step.given.known:
        innovations.observe(found[observed], {MAIN: found[fitted]})
    *earlier, own = (normals.get(source, 0.0) for source in step.sources)
    innovations.so_far += earlier
    return innovations.draw(own, state)


def _over_normal(integration: Integration, state: State) -> Array:
    """The aspect averaged over jointly normal predictors, whose loadings lie along the third axis from the end."""
    aspect = integration.aspect
    centres = dict(state)
    loadings = {}
    for role in aspect.roles:
        value = state[role] if state[role].ndim > 2 else state[role][None]
        centres[role] = value[..., :1, :, :]
        loadings[role] = value[..., 1:, :, :] - centres[role] if value.shape[-3] > 1 else 0 * centres[role]
    if integration.is_proportional:
        # Exponential tilting: the main predictor gains half its variance, and any other gains their covariance.
        tilt = loadings.pop(MAIN)
        centres[MAIN] = centres[MAIN] + 0.5 * (tilt * tilt).sum(axis=-3, keepdims=True)
        centres |= {role: centres[role] + (tilt * own).sum(axis=-3, keepdims=True) for role, own in loadings.items()}
    if not loadings:
        return aspect.expected(centres)
    ((role, own),) = loadings.items()
    spread = np.sqrt((own * own).sum(axis=-3, keepdims=True))
    widest = float(np.nan_to_num(spread).max())
    # Enough Gauss-Hermite nodes for a logistic curve to come out within about 1e-5.
    z, weights = normal_nodes(min(math.ceil(3 + 3 * widest + 3 * widest**2), 300), 0)
    return sum(
        w * aspect.expected(centres | {role: centres[role] + x * spread}) for x, w in zip(z, weights, strict=True)
    )
