import os
import shlex

import pytest

from support import EXECUTABLE

from .sizes import MEMORY_CAP


@pytest.fixture
def confine(tmp_path_factory, monkeypatch):
    """Starts each later process under the cap on memory, and through the given command."""

    def confine(*command):
        wrapper = tmp_path_factory.mktemp("confined") / "tenuto"
        words = ["prlimit", f"--data={MEMORY_CAP}", *command, EXECUTABLE]
        wrapper.write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
        wrapper.chmod(0o755)
        monkeypatch.setattr("support.runtime.EXECUTABLE", str(wrapper))

    return confine


@pytest.fixture
def launch(launch, confine, tmp_path):
    confine()
    launch.set_env(PATH=os.environ["PATH"], TMPDIR=tmp_path)
    return launch


@pytest.fixture
def runtime(launch):
    """It has both fronts, and must still serve when the test is over."""
    runtime = launch.serve()
    yield runtime
    assert runtime.connect().create().ask("still there?") == "echo: still there?"
