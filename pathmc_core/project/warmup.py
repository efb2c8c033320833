"""Imports that the core puts off, for a long-lived process to do before its first fit."""

from importlib import import_module

FIT = ("arviz_stats.base", "pytensor.tensor", "h5netcdf")
QUICK_FIT = (*FIT, "sklearn.ensemble")
SLOW_FIT = (*FIT, "numba", "nutpie")


def warm_up(modules: tuple[str, ...]) -> None:
    for name in modules:
        import_module(name)
