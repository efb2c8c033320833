"""Mistakes a user can make. Each message names the cause and the fix, in plain text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches


class PathError(Exception):
    """Base of every error that is the user's to fix."""


@dataclass(frozen=True)
class Span:
    """Character offsets into the text that was typed; `end` is exclusive."""

    start: int = 0
    end: int = 0


@dataclass(frozen=True)
class Problem:
    """One mistake in typed text. `replacement`, put in place of the span, mends it."""

    message: str
    span: Span = Span()
    replacement: str | None = None


class SpecError(PathError):
    """The text of a model, a formula or a rule has problems."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__(tuple(problems))
        self.problems = tuple(problems)

    def __str__(self) -> str:
        return "\n".join(problem.message for problem in self.problems)


class DataError(PathError):
    """A file cannot be read, or a table does not suit the model."""


class ModelError(PathError):
    """The options of a model or of a fit are wrong."""


class QueryError(PathError):
    """A question cannot be answered as asked."""


class ProjectError(PathError):
    """A saved project cannot be opened or changed."""


def nearest(word: object, known: Iterable[object]) -> str | None:
    """The known name that `word` is most likely a typo of."""
    by_folded = {str(name).casefold(): str(name) for name in known}
    matches = get_close_matches(str(word).casefold(), by_folded, n=1, cutoff=0.6)
    return by_folded[matches[0]] if matches else None


def listed(items: Iterable[object], most: int = 8) -> str:
    """'a, b and c', cut short past `most` items."""
    words = [str(item) for item in items]
    if len(words) > most:
        return f"{', '.join(words[:most])} and {len(words) - most:,} more"
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def unknown(what: str, word: object, known: Iterable[object]) -> str:
    """The message for a name that does not exist, with the likeliest fix."""
    choices = list(known)
    if guess := nearest(word, choices):
        return f"There is no {what} '{word}'. Did you mean '{guess}'?"
    return f"There is no {what} '{word}'." + (f" Choose from {listed(choices, 12)}." if choices else "")
