import pytest
from agent.conftest import launch, work  # noqa: F401


@pytest.fixture
def create(client, work):  # noqa: F811
    """Creates a session in `work` that tracks its changes, and may do anything."""
    usual = {"workingDirectory": str(work), "enableFileChangeTracking": True, "permissionRules": {"allow": ["*"]}}
    return lambda **options: client.create(**usual | options)
