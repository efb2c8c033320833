"""How each source of noise on a route is to be integrated (the g-formula's inner integral).

Noise that the target is a straight line in is replaced by its mean. Gaussian noise that only adds to the final
predictor is merged into one normal. Any other source gets Gauss-Hermite nodes, or its possible values.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

from pathmc_core.engine.worlds import PAST, Route
from pathmc_core.errors import QueryError
from pathmc_core.model.families.base import MAIN, Aspect, Family
from pathmc_core.model.families.gaussian import Gaussian

# Nodes for each continuous source, by how many sources there are.
NODES = (1, 32, 16, 9, 6, 4, 3, 3, 3)
MOST_NODES = 20_000


@dataclass(frozen=True, eq=False)
class Integration:
    """Which of a route's sources of noise are merged, and which get nodes."""

    route: Route

    @cached_property
    def _curved(self) -> bool:
        return self.route.final is not None and not self.route.final.straight

    @cached_property
    def _families(self) -> dict[Hashable, Family]:
        return {source: step.node.family for step in self.route.steps for source in step.sources}

    @cached_property
    def aspect(self) -> Aspect:
        """What is asked of the final step."""
        assert self.route.final is not None
        return self.route.final.node.family.aspect(self.route.target.part)

    @cached_property
    def is_proportional(self) -> bool:
        """Whether the aspect is the exponential of the main predictor, times anything else."""
        assert self.route.final is not None
        return self.route.final.node.family.link == "log" and not self.aspect.is_chance

    @cached_property
    def integrated_roles(self) -> list[str]:
        """The final step's predictors over whose merged noise there is no closed form."""
        return [role for role in self.aspect.roles if role != MAIN or not self.is_proportional]

    @cached_property
    def merged(self) -> list[Hashable]:
        found = self.route.dependence
        can_merge = self._curved and len(self.integrated_roles) <= 1
        plain = found.sources - found.bent - found.crossed if can_merge else frozenset()
        return [source for source, family in self._families.items() if source in plain and isinstance(family, Gaussian)]

    @cached_property
    def expanded(self) -> list[Hashable]:
        return [source for source in self._families if source in self._bent and source not in self.merged]

    @cached_property
    def _bent(self) -> frozenset[Hashable]:
        return self.route.dependence.sources if self._curved else self.route.dependence.bent

    @property
    def bends_the_past(self) -> bool:
        """Whether the means of walked values will not do in place of the values."""
        return PAST in self._bent

    @cached_property
    def exponential(self) -> bool:
        """Whether noise on nodes passes through a log link, where its far tail can outweigh all the rest."""
        steps = (step for step in self.route.steps if not step.dependence.sources.isdisjoint(self.expanded))
        return any(step.node.family.link == "log" for step in steps)

    @cached_property
    def nodes(self) -> int:
        return NODES[min(sum(not self._listed(source) for source in self.expanded), len(NODES) - 1)]

    def _listed(self, source: Hashable) -> int:
        """How many values a source has, if they are few enough to list."""
        return len(self._families[source].listed_values)

    @cached_property
    def cost(self) -> int:
        """About how many numbers each row and draw takes."""
        count = math.prod(self._listed(source) or self.nodes for source in self.expanded)
        if count > MOST_NODES:
            raise QueryError(
                f"{len(self.expanded)} mediators act on this outcome in curved ways, which is too many to average "
                "over. Ask the adjustment estimator, which needs no mediators, or hold some of them at a value."
            )
        return count * (4 if self.merged else 1)

    @cached_property
    def linear(self) -> bool:
        """Whether the average over rows is the value at the average row of each design."""
        if self.route.final is None or self.expanded or any(step.derived for step in self.route.steps):
            return False
        for step in self.route.steps:
            moving = step.moving
            for predictor in step.node.predictors.values():
                terms = (term for term in predictor.terms if term.parameters or term.keys & moving)
                plain = all(term.column for term in terms)
                if not (step.straight and plain) or any(effect.keys & moving for effect in predictor.units):
                    return False
        return True
