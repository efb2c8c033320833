"""The badges of an answer, each with its reason."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from pathmc_core.model.notice import Note

type Estimator = Literal[
    "structural",
    "regression_adjustment",
    "shape_free",
    "difference_in_differences",
    "synthetic_control",
    "time_series",
    "group_by_period",
    "regression_discontinuity",
    "instrumental_variable",
]


@dataclass(frozen=True)
class Concern:
    """Something that a causal badge must say."""

    note: Note
    # Whether the evidence is strong enough to put the badge in doubt.
    decisive: bool = False
    # Whether it must be seen without a click, even though it is not decisive.
    prominent: bool = False
    # The treatment and the outcome, if other shapes in the model's equations could lift the doubt.
    misshapen: tuple[str, str] | None = None


@dataclass(frozen=True, eq=False)
class Flag:
    holds: bool | None
    note: Note
    concerns: tuple[Concern, ...] = ()

    @property
    def is_settled(self) -> bool:
        return True

    def settle(self) -> "Flag":
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Flag) and (self.holds, self.note) == (other.holds, other.note)

    def __hash__(self) -> int:
        return hash((self.holds, self.note))


class PendingFlag(Flag):
    """Worked out when first read, so that a number never waits for its badge."""

    def __init__(self, settle: Callable[[], Flag]) -> None:
        self._state: list[Flag | Callable[[], Flag]]
        object.__setattr__(self, "_state", [settle])

    @property
    def is_settled(self) -> bool:
        return isinstance(self._state[0], Flag)

    def settle(self) -> Flag:
        state = self._state[0]
        self._state[0] = flag = state if isinstance(state, Flag) else state()
        return flag

    holds = property(lambda self: self.settle().holds)
    note = property(lambda self: self.settle().note)
    concerns = property(lambda self: self.settle().concerns)


@dataclass(frozen=True)
class Verdict:
    interventional: Flag
    identifiable: Flag
    causal: Flag
    estimator: Estimator
    # How the estimator works here, and what the answer takes for granted.
    method: Note
    assumed: tuple[Note, ...] = ()
    # Whether the answer has two estimators' numbers. The flags are then the weaker one's, so that they hold for both.
    joint: bool = False


def earned(claim: Note, concerns: Iterable[Concern]) -> Flag:
    """The causal badge of an identified effect: the claim, unless one of the concerns is decisive."""
    noted = tuple(concerns)
    doubts, cautions = ([each.note for each in noted if each.decisive == decisive] for decisive in (True, False))
    return Flag(None if doubts else True, Note("together", notes=[*(doubts or [claim]), *cautions]), noted)
