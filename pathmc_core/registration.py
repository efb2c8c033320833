"""Tables that a package's modules add themselves to, so that a new kind of thing is one new file."""

import pkgutil
from collections.abc import Callable, Iterator
from functools import cached_property
from importlib import import_module
from typing import Any


def import_all(package: str) -> None:
    for module in pkgutil.walk_packages(import_module(package).__path__, f"{package}."):
        import_module(module.name)


class Registry[F]:
    """A function for each class, found by importing every module of some packages on first use."""

    def __init__(self, *packages: str) -> None:
        self._packages = packages
        self._entries: dict[type, F] = {}

    def __call__(self, *kinds: type) -> Callable[[F], F]:
        """Decorates the function that serves these classes."""

        def register(function: F) -> F:
            self._entries |= dict.fromkeys(kinds, function)
            return function

        return register

    @cached_property
    def entries(self) -> dict[type, F]:
        for package in self._packages:
            import_all(package)
        return self._entries

    def of(self, kind: type) -> F:
        """The function registered for the class, or for the nearest class that it extends."""
        return next(self.entries[base] for base in kind.__mro__ if base in self.entries)


def with_subclasses(kind: Any) -> Iterator[Any]:
    yield kind
    for subclass in kind.__subclasses__():
        yield from with_subclasses(subclass)
