"""Something that a causal badge must say."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Concern:
    text: str
    # Whether the evidence is strong enough to put the badge in doubt.
    decisive: bool = False
