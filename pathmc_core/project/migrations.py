"""Brings the record of a project that was saved in an earlier format up to date, as plain JSON."""

from collections.abc import Callable
from typing import Any

type Record = dict[str, Any]


def _to_format_2(record: Record) -> None:
    """Pins got ids, and each variant a main question of its own."""
    # The record is migrated each time that it is read, and two tabs must see the same ids.
    for position, pin in enumerate(record.get("report", {}).get("pins", ())):
        pin["id"] = f"{position:032x}"
    shared = record.pop("main_question", None)
    for name, variant in record.get("variants", {}).items():
        study = None if name == record.get("current") and shared else variant.get("recipe", {}).get("study")
        variant["main_question"] = {role: study[role] for role in ("treatment", "outcome")} if study else shared


# By the format that each starts from.
_MIGRATIONS: dict[int, Callable[[Record], None]] = {1: _to_format_2}
FORMAT_VERSION = len(_MIGRATIONS) + 1


def migrated(record: Record) -> Record:
    for version in range(record["format_version"], FORMAT_VERSION):
        _MIGRATIONS[version](record)
    return record | {"format_version": FORMAT_VERSION}
