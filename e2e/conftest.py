import pytest

pytest.register_assert_rewrite("support")

from support import Launcher, MockModel  # noqa: E402


@pytest.fixture
def model():
    with MockModel() as model:
        yield model
    assert not model.invalid_requests, "the model was sent a tool call without exactly one result"


@pytest.fixture
def launch(tmp_path, model):
    with Launcher(tmp_path, model) as launcher:
        yield launcher
    logs = "".join(runtime.stderr() for runtime in launcher.runtimes)
    print(logs)
    assert "panicked" not in logs


@pytest.fixture
def runtime(launch):
    return launch.tcp()


@pytest.fixture
def client(runtime):
    return runtime.connect()


@pytest.fixture
def other(runtime):
    """A second connection to the same runtime."""
    return runtime.connect(name="other")


@pytest.fixture
def server(launch):
    return launch.serve()


@pytest.fixture
def web(server):
    return server.web


@pytest.fixture
def restart(launch):
    """Kills the latest runtime with SIGKILL, and returns a client of a new one on the same state folder."""

    def restart(**env):
        launch.runtimes[-1].kill()
        return launch.tcp(**env).connect()

    return restart
