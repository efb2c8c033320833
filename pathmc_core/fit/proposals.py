"""What the bulk sampler asks of a way of proposing. A proposer is a frozen record, and adapting it makes a new one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from pathmc_core.fit.mixture import TMixture
from pathmc_core.stats.arrays import Floats


class NoSingleMode(Exception):
    """The optimiser found no peak, or different peaks from different starts."""


@dataclass(frozen=True, eq=False)
class Proposals:
    """By proposal first."""

    points: Floats
    # The log of the posterior's density over the proposal's, up to a constant.
    log_weights: Floats
    # The standard noise that they were made from, for a proposer that adapts by it.
    noise: Floats

    @classmethod
    def joined(cls, batches: Sequence["Proposals"]) -> "Proposals":
        return cls(*(np.concatenate([getattr(each, field.name) for each in batches]) for field in fields(cls)))


class Proposer(ABC):
    @abstractmethod
    def propose(self, count: int, rng: np.random.Generator) -> Proposals: ...

    def after_pilot(self, pilot: Proposals) -> "Proposer":
        """The same proposal, weighed more cheaply if its first batch shows a way."""
        return self

    @abstractmethod
    def adapted(self, proposals: Proposals, rng: np.random.Generator) -> "Proposer":
        """A better proposal, learnt from a run of this one."""

    def complete(self, points: Floats, rng: np.random.Generator) -> Floats:
        """Whole positions from accepted points."""
        return points


@dataclass(frozen=True, eq=False)
class Marginal(Proposer):
    """Proposes a few parameters from a mixture, with the rest integrated out and drawn afterwards."""

    mixture: TMixture
    log_density: Callable[[Floats], Floats]
    draw_rest: Callable[[Floats, np.random.Generator], Floats]

    def propose(self, count: int, rng: np.random.Generator) -> Proposals:
        points = self.mixture.draw(count, rng)
        return Proposals(points, self.log_density(points) - self.mixture.log_density(points), points[:, :0])

    def adapted(self, proposals: Proposals, rng: np.random.Generator) -> Proposer:
        return replace(self, mixture=self.mixture.improved(proposals.points, proposals.log_weights, rng))

    def complete(self, points: Floats, rng: np.random.Generator) -> Floats:
        return np.hstack([points, self.draw_rest(points, rng)])
