"""What was found, as records. present/notes has the words for each kind."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

type Level = Literal["info", "warning"]


@dataclass(frozen=True, init=False)
class Note:
    """A kind of finding and its facts: `Note("few_clusters", cluster="store", count=6)`.

    Facts are names, numbers, other notes, and tuples or frozen records of those. The kind and the facts' names are
    always written out, so that a test can match every note to its wording.
    """

    kind: str
    pairs: tuple[tuple[str, Any], ...]

    def __init__(self, kind: str, /, **facts: Any) -> None:
        frozen = {name: tuple(value) if isinstance(value, list) else value for name, value in facts.items()}
        object.__setattr__(self, "kind", kind)
        object.__setattr__(self, "pairs", tuple(sorted(frozen.items())))

    @property
    def facts(self) -> dict[str, Any]:
        return dict(self.pairs)

    def walk(self) -> Iterator["Note"]:
        """This note, and those among its facts."""
        yield self
        for _, value in self.pairs:
            for each in value if isinstance(value, tuple) else [value]:
                if isinstance(each, Note):
                    yield from each.walk()


@dataclass(frozen=True)
class Notice:
    """Something that the reader of a number must know."""

    note: Note
    level: Level = "info"
