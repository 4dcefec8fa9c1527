"""Runs the real Gitea that `.ci/install-gitea` installed, and compares what any Gitea shows with a run's journal.

with Gitea(folder) as gitea:
    team = gitea.attach(prepare())
    team.launch()
    ...
    assert_mirrors(gitea.url, gitea.token, team.run)
"""

import os
import secrets
import socket
import subprocess
from contextlib import suppress
from itertools import count

import httpx
import pytest

from agensh_core import events as ev
from tests.support.harnesses import REQUIRED, TOOLS
from tests.support.team import SYSTEM_PATH, git, wait_until

ADMIN = "boss"
STATES = {"approve": "APPROVED", "request_changes": "REQUEST_CHANGES", "comment": "COMMENT"}
CONFIG = """\
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$16
[service]
DISABLE_REGISTRATION = true
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
"""


def require_gitea():
    """The program. Without it the test skips, or fails if it is required."""
    program = TOOLS / "gitea/bin/gitea"
    if not program.exists():
        (pytest.fail if "gitea" in REQUIRED else pytest.skip)(f"{program} is missing. Run .ci/install-gitea.")
    return program


class Client:
    """Gitea's API, with an admin's token."""

    def __init__(self, url, token):
        self.url, self.token = url.rstrip("/"), token

    def call(self, method, path, *, by=None, status=None, params=None, **body):
        """Returns the reply's JSON. It must succeed, unless `status` names what to expect."""
        headers = {"Authorization": f"token {self.token}"} | ({"Sudo": by} if by else {})
        # Building a TLS context for each request to a plain address would take most of a test's time.
        with httpx.Client(trust_env=False, timeout=60, verify=self.url.startswith("https")) as client:
            reply = client.request(method, f"{self.url}/api/v1{path}", params=params, json=body, headers=headers)
        assert reply.status_code == status if status else reply.is_success, f"{method} {path}: {reply} {reply.text}"
        return reply.json() if reply.content else None

    def get(self, path, **params):
        return self.call("GET", path, params=params)

    def every(self, path, **params):
        items = []
        for page in count(1):
            if not (more := self.get(path, page=page, limit=50, **params)):
                break
            items += more
        return items


class Gitea(Client):
    """A server on loopback that reaches out to nothing, with one admin. `more` is added to its app.ini."""

    def __init__(self, folder, more=""):
        self._folder, self._process, self.password = folder, None, secrets.token_hex(12)
        self._command = [require_gitea(), "--work-path", folder, "--config", folder / "app.ini"]
        self._env = {"PATH": SYSTEM_PATH, "HOME": str(folder), "USER": os.environ.get("USER", "gitea")}
        # Bound and never listening, it keeps the port from other tests while Gitea is stopped.
        self._port = socket.socket()
        self._port.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._port.bind(("127.0.0.1", 0))
        port = self._port.getsockname()[1]
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "app.ini").write_text(CONFIG.format(port=port) + more)
        self._run("migrate")
        account = ("--username", ADMIN, "--password", self.password, "--email", f"{ADMIN}@example.invalid")
        self._run("admin", "user", "create", "--admin", *account, "--must-change-password=false")
        token = self._run("admin", "user", "generate-access-token", "--username", ADMIN, "--scopes", "all", "--raw")
        super().__init__(f"http://127.0.0.1:{port}", token.split()[-1])

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self._port.close()

    @property
    def log(self):
        return (self._folder / "gitea.log").read_text()

    def start(self):
        if not self._process:
            with (self._folder / "gitea.log").open("a") as log:
                self._process = subprocess.Popen([*self._command, "web"], env=self._env, stdout=log, stderr=log)
            wait_until(self._is_up, lambda: self.log[-3000:])

    def stop(self):
        if process := self._process:
            self._process = None
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(20)
            process.kill()
            process.wait()

    def attach(self, team):
        """Point a team that is configured and not yet started at this server."""
        with (team.root / "team.toml").open("a") as config:
            config.write(f'gitea = {{ url = "{self.url}", token_env = "GITEA_TOKEN" }}\n')
        team.env["GITEA_TOKEN"] = self.token
        return team

    def _is_up(self):
        assert self._process.poll() is None, self.log[-3000:]
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/api/healthz", trust_env=False).is_success
        return False

    def _run(self, *args):
        return subprocess.run([*self._command, *args], env=self._env, capture_output=True, text=True, check=True).stdout


