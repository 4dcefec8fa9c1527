import secrets
from contextlib import aclosing

import pytest

from tests.bridges.gitea.bench import Bench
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


@pytest.fixture
async def bench(gitea, tmp_path):
    async with aclosing(Bench(tmp_path, gitea)) as bench:
        yield bench


@pytest.fixture
def person(gitea):
    """Makes an account that belongs to no run, and returns its login."""

    def make(name):
        login = f"{name}{secrets.token_hex(3)}"
        account = {"username": login, "email": f"{login}@example.invalid", "password": gitea.password}
        gitea.call("POST", "/admin/users", **account, must_change_password=False)
        return login

    return make
