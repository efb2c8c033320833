"""Tables that a package's modules add themselves to, so that a new kind of thing is one new file."""

import pkgutil
from collections.abc import Callable
from functools import cached_property
from importlib import import_module


class Registry[F]:
    """A function for each class, found by importing every module of one package on first use."""

    def __init__(self, package: str) -> None:
        self._package = package
        self._entries: dict[type, F] = {}

    def __call__(self, *kinds: type) -> Callable[[F], F]:
        """Decorates the function that serves these classes."""

        def register(function: F) -> F:
            self._entries |= dict.fromkeys(kinds, function)
            return function

        return register

    @cached_property
    def entries(self) -> dict[type, F]:
        for module in pkgutil.walk_packages(import_module(self._package).__path__, f"{self._package}."):
            import_module(module.name)
        return self._entries

    def of(self, kind: type) -> F:
        """The function registered for the class, or for the nearest class that it extends."""
        return next(self.entries[base] for base in kind.__mro__ if base in self.entries)