def repository_of(run):
    """The API's path of the run's repository, or None before the bridge has reached Gitea."""
    reached = [e for e in run.events() if isinstance(e, ev.ServiceChanged) and e.service == "gitea" and not e.problem]
    return "/repos/" + "/".join(reached[-1].url.split("/")[-2:]) if reached else None


def assert_mirrors(url, token, run, repository=None):
    """Gitea's branches are the hub's, and its PRs, authors, reviews, comments and states are the journal's."""
    client, repository = Client(url, token), repository or repository_of(run)
    assert repository, "The bridge never reached Gitea."
    events = [event for event in run.events() if isinstance(event, ev.PrEvent)]
    stories = [[e for e in events if e.number == opened.number] for opened in events if isinstance(opened, ev.PrOpened)]
    expected = [_as_journaled(story) for story in stories]

    pulls = sorted(client.every(f"{repository}/pulls", state="all"), key=lambda pull: pull["number"])
    assert [_as_shown(client, repository, pull) for pull in pulls if _is_mirrored(pull)] == expected

    listing = git(run.folder.repository, "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
    held = {story[0].branch: pr["head"] for story, pr in zip(stories, expected, strict=True) if pr["state"] == "open"}
    refs = {ref["ref"]: ref["object"]["sha"] for ref in client.get(f"{repository}/git/refs")}
    shown = {ref.removeprefix("refs/heads/"): sha for ref, sha in refs.items() if not ref.startswith("refs/pull/")}
    assert shown == dict(line.split() for line in listing.splitlines()) | held


def _as_journaled(story):
    opened = story[0]
    merge = next((event for event in story if isinstance(event, ev.PrMerged)), None)
    closed = any(isinstance(event, ev.PrClosed) for event in story)
    remarks = [e for e in story if isinstance(e, ev.PrConflicted | ev.PrFailed | ev.PrHeld) or getattr(e, "reason", "")]
    return {
        "title": opened.title,
        "author": opened.actor,
        "state": "merged" if merge else "closed" if closed else "open",
        "head": [e.head for e in story if isinstance(e, ev.PrOpened | ev.PrUpdated | ev.PrMerged)][-1],
        "merge": merge and (merge.actor, merge.commit),
        "reviews": [(e.actor, STATES[e.verdict]) for e in story if isinstance(e, ev.PrReviewed) and not e.origin],
        "remarks": [f"event:{event.seq}" for event in remarks],
    }


def _as_shown(client, repository, pull):
    number = pull["number"]
    pull = client.get(f"{repository}/pulls/{number}")  # A list leaves out who merged.
    reviews = filter(_is_mirrored, client.every(f"{repository}/pulls/{number}/reviews"))
    marks = [c["body"].split()[2] for c in client.get(f"{repository}/issues/{number}/comments") if _is_mirrored(c)]
    ended = pull["state"] == "closed"
    head = client.get(f"{repository}/git/refs/pull/{number}/head")[0]["object"] if ended else pull["head"]
    return {
        "title": pull["title"].replace("\u2060", ""),
        "author": _actor(pull["user"]),
        "state": "merged" if pull["merged"] else pull["state"],
        "head": head["sha"],
        "merge": (_actor(pull["merged_by"]), pull["merge_commit_sha"]) if pull["merged"] else None,
        "reviews": [(_actor(review["user"]), review["state"]) for review in reviews],
        "remarks": [mark for mark in marks if mark.startswith("event:")],
    }


def _is_mirrored(post):
    return post["body"].startswith("<!-- agensh ")


def _actor(user):
    """A worker's account is its id and the run's tag, with its id as the full name."""
    return user["full_name"] if user["login"].startswith(f"{user['full_name']}-") else ev.OPERATOR
