import pytest

from pathmc_core.project.store import Store
from pathmc_core.project.workspace import Workspace


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "home")


@pytest.fixture
def workspace(store):
    return Workspace(store)
