import contextlib

import pytest

from .nodes import Cluster


@pytest.fixture
def store(database):
    return database


@pytest.fixture
def cluster(launch):
    with contextlib.closing(Cluster(launch)) as cluster:
        yield cluster
