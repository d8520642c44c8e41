import pytest

from .house import House


@pytest.fixture
def house(launch):
    return House(launch)
