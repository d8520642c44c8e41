import signal

import pytest

pytest.register_assert_rewrite("support")

from support import Launcher, MockModel, Postgres  # noqa: E402

STORES = {"both_stores": ["sqlite", "postgres"], "sqlite_only": ["sqlite"], "postgres_only": ["postgres"]}


def pytest_configure():
    """Under `nohup` or `&` these are ignored, which the programs under test would inherit. They inherit no handler."""
    for cause in [signal.SIGHUP, signal.SIGINT]:
        if signal.getsignal(cause) == signal.SIG_IGN:
            signal.signal(cause, lambda *_: None)


@pytest.fixture
def model():
    with MockModel() as model:
        yield model
    assert not model.invalid_requests, "the model was sent a tool call without exactly one result"


def pytest_generate_tests(metafunc):
    closest = next((it.name for it in metafunc.definition.iter_markers() if it.name in STORES), None)
    if closest and "store" in metafunc.fixturenames:
        metafunc.parametrize("store", STORES[closest], indirect=True)


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def database(postgres):
    with postgres.database() as database:
        yield database


@pytest.fixture
def store(request):
    """The database of a test that runs on PostgreSQL."""
    return request.getfixturevalue("database") if getattr(request, "param", None) == "postgres" else None


@pytest.fixture
def launch(tmp_path, model, store):
    with Launcher(tmp_path, model, store) as launcher:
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
