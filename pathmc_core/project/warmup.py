"""Imports that the core puts off, for a long-lived process to do before its first fit."""

from importlib import import_module

QUICK_FIT = ("arviz_stats.base", "pytensor.tensor", "h5netcdf")
SLOW_FIT = (*QUICK_FIT, "numba", "nutpie")


def warm_up(modules: tuple[str, ...]) -> None:
    for name in modules:
        import_module(name)
