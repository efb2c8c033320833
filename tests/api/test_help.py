"""Everything that the API offers answers help()."""

import inspect
import pkgutil
import pydoc
from functools import cached_property
from importlib import import_module

import pytest

import pathmc_core as pathmc
from pathmc_core import api
from pathmc_core.api.models import model


def public(owner):
    return {name: value for name, value in vars(owner).items() if not name.startswith("_")}


def offered():
    for found in pkgutil.walk_packages(api.__path__, f"{api.__name__}."):
        for name, value in public(import_module(found.name)).items():
            if (inspect.isclass(value) or inspect.isfunction(value)) and value.__module__ == found.name:
                yield name, value
                members = public(value) if inspect.isclass(value) else {}
                for member, each in members.items():
                    if inspect.isroutine(each) or isinstance(each, property | cached_property):
                        yield f"{name}.{member}", each


def test_nothing_public_lacks_a_docstring():
    found = dict(offered())
    assert {"Fitted.fit", "Fitted.idata", "EffectResult.model", "TreatmentPolicy.current_practice"} <= found.keys()
    # A dataclass without one is given its signature.
    assert [name for name, each in found.items() if not each.__doc__ or each.__doc__.startswith(f"{name}(")] == []


@pytest.mark.parametrize("name", ["model", "datagrid", "find_effect", "compare"])
def test_help_on_a_main_function_has_its_arguments_and_an_example(name):
    shown = pydoc.render_doc(getattr(pathmc, name), renderer=pydoc.plaintext)
    assert f"pathmc.{name}(" in shown
    assert all(argument in shown for argument in inspect.signature(getattr(pathmc, name)).parameters)


def test_help_on_model_is_the_functions():
    assert inspect.getdoc(model) == inspect.getdoc(pathmc.model)
