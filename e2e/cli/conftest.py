import pytest

from support import tool

from .shell import Shell


@pytest.fixture
def tenuto(launch):
    shell = Shell(launch)
    yield shell
    for job in shell.jobs:
        job.close()


@pytest.fixture
def thread(launch):
    """The id of a thread that no runtime has. Each call of its `refund` needs approval, and then a result."""
    runtime, client = launch.stdio()
    created = client.call("tenuto.threads.create", title="Refunds", tools=[tool("refund", asks=True)])
    runtime.terminate()
    return created["id"]
