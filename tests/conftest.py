import pytest


@pytest.fixture(scope="session", autouse=True)
def _private_home(tmp_path_factory):
    """No test may touch the projects of the person who runs it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATHMC_HOME", str(tmp_path_factory.mktemp("home")))
        yield
