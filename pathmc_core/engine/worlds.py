"""What must be recomputed, and in what order, for an outcome in a world where some variables are set."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from operator import mul
from typing import Any

from pathmc_core.engine.dependence import Dependence, of_expression, of_predictor, total
from pathmc_core.engine.population import Population, worked_out
from pathmc_core.errors import QueryError, unknown
from pathmc_core.model.build import Model
from pathmc_core.model.derived import flow_of
from pathmc_core.model.families.base import Aspect
from pathmc_core.model.families.continuous import Continuous
from pathmc_core.model.families.gaussian import GAUSSIAN
from pathmc_core.model.node import Node
from pathmc_core.model.ops import Key, Params
from pathmc_core.model.residuals import Residuals, Root
from pathmc_core.spec.expression import Expression, Reference, references
from pathmc_core.spec.expression_parser import parse_expression
from pathmc_core.stats.arrays import Floats
from pathmc_core.stats.derived import Derived

# Names an array of row values, or the result of a Step.
type Slot = Hashable


@dataclass(frozen=True, eq=False)
class World:
    # Each row's stored value of each variable that is set.
    set: Mapping[str, Floats] = field(default_factory=dict)
    # For an arrow (parent, child): the world whose parent this world's child sees. This is what mediation needs.
    borrowed: Mapping[tuple[str, str], World] = field(default_factory=dict)
    # Variables that keep their rows' values even if a cause of theirs is set.
    kept: frozenset[str] = frozenset()
    # Earlier values that differ from the rows' own, because the change was made in earlier periods too.
    earlier: Mapping[Key, Floats] = field(default_factory=dict)
    # Earlier values that differ in each draw as well, which a walk through the periods supplies.
    walked: frozenset[Key] = frozenset()


OBSERVED = World()
# The source of noise that stands for all walked values.
PAST = object()


@dataclass(frozen=True)
class Walked:
    """The slot of an earlier value that is (draws, rows)."""

    key: Key


@dataclass(frozen=True)
class Target:
    """An outcome's mean, another part of it such as a hurdle's chance, or a formula of several variables."""

    expression: Expression
    part: str | None = None

    @property
    def name(self) -> str | None:
        return self.expression.name if isinstance(self.expression, Reference) else None

    def outcomes(self, model: Model) -> list[str]:
        named = {reference.name for reference in references(self.expression) if not reference.lag}
        return [name for name in model.dag.endogenous if name in named]

    def aspect(self, model: Model) -> Aspect | None:
        """None for a formula."""
        return model.nodes[self.name].family.aspect(self.part) if self.name else None


def target_of(model: Model, outcome: str, part: str | None = None) -> Target:
    """`outcome` is a modelled variable, or a formula such as "fare * passengers"."""
    plain = outcome in model.dag.order or outcome in model.sample.source.columns or not set(outcome) & set("*/+-(`")
    target = Target(Reference(outcome) if plain else parse_expression(outcome), part)
    if not target.outcomes(model):
        raise QueryError(
            f"Only a variable with an equation can be predicted. {unknown('outcome', outcome, model.dag.endogenous)}"
        )
    for name in target.outcomes(model) if target.name is None else ():
        if model.event(name) and model.plan.families[name] == GAUSSIAN:
            raise QueryError(f"The gaussian '{name}' has a chance but no labels for a formula. Ask about it by itself.")
    if part is not None and part not in (parts := model.parts_of(target.name or "")):
        raise QueryError(unknown(f"part of {outcome} called", part, parts))
    return target


@dataclass(frozen=True, eq=False)
class Given:
    """A recomputed residual's ties to the row's own residuals of variables that are kept or set."""

    # Each known variable's observed value, and the step that gives its fitted value.
    known: tuple[tuple[Slot, Step], ...]
    # Of the residuals' covariance: the known variables first, then the step's sources of noise.
    root: Root


@dataclass(frozen=True, eq=False)
class Step:
    node: Node
    reads: Mapping[Key, Slot]
    # Of its predictors, and the standard normals or other noise that it adds. A final step adds none.
    dependence: Dependence
    sources: tuple[Hashable, ...]
    given: Given | None = None
    # For a derived column, which has no predictors: how it follows from what it reads.
    derived: Derived | None = None

    @property
    def straight(self) -> bool:
        return self.node.family.link == "identity"

    @property
    def moving(self) -> set[Key]:
        """What it reads that differs from draw to draw."""
        return {key for key, slot in self.reads.items() if isinstance(slot, Step | Walked)}

    @property
    def passed_on(self) -> Dependence:
        return (self.dependence if self.straight else self.dependence.curved()) + Dependence(frozenset(self.sources))


class Route:
    """The steps from a population's rows to a target, in order, and the row values that they read."""

    def __init__(
        self, params: Params, target: Target, world: World, population: Population, noisy: bool = False
    ) -> None:
        self.model = population.model
        self.target = target
        self._params = params
        self._population = population
        self.inputs: dict[Slot, Any] = {}
        self.steps: list[Step] = []
        self._made: dict[tuple[str, World, bool], Step] = {}
        self._derived: dict[tuple[str, tuple[Slot, ...]], Slot] = {}
        outcomes = target.outcomes(self.model)
        self._flow = flow_of(self.model)
        self._wanted = self._flow.before(each.name for each in references(target.expression) if not each.lag)
        last = [name for name in outcomes if self._flow.after([name]).isdisjoint(set(outcomes) - {name})]
        # The outcome's own noise is off, unless a formula may bend it.
        noisy = noisy or target.name is None
        self.reads: dict[Key, Slot] = {}
        for reference in references(target.expression):
            key = (reference.name, reference.lag)
            forced = not reference.lag and reference.name in last and reference.name not in world.set
            self.reads[key] = self._step(reference.name, world, noisy) if forced else self._slot(key, world)

    @property
    def final(self) -> Step | None:
        """The target's own step, unless it is a formula or was itself set."""
        slot = self.reads[self.target.name, 0] if self.target.name else None
        return slot if isinstance(slot, Step) else None

    @property
    def dependence(self) -> Dependence:
        if self.final:
            return self.final.dependence
        return of_expression(self.target.expression, {key: _dependence(slot) for key, slot in self.reads.items()})

    def _recomputed(self, world: World) -> set[str]:
        changed = [*world.set, *(child for _, child in world.borrowed)]
        fixed = {*world.set, *world.kept}
        if moved := {*world.earlier, *world.walked}:
            changed += [name for name, outcome in self.model.nodes.items() if outcome.keys & moved]
        return (self._flow.after(changed, world.kept) | self.model.dag.latent) - fixed

    def _read(self, key: Key, world: World, child: str, otherwise: World | None = None) -> Slot:
        """What the child's equation sees. It sees a derived column's sources as it would see them directly."""
        name, lag = key
        seen = world if lag else world.borrowed.get((name, child), otherwise or world)
        if lag or name not in self._flow.derived or name in seen.set or name in seen.kept:
            return self._slot(key, seen)
        sources = self._flow.derived[name].sources
        if all(self._recomputed(each).isdisjoint([name]) for each in (world, *world.borrowed.values())):
            return self._slot(key, seen)
        return self._derive(name, tuple(self._read((source, 0), world, child, seen) for source in sources))

    def _derive(self, name: str, slots: tuple[Slot, ...]) -> Slot:
        if (name, slots) not in self._derived:
            derived = self._flow.derived[name]
            if any(isinstance(slot, Step) for slot in slots):
                parts = [_dependence(slot) for slot in slots]
                dependence = reduce(mul, parts) if derived.form == "product" else parts[0].curved()
                reads = {(source, 0): slot for source, slot in zip(derived.sources, slots, strict=True)}
                self.steps.append(Step(Node(name, {}), reads, dependence, (), derived=derived))
                self._derived[name, slots] = self.steps[-1]
            else:
                self.inputs[name, slots] = worked_out(name, derived, [self.inputs[slot] for slot in slots])
                self._derived[name, slots] = name, slots
        return self._derived[name, slots]

    def _slot(self, key: Key, world: World) -> Slot:
        name, lag = key
        if not lag and name in self._recomputed(world):
            if derived := self._flow.derived.get(name):
                return self._derive(name, tuple(self._slot((source, 0), world) for source in derived.sources))
            return self._step(name, world, noisy=True)
        if key in world.walked:
            return Walked(key)
        if key in world.earlier:
            self.inputs[key, world] = world.earlier[key]
            return key, world
        if not lag and name in world.set:
            self.inputs[name, world] = world.set[name]
            return name, world
        rows = self._population
        is_stored = key in self.model.sample.values or key in rows.values
        self.inputs[key] = rows.require(key) if is_stored else rows.column(name, lag)
        return key

    def _step(self, name: str, world: World, noisy: bool) -> Step:
        outcome = self.model.nodes[name]
        noisy = noisy and outcome.family.has_noise
        if (name, world, noisy) not in self._made:
            reads = {key: self._read(key, world, name) for key in sorted(outcome.keys)}
            read = {key: _dependence(slot) for key, slot in reads.items()}
            dependence = total(of_predictor(predictor, read) for predictor in outcome.predictors.values())
            dependence += read[outcome.trials].curved() if outcome.trials else Dependence()
            # Continuous noise is the same in every world; a discrete outcome is summed over in each.
            sources = (name if isinstance(outcome.family, Continuous) else (name, world),) * noisy
            given = None
            if noisy and (group := self.model.plan.residuals_of(name)):
                sources, given = self._correlated(name, group, world)
            self._made[name, world, noisy] = Step(outcome, reads, dependence, sources, given)
            self.steps.append(self._made[name, world, noisy])
        return self._made[name, world, noisy]

    def _correlated(self, name: str, group: Residuals, world: World) -> tuple[tuple[Any, ...], Given]:
        recomputed = self._recomputed(world) | {name}
        rows = self._population
        drawn = [member for member in group.members if member in recomputed & self._wanted]
        drawn = drawn[: drawn.index(name) + 1]
        measured = self.model.sample.values.keys()
        known = [
            member
            for member in group.members
            if member not in recomputed
            and all(key in rows.values for key in self.model.nodes[member].keys & measured | {(member, 0)})
        ]
        fitted = tuple(
            (self._slot((member, 0), OBSERVED), self._step(member, OBSERVED, noisy=False)) for member in known
        )
        return tuple(drawn), Given(fitted, group.root(self._params, [*known, *drawn]))


def _dependence(slot: Slot) -> Dependence:
    if isinstance(slot, Walked):
        return Dependence(frozenset({PAST}))
    return slot.passed_on if isinstance(slot, Step) else Dependence()
