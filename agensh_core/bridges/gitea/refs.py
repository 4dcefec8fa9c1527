"""Pushes branches to Gitea, each as its owner. Nothing is ever fetched."""

import os
from base64 import b64encode
from collections.abc import Mapping

from agensh_core import events as ev
from agensh_core.bridges.base import BridgeError
from agensh_core.bridges.gitea.api import Api, RefusedError
from agensh_core.bridges.gitea.site import Site
from agensh_core.errors import GitError
from agensh_core.forge.branches import HEADS
from agensh_core.forge.repository import Repository

_ROUTE = ("http_proxy", "https_proxy", "all_proxy", "no_proxy", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_TRUST = {"SSL_CERT_FILE": "GIT_SSL_CAINFO", "SSL_CERT_DIR": "GIT_SSL_CAPATH"}


def clash(one: str, other: str) -> bool:
    """Whether git cannot hold both branches, because they are the same or one is a folder of the other."""
    return f"{one}/".startswith(f"{other}/") or f"{other}/".startswith(f"{one}/")


class Refs:
    def __init__(self, api: Api, site: Site, repository: Repository) -> None:
        self._site, self._repository = site, repository
        self._remote = f"{site.url}.git"
        self._ambient = {} if api.is_local else _ambient()
        self.there: dict[str, str] = {}
        """Gitea's branches, as of the last survey and the pushes since."""

    async def seed(self, commit: str) -> None:
        if (self._repository.path / "shallow").exists():
            raise BridgeError("Gitea takes no shallow history. Before the next run, do: git fetch --unshallow")
        await self.survey()
        await self.push("main", commit)

    async def survey(self) -> None:
        listing = await self._git(ev.HUB, "ls-remote", "--heads", self._remote)
        rows = (line.split("\t") for line in listing.split("\n") if line)
        self.there = {ref.removeprefix(HEADS): commit for commit, ref in rows}

    async def here(self) -> dict[str, str]:
        """The workers' branches in the hub."""
        branches = {ref.removeprefix(HEADS): commit for ref, commit in (await self._repository.refs(HEADS)).items()}
        return {branch: commit for branch, commit in branches.items() if branch != "main"}

    async def contains(self, head: str, commit: str) -> bool:
        return not await self._repository.git("rev-list", "--max-count=1", f"{head}..{commit}")

    async def push(self, branch: str, commit: str) -> None:
        if self.there.get(branch) != commit:
            owner = ev.HUB if branch == "main" else branch.partition("/")[0]
            await self._push(owner, f"+{commit}:{HEADS}{branch}")
            self.there[branch] = commit

    async def delete(self, branch: str) -> None:
        await self._push(ev.HUB, f":{HEADS}{branch}")
        del self.there[branch]

    async def _push(self, actor: str, refspec: str) -> None:
        await self._git(actor, "push", "--quiet", self._remote, refspec)

    async def _git(self, actor: str, *args: str) -> str:
        # Never as the admin: Gitea acts on "fixes owner/repo#1" in a commit with the rights of whoever pushed it.
        login = await self._site.account(actor)
        credentials = b64encode(f"{login}:{self._site.password(login)}".encode()).decode()
        settings = {
            "http.extraHeader": f"Authorization: Basic {credentials}",
            "http.followRedirects": "false",
            "http.lowSpeedLimit": "1",
            "http.lowSpeedTime": "120",
        }
        try:
            return await self._repository.git(*args, env=self._ambient | _as_variables(settings))
        except GitError as error:
            raise RefusedError(str(error)) from None


def _ambient() -> dict[str, str]:
    """The proxy and the certificates that httpx uses, so that git reaches whatever it does."""
    names = {name: name for name in _ROUTE} | _TRUST
    return {for_git: os.environ[name] for name, for_git in names.items() if name in os.environ}


def _as_variables(settings: Mapping[str, str]) -> dict[str, str]:
    """Any user of the machine can read a command line, but not an environment."""
    variables = {"GIT_TERMINAL_PROMPT": "0", "GIT_CONFIG_COUNT": str(len(settings))}
    for position, (key, value) in enumerate(settings.items()):
        variables |= {f"GIT_CONFIG_KEY_{position}": key, f"GIT_CONFIG_VALUE_{position}": value}
    return variables
