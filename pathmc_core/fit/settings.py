"""How a model is to be fitted."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

# Called with the share done and a few words. Raising from it stops the work.
type Progress = Callable[[float, str], None]


class FitSettings(Struct, frozen=True, kw_only=True):
    draws: int = 1000
    chains: int = 4
    seed: int = 0
    sampler: Literal["auto", "nuts"] = "auto"


def share_of(progress: Progress | None, done: int, count: int) -> Progress | None:
    """The progress of one of `count` equal parts, `done` of which came before it."""
    return None if progress is None else lambda share, words: progress(min((done + share) / count, 1), words)
