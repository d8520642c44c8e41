import os

import pytest

from .mcp import Server


@pytest.fixture
def launch(launch, tmp_path):
    (tmp_path / "tmp").mkdir()
    launch.set_env(PATH=os.environ["PATH"], TMPDIR=tmp_path / "tmp")
    return launch


@pytest.fixture
def work(tmp_path):
    """The working directory, beside the state folder."""
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture
def create(client, work):
    """Creates a session in `work`."""
    return lambda **options: client.create(workingDirectory=str(work), **options)


@pytest.fixture
def mcp(tmp_path):
    return Server(tmp_path / "mcp.journal")
