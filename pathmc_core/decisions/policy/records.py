"""Policies, and the questions about them, as records that JSON can hold."""

from abc import abstractmethod
from typing import Literal

from msgspec import Struct

from pathmc_core.decisions.policy.menu import Threshold, thresholds
from pathmc_core.decisions.policy.scenario import SIMULATIONS, Action
from pathmc_core.questions.question import Question
from pathmc_core.spec.expression_parser import parse_expression

# One value for all units, or one for each by its label.
type Start = float | dict[str, float]


class Policy(Struct, frozen=True, kw_only=True):
    """A rule, or a value for each period; with neither, current practice."""

    name: str
    rule: str | None = None
    schedule: tuple[float, ...] | None = None

    def action(self) -> Action:
        return self.schedule if self.rule is None else parse_expression(self.rule)

    @property
    def is_practice(self) -> bool:
        return self.rule is None and self.schedule is None

    def thresholds(self) -> list[Threshold]:
        return [] if self.rule is None else thresholds(parse_expression(self.rule))


class Setup(Struct, frozen=True, kw_only=True):
    """What the policies of one question share."""

    treatment: str
    outcome: str
    # A state that is not given starts at each unit's first measurement.
    initial: dict[str, Start] = {}
    complete_units: bool = False
    reduction: Literal["sum", "mean", "last"] = "sum"
    # The first and the last period that count; None for all.
    window: tuple[str, str] | None = None
    simulations: int = SIMULATIONS
    seed: int = 0
    # About how many of the posterior's draws to use; None for all.
    draws: int | None = None
    # For a treatment with two labels, the one whose periods are counted; None for the one that seems to be the action.
    acting: str | None = None


class PolicyQuestion(Question, frozen=True, kw_only=True):
    setup: Setup

    @property
    @abstractmethod
    def asked(self) -> tuple[Policy, ...]: ...


class PolicyRuns(PolicyQuestion, tag="policyruns", frozen=True, kw_only=True):
    policies: tuple[Policy, ...]

    @property
    def asked(self) -> tuple[Policy, ...]:
        return self.policies


class OfOnePolicy(PolicyQuestion, frozen=True, kw_only=True):
    policy: Policy

    @property
    def asked(self) -> tuple[Policy, ...]:
        return (self.policy,)


class PolicyContrast(PolicyQuestion, tag="policycontrast", frozen=True, kw_only=True):
    """The policy minus the baseline, on the same random numbers."""

    policy: Policy
    baseline: Policy

    @property
    def asked(self) -> tuple[Policy, ...]:
        return self.policy, self.baseline


class PolicyTrajectories(OfOnePolicy, tag="policytrajectories", frozen=True, kw_only=True):
    """A few single simulations of one unit."""

    unit: str


class ThresholdSweep(OfOnePolicy, tag="thresholdsweep", frozen=True, kw_only=True):
    # Which of the rule's thresholds, in the order written.
    position: int = 0
