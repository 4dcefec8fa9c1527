import pytest

from tests.support.gitea import Gitea, repository_of


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server for all tests, as runs share one in life."""
    with Gitea(tmp_path_factory.mktemp("gitea")) as gitea:
        yield gitea


@pytest.fixture
def gitea(server):
    server.start()
    return server


@pytest.fixture
def bridged(gitea, prepare):
    """Starts a team. Returns it, with the API's path of its repository, once Gitea has that."""

    def make(**config):
        team = gitea.attach(prepare(**config))
        team.launch()
        return team, team.wait(lambda: repository_of(team.run))

    return make
