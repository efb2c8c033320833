"""The words for the notes that lower rooms make: one function for each kind, which takes the note's facts by name."""

from collections.abc import Callable
from functools import cache
from typing import Literal

from pathmc_core.model.notice import Note
from pathmc_core.registration import import_all

type Wording = Callable[..., str]
# Where help is to be had. The app turns each into a link.
type NextStep = Literal["design", "diagram_tests", "predictive_check", "priors", "policy"]

_WORDINGS: dict[str, Wording] = {}
_NEXT_STEPS: dict[str, NextStep] = {}


def wording[W: Wording](function: W) -> W:
    """Decorates the function that words the kind of note after which it is named."""
    _WORDINGS[function.__name__] = function
    return function


def leads_to[W: Wording](step: NextStep) -> Callable[[W], W]:
    """Decorates a wording whose advice is to take this step."""

    def register(function: W) -> W:
        _NEXT_STEPS[function.__name__] = step
        return function

    return register


@cache
def wordings() -> dict[str, Wording]:
    import_all(__name__)
    return _WORDINGS


def say(note: Note) -> str:
    return wordings()[note.kind](**note.facts)


def next_steps(note: Note) -> list[NextStep]:
    """Those of the note and of the notes inside it."""
    wordings()
    return list(dict.fromkeys(_NEXT_STEPS[each.kind] for each in note.walk() if each.kind in _NEXT_STEPS))
