"""Bayesian path models. Names are imported when first used, so that the editor is alive before the samplers load."""

from importlib import import_module
from types import ModuleType
from typing import Any

from pathmc_core.compile_folder import ensure_compile_folder

_HOMES = {
    "PathError": "errors",
    "SpecError": "errors",
    "DataError": "errors",
    "ModelError": "errors",
    "QueryError": "errors",
    "current": "spec.expression",
    "previous": "spec.expression",
    "where": "spec.expression",
    "read_table": "data.read",
    "ReadOptions": "data.options",
    "datagrid": "engine.grids",
    "PathModel": "api.models",
    "AdjustmentModel": "api.models",
    "EstimandResult": "api.results",
    "InterpretResult": "api.results",
    "DoResult": "api.intervention",
    "find_effect": "api.guided",
    "compare": "api.checks",
    "TreatmentPolicy": "api.policies",
    "TimeSchedule": "api.policies",
    "PolicyRun": "api.policies",
}
__all__ = ["model", *_HOMES]  # noqa: PLE0604


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


class _CallablePackage(ModuleType):
    """`pathmc_core.model` names both a sub-package and the function that makes a model, so the package is callable."""

    def __getattr__(self, name: str) -> Any:
        if name != "__signature__":
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        return import_module("inspect").signature(import_module(f"{__name__}.api.models").model)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return import_module(f"{__name__}.api.models").model(*arguments, **options)


ensure_compile_folder()
import_module(f"{__name__}.model").__class__ = _CallablePackage
