"""A three-way merge of records, as version control does for text: what only one side changed is taken from it."""

from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

_ABSENT = object()


class Conflict(Exception):
    """Both sides changed the same thing in different ways."""


def merge(base: Any, mine: Any, theirs: Any) -> Any:
    """Both sets of changes to `base`, field by field."""
    if theirs in (base, mine):
        return mine
    if mine == base:
        return theirs
    if type(base) is type(mine) is type(theirs):
        if isinstance(base, Struct):
            try:
                return type(base)(**merge(asdict(base), asdict(mine), asdict(theirs)))
            except ValueError as error:
                raise Conflict from error
        if isinstance(base, dict):
            merged = {key: merge(*(side.get(key, _ABSENT) for side in (base, mine, theirs))) for key in theirs | mine}
            return {key: value for key, value in merged.items() if value is not _ABSENT}
        if isinstance(base, tuple) and all(map(_has_ids, (base, mine, theirs))):
            return _merge_by_id(*({item.id: item for item in side} for side in (base, mine, theirs)))
        if isinstance(base, tuple) and base == mine[: len(base)] == theirs[: len(base)]:
            return theirs + mine[len(base) :]
    raise Conflict


def _has_ids(items: tuple[Any, ...]) -> bool:
    return len({getattr(item, "id", None) for item in items} - {None}) == len(items)


def _merge_by_id(base: dict[str, Any], mine: dict[str, Any], theirs: dict[str, Any]) -> tuple[Any, ...]:
    """In their order, unless I have moved something."""
    merged = merge(base, mine, theirs)
    is_moved = [key for key in mine if key in base] != [key for key in base if key in mine]
    return tuple(merged[key] for key in (mine | theirs if is_moved else theirs | mine) if key in merged)
