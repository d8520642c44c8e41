import os

import pytest


@pytest.fixture
def launch(launch, tmp_path):
    (tmp_path / "tmp").mkdir()
    launch.set_env(PATH=os.environ["PATH"], TMPDIR=tmp_path / "tmp")
    return launch


@pytest.fixture
def work(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture
def create(client, work):
    """Creates a session in `work` that tracks its changes, and may do anything."""
    usual = {"workingDirectory": str(work), "enableFileChangeTracking": True, "permissionRules": {"allow": ["*"]}}
    return lambda **options: client.create(**usual | options)
