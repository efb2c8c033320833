"""Records and plain values as Python code."""

from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import Struct

from pathmc_core.project import exported

WIDTH = 100


class CodeWriter:
    """Writes values as code, and remembers what that code must import."""

    def __init__(self) -> None:
        self._imported: set[str] = set()

    def imports(self) -> str:
        return _bracketed(f"from {exported.__name__} import (", sorted(self._imported), ")")

    def name(self, thing: Any) -> str:
        assert getattr(exported, thing.__name__) is thing
        self._imported.add(thing.__name__)
        return thing.__name__

    def call(self, function: str, /, *given: str, **named: Any) -> str:
        return _bracketed(f"{function}(", [*given, *(f"{key}={self.code(v)}" for key, v in named.items())], ")")

    def code(self, value: Any) -> str:
        if isinstance(value, Struct):
            return self.call(self.name(type(value)), **not_default(value))
        if isinstance(value, dict):
            return _bracketed("{", [f"{self.code(key)}: {self.code(item)}" for key, item in value.items()], "}")
        if isinstance(value, tuple | list):
            return f"({self.code(value[0])},)" if len(value) == 1 else _bracketed("(", map(self.code, value), ")")
        return repr(value)


def _bracketed(opening: str, parts: Iterable[str], closing: str) -> str:
    """On one line if that is short, and otherwise with as many parts to a line as fit."""
    parts = list(parts)
    if len(line := f"{opening}{', '.join(parts)}{closing}") <= WIDTH and "\n" not in line:
        return line
    lines: list[str] = []
    for part in parts:
        if lines and len(part) < 24 and len(lines[-1]) + len(part) < WIDTH - 20 and "=" not in lines[-1] + part:
            lines[-1] += f" {part},"
        else:
            lines.append(f"{part},")
    return "\n".join([opening, *lines]).replace("\n", "\n    ") + f"\n{closing}"


def not_default(record: Struct) -> dict[str, Any]:
    defaults = {
        field.name: field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
        for field in msgspec.structs.fields(record)
    }
    return {name: getattr(record, name) for name, default in defaults.items() if getattr(record, name) != default}
