import pytest

from support.team import Team


@pytest.fixture
def team(launch):
    return Team(launch)
