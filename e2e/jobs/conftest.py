import pytest
from agent.conftest import create, launch, work  # noqa: F401


@pytest.fixture(autouse=True)
def open_gates(work):  # noqa: F811
    """A detached command outlives its runtime, so a test that fails must not leave one waiting."""
    yield
    (work / "over").touch()
