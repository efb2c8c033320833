import subprocess
import sys

from tests.app.harness import ROOT

SCRIPT = """
import pkgutil, sys
from importlib import import_module

import components.modelling
from pathmc_core.model.build import build_model
from pathmc_core.project.examples import EXAMPLES

for module in pkgutil.iter_modules(components.modelling.__path__, "components.modelling."):
    import_module(module.name)
for worked in EXAMPLES.values():
    for recipe in worked.recipes.values():
        build_model(recipe, worked.example.frame)
print(*{"pymc", "pytensor", "nutpie", "numba", "arviz", "arviz_stats"} & sys.modules.keys())
"""


def test_the_model_page_loads_and_builds_without_pymc_or_arviz():
    loaded = subprocess.run([sys.executable, "-c", SCRIPT], cwd=ROOT, capture_output=True, text=True, check=True)
    assert loaded.stdout.split() == []
